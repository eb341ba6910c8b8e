#include "session.h"

#include <stdio.h>
#include <string.h>

#include "utf8.h"

enum { PROTOCOL = 3, GREET_ALONE_MS = 2000, GREET_IN_SESSION_MS = 15000, SILENCE_MS = 15000 };

/* A host pings every 5 s. One that has restarted may say nothing until it is greeted. */
enum { PING_OVERDUE_MS = 6000 };

/* Shorter than GREET_ALONE_MS, or the replies to our greetings would keep a torn frame alive. */
enum { TORN_FRAME_MS = 1500 };

void session_init(Session *session, const DevicePlatform *platform, const DeviceIdentity *identity) {
  session->platform = *platform;
  COPY_TEXT(session->fw, identity->fw);
  COPY_TEXT(session->hw, identity->hw);
  COPY_TEXT(session->mac, identity->mac);
  session->platform_ms = platform->now_ms(platform->context);
  session->greeted_at = -GREET_ALONE_MS;
}

void session_read_clock(Session *session) {
  uint32_t reading = session->platform.now_ms(session->platform.context);
  session->now += (uint32_t)(reading - session->platform_ms);
  session->platform_ms = reading;
}

bool session_end_if_replaced(Session *session, Json welcome) {
  char id[ID_SIZE];
  READ_TEXT(id, welcome, "session");
  bool replaced = session->open && strcmp(id, session->host_session) != 0;
  COPY_TEXT(session->host_session, id);
  if (replaced) session->open = false;
  return replaced;
}

void session_on_welcome(Session *session, Json message) {
  if (!READ_TEXT(session->voice_language, message, "voiceLang")) COPY_TEXT(session->voice_language, "en");
  if (session->open) return;
  session->open = true;
  session_say(session, "machines.list", NULL, NULL);
  session_say(session, "agents.list", NULL, NULL);
  if (!session->image_confirmed) session->platform.confirm_image(session->platform.context);
  session->image_confirmed = true;
}

static void greet(Session *session) {
  JsonWriter *hello = session_compose(session, "hello");
  json_put_text(hello, "product", "overdeck");
  json_put_text(hello, "fw", session->fw);
  json_put_integer(hello, "proto", PROTOCOL);
  json_put_text(hello, "hw", session->hw);
  json_put_text(hello, "mac", session->mac);
  session_send(session);
  session->greeted_at = session->now;
}

bool session_tick(Session *session) {
  if (session->now - session->last_byte_at >= TORN_FRAME_MS) frame_flush(&session->codec);
  bool lost = session->open && session->now - session->last_frame_at >= SILENCE_MS;
  if (lost) session->open = false;
  bool is_heard = session->open && session->now - session->last_frame_at < PING_OVERDUE_MS;
  if (session->now - session->greeted_at >= (is_heard ? GREET_IN_SESSION_MS : GREET_ALONE_MS)) greet(session);
  return lost;
}

static void transmit(Session *session, uint8_t type, size_t length) {
  size_t size = frame_seal(&session->codec, session->outgoing, type, length);
  session->platform.write(session->platform.context, session->outgoing, size);
}

JsonWriter *session_compose(Session *session, const char *type) {
  session->message = json_writer((char *)session->outgoing + FRAME_HEADER, OUTGOING_MAX);
  json_open(&session->message, NULL, '{');
  json_put_text(&session->message, "t", type);
  return &session->message;
}

void session_send(Session *session) {
  json_close(&session->message, '}');
  transmit(session, FRAME_JSON, json_finish(&session->message));
}

void session_say(Session *session, const char *type, const char *key, const char *text) {
  JsonWriter *message = session_compose(session, type);
  if (key) json_put_text(message, key, text);
  session_send(session);
}

void session_send_frame(Session *session, uint8_t type, const void *payload, size_t length) {
  memcpy(session->outgoing + FRAME_HEADER, payload, length);
  transmit(session, type, length);
}

void session_new_id(Session *session, char id[SERIAL_SIZE]) { snprintf(id, SERIAL_SIZE, "%u", ++session->last_serial); }
