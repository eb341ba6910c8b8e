/* What every part of the simulator needs from the operating system. Include it first. */
#ifndef SIMULATOR_SYSTEM_H
#define SIMULATOR_SYSTEM_H

#define _XOPEN_SOURCE 700
#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Exits with errno's reason on stderr, which the parent passes on to the user. */
static inline _Noreturn void fail(const char *action) {
  fprintf(stderr, "cannot %s: %s\n", action, strerror(errno));
  exit(EXIT_FAILURE);
}

/* It wraps, so compare only differences. */
static inline uint32_t monotonic_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint32_t)now.tv_sec * 1000u + (uint32_t)(now.tv_nsec / 1000000);
}

static inline uint32_t read_u32le(const uint8_t *bytes) {
  return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static inline void write_u32le(uint8_t *bytes, uint32_t value) {
  for (int i = 0; i < 4; i++) bytes[i] = (uint8_t)(value >> 8 * i);
}

#endif
