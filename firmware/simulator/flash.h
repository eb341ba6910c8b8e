/*
 * Two firmware slots and the choice between them, as files in the working directory. They outlive
 * the process as flash outlives a power cut. The rules are those of ESP-IDF's bootloader with
 * rollback on. An image is only ever read for its version: the code that runs is always this build.
 */
#ifndef SIMULATOR_FLASH_H
#define SIMULATOR_FLASH_H

#include "system.h"

enum { FLASH_VERSION_BYTES = 32 };

typedef struct {
  int running_slot;
  char version[FLASH_VERSION_BYTES + 1];
  /* The running image has booted for the first time. Unless it is confirmed, the next boot drops it. */
  bool is_on_trial;
  /* The spare slot while an update is under way, and otherwise null. */
  FILE *spare;
} Flash;

/* Picks the slot that runs. Blank flash is first given an image of `factory_version`. */
void flash_boot(Flash *flash, const char *factory_version);
void flash_confirm(Flash *flash);

/* These keep the contract of DevicePlatform's update callbacks. */
bool flash_begin(Flash *flash, uint32_t size);
bool flash_write(Flash *flash, uint32_t offset, const uint8_t *bytes, size_t length);
bool flash_read(Flash *flash, uint32_t offset, uint8_t *bytes, size_t length);
bool flash_commit(Flash *flash);
void flash_abort(Flash *flash);

void flash_remove_files(void);

#endif
