#include "touch.h"

#include "esp_check.h"
#include "esp_lcd_touch_cst816s.h"
#include "esp_lcd_touch_cst9217.h"
#include "freertos/FreeRTOS.h"
#include "freertos/queue.h"
#include "freertos/task.h"

static const char TAG[] = "touch";

enum {
  POLL_MS = 10,
  /* A CST9217 fails a read when it has nothing new, and a CST816S while it sleeps. This many mean a lifted finger. */
  SILENT_POLLS = 10,
  WAITING_TOUCHES = 32,
  STACK_BYTES = 4096,
  PRIORITY = 4,
};

typedef struct {
  DeviceTouch phase;
  int x, y;
} Touch;

typedef enum { READING_FINGER, READING_NO_FINGER, READING_FAILED } Reading;

static QueueHandle_t touches;

static Reading read_finger(esp_lcd_touch_handle_t chip, esp_lcd_touch_point_data_t *point) {
  uint8_t count = 0;
  if (esp_lcd_touch_read_data(chip) != ESP_OK || esp_lcd_touch_get_data(chip, point, &count, 1) != ESP_OK) {
    return READING_FAILED;
  }
  if (count == 0) return READING_NO_FINGER;
  return point->x < DEVICE_SCREEN_SIZE && point->y < DEVICE_SCREEN_SIZE ? READING_FINGER : READING_FAILED;
}

static void follow_finger(void *chip) {
  Touch last = {.phase = DEVICE_TOUCH_UP};
  int silent_polls = 0;
  for (;;) {
    vTaskDelay(pdMS_TO_TICKS(POLL_MS));
    esp_lcd_touch_point_data_t point;
    Reading reading = read_finger(chip, &point);
    bool was_down = last.phase != DEVICE_TOUCH_UP;
    silent_polls = was_down && reading == READING_FAILED ? silent_polls + 1 : 0;

    if (reading == READING_FINGER) {
      last = (Touch){was_down ? DEVICE_TOUCH_MOVE : DEVICE_TOUCH_DOWN, point.x, point.y};
    } else if (was_down && (reading == READING_NO_FINGER || silent_polls == SILENT_POLLS)) {
      last.phase = DEVICE_TOUCH_UP;
    } else {
      continue;
    }
    xQueueSend(touches, &last, portMAX_DELAY);
  }
}

static esp_err_t open_chip(const Board *board, esp_lcd_touch_handle_t *chip) {
  bool is_cst9217 = board->touch_chip == TOUCH_CST9217;
  const esp_lcd_panel_io_i2c_config_t cst9217 = ESP_LCD_TOUCH_IO_I2C_CST9217_CONFIG();
  const esp_lcd_panel_io_i2c_config_t cst816s = ESP_LCD_TOUCH_IO_I2C_CST816S_CONFIG();
  esp_lcd_panel_io_i2c_config_t io_config = is_cst9217 ? cst9217 : cst816s;
  io_config.scl_speed_hz = BOARD_I2C_HZ;
  esp_lcd_panel_io_handle_t io;
  ESP_RETURN_ON_ERROR(esp_lcd_new_panel_io_i2c(board->i2c, &io_config, &io), TAG, "cannot join the I2C bus");

  /* The CST9217 is mounted upside down. */
  const esp_lcd_touch_config_t config = {
      .x_max = DEVICE_SCREEN_SIZE - 1,
      .y_max = DEVICE_SCREEN_SIZE - 1,
      .rst_gpio_num = board->touch_reset,
      .int_gpio_num = GPIO_NUM_NC,
      .flags = {.mirror_x = is_cst9217, .mirror_y = is_cst9217},
  };
  return (is_cst9217 ? esp_lcd_touch_new_i2c_cst9217 : esp_lcd_touch_new_i2c_cst816s)(io, &config, chip);
}

esp_err_t touch_start(const Board *board) {
  esp_lcd_touch_handle_t chip;
  ESP_RETURN_ON_ERROR(open_chip(board, &chip), TAG, "the touch chip does not start");

  /* Each of these would report every read of a sleeping CST816S. */
  esp_log_level_set("CST816S", ESP_LOG_NONE);
  esp_log_level_set("lcd_panel.io.i2c", ESP_LOG_NONE);
  esp_log_level_set("i2c.master", ESP_LOG_NONE);

  touches = xQueueCreate(WAITING_TOUCHES, sizeof(Touch));
  bool started = touches && xTaskCreate(follow_finger, TAG, STACK_BYTES, chip, PRIORITY, NULL) == pdPASS;
  return started ? ESP_OK : ESP_ERR_NO_MEM;
}

void touch_feed(Device *device, bool lit) {
  static bool began_lit;
  Touch touch;
  while (touches && xQueueReceive(touches, &touch, 0)) {
    if (touch.phase == DEVICE_TOUCH_DOWN) began_lit = lit;
    if (began_lit) device_touch(device, touch.phase, touch.x, touch.y);
  }
}
