#include "board.h"

#include "esp_log.h"
#include "freertos/FreeRTOS.h"
#include "freertos/task.h"

static const char TAG[] = "board";

enum { RESET_MS = 10, WAKE_MS = 100 };

static const Board VARIANTS[] = {
    {.name = "cst9217+axp2101",
     .touch_chip = TOUCH_CST9217,
     .touch_reset = GPIO_NUM_40,
     .display_reset = GPIO_NUM_39,
     .has_power_chip = true},
    {.name = "cst816s", .touch_chip = TOUCH_CST816S, .touch_reset = GPIO_NUM_2, .display_reset = GPIO_NUM_1},
};

/* A touch chip that is asleep or held in reset does not answer. The other variant leaves this pin unconnected. */
static bool touch_chip_answers(const Board *board) {
  const gpio_config_t output = {.pin_bit_mask = 1ULL << board->touch_reset, .mode = GPIO_MODE_OUTPUT};
  ESP_ERROR_CHECK(gpio_config(&output));
  gpio_set_level(board->touch_reset, 0);
  vTaskDelay(pdMS_TO_TICKS(RESET_MS));
  gpio_set_level(board->touch_reset, 1);
  vTaskDelay(pdMS_TO_TICKS(WAKE_MS));
  return i2c_master_probe(board->i2c, board->touch_chip, BOARD_I2C_TIMEOUT_MS) == ESP_OK;
}

Board board_probe(void) {
  const i2c_master_bus_config_t bus = {
      .i2c_port = BOARD_I2C_PORT,
      .sda_io_num = PIN_I2C_DATA,
      .scl_io_num = PIN_I2C_CLOCK,
      .clk_source = I2C_CLK_SRC_DEFAULT,
      .glitch_ignore_cnt = 7,
      .flags.enable_internal_pullup = true,
  };
  i2c_master_bus_handle_t i2c;
  ESP_ERROR_CHECK(i2c_new_master_bus(&bus, &i2c));

  for (size_t index = 0; index < sizeof VARIANTS / sizeof *VARIANTS; index++) {
    Board board = VARIANTS[index];
    board.i2c = i2c;
    if (touch_chip_answers(&board)) return board;
  }
  Board assumed = VARIANTS[0];
  assumed.i2c = i2c;
  ESP_LOGE(TAG, "no touch chip answers; assuming %s", assumed.name);
  return assumed;
}
