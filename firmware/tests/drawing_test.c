#include "font.h"
#include "gallery.h"
#include "tests.h"
#include "widgets.h"

enum { SIZE = DEVICE_SCREEN_SIZE, BAND = 37 };

static uint16_t picture[SIZE][SIZE];

static int squared_distance(int x, int y) { return (x - MIDDLE) * (x - MIDDLE) + (y - MIDDLE) * (y - MIDDLE); }

/* Nothing lies outside the ring, for the round edge to clip. The fleet's thick ring also keeps a clear moat. */
static void check_margins(void) {
  enum { CONTENT = RING_RADIUS - 12, INSIDE = RING_RADIUS - 7, OUTSIDE = RING_RADIUS + 7 };
  bool has_moat = on_screen("overview") || on_screen("agent");
  int lit = 0;
  for (int y = 0; y < SIZE; y++) {
    for (int x = 0; x < SIZE; x++) {
      if (!picture[y][x]) continue;
      int distance = squared_distance(x, y);
      bool is_content = distance < CONTENT * CONTENT;
      CHECK(distance < OUTSIDE * OUTSIDE && (is_content || !has_moat || distance > INSIDE * INSIDE));
      lit += is_content;
    }
  }
  CHECK(lit > 1000);
}

static void check_targets(void) {
  Json targets = json_get(description(), "targets");
  for (int i = 0; i < json_count(targets); i++) {
    Json target = json_at(targets, i);
    CHECK(json_integer(json_get(target, "width"), 0, SIZE, 0) >= 120 &&
          json_integer(json_get(target, "height"), 0, SIZE, 0) >= 44);
  }
}

static void check_screen(const char *name) {
  static uint16_t band[BAND][SIZE];
  (void)name;
  device_draw(rig.device, 0, SIZE, picture[0]);
  check_margins();
  check_targets();
  for (int top = 0; top < SIZE; top += BAND) {
    int rows = SIZE - top < BAND ? SIZE - top : BAND;
    device_draw(rig.device, top, rows, band[0]);
    CHECK(memcmp(band, picture[top], (size_t)rows * sizeof *band) == 0);
  }
}

static void every_screen_fits_the_circle_and_draws_the_same_in_bands(void) { gallery_tour(check_screen); }

static void only_a_tick_changes_the_picture(void) {
  boot_with_agents();
  host_queues("{'t':'toast','text':'Hello'}");
  CHECK(on_screen("overview") && device_tick(rig.device) && shows("Hello") && !device_tick(rig.device));
}

static uint32_t glyph_for(const char *text) {
  Pen pen = {.font = FONT_BODY, .next = text, .end = text + strlen(text)};
  const Glyph *glyph = pen_advance(&pen);
  CHECK(glyph->width > 0);
  return glyph->character;
}

static void the_font_has_europes_letters_and_a_box_for_the_rest(void) {
  static const char *const PRESENT[] = {"~", "¡", "ÿ", "Ā", "ž", "Ω", "ї", "…", "–",
                                        "—", "‘", "’", "“", "”", "•", "→", "✓"};
  for (int i = 0; i < COUNT(PRESENT); i++) CHECK(glyph_for(PRESENT[i]) != 0);
  CHECK(glyph_for("日") == 0 && glyph_for("😀") == 0 && glyph_for("\x1b") == 0 && glyph_for("\u200b") == 0);
}

static void wrapping_keeps_to_the_width_and_loses_no_character(void) {
  static const char *const PIECES[] = {"a", "W", "word", "é", "→", " ", " ", "\n", "/", "-"};
  for (int round = 0; round < 200; round++) {
    char text[256] = "";
    for (int i = 0; i < 60; i++) strcat(text, PIECES[random_below(COUNT(PIECES))]);
    int width = 40 + random_below(300);
    for (const char *line = text, *rest; *line; line = rest) {
      size_t length = font_wrap(FONT_BODY, line, width, &rest);
      CHECK(rest > line && font_width(FONT_BODY, line, length) <= width);
      CHECK(line + length + strspn(line + length, " \n") >= rest);
    }
  }
}

void drawing_tests(void) {
  RUN(every_screen_fits_the_circle_and_draws_the_same_in_bands);
  RUN(only_a_tick_changes_the_picture);
  RUN(the_font_has_europes_letters_and_a_box_for_the_rest);
  RUN(wrapping_keeps_to_the_width_and_loses_no_character);
}
