#include <math.h>
#include <string.h>

#include "state.h"

enum { RECORDING_MAX_S = 600, REPLY_TIMEOUT_MS = 60000, ROUTING_TIMEOUT_MS = 120000 };
enum { SENT_SHOWN_MS = 3000, NOTE_SHOWN_MS = 8000, SAMPLES_PER_LEVEL = 1024 };

/* The only place that switches the microphone, so it is on exactly while recording. */
static void enter(Device *device, VoicePhase phase) {
  const DevicePlatform *platform = &device->session.platform;
  bool was_on = device->voice.phase == VOICE_RECORDING, on = phase == VOICE_RECORDING;
  device->voice.phase = phase;
  device->voice.phase_since = device->session.now;
  if (on != was_on) platform->set_microphone(platform->context, on);
}

void voice_begin(Device *device, const char *agent_id, const char *agent_name) {
  Voice *voice = &device->voice;
  memset(voice, 0, sizeof *voice);
  COPY_TEXT(voice->agent_name, agent_name);
  session_new_id(&device->session, voice->upload_id);
  JsonWriter *begin = session_compose(&device->session, "voice.begin");
  json_put_text(begin, "lang", device->session.voice_language);
  json_put_integer(begin, "sr", DEVICE_SAMPLE_RATE);
  json_put_text(begin, "uploadId", voice->upload_id);
  if (agent_id[0]) json_put_text(begin, "agentId", agent_id);
  session_send(&device->session);
  enter(device, VOICE_RECORDING);
}

static void send_audio(Device *device) {
  Voice *voice = &device->voice;
  if (voice->frame_length > 0) session_send_frame(&device->session, FRAME_AUDIO, voice->frame, voice->frame_length);
  voice->frame_length = 0;
}

/* Logarithmic, like hearing: the meter spans the top seven doublings of a sample. */
static void push_level(Voice *voice) {
  float level = (log2f((float)voice->peak + 1) - 8) / 7;
  memmove(voice->levels, voice->levels + 1, VOICE_LEVELS - 1);
  voice->levels[VOICE_LEVELS - 1] = (uint8_t)(255 * fminf(fmaxf(level, 0), 1));
  voice->peak = 0;
}

void voice_add_samples(Device *device, const int16_t *samples, size_t count) {
  Voice *voice = &device->voice;
  for (size_t i = 0; i < count && voice->phase == VOICE_RECORDING; i++) {
    int magnitude = samples[i] < 0 ? -samples[i] : samples[i];
    if (magnitude > voice->peak) voice->peak = magnitude;
    voice->frame[voice->frame_length++] = (uint8_t)samples[i];
    voice->frame[voice->frame_length++] = (uint8_t)((uint16_t)samples[i] >> 8);
    if (voice->frame_length == AUDIO_FRAME_BYTES) send_audio(device);
    if (++voice->sample_count % SAMPLES_PER_LEVEL == 0) push_level(voice);
    if (voice->sample_count == RECORDING_MAX_S * DEVICE_SAMPLE_RATE) voice_end(device);
  }
}

void voice_toggle_command(Device *device, VoiceCommand command) {
  device->voice.command = device->voice.command == command ? COMMAND_NONE : command;
}

void voice_end(Device *device) {
  Voice *voice = &device->voice;
  send_audio(device);
  JsonWriter *end = session_compose(&device->session, "voice.end");
  json_put_text(end, "uploadId", voice->upload_id);
  if (voice->command != COMMAND_NONE) json_put_text(end, "cmd", voice->command == COMMAND_GOAL ? "goal" : "loop");
  session_send(&device->session);
  enter(device, VOICE_TRANSCRIBING);
}

void voice_confirm(Device *device, int candidate) {
  Voice *voice = &device->voice;
  JsonWriter *confirm = session_compose(&device->session, "voice.confirm");
  json_put_text(confirm, "routeId", voice->route_id);
  json_put_text(confirm, "agentId", voice->candidates[candidate].id);
  session_send(&device->session);
  enter(device, VOICE_DELIVERING);
}

static void abandon(Device *device, const char *why) {
  Voice *voice = &device->voice;
  if (voice->phase == VOICE_ROUTING) session_say(&device->session, "voice.cancel", "routeId", voice->route_id);
  if (voice->phase == VOICE_RECORDING || voice->phase == VOICE_TRANSCRIBING) {
    JsonWriter *message = session_compose(&device->session, "voice.abort");
    json_put_text(message, "uploadId", voice->upload_id);
    json_put_text(message, "why", why);
    session_send(&device->session);
  }
  enter(device, VOICE_IDLE);
}

void voice_dismiss(Device *device) { abandon(device, "cancelled"); }

static bool is_about(const Voice *voice, Json message) {
  return voice->phase != VOICE_IDLE && json_is(json_get(message, "uploadId"), voice->upload_id);
}

static void read_candidates(Voice *voice, Json message) {
  Json listed = json_get(message, "candidates");
  voice->candidate_count = 0;
  for (int i = 0; i < CANDIDATES_MAX; i++) {
    Candidate *candidate = &voice->candidates[voice->candidate_count];
    Json source = json_at(listed, i);
    READ_TEXT(candidate->name, source, "name");
    READ_TEXT(candidate->machine, source, "machine");
    if (READ_TEXT(candidate->id, source, "id")) voice->candidate_count++;
  }
  Candidate *guess = &voice->candidates[0];
  if (voice->candidate_count == 0 && READ_TEXT(guess->id, message, "agentId") && guess->id[0]) {
    COPY_TEXT(guess->name, voice->agent_name);
    voice->candidate_count = 1;
  }
}

void voice_on_transcript(Device *device, Json message) {
  Voice *voice = &device->voice;
  if (!is_about(voice, message) || voice->phase == VOICE_ROUTING || voice->phase == VOICE_SENT) return;
  READ_TEXT(voice->transcript, message, "text");
  READ_TEXT(voice->agent_name, message, "agentName");
  READ_TEXT(voice->note, message, "note");
  READ_TEXT(voice->route_id, message, "routeId");
  read_candidates(voice, message);
  enter(device, json_flag(json_get(message, "needsConfirm"), false) ? VOICE_ROUTING : VOICE_SENT);
}

void voice_on_error(Device *device, Json message) {
  if (!is_about(&device->voice, message)) return;
  char reason[LINE_SIZE];
  READ_TEXT(reason, message, "message");
  enter(device, VOICE_IDLE);
  view_report(device, "Not sent", reason);
}

void voice_tick(Device *device) {
  Voice *voice = &device->voice;
  Millis spent = device->session.now - voice->phase_since;
  Millis unattended = view_unattended_ms(device);
  switch (voice->phase) {
    case VOICE_IDLE: break;
    case VOICE_RECORDING:
      if (spent >= RECORDING_MAX_S * 1000) voice_end(device);
      break;
    case VOICE_TRANSCRIBING:
    case VOICE_DELIVERING:
      if (spent < REPLY_TIMEOUT_MS) break;
      abandon(device, "timeout");
      view_report(device, "No reply", "The task may not have arrived. Check the board.");
      break;
    case VOICE_ROUTING:
      if (unattended < ROUTING_TIMEOUT_MS) break;
      voice_dismiss(device);
      view_report(device, "Not sent", "No agent was chosen.");
      break;
    case VOICE_SENT:
      if (unattended >= (voice->note[0] ? NOTE_SHOWN_MS : SENT_SHOWN_MS)) voice_dismiss(device);
      break;
  }
}
