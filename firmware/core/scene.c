#include "scene.h"

#include <string.h>

#include "json.h"
#include "utf8.h"

/* Less of a button than this, at the window's edge, is too little to read and so to tap. */
enum { TARGET_HEIGHT_MIN = 44 };

bool scene_shows(const Scene *scene, int top, int bottom) {
  return scene->layer != LAYER_SCROLLING || (bottom > WINDOW_TOP && top < WINDOW_BOTTOM);
}

static Shape *add_shape(Scene *scene, int kind, int x, int y, Colour colour) {
  /* No screen needs this many. One that did would lose shapes, not overrun. */
  if (scene->shape_count < SHAPES_MAX) scene->shape_count++;
  Shape *shape = &scene->shapes[scene->shape_count - 1];
  shape->kind = kind;
  shape->layer = scene->layer;
  shape->colour = colour;
  shape->x = x;
  shape->y = y;
  return shape;
}

void scene_box(Scene *scene, Rect area, int radius, Colour colour) {
  if (!scene_shows(scene, area.y, area.y + area.height)) return;
  Shape *shape = add_shape(scene, SHAPE_BOX, area.x, area.y, colour);
  shape->box.width = area.width;
  shape->box.height = area.height;
  shape->box.radius = radius;
}

void scene_stroke(Scene *scene, int x, int y, int dx, int dy, int thickness, Colour colour) {
  Shape *shape = add_shape(scene, SHAPE_STROKE, x, y, colour);
  shape->stroke.dx = dx;
  shape->stroke.dy = dy;
  shape->stroke.thickness = thickness;
}

void scene_arc(Scene *scene, int x, int y, int radius, int thickness, float from, float sweep, Colour colour) {
  Shape *shape = add_shape(scene, SHAPE_ARC, x, y, colour);
  shape->arc.radius = radius;
  shape->arc.thickness = thickness;
  shape->arc.from = from;
  shape->arc.sweep = sweep;
}

/* When the room runs out, texts are cut short, down to the "" in the last byte. */
static int keep(Scene *scene, const char *text) {
  int at = scene->text_length;
  utf8_copy(scene->text + at, (size_t)(SCENE_TEXT_SIZE - at), text);
  int end = at + (int)strlen(scene->text + at);
  scene->text_length = end + 1 < SCENE_TEXT_SIZE ? end + 1 : end;
  return at;
}

int scene_paragraph(Scene *scene, const char *text) {
  int at = keep(scene, text);
  if (text[0] && scene->paragraph_count < PARAGRAPHS_MAX) scene->paragraphs[scene->paragraph_count++] = at;
  return at;
}

void scene_text(Scene *scene, int x, int y, Font font, Colour colour, int at, int length) {
  if (length == 0 || at + length >= SCENE_TEXT_SIZE || !scene_shows(scene, y, y + font_line_height(font))) return;
  Shape *shape = add_shape(scene, SHAPE_TEXT, x, y + font_baseline(font), colour);
  shape->text.font = font;
  shape->text.at = at;
  shape->text.length = length;
}

void scene_ellipsis(Scene *scene, int x, int y, Font font, Colour colour) {
  scene_text(scene, x, y, font, colour, keep(scene, "…"), sizeof "…" - 1);
}

void scene_target(Scene *scene, Rect area, const char *label, Action action) {
  if (scene->layer == LAYER_SCROLLING) {
    int bottom = area.y + area.height < WINDOW_BOTTOM ? area.y + area.height : WINDOW_BOTTOM;
    if (area.y < WINDOW_TOP) area.y = WINDOW_TOP;
    area.height = bottom - area.y;
  }
  if (action.verb == VERB_NONE || area.height < TARGET_HEIGHT_MIN || scene->target_count == TARGETS_MAX) return;
  scene->targets[scene->target_count++] = (Target){area, action, keep(scene, label)};
}

Action scene_action_at(const Scene *scene, int x, int y) {
  for (int i = 0; i < scene->target_count; i++) {
    Rect area = scene->targets[i].area;
    if (x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height)
      return scene->targets[i].action;
  }
  return (Action){VERB_NONE, 0};
}

size_t scene_describe(const Scene *scene, char *json, size_t capacity) {
  static const char *const NAMES[] = {
      [SCREEN_DISCONNECTED] = "disconnected",
      [SCREEN_OVERVIEW] = "overview",
      [SCREEN_AGENT] = "agent",
      [SCREEN_RECAP] = "recap",
      [SCREEN_STOP] = "stop",
      [SCREEN_MACHINES] = "machines",
      [SCREEN_QUESTION] = "question",
      [SCREEN_RECORDING] = "recording",
      [SCREEN_TRANSCRIBING] = "transcribing",
      [SCREEN_ROUTE] = "route",
      [SCREEN_SENT] = "sent",
      [SCREEN_NOTICE] = "notice",
      [SCREEN_UPDATE] = "update",
  };
  JsonWriter out = json_writer(json, capacity);
  json_open(&out, NULL, '{');
  json_put_text(&out, "screen", NAMES[scene->screen]);
  json_open(&out, "texts", '[');
  for (int i = 0; i < scene->paragraph_count; i++) json_put_text(&out, NULL, scene->text + scene->paragraphs[i]);
  json_close(&out, ']');
  json_open(&out, "targets", '[');
  for (int i = 0; i < scene->target_count; i++) {
    const Target *target = &scene->targets[i];
    json_open(&out, NULL, '{');
    json_put_text(&out, "label", scene->text + target->label_at);
    json_put_integer(&out, "x", target->area.x);
    json_put_integer(&out, "y", target->area.y);
    json_put_integer(&out, "width", target->area.width);
    json_put_integer(&out, "height", target->area.height);
    json_close(&out, '}');
  }
  json_close(&out, ']');
  json_close(&out, '}');
  return json_finish(&out);
}
