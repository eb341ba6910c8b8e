#include "audio.h"

#include <math.h>
#include <stdatomic.h>

#include "codecs.h"
#include "esp_check.h"
#include "freertos/FreeRTOS.h"
#include "freertos/queue.h"
#include "freertos/task.h"

static const char TAG[] = "audio";

enum {
  BLOCK_SAMPLES = 256,
  WAITING_BLOCKS = 32, /* half a second */
  NOTE_SAMPLES = DEVICE_SAMPLE_RATE / 8,
  NOTE_PEAK = 6000,
  VOLUME_PERCENT = 80,
  MICROPHONE_GAIN_DB = 36,
  IDLE_POLL_MS = 20,
  STACK_BYTES = 6144,
  PRIORITY = 5,
};

/* In hertz, with 0 for a rest. The last rest outlasts the I2S buffers, so closing the speaker cuts nothing off. */
static const float MELODIES[][3] = {[DEVICE_TONE_FINISHED] = {880, 0, 0}, [DEVICE_TONE_QUESTION] = {880, 1175, 0}};

static Codecs codecs;
static QueueHandle_t blocks, tones;
static atomic_bool should_record;

static bool open_codec(esp_codec_dev_handle_t codec) {
  esp_codec_dev_sample_info_t format = {.bits_per_sample = 16, .channel = 1, .sample_rate = DEVICE_SAMPLE_RATE};
  return esp_codec_dev_open(codec, &format) == ESP_CODEC_DEV_OK;
}

static void record(void) {
  int16_t block[BLOCK_SAMPLES];
  bool works = open_codec(codecs.microphone);
  if (works) esp_codec_dev_set_in_gain(codecs.microphone, MICROPHONE_GAIN_DB);
  while (works && should_record) {
    works = esp_codec_dev_read(codecs.microphone, block, sizeof block) == ESP_CODEC_DEV_OK;
    if (works && !xQueueSend(blocks, block, 0)) ESP_LOGW(TAG, "samples were dropped");
  }
  esp_codec_dev_close(codecs.microphone);
  if (works) return;
  ESP_LOGE(TAG, "the microphone does not work");
  should_record = false;
}

/* The note swells and fades, so that it neither starts nor ends with a click. */
static void play_note(float hertz) {
  static int16_t samples[NOTE_SAMPLES];
  const float pi = (float)M_PI;
  for (int at = 0; at < NOTE_SAMPLES; at++) {
    samples[at] = (int16_t)(NOTE_PEAK * sinf(pi * at / NOTE_SAMPLES) * sinf(2 * pi * hertz * at / DEVICE_SAMPLE_RATE));
  }
  esp_codec_dev_write(codecs.speaker, samples, sizeof samples);
}

static void play(DeviceTone tone) {
  if (open_codec(codecs.speaker)) {
    esp_codec_dev_set_out_vol(codecs.speaker, VOLUME_PERCENT);
    for (size_t note = 0; note < sizeof *MELODIES / sizeof **MELODIES; note++) play_note(MELODIES[tone][note]);
  } else {
    ESP_LOGE(TAG, "the speaker does not work");
  }
  esp_codec_dev_close(codecs.speaker);
}

static void serve(void *unused) {
  for (;;) {
    DeviceTone tone;
    if (should_record) record();
    if (xQueueReceive(tones, &tone, pdMS_TO_TICKS(IDLE_POLL_MS))) play(tone);
  }
}

esp_err_t audio_start(const Board *board) {
  ESP_RETURN_ON_ERROR(codecs_create(board, &codecs), TAG, "there will be no sound");
  blocks = xQueueCreate(WAITING_BLOCKS, BLOCK_SAMPLES * sizeof(int16_t));
  tones = xQueueCreate(1, sizeof(DeviceTone));
  bool started = blocks && tones && xTaskCreate(serve, TAG, STACK_BYTES, NULL, PRIORITY, NULL) == pdPASS;
  return started ? ESP_OK : ESP_ERR_NO_MEM;
}

void audio_feed(Device *device) {
  int16_t block[BLOCK_SAMPLES];
  while (blocks && xQueueReceive(blocks, block, 0)) device_audio(device, block, BLOCK_SAMPLES);
}

void audio_play_tone(void *context, DeviceTone tone) {
  if (tones) xQueueSend(tones, &tone, 0);
}

void audio_set_microphone(void *context, bool on) { should_record = on; }
