/* Paints a scene. A pixel's coverage comes from its distance to the shape's edge, which smooths it. */
#include <math.h>
#include <string.h>

#include "scene.h"

enum { OPAQUE = 256 };
static const float RADIANS_PER_DEGREE = 0.017453293f;

/* One shape's view of the band: the rows it may touch, and its colour. */
typedef struct {
  uint16_t *pixels;
  int band_top, top, bottom;
  int red, green, blue;
} Brush;

static int min(int a, int b) { return a < b ? a : b; }
static int max(int a, int b) { return a > b ? a : b; }
static float length_of(float x, float y) { return sqrtf(x * x + y * y); }

/* `distance` is from the pixel's centre to the edge, negative inside. */
static int coverage(float distance) {
  return distance >= 0.5f ? 0 : distance <= -0.5f ? OPAQUE : (int)((0.5f - distance) * OPAQUE);
}

static int mix(int under, int over, int alpha) {
  return (under * (OPAQUE - alpha) + over * alpha + OPAQUE / 2) / OPAQUE;
}

static void paint(const Brush *brush, int x, int y, int alpha) {
  if (alpha == 0 || x < 0 || x >= DEVICE_SCREEN_SIZE) return;
  uint16_t *pixel = &brush->pixels[(y - brush->band_top) * DEVICE_SCREEN_SIZE + x];
  *pixel = (uint16_t)(mix(*pixel >> 11, brush->red, alpha) << 11 | mix(*pixel >> 5 & 63, brush->green, alpha) << 5 |
                      mix(*pixel & 31, brush->blue, alpha));
}

static void draw_box(const Brush *brush, const Shape *shape, int left) {
  int width = shape->box.width, height = shape->box.height, radius = shape->box.radius;
  for (int y = max(shape->y, brush->top); y < min(shape->y + height, brush->bottom); y++) {
    int from_top = min(y - shape->y, shape->y + height - 1 - y);
    for (int x = 0; x < width; x++) {
      int from_side = min(x, width - 1 - x), alpha = OPAQUE;
      if (from_top < radius && from_side < radius) {
        alpha =
            coverage(length_of((float)(radius - from_side) - 0.5f, (float)(radius - from_top) - 0.5f) - (float)radius);
      }
      paint(brush, left + x, y, alpha);
    }
  }
}

static void draw_stroke(const Brush *brush, const Shape *shape, int left) {
  int dx = shape->stroke.dx, dy = shape->stroke.dy, reach = shape->stroke.thickness;
  float squared_length = (float)max(dx * dx + dy * dy, 1);
  for (int y = max(shape->y + min(dy, 0) - reach, brush->top); y < min(shape->y + max(dy, 0) + reach, brush->bottom);
       y++) {
    for (int x = min(dx, 0) - reach; x < max(dx, 0) + reach; x++) {
      float px = (float)x + 0.5f, py = (float)(y - shape->y) + 0.5f;
      float along = fminf(fmaxf((px * (float)dx + py * (float)dy) / squared_length, 0), 1);
      paint(brush, left + x, y, coverage(length_of(px - along * (float)dx, py - along * (float)dy) - (float)reach / 2));
    }
  }
}

/* Seen along the line through its middle an arc is symmetric, so one test serves both round ends. */
static void draw_arc(const Brush *brush, const Shape *shape, int centre_x) {
  float radius = (float)shape->arc.radius, half_thickness = (float)shape->arc.thickness / 2;
  float half_sweep = shape->arc.sweep / 2 * RADIANS_PER_DEGREE,
        middle = shape->arc.from * RADIANS_PER_DEGREE + half_sweep;
  float axis_x = sinf(middle), axis_y = -cosf(middle), end_across = sinf(half_sweep), end_along = cosf(half_sweep);
  float outer = radius + half_thickness + 1, inner = radius - half_thickness - 1;

  /* Only the ring is visited, and of that only what is as near to the arc's middle as its ends are. */
  int reach = (int)(2 * radius * sinf(half_sweep / 2) + half_thickness) + 3;
  int middle_x = (int)(axis_x * radius), middle_y = shape->y + (int)(axis_y * radius);
  for (int y = max(middle_y - reach, brush->top); y < min(middle_y + reach, brush->bottom); y++) {
    float py = (float)(y - shape->y) + 0.5f;
    if (fabsf(py) >= outer) continue;
    int rim = (int)sqrtf(outer * outer - py * py) + 1;
    int hole = fabsf(py) < inner ? (int)sqrtf(inner * inner - py * py) : 0;
    for (int x = max(-rim, middle_x - reach); x < min(rim, middle_x + reach); x++) {
      if (x >= -hole && x < hole) x = hole;
      float px = (float)x + 0.5f;
      float along = px * axis_x + py * axis_y, across = fabsf(px * axis_y - py * axis_x);
      bool past_end = across * end_along > along * end_across;
      float distance = past_end ? length_of(across - radius * end_across, along - radius * end_along)
                                : fabsf(length_of(px, py) - radius);
      paint(brush, centre_x + x, y, coverage(distance - half_thickness));
    }
  }
}

