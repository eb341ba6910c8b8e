#include "protocol.h"

#include <string.h>

#include "state.h"

static const struct {
  const char *type;
  void (*handle)(Device *device, Json message);
} HANDLERS[] = {
    {"agents.begin", fleet_on_agents_begin},
    {"agent", fleet_on_agent},
    {"agents.end", fleet_on_agents_end},
    {"agent.state", fleet_on_agent_state},
    {"summary", fleet_on_summary},
    {"machines.begin", fleet_on_machines_begin},
    {"machine", fleet_on_machine},
    {"machines.end", fleet_on_machines_end},
    {"machine.updated", fleet_on_machine_updated},
    {"machine.selected", fleet_on_machine_selected},
    {"machine.error", fleet_on_machine_error},
    {"question", questions_on_question},
    {"question.close", questions_on_close},
    {"answer.receipt", questions_on_receipt},
    {"voice.transcript", voice_on_transcript},
    {"voice.error", voice_on_error},
    {"focus", view_on_focus},
    {"toast", view_on_toast},
    {"settings.set", settings_on_set},
    {"fw.offer", update_on_offer},
};

void protocol_forget_session(Device *device) {
  update_abandon(device);
  voice_dismiss(device);
  memset(&device->fleet, 0, sizeof device->fleet);
  memset(&device->questions, 0, sizeof device->questions);
  memset(&device->voice, 0, sizeof device->voice);
  memset(&device->view, 0, sizeof device->view);
  memset(&device->controls, 0, sizeof device->controls);
}

static void on_welcome(Device *device, Json message) {
  if (session_end_if_replaced(&device->session, message)) protocol_forget_session(device);
  session_on_welcome(&device->session, message);
}

static void dispatch(Device *device, Json message) {
  Json type = json_get(message, "t");
  if (json_is(type, "welcome")) on_welcome(device, message);
  if (json_is(type, "ping")) session_say(&device->session, "pong", NULL, NULL);
  if (!device->session.open) return;
  for (size_t i = 0; i < sizeof HANDLERS / sizeof *HANDLERS; i++) {
    if (json_is(type, HANDLERS[i].type)) HANDLERS[i].handle(device, message);
  }
}

void protocol_on_frame(void *context, uint8_t type, const uint8_t *payload, size_t length) {
  Device *device = context;
  if (type == FRAME_JSON) dispatch(device, json_parse((const char *)payload, length));
  if (type == FRAME_FIRMWARE) update_on_slice(device, payload, length);
  /* Afterwards, so that seconds spent erasing flash do not count as the host's silence. */
  device->session.last_frame_at = device->session.now;
}
