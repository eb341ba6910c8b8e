/* Recording and tones, in a task of their own. The microphone is open only while the core asks for it. */
#ifndef OVERDECK_ESP32_AUDIO_H
#define OVERDECK_ESP32_AUDIO_H

#include "board.h"
#include "device.h"

esp_err_t audio_start(const Board *board);

/* Hands the core the samples so far. */
void audio_feed(Device *device);

/* DevicePlatform.play_tone and .set_microphone. A tone waits for a recording to end. */
void audio_play_tone(void *context, DeviceTone tone);
void audio_set_microphone(void *context, bool on);

#endif