static void draw_glyph(const Brush *brush, const Glyph *glyph, int left, int top) {
  const uint8_t *ink = font_ink(glyph);
  for (int y = max(top, brush->top); y < min(top + glyph->height, brush->bottom); y++) {
    for (int x = 0, at = (y - top) * glyph->width; x < glyph->width; x++, at++) {
      int level = at % 2 ? ink[at / 2] & 15 : ink[at / 2] >> 4;
      paint(brush, left + x, y, level * OPAQUE / 15);
    }
  }
}

static void draw_text(const Brush *brush, const Shape *shape, int left, const char *text) {
  int height = font_line_height(shape->text.font);
  if (shape->y + height / 2 < brush->top || shape->y - height > brush->bottom) return;
  Pen pen = {.font = shape->text.font, .next = text, .end = text + shape->text.length};
  while (pen.next < pen.end) {
    const Glyph *glyph = pen_advance(&pen);
    int origin = left + (pen.x - glyph->advance + SUBPIXELS / 2) / SUBPIXELS;
    draw_glyph(brush, glyph, origin + glyph->left, shape->y + glyph->top);
  }
}

static void draw_layer(const Scene *scene, Layer layer, Brush brush) {
  for (int i = 0; i < scene->shape_count; i++) {
    const Shape *shape = &scene->shapes[i];
    if (shape->layer != layer) continue;
    int x = shape->x + (layer == LAYER_SLIDING ? scene->slide : 0);
    brush.red = mix(0, 31, (int)(shape->colour >> 16));
    brush.green = mix(0, 63, shape->colour >> 8 & 0xFF);
    brush.blue = mix(0, 31, shape->colour & 0xFF);
    switch (shape->kind) {
      case SHAPE_BOX: draw_box(&brush, shape, x); break;
      case SHAPE_STROKE: draw_stroke(&brush, shape, x); break;
      case SHAPE_ARC: draw_arc(&brush, shape, x); break;
      case SHAPE_TEXT: draw_text(&brush, shape, x, scene->text + shape->text.at); break;
    }
  }
}

/* Takes the window's first and last rows down to black, so that a page has no hard edge. */
static void fade_window(const Brush *black) {
  for (int y = black->top; y < black->bottom; y++) {
    int depth = min(y - WINDOW_TOP, WINDOW_BOTTOM - 1 - y);
    if (depth >= WINDOW_FADE) continue;
    for (int x = 0; x < DEVICE_SCREEN_SIZE; x++) paint(black, x, y, OPAQUE - OPAQUE * depth / WINDOW_FADE);
  }
}

void scene_draw(const Scene *scene, int top, int rows, uint16_t *pixels) {
  memset(pixels, 0, (size_t)rows * DEVICE_SCREEN_SIZE * sizeof *pixels);
  Brush band = {.pixels = pixels, .band_top = top, .top = top, .bottom = top + rows};
  Brush window = {
      .pixels = pixels, .band_top = top, .top = max(top, WINDOW_TOP), .bottom = min(top + rows, WINDOW_BOTTOM)};
  draw_layer(scene, LAYER_SCROLLING, window);
  if (scene->scroll_max > 0) fade_window(&window);
  draw_layer(scene, LAYER_SLIDING, band);
  draw_layer(scene, LAYER_FIXED, band);
}
