/* Starts the hardware, and then runs the core in the main task. */
#include <stdio.h>

#include "audio.h"
#include "board.h"
#include "cable.h"
#include "device.h"
#include "display.h"
#include "esp_app_desc.h"
#include "esp_heap_caps.h"
#include "esp_mac.h"
#include "esp_system.h"
#include "esp_task_wdt.h"
#include "esp_timer.h"
#include "freertos/FreeRTOS.h"
#include "freertos/task.h"
#include "logs.h"
#include "power.h"
#include "slots.h"
#include "touch.h"

enum { IDLE_WAIT_MS = 5 };

static uint32_t now_ms(void *context) { return (uint32_t)(esp_timer_get_time() / 1000); }

static void reboot(void *context) { esp_restart(); }

static const DevicePlatform PLATFORM = {
    .now_ms = now_ms,
    .write = cable_write,
    .play_tone = audio_play_tone,
    .set_microphone = audio_set_microphone,
    .set_brightness = display_set_brightness,
    .update_begin = slots_update_begin,
    .update_write = slots_update_write,
    .update_read = slots_update_read,
    .update_commit = slots_update_commit,
    .update_abort = slots_update_abort,
    .reboot = reboot,
    .confirm_image = slots_confirm_image,
};

static Device *start_core(const Board *board) {
  /* The same text as the USB serial number. */
  uint8_t bytes[6];
  char mac[sizeof "00:00:00:00:00:00"];
  ESP_ERROR_CHECK(esp_efuse_mac_get_default(bytes));
  snprintf(mac, sizeof mac, "%02X:%02X:%02X:%02X:%02X:%02X", bytes[0], bytes[1], bytes[2], bytes[3], bytes[4],
           bytes[5]);

  void *memory = heap_caps_aligned_alloc(_Alignof(max_align_t), device_size(), MALLOC_CAP_SPIRAM);
  ESP_ERROR_CHECK(memory ? ESP_OK : ESP_ERR_NO_MEM);
  const DeviceIdentity identity = {.fw = esp_app_get_description()->version, .hw = board->name, .mac = mac};
  return device_init(memory, &PLATFORM, &identity);
}

static void feed_input(Device *device, bool lit, uint32_t wait_ms) {
  cable_feed(device, wait_ms);
  touch_feed(device, lit);
  audio_feed(device);
  logs_feed(device);
}

/* Input is taken between the bands, since the core times a gesture by when it hears of it. */
static void draw(Device *device, bool lit) {
  for (int top = 0; top < DEVICE_SCREEN_SIZE; top = display_draw_band(device, top)) feed_input(device, lit, 0);
}

static void run(Device *device) {
  device_tick(device);
  draw(device, false);
  bool lit = true;
  display_set_lit(lit);

  ESP_ERROR_CHECK(esp_task_wdt_add(NULL));
  for (;;) {
    uint32_t began_at = now_ms(NULL);
    if (device_tick(device)) draw(device, lit);
    do {
      feed_input(device, lit, IDLE_WAIT_MS);
    } while (now_ms(NULL) - began_at < DEVICE_TICK_MS);

    if (power_key_was_pressed()) {
      lit = !lit;
      display_set_lit(lit);
    }
    slots_check_trial();
    esp_task_wdt_reset();
    vTaskDelay(1); /* The watchdog also watches the idle task, which a busy cable would starve. */
  }
}

void app_main(void) {
  logs_capture();
  cable_start();
  const Board board = board_probe();
  display_start(&board);
  /* The device is of use without any of these, and can still be updated. */
  ESP_ERROR_CHECK_WITHOUT_ABORT(touch_start(&board));
  ESP_ERROR_CHECK_WITHOUT_ABORT(power_start(&board));
  ESP_ERROR_CHECK_WITHOUT_ABORT(audio_start(&board));
  run(start_core(&board));
}
