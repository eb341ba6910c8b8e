/* The wheel of machines: rows narrow and darken as they turn away from the middle. */
#include <stdio.h>
#include <string.h>

#include "page.h"
#include "screens.h"
#include "state.h"

enum { ROW_WIDTH = 364, ROW_HEIGHT = WHEEL_PITCH - 10 };

static Colour describe(const Fleet *fleet, const Machine *machine, char *text, size_t capacity) {
  if (strcmp(machine->id, fleet->requested_machine) == 0) {
    snprintf(text, capacity, "Switching…");
    return BLUE;
  }
  if (strcmp(machine->state, "ready") != 0) {
    bool offline = strcmp(machine->state, "offline") == 0, unlinked = strcmp(machine->state, "needs-link") == 0;
    snprintf(text, capacity, "%s", offline ? "Offline" : unlinked ? "Not linked" : "Unknown");
    return FAINT;
  }
  const char *noun = machine->agents == 1 ? "agent" : "agents";
  if (machine->waiting == 0) {
    snprintf(text, capacity, "%d %s", machine->agents, noun);
    return FAINT;
  }
  snprintf(text, capacity, "%d %s · %d waiting", machine->agents, noun, machine->waiting);
  return AMBER;
}

static void machine_row(Scene *scene, const Fleet *fleet, int index, int offset) {
  const Machine *machine = &fleet->machines.rows[index];
  int top = CENTRE + offset - ROW_HEIGHT / 2;
  if (!scene_shows(scene, top, top + ROW_HEIGHT)) return;
  int width = ROW_WIDTH - offset * offset / 220, light = 100 - offset * offset / 400;
  bool selected = strcmp(machine->id, fleet->selected_machine) == 0;
  Action select = {VERB_SELECT_MACHINE, index};
  Rect area = {CENTRE - width / 2, top, width, ROW_HEIGHT};
  char detail[64];
  Colour detail_colour = describe(fleet, machine, detail, sizeof detail);

  scene_box(scene, area, ROW_HEIGHT / 2, widget_fill(scene, RAISED, select));
  if (selected) widget_tick(scene, area.x + 32, top + ROW_HEIGHT / 2, 18, widget_blend(BLACK, INK, light));
  widget_label(scene, CENTRE, top + 9, width - 100, FONT_BODY, widget_blend(BLACK, INK, light), machine->name);
  widget_label(scene, CENTRE, top + 43, width - 70, FONT_SMALL, widget_blend(BLACK, detail_colour, light), detail);
  scene_target(scene, area, machine->name, select);
}

void screen_machines(Scene *scene, const Device *device) {
  const Fleet *fleet = &device->fleet;
  int count = fleet->machines.count;
  widget_heading(scene, SOFT, "Machines");
  scene->layer = LAYER_SCROLLING;
  for (int i = 0; i < count; i++) machine_row(scene, fleet, i, i * WHEEL_PITCH - device->view.scroll);
  scene->layer = LAYER_FIXED;
  page_scrollbar(scene, device->view.scroll, count > 0 ? (count - 1) * WHEEL_PITCH : 0);
  widget_footer(scene, "Back", DISMISS);
}
