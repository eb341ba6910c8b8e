#include <stdio.h>
#include <string.h>

#include "json.h"
#include "utf8.h"

JsonWriter json_writer(char *text, size_t capacity) { return (JsonWriter){.text = text, .capacity = capacity}; }

/* `length` keeps counting past the capacity, which is how json_finish() knows. */
static void append(JsonWriter *writer, const char *bytes, size_t length) {
  if (writer->length + length < writer->capacity) memcpy(writer->text + writer->length, bytes, length);
  writer->length += length;
}

static void append_quoted(JsonWriter *writer, const char *text) {
  append(writer, "\"", 1);
  for (const char *end = text + strlen(text); text < end;) {
    uint32_t character = utf8_next(&text, end);
    char bytes[8];
    if (character == '"' || character == '\\') append(writer, "\\", 1);
    if (character < ' ') {
      append(writer, bytes, (size_t)snprintf(bytes, sizeof bytes, "\\u%04x", (unsigned)character));
    } else {
      append(writer, bytes, utf8_encode(character, bytes));
    }
  }
  append(writer, "\"", 1);
}

static void begin_value(JsonWriter *writer, const char *key) {
  if (writer->needs_comma) append(writer, ",", 1);
  writer->needs_comma = true;
  if (!key) return;
  append_quoted(writer, key);
  append(writer, ":", 1);
}

void json_open(JsonWriter *writer, const char *key, char bracket) {
  begin_value(writer, key);
  append(writer, &bracket, 1);
  writer->needs_comma = false;
}

void json_close(JsonWriter *writer, char bracket) {
  append(writer, &bracket, 1);
  writer->needs_comma = true;
}

void json_put_text(JsonWriter *writer, const char *key, const char *text) {
  begin_value(writer, key);
  append_quoted(writer, text);
}

void json_put_integer(JsonWriter *writer, const char *key, long value) {
  char digits[24];
  begin_value(writer, key);
  append(writer, digits, (size_t)snprintf(digits, sizeof digits, "%ld", value));
}

void json_put_flag(JsonWriter *writer, const char *key, bool value) {
  const char *word = value ? "true" : "false";
  begin_value(writer, key);
  append(writer, word, strlen(word));
}

size_t json_finish(JsonWriter *writer) {
  if (writer->length >= writer->capacity) return 0;
  writer->text[writer->length] = '\0';
  return writer->length;
}
