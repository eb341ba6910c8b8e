/* The AXP2101 of one variant. Its defaults power the board, so only its key is used. */
#ifndef OVERDECK_ESP32_POWER_H
#define OVERDECK_ESP32_POWER_H

#include "board.h"

/* Does nothing on a board without the chip. */
esp_err_t power_start(const Board *board);

/* Whether the key has gone down since the last call. A long press is handled by the chip itself. */
bool power_key_was_pressed(void);

#endif
