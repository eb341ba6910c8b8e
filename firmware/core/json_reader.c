#include <string.h>

#include "json.h"
#include "utf8.h"

static const Json NOTHING = {NULL, NULL};
static const char ESCAPES[] = "\"\\/bfnrt";
static const char UNESCAPED[] = "\"\\/\b\f\n\r\t";

/* Each skip_ function returns the position after what it names, or NULL if that is malformed. */

static bool sees(const char *at, const char *end, char expected) { return at && at < end && *at == expected; }
static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static const char *skip_space(const char *at, const char *end) {
  while (at && at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')) at++;
  return at;
}

static const char *skip_word(const char *at, const char *end, const char *word) {
  size_t length = strlen(word);
  return at && (size_t)(end - at) >= length && memcmp(at, word, length) == 0 ? at + length : NULL;
}

static const char *skip_digits(const char *at, const char *end) {
  const char *first = at;
  while (at < end && is_digit(*at)) at++;
  return at > first ? at : NULL;
}

static const char *skip_number(const char *at, const char *end) {
  if (sees(at, end, '-')) at++;
  at = sees(at, end, '0') ? at + 1 : skip_digits(at, end);
  if (sees(at, end, '.')) at = skip_digits(at + 1, end);
  if (!sees(at, end, 'e') && !sees(at, end, 'E')) return at;
  at++;
  return skip_digits(at + (sees(at, end, '+') || sees(at, end, '-')), end);
}

/* The value of the \uXXXX at `at`, or -1. */
static int32_t code_unit(const char *at, const char *end) {
  if (end - at < 6 || at[0] != '\\' || at[1] != 'u') return -1;
  int32_t unit = 0;
  for (int i = 2; i < 6; i++) {
    int letter = at[i] | 0x20;
    if (!is_digit(at[i]) && (letter < 'a' || letter > 'f')) return -1;
    unit = unit * 16 + (is_digit(at[i]) ? at[i] - '0' : letter - 'a' + 10);
  }
  return unit;
}

static const char *skip_string(const char *at, const char *end) {
  if (!sees(at, end, '"')) return NULL;
  for (at++; at < end && (uint8_t)*at >= ' '; at++) {
    if (*at == '"') return at + 1;
    if (*at != '\\' || code_unit(at, end) >= 0) continue;
    if (++at == end || !memchr(ESCAPES, *at, sizeof ESCAPES - 1)) return NULL;
  }
  return NULL;
}

/* A key, its colon and the space around that. */
static const char *skip_key(const char *at, const char *end) {
  return skip_space(skip_word(skip_space(skip_string(at, end), end), end, ":"), end);
}

static const char *skip_value(const char *at, const char *end, int depth);

static const char *skip_container(const char *at, const char *end, char closer, int depth) {
  if (depth == JSON_DEPTH_MAX) return NULL;
  at = skip_space(at + 1, end);
  if (sees(at, end, closer)) return at + 1;
  while (at) {
    if (closer == '}') at = skip_key(at, end);
    at = skip_space(skip_value(at, end, depth + 1), end);
    if (sees(at, end, closer)) return at + 1;
    at = skip_space(skip_word(at, end, ","), end);
  }
  return NULL;
}

static const char *skip_value(const char *at, const char *end, int depth) {
  if (!at || at == end) return NULL;
  switch (*at) {
    case '{': return skip_container(at, end, '}', depth);
    case '[': return skip_container(at, end, ']', depth);
    case '"': return skip_string(at, end);
    case 't': return skip_word(at, end, "true");
    case 'f': return skip_word(at, end, "false");
    case 'n': return skip_word(at, end, "null");
    default: return skip_number(at, end);
  }
}

static Json value_at(const char *at, const char *end) {
  at = skip_space(at, end);
  const char *after = skip_value(at, end, 0);
  return after ? (Json){at, after} : NOTHING;
}

Json json_parse(const char *text, size_t length) {
  Json value = value_at(text, text + length);
  return skip_space(value.end, text + length) == text + length ? value : NOTHING;
}

static Json first_in(Json container, char opener) {
  return sees(container.start, container.end, opener) ? value_at(container.start + 1, container.end) : NOTHING;
}

/* Steps over one comma or colon, so that an object reads as key, value, key, value. */
static Json next_in(Json container, Json previous) {
  return value_at(skip_space(previous.end, container.end) + 1, container.end);
}

Json json_get(Json object, const char *key) {
  for (Json name = first_in(object, '{'); name.start;) {
    Json value = next_in(object, name);
    if (json_is(name, key)) return value;
    name = next_in(object, value);
  }
  return NOTHING;
}

Json json_at(Json array, int index) {
  Json element = first_in(array, '[');
  for (; element.start && index > 0; index--) element = next_in(array, element);
  return element;
}

int json_count(Json array) {
  int count = 0;
  for (Json element = first_in(array, '['); element.start; element = next_in(array, element)) count++;
  return count;
}

/* NUL and unpaired surrogates have no place in a C string of UTF-8, so they are replaced. */
static uint32_t next_character(const char **cursor, const char *end) {
  if (**cursor != '\\') return utf8_next(cursor, end);
  int32_t unit = code_unit(*cursor, end);
  if (unit < 0) {
    *cursor += 2;
    return (uint32_t)UNESCAPED[strchr(ESCAPES, (*cursor)[-1]) - ESCAPES];
  }
  *cursor += 6;
  if (unit > 0 && (unit < 0xD800 || unit > 0xDFFF)) return (uint32_t)unit;
  int32_t low = code_unit(*cursor, end);
  if (unit == 0 || unit >= 0xDC00 || low < 0xDC00 || low > 0xDFFF) return UTF8_REPLACEMENT;
  *cursor += 6;
  return (uint32_t)(0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00));
}

