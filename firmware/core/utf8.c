#include "utf8.h"

#include <stdbool.h>
#include <string.h>

static bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

uint32_t utf8_next(const char **cursor, const char *end) {
  static const uint32_t SMALLEST[] = {0, 0x80, 0x800, 0x10000};
  uint8_t lead = (uint8_t) * *cursor;
  ++*cursor;
  if (lead < 0x80) return lead;
  if (lead < 0xC0 || lead > 0xF4) return UTF8_REPLACEMENT;
  int following = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
  uint32_t character = lead & (0x3Fu >> following);
  for (int i = 0; i < following; i++, ++*cursor) {
    if (*cursor == end || !is_continuation(**cursor)) return UTF8_REPLACEMENT;
    character = character << 6 | (**cursor & 0x3F);
  }
  bool surrogate = character >= 0xD800 && character <= 0xDFFF;
  return character < SMALLEST[following] || character > 0x10FFFF || surrogate ? UTF8_REPLACEMENT : character;
}

size_t utf8_encode(uint32_t character, char bytes[4]) {
  static const uint8_t LEAD[] = {0, 0xC0, 0xE0, 0xF0};
  size_t following = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  for (size_t i = following; i > 0; i--, character >>= 6) bytes[i] = (char)(0x80 | (character & 0x3F));
  bytes[0] = (char)(LEAD[following] | character);
  return following + 1;
}

void utf8_copy(char *to, size_t capacity, const char *from) {
  size_t length = strlen(from);
  if (length >= capacity) {
    length = capacity - 1;
    while (length > 0 && is_continuation(from[length])) length--;
  }
  memmove(to, from, length);
  to[length] = '\0';
}
