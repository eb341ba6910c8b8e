#include "codecs.h"

#include "device.h"
#include "driver/i2s_std.h"
#include "esp_check.h"
#include "esp_codec_dev_defaults.h"

static const char TAG[] = "codecs";

/* The chips share their clocks, which the sending side drives: without it the microphone is silent. */
static esp_err_t start_i2s(i2s_chan_handle_t *out, i2s_chan_handle_t *in) {
  i2s_chan_config_t channels = I2S_CHANNEL_DEFAULT_CONFIG(I2S_NUM_0, I2S_ROLE_MASTER);
  channels.auto_clear = true; /* or the end of a tone would repeat */
  const i2s_std_config_t format = {
      .clk_cfg = I2S_STD_CLK_DEFAULT_CONFIG(DEVICE_SAMPLE_RATE),
      .slot_cfg = I2S_STD_PHILIPS_SLOT_DEFAULT_CONFIG(I2S_DATA_BIT_WIDTH_16BIT, I2S_SLOT_MODE_MONO),
      .gpio_cfg = {.mclk = PIN_AUDIO_MASTER_CLOCK,
                   .bclk = PIN_AUDIO_BIT_CLOCK,
                   .ws = PIN_AUDIO_WORD_SELECT,
                   .dout = PIN_AUDIO_OUT,
                   .din = PIN_AUDIO_IN},
  };
  ESP_RETURN_ON_ERROR(i2s_new_channel(&channels, out, in), TAG, "no I2S port");
  ESP_RETURN_ON_ERROR(i2s_channel_init_std_mode(*out, &format), TAG, "cannot set up the output");
  ESP_RETURN_ON_ERROR(i2s_channel_init_std_mode(*in, &format), TAG, "cannot set up the input");
  ESP_RETURN_ON_ERROR(i2s_channel_enable(*out), TAG, "cannot start the output");
  return i2s_channel_enable(*in);
}

static const audio_codec_ctrl_if_t *control_of(const Board *board, uint8_t address) {
  return audio_codec_new_i2c_ctrl(
      &(audio_codec_i2c_cfg_t){.port = BOARD_I2C_PORT, .addr = address, .bus_handle = board->i2c});
}

static esp_codec_dev_handle_t codec_of(esp_codec_dev_type_t type, const audio_codec_if_t *chip,
                                       const audio_codec_data_if_t *data) {
  return chip ? esp_codec_dev_new(&(esp_codec_dev_cfg_t){.dev_type = type, .codec_if = chip, .data_if = data}) : NULL;
}

esp_err_t codecs_create(const Board *board, Codecs *codecs) {
  i2s_chan_handle_t out, in;
  ESP_RETURN_ON_ERROR(start_i2s(&out, &in), TAG, "I2S does not start");
  const audio_codec_data_if_t *data =
      audio_codec_new_i2s_data(&(audio_codec_i2s_cfg_t){.port = I2S_NUM_0, .rx_handle = in, .tx_handle = out});

  es7210_codec_cfg_t es7210 = {.ctrl_if = control_of(board, ES7210_CODEC_DEFAULT_ADDR)};
  es8311_codec_cfg_t es8311 = {
      .ctrl_if = control_of(board, ES8311_CODEC_DEFAULT_ADDR),
      .gpio_if = audio_codec_new_gpio(),
      .codec_mode = ESP_CODEC_DEV_WORK_MODE_DAC,
      .pa_pin = PIN_AMPLIFIER,
      .use_mclk = true,
  };
  codecs->microphone = codec_of(ESP_CODEC_DEV_TYPE_IN, es7210_codec_new(&es7210), data);
  codecs->speaker = codec_of(ESP_CODEC_DEV_TYPE_OUT, es8311_codec_new(&es8311), data);
  return ESP_OK;
}
