/* Brightness and sound. They last until the next boot. */
#ifndef OVERDECK_SETTINGS_H
#define OVERDECK_SETTINGS_H

#include "session.h"

typedef struct {
  int brightness;
  bool muted;
} Settings;

void settings_init(Device *device);
void settings_on_set(Device *device, Json message);
void settings_play_tone(Device *device, DeviceTone tone);

#endif
