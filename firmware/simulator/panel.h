/* The display. It tells the parent what has changed, and draws only while somebody watches. */
#ifndef SIMULATOR_PANEL_H
#define SIMULATOR_PANEL_H

#include "system.h"

#include "../core/device.h"

typedef struct {
  bool is_watched;
  /* The core's picture has changed since `pixels` was drawn. */
  bool is_behind;
  /* What the parent was last sent. Both start out black and empty, as the parent's do. */
  uint16_t pixels[DEVICE_SCREEN_SIZE][DEVICE_SCREEN_SIZE];
  char scene[DEVICE_DESCRIPTION_MAX];
} Panel;

/* Call it after each device_tick(), with what that returned. */
void panel_refresh(Panel *panel, const Device *device, bool has_changed);

#endif