bool json_is(Json value, const char *string) {
  if (!sees(value.start, value.end, '"')) return false;
  const char *at = value.start + 1, *end = value.end - 1, *string_end = string + strlen(string);
  while (at < end && string < string_end) {
    if (next_character(&at, end) != utf8_next(&string, string_end)) return false;
  }
  return at == end && string == string_end;
}

bool json_text(Json value, char *text, size_t capacity) {
  text[0] = '\0';
  if (!sees(value.start, value.end, '"')) return false;
  size_t length = 0;
  for (const char *at = value.start + 1, *end = value.end - 1; at < end;) {
    char bytes[4];
    size_t size = utf8_encode(next_character(&at, end), bytes);
    if (length + size >= capacity) return false;
    memcpy(text + length, bytes, size);
    length += size;
    text[length] = '\0';
  }
  return true;
}

bool json_flag(Json value, bool otherwise) {
  return sees(value.start, value.end, 't') || (otherwise && !sees(value.start, value.end, 'f'));
}

/* By hand, because strtod wants a NUL and, in newlib, a heap. */
int64_t json_integer(Json value, int64_t low, int64_t high, int64_t otherwise) {
  if (!value.start || (*value.start != '-' && !is_digit(*value.start))) return otherwise;
  bool negative = *value.start == '-';
  const char *digits = value.start + negative, *at = digits;
  int64_t places = skip_digits(digits, value.end) - digits;
  while (at < value.end && *at != 'e' && *at != 'E') at++;
  const char *digits_end = at;

  int exponent = 0;
  for (; at < value.end; at++) {
    if (is_digit(*at) && exponent < 1000) exponent = exponent * 10 + (*at - '0');
  }
  places += exponent > 0 && digits_end[1] == '-' ? -exponent : exponent;

  int64_t whole = 0;
  for (; places > 0 && whole < INT64_MAX / 10; places--) {
    if (sees(digits, digits_end, '.')) digits++;
    whole = whole * 10 + (digits < digits_end ? *digits++ - '0' : 0);
  }
  if (negative) whole = -whole;
  return whole < low ? low : whole > high ? high : whole;
}
