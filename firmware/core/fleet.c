#include <string.h>

#include "state.h"

enum { SELECT_TIMEOUT_MS = 10000, COUNT_MAX = 9999 };
static const Millis ELAPSED_MAX_MS = 999LL * 24 * 3600 * 1000;

static int index_in(const AgentList *list, const char *id) {
  for (int i = 0; i < list->count; i++) {
    if (strcmp(list->rows[i].id, id) == 0) return i;
  }
  return -1;
}

int fleet_agent_index(const Fleet *fleet, const char *id) { return index_in(&fleet->agents, id); }

int fleet_machine_index(const Fleet *fleet, const char *id) {
  for (int i = 0; i < fleet->machines.count; i++) {
    if (strcmp(fleet->machines.rows[i].id, id) == 0) return i;
  }
  return -1;
}

static int read_count(Json message, const char *key) {
  return (int)json_integer(json_get(message, key), 0, COUNT_MAX, 0);
}

static Agent *addressee(Fleet *fleet, Json message) {
  char id[ID_SIZE];
  int index = READ_TEXT(id, message, "agentId") ? fleet_agent_index(fleet, id) : -1;
  return index < 0 ? NULL : &fleet->agents.rows[index];
}

void fleet_on_agents_begin(Device *device, Json message) {
  (void)message;
  device->fleet.listing_agents = true;
  device->fleet.incoming_agents.count = 0;
}

void fleet_on_agent(Device *device, Json message) {
  AgentList *list = &device->fleet.incoming_agents;
  char id[ID_SIZE];
  if (!device->fleet.listing_agents || list->count == AGENTS_MAX) return;
  if (!READ_TEXT(id, message, "id") || !id[0] || index_in(list, id) >= 0) return;
  Agent *agent = &list->rows[list->count++];
  memset(agent, 0, sizeof *agent);
  COPY_TEXT(agent->id, id);
  READ_TEXT(agent->name, message, "name");
  READ_TEXT(agent->engine, message, "engine");
  READ_TEXT(agent->machine, message, "machine");
}

static void carry_over(Agent *agent, const Agent *known) {
  agent->state = known->state;
  agent->state_since = known->state_since;
  COPY_TEXT(agent->activity, known->activity);
  agent->recap = known->recap;
  agent->recap_unseen = known->recap_unseen;
}

void fleet_on_agents_end(Device *device, Json message) {
  Fleet *fleet = &device->fleet;
  if (!fleet->listing_agents) return;
  fleet->listing_agents = false;
  for (int i = 0; i < fleet->incoming_agents.count; i++) {
    Agent *agent = &fleet->incoming_agents.rows[i];
    int known = fleet_agent_index(fleet, agent->id);
    if (known >= 0) carry_over(agent, &fleet->agents.rows[known]);
  }
  fleet->agents = fleet->incoming_agents;
  fleet->agent_total = read_count(message, "total");
}

static AgentState read_state(Json state) {
  static const char *const NAMES[AGENT_STATE_COUNT] = {
      [AGENT_STARTING] = "starting", [AGENT_WORKING] = "working", [AGENT_WAITING] = "waiting",
      [AGENT_LIMITED] = "limited",   [AGENT_IDLE] = "idle",       [AGENT_STOPPED] = "stopped",
      [AGENT_GONE] = "gone",
  };
  for (int i = AGENT_STARTING; i < AGENT_STATE_COUNT; i++) {
    if (json_is(state, NAMES[i])) return (AgentState)i;
  }
  return AGENT_UNKNOWN;
}

void fleet_on_agent_state(Device *device, Json message) {
  Agent *agent = addressee(&device->fleet, message);
  if (!agent) return;
  AgentState state = read_state(json_get(message, "state"));
  if (state == AGENT_WORKING && agent->state != AGENT_WORKING) agent->recap_unseen = false;
  agent->state = state;
  agent->state_since = device->session.now - json_integer(json_get(message, "elapsedMs"), 0, ELAPSED_MAX_MS, 0);
  READ_TEXT(agent->activity, message, "text");
}

void fleet_on_summary(Device *device, Json message) {
  Json outcome = json_get(message, "outcome");
  Recap recap = {.outcome = json_is(outcome, "failed")        ? OUTCOME_FAILED
                            : json_is(outcome, "interrupted") ? OUTCOME_INTERRUPTED
                                                              : OUTCOME_COMPLETED};
  char id[ID_SIZE], name[NAME_SIZE];
  if (!READ_TEXT(id, message, "agentId")) return;
  READ_TEXT(name, message, "name");
  READ_TEXT(recap.brief, message, "recap");
  READ_TEXT(recap.full, message, "text");
  bool history = json_flag(json_get(message, "restore"), false);

  Agent *agent = addressee(&device->fleet, message);
  if (agent) {
    agent->recap = recap;
    if (!history) agent->recap_unseen = true;
  }
  if (history || json_flag(json_get(message, "silent"), false)) return;
  settings_play_tone(device, DEVICE_TONE_FINISHED);
  view_announce_recap(device, id, agent ? agent->name : name, &recap);
}

static bool read_machine(Machine *machine, Json message) {
  READ_TEXT(machine->name, message, "name");
  READ_TEXT(machine->state, message, "state");
  machine->agents = read_count(message, "agents");
  machine->waiting = read_count(message, "waiting");
  return READ_TEXT(machine->id, message, "id") && machine->id[0];
}

void fleet_on_machines_begin(Device *device, Json message) {
  (void)message;
  device->fleet.listing_machines = true;
  device->fleet.incoming_machines.count = 0;
}

void fleet_on_machine(Device *device, Json message) {
  MachineList *list = &device->fleet.incoming_machines;
  if (!device->fleet.listing_machines || list->count == MACHINES_MAX) return;
  if (read_machine(&list->rows[list->count], message)) list->count++;
}

void fleet_on_machines_end(Device *device, Json message) {
  Fleet *fleet = &device->fleet;
  if (!fleet->listing_machines) return;
  fleet->listing_machines = false;
  fleet->machines = fleet->incoming_machines;
  READ_TEXT(fleet->selected_machine, message, "selected");
}

void fleet_on_machine_updated(Device *device, Json message) {
  Machine machine;
  int index = read_machine(&machine, message) ? fleet_machine_index(&device->fleet, machine.id) : -1;
  if (index >= 0) device->fleet.machines.rows[index] = machine;
}

void fleet_select_machine(Device *device, int index) {
  Fleet *fleet = &device->fleet;
  COPY_TEXT(fleet->requested_machine, fleet->machines.rows[index].id);
  fleet->requested_at = device->session.now;
  session_say(&device->session, "machine.select", "machineId", fleet->requested_machine);
}

void fleet_on_machine_selected(Device *device, Json message) {
  READ_TEXT(device->fleet.selected_machine, message, "machineId");
  device->fleet.requested_machine[0] = '\0';
  if (device->view.panel == PANEL_MACHINES) view_close_panel(device);
}

static void selection_failed(Device *device, const char *reason) {
  device->fleet.requested_machine[0] = '\0';
  view_report(device, "Not switched", reason);
}

void fleet_on_machine_error(Device *device, Json message) {
  char reason[LINE_SIZE];
  READ_TEXT(reason, message, "message");
  selection_failed(device, reason);
}

void fleet_tick(Device *device) {
  if (device->fleet.requested_machine[0] && device->session.now - device->fleet.requested_at >= SELECT_TIMEOUT_MS) {
    selection_failed(device, "The computer did not reply.");
  }
}
