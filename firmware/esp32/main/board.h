/* The wiring, and which of the two variants this is. */
#ifndef OVERDECK_ESP32_BOARD_H
#define OVERDECK_ESP32_BOARD_H

#include <stdbool.h>

#include "driver/gpio.h"
#include "driver/i2c_master.h"

#define PIN_DISPLAY_SELECT GPIO_NUM_12
#define PIN_DISPLAY_CLOCK GPIO_NUM_38
#define PIN_DISPLAY_DATA_0 GPIO_NUM_4
#define PIN_DISPLAY_DATA_1 GPIO_NUM_5
#define PIN_DISPLAY_DATA_2 GPIO_NUM_6
#define PIN_DISPLAY_DATA_3 GPIO_NUM_7
#define PIN_I2C_DATA GPIO_NUM_15
#define PIN_I2C_CLOCK GPIO_NUM_14
#define PIN_AUDIO_MASTER_CLOCK GPIO_NUM_16
#define PIN_AUDIO_BIT_CLOCK GPIO_NUM_9
#define PIN_AUDIO_WORD_SELECT GPIO_NUM_45
#define PIN_AUDIO_IN GPIO_NUM_10
#define PIN_AUDIO_OUT GPIO_NUM_8
#define PIN_AMPLIFIER GPIO_NUM_46

#define BOARD_I2C_PORT I2C_NUM_0
enum { BOARD_I2C_HZ = 400000, BOARD_I2C_TIMEOUT_MS = 20 };

/* Each has the value of its I2C address. */
typedef enum { TOUCH_CST9217 = 0x5A, TOUCH_CST816S = 0x15 } TouchChip;

typedef struct {
  const char *name; /* `hw` in the greeting */
  TouchChip touch_chip;
  gpio_num_t touch_reset;
  gpio_num_t display_reset;
  bool has_power_chip;
  i2c_master_bus_handle_t i2c;
} Board;

/* Starts the I2C bus, and tells the variant by the touch chip that answers on it. */
Board board_probe(void);

#endif
