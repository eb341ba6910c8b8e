/* The parts that screens are made of. All are centred on the vertical axis unless given a place. */
#ifndef OVERDECK_WIDGETS_H
#define OVERDECK_WIDGETS_H

#include "scene.h"
#include "session.h"

/* The board's dark palette, on true black. */
enum {
  BLACK = 0x000000,
  RAISED = 0x212429,
  LINE = 0x3A404B,
  DIM = 0x636973,
  FAINT = 0x969DAB,
  SOFT = 0xBCC2CC,
  INK = 0xF2F3F6,
  AMBER = 0xF2B650,
  RED = 0xF48980,
  GREEN = 0x66C78F,
  BLUE = 0x7DABF8,
};

enum { RING_RADIUS = 224, BUTTON_HEIGHT = 64, TEXT_WIDTH = 364 };

typedef struct {
  Colour fill, ink;
} ButtonStyle;

static const ButtonStyle PLAIN = {RAISED, INK};
static const Action NO_ACTION = {VERB_NONE, 0};
static const Action DISMISS = {VERB_DISMISS, 0};

/* From `from` towards `to`. */
Colour widget_blend(Colour from, Colour to, int percent);

/* The button's fill, lighter while a finger is on it. */
Colour widget_fill(const Scene *scene, Colour fill, Action action);

/* One line around `centre_x`, cut with an ellipsis at `width`. */
void widget_label(Scene *scene, int centre_x, int top, int width, Font font, Colour colour, const char *text);

/* Lines as wide as the circle allows, the last cut with an ellipsis. */
void widget_text(Scene *scene, int top, int lines_max, Font font, Colour colour, const char *text);

/* A name in the largest type that holds it. */
void widget_name(Scene *scene, int top, const char *name);

void widget_button(Scene *scene, Rect area, ButtonStyle style, const char *label, Action action);

/* The heading and the button in the caps of the circle, above and below the window. */
void widget_heading(Scene *scene, Colour colour, const char *text);
void widget_footer(Scene *scene, const char *label, Action action);

/* An arc along the rim. */
void widget_rim(Scene *scene, int thickness, float from, float sweep, Colour colour);

/* `size` is the tick's width. */
void widget_tick(Scene *scene, int x, int y, int size, Colour colour);

/* The product's three bars, `unit` pixels each thick. */
void widget_logo(Scene *scene, int y, int unit, Colour first, Colour second, Colour third);

/* A whole screen that says to wait. */
void widget_busy(Scene *scene, Millis now, Colour colour, const char *text);

#endif
