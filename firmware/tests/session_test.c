#include "tests.h"

static void greets_every_2_seconds_alone_and_every_15_in_a_session(void) {
  boot();
  CHECK(sent("{'t':'hello','product':'overdeck','fw':'1.0.0','proto':3,'hw':'cst816s','mac':'02:00:00:00:00:01'}"));
  pass_silent_ms(3999);
  CHECK(count_sent("hello") == 2 && shows("Not connected"));
  pass_silent_ms(1);
  host_says("{'t':'welcome'}");
  pass_ms(14999);
  CHECK(count_sent("hello") == 3);
  pass_ms(1);
  CHECK(count_sent("hello") == 4);
}

static void greets_a_host_whose_ping_is_overdue(void) {
  boot();
  host_says("{'t':'welcome'}");
  pass_silent_ms(5999);
  CHECK(count_sent("hello") == 1);
  pass_silent_ms(1);
  CHECK(count_sent("hello") == 2);
}

static void asks_for_the_lists_once_a_session_and_confirms_the_image_once_a_boot(void) {
  boot();
  CHECK(rig.confirmations == 0);
  host_says("{'t':'welcome'}");
  host_says("{'t':'welcome'}");
  CHECK(count_sent("machines.list") == 1 && count_sent("agents.list") == 1);
  pass_silent_ms(15000);
  host_says("{'t':'welcome'}");
  CHECK(count_sent("agents.list") == 2 && rig.confirmations == 1);
}

static void takes_no_orders_and_sends_no_logs_before_a_welcome(void) {
  boot();
  host_lists("a");
  host_says("{'t':'fw.offer','version':'2.0.0','size':100,'sha256':'%s'}", repeated("0", 64));
  CHECK(!device_log(rig.device, "early") && !rig.log[0] && rig.slot_state == SLOT_IDLE);
  host_says("{'t':'welcome'}");
  CHECK(shows("No agents"));
  CHECK(device_log(rig.device, "late") && strcmp(rig.log, "late") == 0);
  CHECK(device_log(rig.device, repeated("x", 8000)) && rig.log[0] == 'x');
}

static void forgets_everything_after_15_silent_seconds(void) {
  boot_with_agents();
  double_tap();
  host_asks("a", "q", "{'q':'Go?','options':['Yes']}");
  pass_silent_ms(14999);
  CHECK(rig.microphone);
  pass_silent_ms(1);
  CHECK(on_screen("disconnected") && !rig.microphone);
  host_says("{'t':'welcome'}");
  CHECK(shows("No agents"));
}

static void ignores_what_it_does_not_understand(void) {
  boot_with_agents();
  int redraws = rig.redraws;
  host_sends(0x7F, "{\"t\":\"ping\"}", 12);
  host_sends(FRAME_FIRMWARE, "stray", 5);
  host_sends(FRAME_JSON, "", 0);
  host_says("{'t':'ping'");
  host_says("['ping']");
  host_says("{'t':'swarms'}");
  host_says("{'t':'agents.end'}");
  host_says("{'t':'ping'}");
  CHECK(count_sent("pong") == 1 && rig.redraws == redraws);
}

static void a_torn_frame_does_not_swallow_the_next_welcome(void) {
  static const uint8_t TORN[] = {0xA5, 0x5A, 1, FRAME_FIRMWARE, 0x00, 0x20, 1, 2, 3};
  boot();
  device_receive(rig.device, TORN, sizeof TORN);
  host_says("{'t':'welcome'}");
  pass_silent_ms(1500);
  CHECK(on_screen("overview"));
}

static void applies_settings_and_reports_them(void) {
  boot_with_agents();
  host_says("{'t':'settings.set','brightness':250}");
  CHECK(rig.brightness == 100 && sent("{'t':'settings.state','brightness':100,'muted':false}"));
  host_says("{'t':'settings.set','muted':true}");
  host_says("{'t':'summary','agentId':'a','recap':'Done'}");
  CHECK(sent("{'t':'settings.state','brightness':100,'muted':true}") && rig.tones[DEVICE_TONE_FINISHED] == 0);
}

static void a_toast_waits_for_a_recording_and_leaves_by_itself(void) {
  boot_with_agents();
  double_tap();
  host_says("{'t':'toast','text':'Hello'}");
  pass_ms(10000);
  CHECK(on_screen("recording"));
  swipe_left();
  CHECK(shows("Hello"));
  pass_ms(3000);
  CHECK(on_screen("overview"));
}

static void a_welcome_from_a_restarted_host_opens_a_new_session(void) {
  boot();
  host_says("{'t':'welcome','session':'first'}");
  host_asks("a", "q", "{'q':'Go?','options':['Yes']}");
  host_says("{'t':'welcome','session':'first'}");
  CHECK(on_screen("question") && count_sent("agents.list") == 1);
  host_says("{'t':'welcome','session':'second'}");
  CHECK(shows("No agents") && count_sent("agents.list") == 2);
}

void session_tests(void) {
  RUN(greets_every_2_seconds_alone_and_every_15_in_a_session);
  RUN(greets_a_host_whose_ping_is_overdue);
  RUN(asks_for_the_lists_once_a_session_and_confirms_the_image_once_a_boot);
  RUN(takes_no_orders_and_sends_no_logs_before_a_welcome);
  RUN(forgets_everything_after_15_silent_seconds);
  RUN(ignores_what_it_does_not_understand);
  RUN(a_torn_frame_does_not_swallow_the_next_welcome);
  RUN(applies_settings_and_reports_them);
  RUN(a_toast_waits_for_a_recording_and_leaves_by_itself);
  RUN(a_welcome_from_a_restarted_host_opens_a_new_session);
}
