/* Receives a firmware image into the spare slot. Only a verified image is ever made bootable. */
#ifndef OVERDECK_UPDATE_H
#define OVERDECK_UPDATE_H

#include "session.h"
#include "sha256.h"

typedef enum { UPDATE_IDLE, UPDATE_RECEIVING, UPDATE_RESTARTING } UpdatePhase;

typedef struct {
  UpdatePhase phase;
  char version[VERSION_SIZE], sha256[SHA256_HEX_SIZE];
  uint32_t size, written;
  Millis deadline; /* for the next slice, or for the restart */
  int shown_percent;
  Millis shown_at;
  uint8_t read_back[4096];
} Update;

void update_on_offer(Device *device, Json message);
void update_on_slice(Device *device, const uint8_t *bytes, size_t length);
void update_tick(Device *device);

/* Ends a transfer, if there is one, without a word. The running image stays. */
void update_abandon(Device *device);

#endif
