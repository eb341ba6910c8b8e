/* The overview, an agent's tile, and the two panels that open from a tile. */
#include <stdio.h>
#include <string.h>

#include "page.h"
#include "screens.h"
#include "state.h"

enum { BUTTONS_TOP = 338 };

/* How much an agent wants attention, most first. */
typedef enum { URGENCY_WAITING, URGENCY_STUCK, URGENCY_WORKING, URGENCY_FINISHED, URGENCY_IDLE, URGENCY_COUNT } Urgency;

static const Colour COLOURS[URGENCY_COUNT] = {AMBER, RED, BLUE, GREEN, FAINT};

typedef struct {
  const char *word;
  Urgency urgency;
} Status;

static const Status OUTCOMES[] = {
    [OUTCOME_COMPLETED] = {"Finished", URGENCY_FINISHED},
    [OUTCOME_INTERRUPTED] = {"Interrupted", URGENCY_IDLE},
    [OUTCOME_FAILED] = {"Failed", URGENCY_STUCK},
};

static const Status STATES[AGENT_STATE_COUNT] = {
    [AGENT_UNKNOWN] = {"", URGENCY_IDLE},           [AGENT_STARTING] = {"Starting", URGENCY_WORKING},
    [AGENT_WORKING] = {"Working", URGENCY_WORKING}, [AGENT_WAITING] = {"Needs you", URGENCY_WAITING},
    [AGENT_LIMITED] = {"Limited", URGENCY_STUCK},   [AGENT_IDLE] = {"Idle", URGENCY_IDLE},
    [AGENT_STOPPED] = {"Stopped", URGENCY_IDLE},    [AGENT_GONE] = {"Gone", URGENCY_IDLE},
};

static Status status_of(const Device *device, const Agent *agent) {
  if (questions_of(&device->questions, agent->id)) return STATES[AGENT_WAITING];
  return agent->state == AGENT_IDLE && agent->recap_unseen ? OUTCOMES[agent->recap.outcome] : STATES[agent->state];
}

/* Appends `part`, after `separator` unless it is the first. */
static void join(char text[LINE_SIZE], const char *separator, const char *part) {
  if (!part[0]) return;
  if (text[0]) utf8_copy(text + strlen(text), LINE_SIZE - strlen(text), separator);
  utf8_copy(text + strlen(text), LINE_SIZE - strlen(text), part);
}

/* A count that would not fit on the line is left out, rather than cut. */
static void join_count(char text[LINE_SIZE], int count, const char *word) {
  char part[32];
  size_t length = strlen(text);
  snprintf(part, sizeof part, "%d %s", count, word);
  if (count > 0) join(text, " · ", part);
  if (font_width(FONT_SMALL, text, strlen(text)) > TEXT_WIDTH) text[length] = '\0';
}

static void join_duration(char text[LINE_SIZE], Millis duration) {
  int seconds = (int)(duration / 1000), minutes = seconds / 60, hours = minutes / 60;
  char part[32];
  if (minutes == 0) {
    snprintf(part, sizeof part, "%ds", seconds);
  } else if (hours == 0) {
    snprintf(part, sizeof part, "%dm %02ds", minutes, seconds % 60);
  } else if (hours < 24) {
    snprintf(part, sizeof part, "%dh %02dm", hours, minutes % 60);
  } else {
    snprintf(part, sizeof part, "%dd %dh", hours / 24, hours % 24);
  }
  join(text, " · ", part);
}

/* A segment for each agent, clockwise from the top. On a tile, its own stands out. */
static void fleet_ring(Scene *scene, const Device *device, const Agent *in_view) {
  const AgentList *agents = &device->fleet.agents;
  if (agents->count == 0) widget_rim(scene, 10, 0, 360, RAISED);
  for (int i = 0; i < agents->count; i++) {
    float share = 360.0f / (float)agents->count, gap = agents->count > 1 ? 5 : 0;
    bool recedes = in_view && in_view != &agents->rows[i];
    Colour colour = COLOURS[status_of(device, &agents->rows[i]).urgency];
    if (colour == FAINT && !in_view) colour = LINE;
    widget_rim(scene, recedes ? 4 : 10, share * (float)i + gap / 2, share - gap,
               recedes ? widget_blend(BLACK, colour, 55) : colour);
  }
}

typedef struct {
  int counts[URGENCY_COUNT], questions;
  Urgency most;          /* URGENCY_COUNT when there is nobody */
  char names[LINE_SIZE]; /* of the most urgent */
} Tally;

