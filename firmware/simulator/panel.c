#include "panel.h"

#include "parent.h"

static void report_scene(Panel *panel, const Device *device) {
  static char scene[DEVICE_DESCRIPTION_MAX];
  size_t length = device_describe(device, scene, sizeof scene);
  if (length == 0 || strcmp(scene, panel->scene) == 0) return;
  memcpy(panel->scene, scene, length + 1);
  parent_report(REPORT_SCENE, scene, length);
}

static void report_rows(Panel *panel, const Device *device) {
  static uint16_t drawn[DEVICE_SCREEN_SIZE][DEVICE_SCREEN_SIZE];
  device_draw(device, 0, DEVICE_SCREEN_SIZE, (uint16_t *)drawn);
  panel->is_behind = false;

  int top = 0, bottom = DEVICE_SCREEN_SIZE;
  while (top < bottom && memcmp(drawn[top], panel->pixels[top], sizeof *drawn) == 0) top++;
  while (top < bottom && memcmp(drawn[bottom - 1], panel->pixels[bottom - 1], sizeof *drawn) == 0) bottom--;
  if (top == bottom) return;

  size_t length = (size_t)(bottom - top) * sizeof *drawn;
  memcpy(panel->pixels + top, drawn + top, length);
  parent_report_number(REPORT_ROWS, (uint32_t)top, drawn + top, length);
}

void panel_refresh(Panel *panel, const Device *device, bool has_changed) {
  panel->is_behind |= has_changed;
  if (panel->is_behind && panel->is_watched) report_rows(panel, device);
  /* Even for the same picture: a target can become tappable without looking any different. */
  report_scene(panel, device);
}
