/* The chip's own USB serial port. */
#ifndef OVERDECK_ESP32_CABLE_H
#define OVERDECK_ESP32_CABLE_H

#include "device.h"

void cable_start(void);

/* Hands the core what has arrived, waiting up to `wait_ms` if nothing has. */
void cable_feed(Device *device, uint32_t wait_ms);

/* DevicePlatform.write. A frame is queued whole or dropped whole. */
void cable_write(void *context, const uint8_t *bytes, size_t length);

#endif
