#include <string.h>

#include "state.h"

enum { SETTLE_MS = 400, RECAP_SHOWN_MS = 10000, NOTICE_SHOWN_MS = 2500, READING_MS_PER_BYTE = 40 };
enum { SLIDE_IN_FROM = 120, EASE_MS = 60 };

const Agent *view_agent(const Device *device) {
  int index = fleet_agent_index(&device->fleet, device->view.agent_id);
  return index < 0 ? NULL : &device->fleet.agents.rows[index];
}

/* In order of precedence. Whatever is covered waits, and shows afterwards. */
static Subject subject(const Device *device) {
  static const Screen VOICE_SCREENS[] = {
      [VOICE_RECORDING] = SCREEN_RECORDING, [VOICE_TRANSCRIBING] = SCREEN_TRANSCRIBING,
      [VOICE_ROUTING] = SCREEN_ROUTE,       [VOICE_DELIVERING] = SCREEN_TRANSCRIBING,
      [VOICE_SENT] = SCREEN_SENT,
  };
  const View *view = &device->view;
  const Question *question = questions_current(&device->questions);
  const Agent *agent = view_agent(device);
  if (device->update.phase != UPDATE_IDLE) return (Subject){SCREEN_UPDATE, 0};
  if (!device->session.open) return (Subject){SCREEN_DISCONNECTED, 0};
  if (device->voice.phase != VOICE_IDLE) return (Subject){VOICE_SCREENS[device->voice.phase], device->voice.phase};
  if (view->notice.open) return (Subject){SCREEN_NOTICE, view->notice.count};
  if (question) return (Subject){SCREEN_QUESTION, question->wording};
  if (view->panel == PANEL_RECAP) return (Subject){SCREEN_RECAP, view->moves};
  if (view->panel == PANEL_STOP && agent && agent->state == AGENT_WORKING) return (Subject){SCREEN_STOP, view->moves};
  if (view->panel == PANEL_MACHINES) return (Subject){SCREEN_MACHINES, view->moves};
  return (Subject){agent ? SCREEN_AGENT : SCREEN_OVERVIEW, view->moves};
}

bool view_is_current(const Device *device) {
  Subject due = subject(device);
  return due.screen == device->view.shown.screen && due.edition == device->view.shown.edition;
}

bool view_is_settled(const Device *device) { return device->session.now - device->view.shown_at >= SETTLE_MS; }

Millis view_unattended_ms(const Device *device) {
  const Gesture *finger = &device->controls.finger;
  if (finger->down || !view_is_current(device)) return 0;
  return device->session.now - (finger->lifted_at > device->view.shown_at ? finger->lifted_at : device->view.shown_at);
}

static void mark_seen(Device *device, const char *agent_id) {
  int index = fleet_agent_index(&device->fleet, agent_id);
  if (index >= 0) device->fleet.agents.rows[index].recap_unseen = false;
}

static void set_panel(View *view, Panel panel) {
  view->panel = panel;
  view->moves++;
}

static void show_tile(View *view, const char *agent_id) {
  COPY_TEXT(view->agent_id, agent_id);
  if (view->panel == PANEL_NONE || view->panel == PANEL_STOP) set_panel(view, PANEL_NONE);
}

void view_show_overview(Device *device) {
  mark_seen(device, device->view.agent_id);
  show_tile(&device->view, "");
}

void view_turn(Device *device, int step) {
  const AgentList *agents = &device->fleet.agents;
  int stops = agents->count + 1; /* the overview is stop 0 */
  int stop = (fleet_agent_index(&device->fleet, device->view.agent_id) + 1 + step + stops) % stops;
  if (stops == 1) return;
  mark_seen(device, device->view.agent_id);
  show_tile(&device->view, stop == 0 ? "" : agents->rows[stop - 1].id);
  device->view.slide = step * SLIDE_IN_FROM;
  if (stop > 0) session_say(&device->session, "focus", "agentId", device->view.agent_id);
}

