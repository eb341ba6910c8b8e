/* The two firmware slots: writing the spare one, and putting a new image on trial. */
#ifndef OVERDECK_ESP32_SLOTS_H
#define OVERDECK_ESP32_SLOTS_H

#include "device.h"

/* Restarts into the old image if this one is new and no host has welcomed it in time. Call it now and then. */
void slots_check_trial(void);

/* The DevicePlatform callbacks of the same names. */
bool slots_update_begin(void *context, uint32_t size);
bool slots_update_write(void *context, uint32_t offset, const uint8_t *bytes, size_t length);
bool slots_update_read(void *context, uint32_t offset, uint8_t *bytes, size_t length);
bool slots_update_commit(void *context);
void slots_update_abort(void *context);
void slots_confirm_image(void *context);

#endif
