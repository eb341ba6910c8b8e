/* Everything a device remembers. Private to the core. */
#ifndef OVERDECK_STATE_H
#define OVERDECK_STATE_H

#include "controls.h"
#include "fleet.h"
#include "questions.h"
#include "scene.h"
#include "session.h"
#include "settings.h"
#include "update.h"
#include "utf8.h"
#include "view.h"
#include "voice.h"

struct Device {
  Session session;
  Settings settings;
  Update update;

  /* Forgotten when the session ends: for each, all zeros is the empty state. */
  Fleet fleet;
  Questions questions;
  Voice voice;
  View view;
  Controls controls;

  Scene scene; /* on the glass */
  Scene draft; /* laid out on every tick, to be compared with it */
};

#endif
