/* Layout: pure functions from the device's state to a scene. */
#ifndef OVERDECK_SCREENS_H
#define OVERDECK_SCREENS_H

#include "scene.h"

void screens_lay_out(const Device *device, Scene *scene);

typedef void Layout(Scene *scene, const Device *device);

Layout screen_overview, screen_agent, screen_recap, screen_stop;
Layout screen_machines;
Layout screen_question;
Layout screen_recording, screen_transcribing, screen_route, screen_sent;

#endif
