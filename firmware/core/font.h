/* Inter, as rendered by fonts/generate.py, and the measuring of text in it. */
#ifndef OVERDECK_FONT_H
#define OVERDECK_FONT_H

#include <stddef.h>
#include <stdint.h>

/* FONT_FIGURE has only digits and the per cent sign. */
typedef enum { FONT_SMALL, FONT_BODY, FONT_TITLE, FONT_FIGURE } Font;

enum { SUBPIXELS = 16 };

typedef struct {
  uint16_t character;
  uint16_t advance; /* in SUBPIXELS */
  int8_t left, top; /* of the ink, from the pen on the baseline */
  uint8_t width, height;
  uint32_t ink_at;
} Glyph;

/* Walks along a line of text. Start one as {font, text, end}. */
typedef struct {
  Font font;
  const char *next, *end;
  int x; /* in SUBPIXELS, after the last glyph */
  uint32_t last;
} Pen;

/* Steps over one character, of which there must be one. What the font lacks is a box. */
const Glyph *pen_advance(Pen *pen);

/* Coverage from 0 to 15, two pixels a byte with the first on top, in rows without padding. */
const uint8_t *font_ink(const Glyph *glyph);

int font_line_height(Font font);

/* From the top of a line, such that capitals sit in its middle. */
int font_baseline(Font font);

int font_width(Font font, const char *text, size_t length);

/* How many bytes fit in `width` pixels, stopping at a newline. At least one character otherwise. */
size_t font_fit(Font font, const char *text, int width);

/* Like font_fit(), but breaks between words where it can. Sets *rest to the start of the next line. */
size_t font_wrap(Font font, const char *text, int width, const char **rest);

int font_count_lines(Font font, const char *text, int width);

/* The least width that takes no more lines than `width`, so that centred text has no stray last word. */
int font_balanced_width(Font font, const char *text, int width);

#endif
