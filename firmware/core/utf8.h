#ifndef OVERDECK_UTF8_H
#define OVERDECK_UTF8_H

#include <stddef.h>
#include <stdint.h>

enum { UTF8_REPLACEMENT = 0xFFFD };

/* Decodes the character at *cursor, before `end`, and steps over it. Bad bytes give UTF8_REPLACEMENT. */
uint32_t utf8_next(const char **cursor, const char *end);

/* Returns how many bytes it wrote. */
size_t utf8_encode(uint32_t character, char bytes[4]);

/* Copies as many whole characters as fit, and a NUL. */
void utf8_copy(char *to, size_t capacity, const char *from);

#define COPY_TEXT(array, from) utf8_copy(array, sizeof(array), from)

#endif
