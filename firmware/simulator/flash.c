#include "flash.h"

static const char *const SLOT_FILES[] = {"slot-0.bin", "slot-1.bin"};
static const char CHOICE_FILE[] = "boot";
static const char STAGED_CHOICE_FILE[] = "boot.new";

/* An image starts with two headers and then an esp_app_desc_t. */
static const uint32_t DESCRIPTION_MAGIC = 0xABCD5432;
enum {
  DESCRIPTION_OFFSET = 32,
  VERSION_OFFSET = 48,
  HEAD_BYTES = VERSION_OFFSET + FLASH_VERSION_BYTES,
  SLOT_BYTES = 0x7e0000, /* as in esp32/partitions.csv */
};

typedef enum { IMAGE_NEW = 'n', IMAGE_ON_TRIAL = 't', IMAGE_CONFIRMED = 'c' } ImageState;

/* By a rename, since the power may go at any moment. */
static void choose(int slot, ImageState state) {
  FILE *file = fopen(STAGED_CHOICE_FILE, "w");
  if (!file || fprintf(file, "%d %c\n", slot, state) < 0 || fclose(file) != 0 ||
      rename(STAGED_CHOICE_FILE, CHOICE_FILE) != 0)
    fail("save the boot choice");
}

static bool read_choice(int *slot, char *state) {
  FILE *file = fopen(CHOICE_FILE, "r");
  if (!file) return false;
  bool is_valid = fscanf(file, "%d %c", slot, state) == 2 && (*slot == 0 || *slot == 1);
  fclose(file);
  return is_valid;
}

/* False if the slot holds no image. */
static bool read_version(int slot, char version[FLASH_VERSION_BYTES + 1]) {
  FILE *file = fopen(SLOT_FILES[slot], "rb");
  if (!file) return false;
  uint8_t head[HEAD_BYTES];
  bool is_image = fread(head, sizeof head, 1, file) == 1 && read_u32le(head + DESCRIPTION_OFFSET) == DESCRIPTION_MAGIC;
  fclose(file);
  if (!is_image) return false;
  memcpy(version, head + VERSION_OFFSET, FLASH_VERSION_BYTES);
  version[FLASH_VERSION_BYTES] = '\0';
  return true;
}

static void write_factory_image(int slot, const char *version) {
  uint8_t head[HEAD_BYTES] = {0xE9};
  write_u32le(head + DESCRIPTION_OFFSET, DESCRIPTION_MAGIC);
  snprintf((char *)head + VERSION_OFFSET, FLASH_VERSION_BYTES, "%s", version);
  FILE *file = fopen(SLOT_FILES[slot], "wb");
  if (!file || fwrite(head, sizeof head, 1, file) != 1 || fclose(file) != 0) fail("write the first image");
}

void flash_boot(Flash *flash, const char *factory_version) {
  int slot;
  char state;
  if (!read_choice(&slot, &state)) {
    slot = 0;
    state = IMAGE_CONFIRMED;
    write_factory_image(slot, factory_version);
  }
  if (state == IMAGE_ON_TRIAL) slot = 1 - slot;
  *flash = (Flash){.running_slot = slot, .is_on_trial = state == IMAGE_NEW};
  choose(slot, flash->is_on_trial ? IMAGE_ON_TRIAL : IMAGE_CONFIRMED);
  if (!read_version(slot, flash->version)) fail("read the running image");
}

void flash_confirm(Flash *flash) {
  if (flash->is_on_trial) choose(flash->running_slot, IMAGE_CONFIRMED);
  flash->is_on_trial = false;
}

bool flash_begin(Flash *flash, uint32_t size) {
  /* During a trial, the spare slot holds the only image known to work. */
  if (size > SLOT_BYTES || flash->is_on_trial) return false;
  flash->spare = fopen(SLOT_FILES[1 - flash->running_slot], "w+b");
  return flash->spare != NULL;
}

bool flash_write(Flash *flash, uint32_t offset, const uint8_t *bytes, size_t length) {
  return pwrite(fileno(flash->spare), bytes, length, offset) == (ssize_t)length;
}

bool flash_read(Flash *flash, uint32_t offset, uint8_t *bytes, size_t length) {
  return pread(fileno(flash->spare), bytes, length, offset) == (ssize_t)length;
}

bool flash_commit(Flash *flash) {
  int slot = 1 - flash->running_slot;
  char version[FLASH_VERSION_BYTES + 1];
  flash_abort(flash);
  if (!read_version(slot, version)) return false;
  choose(slot, IMAGE_NEW);
  return true;
}

void flash_abort(Flash *flash) {
  if (flash->spare) fclose(flash->spare);
  flash->spare = NULL;
}

void flash_remove_files(void) {
  unlink(SLOT_FILES[0]);
  unlink(SLOT_FILES[1]);
  unlink(CHOICE_FILE);
  unlink(STAGED_CHOICE_FILE);
}