static void count_in(Tally *tally, Urgency urgency, const char *name) {
  tally->counts[urgency]++;
  if (urgency < tally->most) {
    tally->most = urgency;
    tally->names[0] = '\0';
  }
  if (urgency == tally->most) join(tally->names, ", ", name);
}

static Tally tally_fleet(const Device *device) {
  Tally tally = {.most = URGENCY_COUNT};
  for (int i = 0; i < device->fleet.agents.count; i++) {
    const Agent *agent = &device->fleet.agents.rows[i];
    count_in(&tally, status_of(device, agent).urgency, agent->name);
  }
  for (int i = 0; i < QUESTIONS_MAX; i++) {
    const Question *question = &device->questions.slots[i];
    bool has_tile = fleet_agent_index(&device->fleet, question->agent_id) >= 0;
    tally.questions += question->open;
    if (question->open && !has_tile) count_in(&tally, URGENCY_WAITING, question->agent_name);
  }
  return tally;
}

static void machine_button(Scene *scene, const Fleet *fleet) {
  int selected = fleet_machine_index(fleet, fleet->selected_machine);
  if (fleet->machines.count == 0) return;
  const char *name = selected < 0 ? "Machines" : fleet->machines.rows[selected].name;
  Action open = {VERB_OPEN_PANEL, PANEL_MACHINES};
  int text_width = font_width(FONT_SMALL, name, strlen(name));
  if (text_width > 170) text_width = 170;
  scene_box(scene, (Rect){CENTRE - text_width / 2 - 22, 56, text_width + 44, 46}, 23, widget_fill(scene, RAISED, open));
  widget_label(scene, CENTRE, 65, text_width, FONT_SMALL, SOFT, name);
  scene_target(scene, (Rect){CENTRE - 110, 36, 220, 80}, name, open);
}

/* The most urgent agents are counted in the figure and named; the rest are counted below. */
static void headline(Scene *scene, const Tally *tally, int without_tile) {
  static const char *const WORDS[URGENCY_COUNT] = {"need you", "stuck", "working", "finished", "idle"};
  int count = tally->counts[tally->most];
  char figure[12], others[LINE_SIZE] = "";
  snprintf(figure, sizeof figure, "%d", count);
  for (int urgency = (int)tally->most + 1; urgency < URGENCY_COUNT; urgency++)
    join_count(others, tally->counts[urgency], WORDS[urgency]);
  join_count(others, without_tile, "more");
  widget_text(scene, 114, 1, FONT_FIGURE, COLOURS[tally->most], figure);
  widget_text(scene, 218, 1, FONT_TITLE, INK,
              tally->most == URGENCY_WAITING && count == 1 ? "needs you" : WORDS[tally->most]);
  widget_text(scene, 272, 1, FONT_SMALL, COLOURS[tally->most], tally->names);
  widget_text(scene, 301, 1, FONT_SMALL, FAINT, others);
}

static void answer_button(Scene *scene) {
  Rect area = {CENTRE - 96, BUTTONS_TOP + 6, 192, BUTTON_HEIGHT};
  widget_button(scene, area, (ButtonStyle){AMBER, BLACK}, "Answer", (Action){VERB_RECALL_QUESTIONS, 0});
}

static void speak_hint(Scene *scene) { widget_text(scene, 358, 1, FONT_SMALL, DIM, "Double-tap to speak"); }

void screen_overview(Scene *scene, const Device *device) {
  const Fleet *fleet = &device->fleet;
  Tally tally = tally_fleet(device);
  fleet_ring(scene, device, NULL);
  scene->layer = LAYER_SLIDING;
  scene->slide = device->view.slide;
  machine_button(scene, fleet);
  if (tally.most == URGENCY_COUNT) {
    widget_text(scene, 190, 1, FONT_TITLE, INK, "No agents");
    widget_text(scene, 244, 1, FONT_SMALL, FAINT, "Start one on the board");
    return;
  }
  headline(scene, &tally, fleet->agent_total - fleet->agents.count);
  if (tally.questions > 0) {
    answer_button(scene);
  } else {
    speak_hint(scene);
  }
}

static const char *gist(const Recap *recap) { return recap->brief[0] ? recap->brief : recap->full; }

