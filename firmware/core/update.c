#include <string.h>

#include "state.h"

enum { SLICE_TIMEOUT_MS = 15000, RESTART_DELAY_MS = 400, PROGRESS_REDRAW_MS = 250 };

/* An ESP-IDF image begins with a header and then, at DESCRIPTION_AT, its esp_app_desc_t. */
enum { IMAGE_MAGIC = 0xE9, DESCRIPTION_AT = 32, VERSION_AT = 48, IMAGE_HEAD = VERSION_AT + VERSION_SIZE };
static const uint8_t DESCRIPTION_MAGIC[] = {0x32, 0x54, 0xCD, 0xAB};

static const char UNREADABLE[] = "The image could not be read back from flash.";

void update_abandon(Device *device) {
  if (device->update.phase != UPDATE_RECEIVING) return;
  device->session.platform.update_abort(device->session.platform.context);
  device->update.phase = UPDATE_IDLE;
}

static void fail(Device *device, const char *reason) {
  update_abandon(device);
  session_say(&device->session, "fw.error", "message", reason);
  view_report(device, "Not updated", reason);
}

static bool read_offer(Update *update, Json offer) {
  update->size = (uint32_t)json_integer(json_get(offer, "size"), 0, UINT32_MAX, 0);
  if (update->size < IMAGE_HEAD || !READ_TEXT(update->version, offer, "version")) return false;
  if (!READ_TEXT(update->sha256, offer, "sha256")) return false;
  if (strspn(update->sha256, "0123456789abcdefABCDEF") != SHA256_HEX_SIZE - 1) return false;
  for (char *digit = update->sha256; *digit; digit++) *digit |= 'a' - 'A';
  return true;
}

void update_on_offer(Device *device, Json message) {
  Update *update = &device->update;
  Session *session = &device->session;
  if (device->voice.phase == VOICE_RECORDING || update->phase == UPDATE_RESTARTING) return;
  update_abandon(device); /* a host that offers again has given up on its last transfer */
  if (!read_offer(update, message)) {
    session_say(session, "fw.error", "message", "The offer needs a version, a size and a SHA-256.");
    return;
  }
  if (!session->platform.update_begin(session->platform.context, update->size)) return;
  session_read_clock(session);
  update->phase = UPDATE_RECEIVING;
  update->written = 0;
  update->shown_percent = 0;
  update->shown_at = session->now;
  update->deadline = session->now + SLICE_TIMEOUT_MS;
  session_say(session, "fw.accept", NULL, NULL);
}

/* Judges what the flash holds, not what was received. Returns what is wrong with it, or NULL. */
static const char *find_fault(Update *update, const DevicePlatform *platform) {
  uint8_t *bytes = update->read_back;
  Sha256 hash;
  sha256_begin(&hash);
  for (uint32_t offset = 0, length; offset < update->size; offset += length) {
    length = update->size - offset;
    if (length > sizeof update->read_back) length = sizeof update->read_back;
    if (!platform->update_read(platform->context, offset, bytes, length)) return UNREADABLE;
    sha256_add(&hash, bytes, length);
  }
  char found[SHA256_HEX_SIZE];
  sha256_hex(&hash, found);
  if (strcmp(found, update->sha256) != 0) return "The image does not match its SHA-256.";

  if (!platform->update_read(platform->context, 0, bytes, IMAGE_HEAD)) return UNREADABLE;
  if (bytes[0] != IMAGE_MAGIC || memcmp(bytes + DESCRIPTION_AT, DESCRIPTION_MAGIC, sizeof DESCRIPTION_MAGIC) != 0) {
    return "The file is not a firmware image.";
  }
  bool as_offered = strncmp((const char *)bytes + VERSION_AT, update->version, VERSION_SIZE) == 0;
  return as_offered ? NULL : "The image is not the version that was offered.";
}

static void install(Device *device) {
  Update *update = &device->update;
  Session *session = &device->session;
  const char *fault = find_fault(update, &session->platform);
  if (!fault && !session->platform.update_commit(session->platform.context))
    fault = "The image could not be activated.";
  if (fault) {
    fail(device, fault);
    return;
  }
  session_read_clock(session);
  update->phase = UPDATE_RESTARTING;
  update->shown_percent = 100;
  update->deadline = session->now + RESTART_DELAY_MS;
  session_say(session, "fw.done", NULL, NULL);
}

void update_on_slice(Device *device, const uint8_t *bytes, size_t length) {
  Update *update = &device->update;
  Session *session = &device->session;
  if (update->phase != UPDATE_RECEIVING || length == 0) return;
  if (length > update->size - update->written) {
    fail(device, "The image is longer than was offered.");
    return;
  }
  if (!session->platform.update_write(session->platform.context, update->written, bytes, length)) {
    fail(device, "The image could not be written to flash.");
    return;
  }
  update->written += (uint32_t)length;
  update->deadline = session->now + SLICE_TIMEOUT_MS;
  json_put_integer(session_compose(session, "fw.progress"), "written", (long)update->written);
  session_send(session);
  if (update->written == update->size) install(device);
}

void update_tick(Device *device) {
  Update *update = &device->update;
  Session *session = &device->session;
  if (update->phase == UPDATE_IDLE) return;
  /* A redraw takes longer than a slice does, so the figure on screen moves at its own pace. */
  if (session->now - update->shown_at >= PROGRESS_REDRAW_MS) {
    update->shown_percent = (int)((uint64_t)update->written * 100 / update->size);
    update->shown_at = session->now;
  }
  if (session->now < update->deadline) return;
  if (update->phase == UPDATE_RECEIVING) {
    fail(device, "The image stopped arriving.");
  } else {
    update->phase = UPDATE_IDLE;
    session->platform.reboot(session->platform.context);
  }
}