void view_on_focus(Device *device, Json message) {
  char id[ID_SIZE];
  if (!READ_TEXT(id, message, "agentId") || fleet_agent_index(&device->fleet, id) < 0) return;
  if (strcmp(id, device->view.agent_id) != 0) show_tile(&device->view, id);
}

static void hold_recap(View *view, const char *agent_id, const char *agent_name, const Recap *recap, bool announced) {
  COPY_TEXT(view->recap.agent_id, agent_id);
  COPY_TEXT(view->recap.agent_name, agent_name);
  view->recap.content = *recap;
  view->recap.announced = announced;
}

void view_open_panel(Device *device, Panel panel) {
  const Agent *agent = view_agent(device);
  if (panel == PANEL_RECAP) hold_recap(&device->view, agent->id, agent->name, &agent->recap, false);
  set_panel(&device->view, panel);
}

void view_close_panel(Device *device) {
  if (device->view.panel == PANEL_RECAP) mark_seen(device, device->view.recap.agent_id);
  set_panel(&device->view, PANEL_NONE);
}

void view_announce_recap(Device *device, const char *agent_id, const char *agent_name, const Recap *recap) {
  View *view = &device->view;
  bool unread_recap = view->panel == PANEL_RECAP && view->recap.announced && view->scroll == 0;
  if (device->controls.finger.down || (view->panel != PANEL_NONE && !unread_recap)) return;
  hold_recap(view, agent_id, agent_name, recap, true);
  set_panel(view, PANEL_RECAP);
}

void view_report(Device *device, const char *heading, const char *text) {
  View *view = &device->view;
  view->notice.open = true;
  view->notice.failure = heading;
  view->notice.count++;
  COPY_TEXT(view->notice.text, text);
}

void view_on_toast(Device *device, Json message) {
  char text[LINE_SIZE];
  READ_TEXT(text, message, "text");
  if (text[0]) view_report(device, NULL, text);
}

static void drop_what_is_over(Device *device) {
  View *view = &device->view;
  const Agent *agent = view_agent(device);
  Millis unattended = view_unattended_ms(device);
  Millis notice_ms = NOTICE_SHOWN_MS + READING_MS_PER_BYTE * (Millis)strlen(view->notice.text);
  if (view->shown.screen == SCREEN_NOTICE && unattended >= notice_ms) view->notice.open = false;
  if (view->shown.screen == SCREEN_RECAP && view->recap.announced && view->scroll == 0 &&
      unattended >= RECAP_SHOWN_MS) {
    set_panel(view, PANEL_NONE);
  }
  if (view->panel == PANEL_STOP && (!agent || agent->state != AGENT_WORKING)) set_panel(view, PANEL_NONE);
  if (view->agent_id[0] && !agent) show_tile(view, "");
}

/* Closes a share of the gap that depends on the time passed, so the pace of ticks does not show. */
static int ease(int from, int to, Millis passed) {
  return to + (int)((Millis)(from - to) * EASE_MS / (EASE_MS + passed));
}

static void come_to_rest(Device *device) {
  View *view = &device->view;
  Millis passed = device->session.now - view->ticked_at;
  view->ticked_at = device->session.now;
  if (device->controls.finger.down) return;
  view->slide = ease(view->slide, 0, passed);
  if (view->shown.screen == SCREEN_MACHINES) {
    int notch = (view->scroll + WHEEL_PITCH / 2) / WHEEL_PITCH * WHEEL_PITCH;
    view->scroll = ease(view->scroll, notch, passed);
  }
}

void view_tick(Device *device) {
  View *view = &device->view;
  drop_what_is_over(device);
  if (view->scroll > device->scene.scroll_max) view->scroll = device->scene.scroll_max;
  come_to_rest(device);
  if (view_is_current(device)) return;

  view->shown = subject(device);
  view->shown_at = device->session.now;
  int selected = fleet_machine_index(&device->fleet, device->fleet.selected_machine);
  view->scroll = view->shown.screen == SCREEN_MACHINES && selected > 0 ? selected * WHEEL_PITCH : 0;
  controls_disown_touch(device);
}