static void tile_buttons(Scene *scene, const Agent *agent) {
  enum { WIDTH = 128, SPACING = 10 };
  bool can_stop = agent->state == AGENT_WORKING, has_recap = gist(&agent->recap)[0];
  Rect area = {CENTRE - 80, BUTTONS_TOP + 6, 160, BUTTON_HEIGHT};
  if (can_stop && has_recap) area = (Rect){CENTRE - WIDTH - SPACING / 2, BUTTONS_TOP, WIDTH, BUTTON_HEIGHT};
  if (has_recap) {
    widget_button(scene, area, PLAIN, "Recap", (Action){VERB_OPEN_PANEL, PANEL_RECAP});
    area.x += WIDTH + SPACING;
  }
  if (can_stop) widget_button(scene, area, PLAIN, "Stop", (Action){VERB_OPEN_PANEL, PANEL_STOP});
  if (!can_stop && !has_recap) speak_hint(scene);
}

void screen_agent(Scene *scene, const Device *device) {
  const Agent *agent = view_agent(device);
  const Question *question = questions_of(&device->questions, agent->id);
  Status status = status_of(device, agent);
  fleet_ring(scene, device, agent);
  widget_logo(scene, 52, 6, DIM, DIM, DIM);
  scene_target(scene, (Rect){CENTRE - 60, 12, 120, 72}, "Overview", (Action){VERB_SHOW_OVERVIEW, 0});

  scene->layer = LAYER_SLIDING;
  scene->slide = device->view.slide;
  char origin[LINE_SIZE] = "", state[LINE_SIZE] = "";
  join(origin, "", agent->engine);
  join(origin, " on ", agent->machine);
  join(state, "", status.word);
  if (agent->state != AGENT_UNKNOWN) join_duration(state, device->session.now - agent->state_since);
  widget_text(scene, 88, 1, FONT_SMALL, FAINT, origin);
  widget_name(scene, 118, agent->name);
  widget_text(scene, 170, 1, FONT_BODY, COLOURS[status.urgency], state);

  bool at_rest = agent->state != AGENT_WORKING && agent->state != AGENT_WAITING;
  bool shows_recap = at_rest && gist(&agent->recap)[0] && (agent->state == AGENT_IDLE || !agent->activity[0]);
  const char *text = question ? question->items[0].prompt : shows_recap ? gist(&agent->recap) : agent->activity;
  if (font_count_lines(FONT_BODY, text, TEXT_WIDTH) <= 3) {
    widget_text(scene, 222, 3, FONT_BODY, SOFT, text);
  } else {
    widget_text(scene, 216, 4, FONT_SMALL, SOFT, text);
  }
  if (question) {
    answer_button(scene);
  } else {
    tile_buttons(scene, agent);
  }
}

/* The brief is usually the start of the full text, on one line and perhaps cut, and then is not repeated. */
static bool full_text_covers_brief(const Recap *recap) {
  for (const char *brief = recap->brief, *full = recap->full;; brief++, full++) {
    brief += strspn(brief, " \t\n");
    full += strspn(full, " \t\n");
    if (!*brief || strcmp(brief, "…") == 0) return true;
    if (*brief != *full) return false;
  }
}

static void recap_content(Page *page, const Device *device) {
  const Recap *recap = &device->view.recap.content;
  page_text(page, FONT_TITLE, INK, device->view.recap.agent_name);
  if (!full_text_covers_brief(recap)) page_text(page, FONT_BODY, INK, recap->brief);
  page_text(page, FONT_BODY, SOFT, recap->full);
}

void screen_recap(Scene *scene, const Device *device) {
  Status outcome = OUTCOMES[device->view.recap.content.outcome];
  widget_rim(scene, 4, 0, 360, COLOURS[outcome.urgency]);
  widget_heading(scene, COLOURS[outcome.urgency], outcome.word);
  page_lay_out(scene, device, recap_content);
  widget_footer(scene, "Close", DISMISS);
}

/* Where the tile's Stop was there is now only the way back, so tapping twice stops nothing. */
void screen_stop(Scene *scene, const Device *device) {
  Action stop = view_is_settled(device) ? (Action){VERB_STOP_TURN, 0} : NO_ACTION;
  widget_rim(scene, 4, 0, 360, RED);
  widget_name(scene, 112, view_agent(device)->name);
  widget_text(scene, 164, 1, FONT_BODY, SOFT, "Interrupt this turn?");
  widget_button(scene, (Rect){CENTRE - 130, 232, 260, BUTTON_HEIGHT}, (ButtonStyle){RED, BLACK}, "Interrupt", stop);
  widget_button(scene, (Rect){CENTRE - 130, 312, 260, BUTTON_HEIGHT}, PLAIN, "Keep going", DISMISS);
}
