/* JSON without a tree: text is validated once, then read in place. */
#ifndef OVERDECK_JSON_H
#define OVERDECK_JSON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { JSON_DEPTH_MAX = 12 };

/* One valid value, or nothing when `start` is NULL. Every reader accepts nothing, and any type. */
typedef struct {
  const char *start, *end;
} Json;

/* Gives nothing unless the text is exactly one value, at most JSON_DEPTH_MAX deep. */
Json json_parse(const char *text, size_t length);

Json json_get(Json object, const char *key);
Json json_at(Json array, int index);
int json_count(Json array);

bool json_is(Json value, const char *string);
bool json_flag(Json value, bool otherwise);

/* The whole part of a number, held within `low` and `high`. */
int64_t json_integer(Json value, int64_t low, int64_t high, int64_t otherwise);

/*
 * Copies a string as valid UTF-8, cut between characters; any other value gives "". Returns
 * whether it was a string and all of it fitted.
 */
bool json_text(Json value, char *text, size_t capacity);

#define READ_TEXT(array, object, key) json_text(json_get(object, key), array, sizeof(array))

/* Writers place the commas. `key` is NULL at the top and inside an array. */
typedef struct {
  char *text;
  size_t capacity, length;
  bool needs_comma;
} JsonWriter;

JsonWriter json_writer(char *text, size_t capacity);
void json_open(JsonWriter *writer, const char *key, char bracket);
void json_close(JsonWriter *writer, char bracket);
void json_put_text(JsonWriter *writer, const char *key, const char *text);
void json_put_integer(JsonWriter *writer, const char *key, long value);
void json_put_flag(JsonWriter *writer, const char *key, bool value);

/* Adds a NUL and returns the length before it, or 0 if the text did not fit. */
size_t json_finish(JsonWriter *writer);

#endif
