#include "page.h"

#include <string.h>

#include "state.h"

enum { COLUMN = 324, CHOICE_WIDTH = 344, CHOICE_PADDING = 22, CHOICE_HEIGHT = 60, CHECK_WIDTH = 40, GAP = 8 };
enum { CENTRED_LINES_MAX = 4, LARGE_LINES_MAX = 5, WINDOW_HEIGHT = WINDOW_BOTTOM - WINDOW_TOP };

static int count_lines(Font font, const char *text, int width) {
  int lines = 0;
  for (; *text; lines++) font_wrap(font, text, width, &text);
  return lines;
}

/* The least width that takes no more lines, so that centred text has no stray last word. */
static int balanced_width(Font font, const char *text, int width, int lines) {
  enum { STEP = 12 };
  if (lines < 2 || !strchr(text, ' ')) return width;
  int least = width * 2 / 3;
  while (width - STEP >= least && count_lines(font, text, width - STEP) == lines) width -= STEP;
  return width;
}

static void place_lines(Scene *scene, Rect area, bool centred, Font font, Colour colour, const char *text) {
  if (!scene_shows(scene, area.y, area.y + area.height)) return;
  int at = scene_paragraph(scene, text), y = area.y, width = area.width;
  if (centred) width = balanced_width(font, text, width, area.height / font_line_height(font));
  for (const char *line = text, *rest; *line && y < WINDOW_BOTTOM; line = rest, y += font_line_height(font)) {
    size_t length = font_wrap(font, line, width, &rest);
    int indent = centred ? (area.width - font_width(font, line, length)) / 2 : 0;
    scene_text(scene, area.x + indent, y, font, colour, at + (int)(line - text), (int)length);
  }
}

void page_text(Page *page, Font font, Colour colour, const char *text) {
  if (!text[0]) return;
  int lines = count_lines(font, text, COLUMN);
  if (font == FONT_TITLE && lines > 1) lines = count_lines(font = FONT_BODY, text, COLUMN);
  if (font == FONT_BODY && lines > LARGE_LINES_MAX) lines = count_lines(font = FONT_SMALL, text, COLUMN);
  Rect area = {CENTRE - COLUMN / 2, page->y, COLUMN, lines * font_line_height(font)};
  if (page->scene) place_lines(page->scene, area, lines <= CENTRED_LINES_MAX, font, colour, text);
  page->y += area.height + GAP + 4;
}

static void place_check(Scene *scene, int x, int y, Check check) {
  if (check == CHECK_OFF) scene_arc(scene, x, y, 13, 2, 0, 360, FAINT);
  if (check != CHECK_ON) return;
  scene_box(scene, (Rect){x - 14, y - 14, 28, 28}, 14, AMBER);
  widget_tick(scene, x, y, 13, BLACK);
}

void page_choice(Page *page, Choice choice) {
  int inset = choice.check == CHECK_NONE ? 0 : CHECK_WIDTH, width = CHOICE_WIDTH - 2 * CHOICE_PADDING - inset;
  Font font = count_lines(FONT_BODY, choice.label, width) > 1 ? FONT_SMALL : FONT_BODY;
  int lines = count_lines(font, choice.label, width), label_height = lines * font_line_height(font);
  int inner_height = label_height + (choice.detail ? font_line_height(FONT_SMALL) - 4 : 0);
  Rect area = {CENTRE - CHOICE_WIDTH / 2, page->y, CHOICE_WIDTH, inner_height + 20};
  if (area.height < CHOICE_HEIGHT) area.height = CHOICE_HEIGHT;
  page->y += area.height + GAP;

  Scene *scene = page->scene;
  if (!scene || !scene_shows(scene, area.y, area.y + area.height)) return;
  ButtonStyle style = choice.style ? *choice.style : PLAIN;
  Rect label = {area.x + CHOICE_PADDING + inset, area.y + (area.height - inner_height) / 2, width, label_height};
  scene_box(scene, area, CHOICE_HEIGHT / 2, widget_fill(scene, style.fill, choice.action));
  place_check(scene, area.x + 32, area.y + area.height / 2, choice.check);
  place_lines(scene, label, !inset && lines <= CENTRED_LINES_MAX, font, style.ink, choice.label);
  if (choice.detail) widget_label(scene, CENTRE, label.y + label_height - 4, width, FONT_SMALL, FAINT, choice.detail);
  scene_target(scene, area, choice.label, choice.action);
}

void page_scrollbar(Scene *scene, int scroll, int scroll_max) {
  enum { FROM = 68, SWEEP = 44, THUMB_MIN = 5, RADIUS = RING_RADIUS - 14 };
  scene->scroll_max = scroll_max;
  if (scroll_max == 0) return;
  float thumb = THUMB_MIN + (float)(SWEEP - THUMB_MIN) * WINDOW_HEIGHT / (float)(WINDOW_HEIGHT + 2 * scroll_max);
  float position = scroll < scroll_max ? (float)scroll / (float)scroll_max : 1;
  scene_arc(scene, CENTRE, CENTRE, RADIUS, 6, FROM, SWEEP, RAISED);
  scene_arc(scene, CENTRE, CENTRE, RADIUS, 6, FROM + (SWEEP - thumb) * position, thumb, SOFT);
}

void page_lay_out(Scene *scene, const Device *device, PageContent *content) {
  Page page = {NULL, 0};
  content(&page, device);
  int height = page.y - GAP, scroll_max = height > WINDOW_HEIGHT ? height + 2 * WINDOW_FADE - WINDOW_HEIGHT : 0;
  page.scene = scene;
  page.y = WINDOW_TOP + (scroll_max ? WINDOW_FADE - device->view.scroll : (WINDOW_HEIGHT - height) / 2);
  scene->layer = LAYER_SCROLLING;
  content(&page, device);
  scene->layer = LAYER_FIXED;
  page_scrollbar(scene, device->view.scroll, scroll_max);
}
