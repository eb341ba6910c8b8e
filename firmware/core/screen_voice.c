/* The screens of a spoken task, in the order they come. */
#include <stdio.h>

#include "page.h"
#include "screens.h"
#include "state.h"

static void level_meter(Scene *scene, const Voice *voice) {
  enum { PITCH = 14, BAR = 8, TRAVEL = 92, MIDDLE = 222 };
  for (int i = 0; i < VOICE_LEVELS; i++) {
    int half = BAR / 2 + voice->levels[i] * TRAVEL / 2 / 255;
    Rect bar = {CENTRE + (i - VOICE_LEVELS / 2) * PITCH - BAR / 2, MIDDLE - half, BAR, 2 * half};
    scene_box(scene, bar, BAR / 2, widget_blend(BLACK, BLUE, 35 + 65 * (i + 1) / VOICE_LEVELS));
  }
}

static void command_chip(Scene *scene, const Voice *voice, int x, const char *label, VoiceCommand command) {
  ButtonStyle style = voice->command == command ? (ButtonStyle){BLUE, BLACK} : PLAIN;
  widget_button(scene, (Rect){x, 290, 124, 60}, style, label, (Action){VERB_TOGGLE_COMMAND, command});
}

void screen_recording(Scene *scene, const Device *device) {
  const Voice *voice = &device->voice;
  int seconds = (int)((device->session.now - voice->phase_since) / 1000);
  char text[NAME_SIZE + 8];
  widget_rim(scene, 10, 0, 360, BLUE);
  snprintf(text, sizeof text, "%d:%02d", seconds / 60, seconds % 60);
  widget_heading(scene, BLUE, text);
  widget_text(scene, 82, 1, FONT_TITLE, INK, "Listening");
  snprintf(text, sizeof text, "for %s", voice->agent_name);
  widget_text(scene, 130, 1, FONT_SMALL, FAINT, voice->agent_name[0] ? text : "Overdeck picks the agent");
  level_meter(scene, voice);
  command_chip(scene, voice, CENTRE - 130, "Goal", COMMAND_GOAL);
  command_chip(scene, voice, CENTRE + 6, "Loop", COMMAND_LOOP);
  widget_text(scene, 364, 1, FONT_SMALL, SOFT, "Tap to send");
  widget_text(scene, 391, 1, FONT_SMALL, DIM, "Swipe to cancel");
  scene_target(scene, (Rect){CENTRE - 100, 360, 200, 80}, "Send", (Action){VERB_END_RECORDING, 0});
}

void screen_transcribing(Scene *scene, const Device *device) {
  bool delivering = device->voice.phase == VOICE_DELIVERING;
  widget_rim(scene, 4, 0, 360, BLUE);
  widget_busy(scene, device->session.now, BLUE, delivering ? "Sending" : "Transcribing");
  widget_footer(scene, delivering ? "Close" : "Cancel", view_is_settled(device) ? DISMISS : NO_ACTION);
}

static void route_content(Page *page, const Device *device) {
  const Voice *voice = &device->voice;
  page_text(page, FONT_SMALL, AMBER, voice->note);
  page_text(page, FONT_SMALL, INK, voice->transcript);
  for (int i = 0; i < voice->candidate_count; i++) {
    const Candidate *candidate = &voice->candidates[i];
    Choice choice = {.label = candidate->name, .detail = candidate->machine[0] ? candidate->machine : NULL};
    if (view_is_settled(device)) choice.action = (Action){VERB_CHOOSE_AGENT, i};
    page_choice(page, choice);
  }
}

void screen_route(Scene *scene, const Device *device) {
  widget_rim(scene, 4, 0, 360, BLUE);
  widget_heading(scene, BLUE, "Who takes this?");
  page_lay_out(scene, device, route_content);
  widget_footer(scene, "Cancel", view_is_settled(device) ? DISMISS : NO_ACTION);
}

/* The note comes first, where no length of transcript can push it out of view. */
static void sent_content(Page *page, const Device *device) {
  page_text(page, FONT_TITLE, INK, device->voice.agent_name);
  page_text(page, FONT_SMALL, AMBER, device->voice.note);
  page_text(page, FONT_BODY, SOFT, device->voice.transcript);
}

void screen_sent(Scene *scene, const Device *device) {
  widget_rim(scene, 4, 0, 360, GREEN);
  widget_heading(scene, GREEN, "✓ Sent");
  page_lay_out(scene, device, sent_content);
  widget_footer(scene, "Close", DISMISS);
}
