#include "tests.h"

static void record(void) {
  boot_with_agents();
  double_tap();
}

static void ask_who(void) {
  record();
  tap("Send");
  host_says(
      "{'t':'voice.transcript','uploadId':'1','text':'Fix "
      "it','routeId':'r','needsConfirm':true,'candidates':[{'id':'a','name':'one'},{'id':'b','name':'two'}]}");
  CHECK(shows("Fix it") && !offers("two"));
  pass_ms(400);
}

static void a_double_tap_speaks_to_the_tile_or_to_the_fleet(void) {
  record();
  CHECK(sent("{'t':'voice.begin','lang':'de','sr':16000,'uploadId':'1'}") && rig.microphone);
  swipe_left();
  CHECK(sent("{'t':'voice.abort','uploadId':'1','why':'cancelled'}") && !rig.microphone);
  swipe_left();
  double_tap();
  CHECK(sent("{'t':'voice.begin','lang':'de','sr':16000,'uploadId':'2','agentId':'a'}"));
  drag(0, 200);
  CHECK(count_sent("voice.abort") == 2 && count_sent("voice.end") == 0);
}

static void taps_far_apart_in_time_or_place_leave_the_microphone_off(void) {
  boot_with_agents();
  tap_at(MIDDLE, MIDDLE);
  pass_ms(401);
  tap_at(MIDDLE, MIDDLE);
  tap_at(MIDDLE + 100, MIDDLE);
  CHECK(!rig.microphone);
  boot();
  double_tap();
  CHECK(!rig.microphone);
}

static void sends_every_sample_in_frames_of_1024_bytes(void) {
  int16_t samples[1300];
  for (int i = 0; i < COUNT(samples); i++) samples[i] = (int16_t)(INT16_MIN + 50 * i);
  record();
  rig.redraws = 0;
  device_audio(rig.device, samples, 7);
  device_audio(rig.device, samples + 7, COUNT(samples) - 7);
  pass_ms(1);
  CHECK(rig.audio_frames == 2 && rig.audio_bytes == 2048 && rig.redraws == 1);
  tap_at(MIDDLE, MIDDLE);
  device_audio(rig.device, samples, COUNT(samples));
  CHECK(rig.audio_bytes == sizeof samples && memcmp(rig.audio, samples, sizeof samples) == 0);
  CHECK(sent("{'t':'voice.end','uploadId':'1'}") && !rig.microphone && shows("Transcribing"));
}

static void a_chip_sets_the_command_for_one_recording(void) {
  record();
  tap("Goal");
  tap("Loop");
  tap("Send");
  CHECK(sent("{'t':'voice.end','uploadId':'1','cmd':'loop'}"));
  swipe_left();
  double_tap();
  tap("Goal");
  tap("Goal");
  tap("Send");
  CHECK(sent("{'t':'voice.end','uploadId':'2'}"));
}

static void records_10_minutes_at_most_and_waits_1_for_the_text(void) {
  record();
  pass_ms(599999);
  CHECK(rig.microphone);
  pass_ms(1);
  CHECK(!rig.microphone && count_sent("voice.end") == 1);
  pass_ms(59999);
  CHECK(shows("Transcribing"));
  pass_ms(1);
  CHECK(shows("No reply") && sent("{'t':'voice.abort','uploadId':'1','why':'timeout'}"));
}

static void asks_who_takes_it_and_shows_the_note(void) {
  ask_who();
  tap("two");
  CHECK(sent("{'t':'voice.confirm','routeId':'r','agentId':'b'}"));
  host_says("{'t':'voice.transcript','uploadId':'1','text':'%s','agentName':'two','note':'It runs once.'}",
            repeated("word ", 200));
  host_asks("b", "q", "{'q':'Go?','options':['Yes']}");
  pass_ms(7000);
  CHECK(on_screen("sent") && shows("two") && shows("It runs once."));
  pass_ms(1000);
  CHECK(on_screen("question"));
}

static void a_route_is_cancelled_by_the_user_or_by_neglect(void) {
  ask_who();
  tap("Cancel");
  CHECK(sent("{'t':'voice.cancel','routeId':'r'}") && on_screen("overview"));
  ask_who();
  pass_ms(120000);
  CHECK(sent("{'t':'voice.cancel','routeId':'r'}") && shows("No agent was chosen."));
}

static void only_its_own_error_ends_a_recording(void) {
  record();
  host_says("{'t':'voice.error','uploadId':'0','message':'Old'}");
  host_says("{'t':'voice.transcript','uploadId':'0','text':'Old'}");
  CHECK(rig.microphone);
  host_says("{'t':'voice.error','uploadId':'1','message':'No transcriber.'}");
  CHECK(!rig.microphone && shows("No transcriber."));
}

static void without_candidates_it_offers_the_hosts_guess(void) {
  record();
  tap("Send");
  host_says(
      "{'t':'voice.transcript','uploadId':'1','agentId':'c','agentName':'three','routeId':'r','needsConfirm':true}");
  pass_ms(400);
  tap("three");
  CHECK(sent("{'t':'voice.confirm','routeId':'r','agentId':'c'}"));
}

void voice_tests(void) {
  RUN(a_double_tap_speaks_to_the_tile_or_to_the_fleet);
  RUN(taps_far_apart_in_time_or_place_leave_the_microphone_off);
  RUN(sends_every_sample_in_frames_of_1024_bytes);
  RUN(a_chip_sets_the_command_for_one_recording);
  RUN(records_10_minutes_at_most_and_waits_1_for_the_text);
  RUN(asks_who_takes_it_and_shows_the_note);
  RUN(a_route_is_cancelled_by_the_user_or_by_neglect);
  RUN(only_its_own_error_ends_a_recording);
  RUN(without_candidates_it_offers_the_hosts_guess);
}
