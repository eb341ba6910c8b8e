/* The touch chip of either variant, polled by a task of its own. */
#ifndef OVERDECK_ESP32_TOUCH_H
#define OVERDECK_ESP32_TOUCH_H

#include "board.h"
#include "device.h"

esp_err_t touch_start(const Board *board);

/* Hands the core the touches so far. One that begins while the screen is not `lit` never reaches it. */
void touch_feed(Device *device, bool lit);

#endif
