/* One spoken task, from the microphone to the agent that takes it. */
#ifndef OVERDECK_VOICE_H
#define OVERDECK_VOICE_H

#include "session.h"

enum { CANDIDATES_MAX = 4, VOICE_LEVELS = 23, AUDIO_FRAME_BYTES = 1024 };

typedef enum {
  VOICE_IDLE,
  VOICE_RECORDING,
  VOICE_TRANSCRIBING,
  VOICE_ROUTING,
  VOICE_DELIVERING,
  VOICE_SENT
} VoicePhase;
typedef enum { COMMAND_NONE, COMMAND_GOAL, COMMAND_LOOP } VoiceCommand;

typedef struct {
  char id[ID_SIZE], name[NAME_SIZE], machine[NAME_SIZE];
} Candidate;

typedef struct {
  VoicePhase phase;
  Millis phase_since;
  char upload_id[SERIAL_SIZE];
  char agent_name[NAME_SIZE]; /* "" while it is the host's to choose */
  VoiceCommand command;

  uint8_t frame[AUDIO_FRAME_BYTES];
  size_t frame_length;
  uint32_t sample_count;
  int peak;                     /* since the last level */
  uint8_t levels[VOICE_LEVELS]; /* recent loudness, 0 to 255, newest last */

  char transcript[PARAGRAPH_SIZE], note[LINE_SIZE], route_id[TOKEN_SIZE];
  Candidate candidates[CANDIDATES_MAX];
  int candidate_count;
} Voice;

/* With an `agent_id` of "", the host chooses the agent. */
void voice_begin(Device *device, const char *agent_id, const char *agent_name);
void voice_add_samples(Device *device, const int16_t *samples, size_t count);
void voice_toggle_command(Device *device, VoiceCommand command);
void voice_end(Device *device);
void voice_confirm(Device *device, int candidate);

/* Leaves any phase, and tells the host if it still has something to drop. */
void voice_dismiss(Device *device);

void voice_tick(Device *device);
void voice_on_transcript(Device *device, Json message);
void voice_on_error(Device *device, Json message);

#endif
