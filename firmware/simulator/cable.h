/* The USB cable: a pty, whose other side a host opens as it would a serial port. Nothing here blocks. */
#ifndef SIMULATOR_CABLE_H
#define SIMULATOR_CABLE_H

#include "system.h"

typedef enum { CABLE_NEVER_OPENED, CABLE_OPEN, CABLE_CLOSED } CableState;

typedef struct {
  int fd;
  /* Of the host's side, as of the last cable_read(). Unless it is open, `fd` always selects as ready. */
  CableState state;
  uint32_t moved_at_ms;
  size_t queued;
  uint8_t queue[256 * 1024];
} Cable;

/* Makes the pty, and a symlink to it in the working directory. */
void cable_plug(Cable *cable);
/* Removes the symlink, before the pty's name can pass to someone's terminal. */
void cable_unlink(void);

/* Returns 0 when there is nothing to read. */
size_t cable_read(Cable *cable, uint8_t *bytes, size_t capacity);
/* Queues all of the bytes or none, so that a host that is behind never gets part of a frame. */
void cable_write(Cable *cable, const uint8_t *bytes, size_t length);
void cable_flush(Cable *cable);

/* Whether the host is reading but behind, so that waiting for it saves frames from being dropped. */
bool cable_is_congested(const Cable *cable);

#endif
