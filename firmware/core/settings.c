#include "state.h"

enum { DEFAULT_BRIGHTNESS = 80 };

static void set_brightness(Device *device, int percent) {
  device->settings.brightness = percent;
  device->session.platform.set_brightness(device->session.platform.context, percent);
}

void settings_init(Device *device) { set_brightness(device, DEFAULT_BRIGHTNESS); }

void settings_on_set(Device *device, Json message) {
  Settings *settings = &device->settings;
  int brightness = (int)json_integer(json_get(message, "brightness"), 0, 100, settings->brightness);
  if (brightness != settings->brightness) set_brightness(device, brightness);
  settings->muted = json_flag(json_get(message, "muted"), settings->muted);

  JsonWriter *state = session_compose(&device->session, "settings.state");
  json_put_integer(state, "brightness", settings->brightness);
  json_put_flag(state, "muted", settings->muted);
  session_send(&device->session);
}

void settings_play_tone(Device *device, DeviceTone tone) {
  if (!device->settings.muted) device->session.platform.play_tone(device->session.platform.context, tone);
}
