/* The device's end of the cable: the clock, the greeting, and everything that is sent. */
#ifndef OVERDECK_SESSION_H
#define OVERDECK_SESSION_H

#include "device.h"
#include "frame.h"
#include "json.h"

/* Sizes of texts on the wire, with their NUL. */
enum { ID_SIZE = 48, TOKEN_SIZE = 80, NAME_SIZE = 40, VERSION_SIZE = 32, LINE_SIZE = 256, PARAGRAPH_SIZE = 1024 };
enum { SERIAL_SIZE = 12, OUTGOING_MAX = 2048 };

/* Milliseconds since boot. Unlike the platform's clock, it never wraps. */
typedef int64_t Millis;

typedef struct {
  DevicePlatform platform;
  char fw[VERSION_SIZE], hw[VERSION_SIZE], mac[VERSION_SIZE];
  char host_session[ID_SIZE], voice_language[16];
  bool open, image_confirmed;
  uint32_t platform_ms;
  Millis now, greeted_at, last_frame_at, last_byte_at;
  unsigned last_serial;
  FrameCodec codec;
  JsonWriter message;
  uint8_t outgoing[OUTGOING_MAX + FRAME_OVERHEAD];
} Session;

/* `session` starts zeroed. */
void session_init(Session *session, const DevicePlatform *platform, const DeviceIdentity *identity);

/* Brings `now` up to date. Called on entering the core, and after a callback that may block. */
void session_read_clock(Session *session);

/*
 * A host can restart too quickly for its silence to end the session, and would never close the
 * questions of its former self. So a welcome with another `session` ends it: then this is true.
 */
bool session_end_if_replaced(Session *session, Json welcome);

void session_on_welcome(Session *session, Json message);

/* Greets when it is time. Returns true at the moment the host's silence ends the session. */
bool session_tick(Session *session);

/* Starts the message {"t": type}. Add its fields to the writer, then call session_send(). */
JsonWriter *session_compose(Session *session, const char *type);
void session_send(Session *session);

/* Sends a message with one text field, or with none if `key` is NULL. */
void session_say(Session *session, const char *type, const char *key, const char *text);

/* `length` is at most OUTGOING_MAX. */
void session_send_frame(Session *session, uint8_t type, const void *payload, size_t length);

/* Writes an id, unique since boot, by which a reply is matched to its request. */
void session_new_id(Session *session, char id[SERIAL_SIZE]);

#endif
