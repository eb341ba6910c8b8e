/* A picture as data. Drawing, hit-testing and describing all read the same scene. */
#ifndef OVERDECK_SCENE_H
#define OVERDECK_SCENE_H

#include "device.h"
#include "font.h"

enum { SHAPES_MAX = 80, TARGETS_MAX = 12, PARAGRAPHS_MAX = 24, SCENE_TEXT_SIZE = 5120 };
enum { CENTRE = DEVICE_SCREEN_SIZE / 2 };

/* The rows between a page's heading and its button, in which its content scrolls. */
enum { WINDOW_TOP = 76, WINDOW_BOTTOM = 392, WINDOW_FADE = 14 };

typedef enum {
  SCREEN_DISCONNECTED,
  SCREEN_OVERVIEW,
  SCREEN_AGENT,
  SCREEN_RECAP,
  SCREEN_STOP,
  SCREEN_MACHINES,
  SCREEN_QUESTION,
  SCREEN_RECORDING,
  SCREEN_TRANSCRIBING,
  SCREEN_ROUTE,
  SCREEN_SENT,
  SCREEN_NOTICE,
  SCREEN_UPDATE
} Screen;

typedef enum {
  VERB_NONE,
  VERB_DISMISS,
  VERB_SHOW_OVERVIEW,
  VERB_OPEN_PANEL,
  VERB_STOP_TURN,
  VERB_SELECT_MACHINE,
  VERB_RECALL_QUESTIONS,
  VERB_CHOOSE_OPTION,
  VERB_FINISH_ITEM,
  VERB_TOGGLE_COMMAND,
  VERB_END_RECORDING,
  VERB_CHOOSE_AGENT
} Verb;

typedef struct {
  Verb verb;
  int object; /* which option, machine, panel... */
} Action;

static inline bool same_action(Action a, Action b) { return a.verb == b.verb && a.object == b.object; }

typedef uint32_t Colour; /* 0xRRGGBB */

typedef struct {
  int x, y, width, height;
} Rect;

typedef enum { LAYER_FIXED, LAYER_SLIDING, LAYER_SCROLLING } Layer;

typedef struct {
  enum { SHAPE_BOX, SHAPE_STROKE, SHAPE_ARC, SHAPE_TEXT } kind;
  Layer layer;
  Colour colour;
  int x, y; /* a box's top left, a stroke's start, an arc's centre, a text's pen */
  union {
    struct {
      int width, height, radius;
    } box;
    struct {
      int dx, dy, thickness;
    } stroke;
    struct {
      int radius, thickness;
      float from, sweep; /* degrees, clockwise from the top */
    } arc;
    struct {
      Font font;
      int at, length;
    } text;
  };
} Shape;

typedef struct {
  Rect area;
  Action action;
  int label_at;
} Target;

/* Zeroed before each layout, so that equal pictures are equal bytes. Texts are offsets into `text`. */
typedef struct {
  Screen screen;
  Layer layer; /* that additions go to */
  int slide;   /* how far LAYER_SLIDING is drawn to the right */
  int scroll_max;
  Action pressed;
  int shape_count, target_count, paragraph_count, text_length;
  Shape shapes[SHAPES_MAX];
  Target targets[TARGETS_MAX];
  int paragraphs[PARAGRAPHS_MAX];
  char text[SCENE_TEXT_SIZE];
} Scene;

/* Whether rows from `top` to `bottom` can show on the present layer. Boxes and texts that cannot are left out. */
bool scene_shows(const Scene *scene, int top, int bottom);

void scene_box(Scene *scene, Rect area, int radius, Colour colour);
void scene_stroke(Scene *scene, int x, int y, int dx, int dy, int thickness, Colour colour);
void scene_arc(Scene *scene, int x, int y, int radius, int thickness, float from, float sweep, Colour colour);

/* Keeps a copy of a paragraph, for describing, and returns where it is. */
int scene_paragraph(Scene *scene, const char *text);

/* Draws `length` bytes of a kept paragraph on one line whose top left is at x, y. */
void scene_text(Scene *scene, int x, int y, Font font, Colour colour, int at, int length);

/* Draws an ellipsis that belongs to no paragraph. */
void scene_ellipsis(Scene *scene, int x, int y, Font font, Colour colour);

/* An action with VERB_NONE adds nothing. */
void scene_target(Scene *scene, Rect area, const char *label, Action action);

Action scene_action_at(const Scene *scene, int x, int y);
size_t scene_describe(const Scene *scene, char *json, size_t capacity);
void scene_draw(const Scene *scene, int top, int rows, uint16_t *pixels);

#endif
