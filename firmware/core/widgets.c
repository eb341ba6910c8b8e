#include "widgets.h"

#include <math.h>
#include <string.h>

enum { TEXT_RADIUS = 200, HEADING_TOP = 42, HEADING_WIDTH = 216, SPIN_MS = 1200 };

Colour widget_blend(Colour from, Colour to, int percent) {
  Colour blend = 0;
  for (int shift = 0; shift <= 16; shift += 8) {
    int start = from >> shift & 0xFF, end = to >> shift & 0xFF;
    blend |= (Colour)(start + (end - start) * percent / 100) << shift;
  }
  return blend;
}

Colour widget_fill(const Scene *scene, Colour fill, Action action) {
  return action.verb != VERB_NONE && same_action(action, scene->pressed) ? widget_blend(fill, INK, 22) : fill;
}

/* Draws the first line of `text`, which the scene keeps at `at`, and marks it if there is more. */
static void last_line(Scene *scene, int centre_x, int top, int width, Font font, Colour colour, const char *text,
                      int at) {
  size_t length = font_fit(font, text, width);
  int mark = text[length] ? font_width(font, "…", strlen("…")) : 0;
  if (mark) length = font_fit(font, text, width - mark);
  while (length > 0 && text[length - 1] == ' ') length--;
  int used = font_width(font, text, length), left = centre_x - (used + mark) / 2;
  scene_text(scene, left, top, font, colour, at, (int)length);
  if (mark) scene_ellipsis(scene, left + used, top, font, colour);
}

void widget_label(Scene *scene, int centre_x, int top, int width, Font font, Colour colour, const char *text) {
  if (!scene_shows(scene, top, top + font_line_height(font))) return;
  last_line(scene, centre_x, top, width, font, colour, text, scene_paragraph(scene, text));
}

/* The chord at whichever edge of the line's capitals is farther from the centre. */
static int line_width(int top, Font font) {
  int height = font_line_height(font);
  float rise = fabsf((float)(top + height / 2 - CENTRE)) + (float)height / 3;
  return (int)fminf(2 * sqrtf(fmaxf(TEXT_RADIUS * TEXT_RADIUS - rise * rise, 0)), TEXT_WIDTH);
}

void widget_text(Scene *scene, int top, int lines_max, Font font, Colour colour, const char *text) {
  int at = scene_paragraph(scene, text);
  bool fits = font_count_lines(font, text, TEXT_WIDTH) <= lines_max;
  int widest = fits ? font_balanced_width(font, text, TEXT_WIDTH) : TEXT_WIDTH;
  for (const char *line = text, *rest; *line; line = rest + strspn(rest, " \n"), top += font_line_height(font)) {
    int width = line_width(top, font), line_at = at + (int)(line - text);
    if (--lines_max == 0) {
      last_line(scene, CENTRE, top, width, font, colour, line, line_at);
      return;
    }
    size_t length = font_wrap(font, line, width < widest ? width : widest, &rest);
    scene_text(scene, CENTRE - font_width(font, line, length) / 2, top, font, colour, line_at, (int)length);
  }
}

void widget_name(Scene *scene, int top, const char *name) {
  Font font = font_width(FONT_TITLE, name, strlen(name)) <= line_width(top, FONT_TITLE) ? FONT_TITLE : FONT_BODY;
  widget_text(scene, top + (font_line_height(FONT_TITLE) - font_line_height(font)) / 2, 1, font, INK, name);
}

void widget_button(Scene *scene, Rect area, ButtonStyle style, const char *label, Action action) {
  int top = area.y + (area.height - font_line_height(FONT_BODY)) / 2;
  scene_box(scene, area, area.height / 2, widget_fill(scene, style.fill, action));
  widget_label(scene, area.x + area.width / 2, top, area.width - 24, FONT_BODY, style.ink, label);
  scene_target(scene, (Rect){area.x - 4, area.y - 4, area.width + 8, area.height + 8}, label, action);
}

void widget_heading(Scene *scene, Colour colour, const char *text) {
  widget_label(scene, CENTRE, HEADING_TOP, HEADING_WIDTH, FONT_SMALL, colour, text);
}

void widget_footer(Scene *scene, const char *label, Action action) {
  bool pressed = action.verb != VERB_NONE && same_action(action, scene->pressed);
  widget_label(scene, CENTRE, WINDOW_BOTTOM + 14, 150, FONT_SMALL, pressed ? INK : FAINT, label);
  scene_target(scene, (Rect){CENTRE - 100, WINDOW_BOTTOM, 200, DEVICE_SCREEN_SIZE - WINDOW_BOTTOM}, label, action);
}

void widget_rim(Scene *scene, int thickness, float from, float sweep, Colour colour) {
  scene_arc(scene, CENTRE, CENTRE, RING_RADIUS, thickness, from, sweep, colour);
}

void widget_tick(Scene *scene, int x, int y, int size, Colour colour) {
  int third = size / 3, thickness = size / 8 + 2;
  scene_stroke(scene, x - size / 2, y, third, third, thickness, colour);
  scene_stroke(scene, x - size / 2 + third, y + third, 2 * third, -2 * third, thickness, colour);
}

void widget_logo(Scene *scene, int y, int unit, Colour first, Colour second, Colour third) {
  int left = CENTRE - unit * 9 / 4;
  scene_box(scene, (Rect){left, y - 2 * unit, unit * 18 / 4, unit}, unit / 2, first);
  scene_box(scene, (Rect){left, y - unit / 2, unit * 13 / 4, unit}, unit / 2, second);
  scene_box(scene, (Rect){left, y + unit, unit * 16 / 4, unit}, unit / 2, third);
}

void widget_busy(Scene *scene, Millis now, Colour colour, const char *text) {
  float angle = (float)(now % SPIN_MS / DEVICE_TICK_MS * DEVICE_TICK_MS) * 360 / SPIN_MS;
  scene_arc(scene, CENTRE, 190, 40, 8, 0, 360, RAISED);
  scene_arc(scene, CENTRE, 190, 40, 8, angle, 100, colour);
  widget_text(scene, 258, 1, FONT_BODY, INK, text);
}
