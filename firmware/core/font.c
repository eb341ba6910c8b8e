#include "font.h"

#include <stdbool.h>
#include <string.h>

#include "utf8.h"

#ifdef __APPLE__
#define CONSTANTS_SECTION "__TEXT,__const"
#else
#define CONSTANTS_SECTION ".rodata.overdeck_font,\"a\""
#endif

/* clang-format off */
__asm__(".pushsection " CONSTANTS_SECTION "\n"
        ".balign 4\n"
        ".globl overdeck_font\n"
        "overdeck_font:\n"
        ".incbin \"" DEVICE_FONT_FILE "\"\n"
        ".popsection\n");
/* clang-format on */

extern const uint8_t FONT_FILE[] __asm__("overdeck_font");

/* The file begins with one of these for each Font. It is little-endian, like every target. */
typedef struct {
  uint32_t glyphs_at; /* sorted by character; the first is the box */
  uint32_t glyph_count;
  uint32_t kerning_at; /* int8_t[PRINTABLE][PRINTABLE], in SUBPIXELS */
} Face;

_Static_assert(sizeof(Face) == 12 && sizeof(Glyph) == 12, "the layout that fonts/generate.py writes");

enum { PRINTABLE = '~' - ' ' + 1 };

static const struct {
  int line_height, baseline;
} METRICS[] = {[FONT_SMALL] = {28, 22}, [FONT_BODY] = {34, 27}, [FONT_TITLE] = {46, 37}, [FONT_FIGURE] = {108, 93}};

int font_line_height(Font font) { return METRICS[font].line_height; }
int font_baseline(Font font) { return METRICS[font].baseline; }
const uint8_t *font_ink(const Glyph *glyph) { return FONT_FILE + glyph->ink_at; }

static bool is_printable(uint32_t character) { return character >= ' ' && character <= '~'; }

static const Glyph *find_glyph(const Face *face, uint32_t character) {
  const Glyph *glyphs = (const void *)(FONT_FILE + face->glyphs_at);
  for (uint32_t low = 0, high = face->glyph_count; low < high;) {
    uint32_t middle = (low + high) / 2;
    if (glyphs[middle].character == character) return &glyphs[middle];
    if (glyphs[middle].character < character) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return &glyphs[0];
}

const Glyph *pen_advance(Pen *pen) {
  const Face *face = (const Face *)(const void *)FONT_FILE + pen->font;
  uint32_t character = utf8_next(&pen->next, pen->end);
  if (character == '\t') character = ' ';
  if (is_printable(pen->last) && is_printable(character)) {
    pen->x += (int8_t)FONT_FILE[face->kerning_at + (pen->last - ' ') * PRINTABLE + (character - ' ')];
  }
  const Glyph *glyph = find_glyph(face, character);
  pen->x += glyph->advance;
  pen->last = character;
  return glyph;
}

int font_width(Font font, const char *text, size_t length) {
  Pen pen = {.font = font, .next = text, .end = text + length};
  while (pen.next < pen.end) pen_advance(&pen);
  return (pen.x + SUBPIXELS - 1) / SUBPIXELS;
}

size_t font_fit(Font font, const char *text, int width) {
  Pen pen = {.font = font, .next = text, .end = text + strlen(text)};
  const char *fitted = text;
  while (fitted < pen.end && *fitted != '\n') {
    pen_advance(&pen);
    if (pen.x > width * SUBPIXELS && fitted > text) break;
    fitted = pen.next;
  }
  return (size_t)(fitted - text);
}

/* The last place after `text` and up to `limit` that follows one of `marks`, or NULL. */
static const char *last_break(const char *text, const char *limit, const char *marks) {
  for (text += strspn(text, " "); limit > text + 1; limit--) {
    if (strchr(marks, limit[-1])) return limit;
  }
  return NULL;
}

size_t font_wrap(Font font, const char *text, int width, const char **rest) {
  const char *end = text + font_fit(font, text, width);
  if (*end && *end != '\n' && *end != ' ') {
    const char *gap = last_break(text, end, " ");
    if (!gap) gap = last_break(text, end, "/-_.,");
    if (gap) end = gap;
  }
  *rest = end + strspn(end, " ");
  if (**rest == '\n') ++*rest;
  while (end > text && (end[-1] == ' ' || end[-1] == '\r')) end--;
  return (size_t)(end - text);
}

int font_count_lines(Font font, const char *text, int width) {
  int lines = 0;
  for (; *text; lines++) font_wrap(font, text, width, &text);
  return lines;
}

int font_balanced_width(Font font, const char *text, int width) {
  enum { STEP = 12 };
  int lines = font_count_lines(font, text, width), least = width * 2 / 3;
  if (lines < 2 || !strchr(text, ' ')) return width;
  while (width - STEP >= least && font_count_lines(font, text, width - STEP) == lines) width -= STEP;
  return width;
}
