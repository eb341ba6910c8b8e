/* ESP-IDF's warnings and errors, sent as frames so that they never tear another frame. */
#ifndef OVERDECK_ESP32_LOGS_H
#define OVERDECK_ESP32_LOGS_H

#include "device.h"

void logs_capture(void);

/* Lines wait for a session, so those of the boot reach the first host. Once too many wait, new ones are dropped. */
void logs_feed(Device *device);

#endif
