/* The agents and machines that the host has listed. */
#ifndef OVERDECK_FLEET_H
#define OVERDECK_FLEET_H

#include "session.h"

enum { AGENTS_MAX = 16, MACHINES_MAX = 10 };

typedef enum {
  AGENT_UNKNOWN,
  AGENT_STARTING,
  AGENT_WORKING,
  AGENT_WAITING,
  AGENT_LIMITED,
  AGENT_IDLE,
  AGENT_STOPPED,
  AGENT_GONE,
  AGENT_STATE_COUNT
} AgentState;

typedef enum { OUTCOME_COMPLETED, OUTCOME_INTERRUPTED, OUTCOME_FAILED } Outcome;

typedef struct {
  Outcome outcome;
  char brief[240], full[PARAGRAPH_SIZE];
} Recap;

typedef struct {
  char id[ID_SIZE], name[NAME_SIZE], engine[12], machine[NAME_SIZE];
  AgentState state;
  Millis state_since;
  char activity[100];
  Recap recap;
  bool recap_unseen;
} Agent;

typedef struct {
  char id[ID_SIZE], name[NAME_SIZE], state[16];
  int agents, waiting;
} Machine;

typedef struct {
  Agent rows[AGENTS_MAX];
  int count;
} AgentList;

typedef struct {
  Machine rows[MACHINES_MAX];
  int count;
} MachineList;

typedef struct {
  AgentList agents;
  MachineList machines;
  int agent_total; /* more than agents.count when some have no tile */
  char selected_machine[ID_SIZE];

  /* A list takes effect whole, at its end. */
  AgentList incoming_agents;
  MachineList incoming_machines;
  bool listing_agents, listing_machines;

  char requested_machine[ID_SIZE]; /* "" unless a machine.select is unanswered */
  Millis requested_at;
} Fleet;

/* Each gives the position in its list, or -1. */
int fleet_agent_index(const Fleet *fleet, const char *id);
int fleet_machine_index(const Fleet *fleet, const char *id);

void fleet_select_machine(Device *device, int index);
void fleet_tick(Device *device);

void fleet_on_agents_begin(Device *device, Json message);
void fleet_on_agent(Device *device, Json message);
void fleet_on_agents_end(Device *device, Json message);
void fleet_on_agent_state(Device *device, Json message);
void fleet_on_summary(Device *device, Json message);
void fleet_on_machines_begin(Device *device, Json message);
void fleet_on_machine(Device *device, Json message);
void fleet_on_machines_end(Device *device, Json message);
void fleet_on_machine_updated(Device *device, Json message);
void fleet_on_machine_selected(Device *device, Json message);
void fleet_on_machine_error(Device *device, Json message);

#endif
