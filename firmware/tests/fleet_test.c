#include "tests.h"

static void list_machines(void) {
  host_says("{'t':'machines.begin'}");
  host_says("{'t':'machine','id':'*','name':'All machines','state':'ready'}");
  for (int i = 1; i <= 12; i++)
    host_says("{'t':'machine','id':'m%d','name':'box-%d','state':'ready','agents':2}", i, i);
  host_says("{'t':'machines.end','selected':'*'}");
}

static void show_working_tile(void) {
  boot_with_agents();
  host_says("{'t':'agent.state','agentId':'b','state':'working','text':'Editing','elapsedMs':58000}");
  host_says("{'t':'focus','agentId':'b'}");
}

static void swipes_go_round_the_tiles_and_report_focus(void) {
  boot_with_agents();
  swipe_left();
  CHECK(shows("agent-a") && shows("claude on laptop") && sent("{'t':'focus','agentId':'a'}"));
  drag(-40, 0);
  CHECK(shows("agent-a"));
  swipe_right();
  CHECK(on_screen("overview"));
  swipe_right();
  CHECK(shows("agent-c") && count_sent("focus") == 2);
  tap("Overview");
  CHECK(on_screen("overview"));
}

static void follows_the_hosts_focus_without_echoing_it(void) {
  show_working_tile();
  host_says("{'t':'focus','agentId':'nobody'}");
  CHECK(on_screen("agent") && shows("agent-b") && count_sent("focus") == 0);
}

static void counts_on_from_the_elapsed_time_redrawing_once_a_second(void) {
  show_working_tile();
  CHECK(shows("Working · 58s") && shows("Editing"));
  rig.redraws = 0;
  for (int i = 0; i < 30; i++) pass_ms(100);
  CHECK(shows("Working · 1m 01s") && rig.redraws == 3);
  host_says("{'t':'agent.state','agentId':'b','state':'dreaming','text':'Zzz'}");
  CHECK(shows("Zzz") && !offers("Stop"));
}

static void a_new_list_keeps_what_is_known_by_id(void) {
  show_working_tile();
  host_says("{'t':'summary','agentId':'b','recap':'Earlier','restore':true}");
  host_lists("dcb");
  CHECK(shows("agent-b") && shows("Working · 58s"));
  tap("Recap");
  CHECK(shows("Earlier"));
  tap("Close");
  host_says("{'t':'agents.begin'}");
  CHECK(shows("agent-b"));
  host_lists("ac");
  CHECK(on_screen("overview"));
}

static void keeps_16_distinct_agents_and_counts_the_rest(void) {
  boot_connected();
  host_lists("aabcdefghijklmnopq");
  CHECK(shows("16") && shows("2 more"));
  swipe_right();
  CHECK(shows("agent-p"));
  host_says("{'t':'agents.begin'}");
  host_says("{'t':'agent','id':'%s','name':'overlong'}", repeated("x", 48));
  host_says("{'t':'agents.end'}");
  CHECK(shows("No agents"));
}

static void the_overview_names_the_most_urgent(void) {
  show_working_tile();
  tap("Overview");
  CHECK(shows("working") && shows("agent-b") && shows("2 idle"));
  host_says("{'t':'agent.state','agentId':'c','state':'waiting'}");
  CHECK(shows("needs you") && shows("agent-c") && shows("1 working · 1 idle"));
}

static void a_vertical_drag_scrolls_the_terminal_by_the_fingers_travel(void) {
  show_working_tile();
  drag(10, -200);
  CHECK(sent("{'t':'scroll','phase':'down','dy':0,'v':0,'agentId':'b'}"));
  CHECK(sent("{'t':'scroll','phase':'move','dy':-20,'v':0,'agentId':'b'}"));
  CHECK(sent("{'t':'scroll','phase':'move','dy':-40,'v':0,'agentId':'b'}"));
  CHECK(sent("{'t':'scroll','phase':'up','dy':-20,'v':-1000,'agentId':'b'}"));
  CHECK(count_sent("scroll") == 7); /* -20, four of -40 and -20, over 200 ms */
}

static void a_scroll_ends_at_rest_when_the_finger_does_or_the_tile_goes(void) {
  show_working_tile();
  touch(DEVICE_TOUCH_DOWN, MIDDLE, 200);
  pass_ms(30);
  touch(DEVICE_TOUCH_MOVE, MIDDLE, 300);
  pass_ms(300);
  touch(DEVICE_TOUCH_UP, MIDDLE, 300);
  CHECK(sent("{'t':'scroll','phase':'up','dy':0,'v':0,'agentId':'b'}"));
  forget_sent();
  touch(DEVICE_TOUCH_DOWN, MIDDLE, 200);
  touch(DEVICE_TOUCH_MOVE, MIDDLE, 300);
  host_says("{'t':'focus','agentId':'a'}");
  touch(DEVICE_TOUCH_UP, MIDDLE, 400);
  CHECK(sent("{'t':'scroll','phase':'up','dy':0,'v':0,'agentId':'b'}") && count_sent("scroll") == 3);
}

static void stopping_takes_a_second_tap_in_another_place(void) {
  int x, y;
  show_working_tile();
  locate("Stop", &x, &y);
  for (int i = 0; i < 4; i++) {
    tap_at(x, y);
    pass_ms(500);
  }
  tap("Stop");
  CHECK(count_sent("turn.stop") == 0 && !offers("Interrupt"));
  pass_ms(400);
  tap("Interrupt");
  CHECK(sent("{'t':'turn.stop','agentId':'b'}") && on_screen("agent"));
}

static void the_offer_to_stop_ends_with_the_turn(void) {
  show_working_tile();
  tap("Stop");
  host_says("{'t':'agent.state','agentId':'b','state':'idle'}");
  host_says("{'t':'agent.state','agentId':'b','state':'working'}");
  CHECK(on_screen("agent"));
}

static void a_recap_comes_with_one_tone_and_leaves_its_mark(void) {
  boot_with_agents();
  host_says("{'t':'summary','agentId':'a','recap':'Old','restore':true}");
  host_says("{'t':'summary','agentId':'a','recap':'Hushed','silent':true}");
  CHECK(on_screen("overview") && rig.tones[DEVICE_TONE_FINISHED] == 0);
  host_says("{'t':'summary','agentId':'b','recap':'Broke','text':'The whole story','outcome':'failed'}");
  CHECK(shows("Failed") && shows("agent-b") && shows("Broke") && shows("The whole story"));
  pass_ms(10000);
  CHECK(shows("stuck") && rig.tones[DEVICE_TONE_FINISHED] == 1);
}

static void a_recap_covers_no_question_recording_or_other_reading(void) {
  boot_with_agents();
  host_asks("a", "q", "{'q':'Go?','options':['Yes']}");
  host_says("{'t':'summary','agentId':'b','recap':'First'}");
  CHECK(on_screen("question"));
  host_says("{'t':'question.close','agentId':'a','id':'q'}");
  CHECK(shows("First"));
  double_tap();
  host_says("{'t':'summary','agentId':'c','recap':'Long','text':'%s'}", repeated("word ", 200));
  CHECK(on_screen("recording") && json_is(json_get(last_sent("voice.begin"), "agentId"), "b"));
  swipe_left();
  drag(0, -100);
  host_says("{'t':'summary','agentId':'a','recap':'Third'}");
  pass_ms(20000);
  CHECK(shows(repeated("word ", 200)));
}

static void the_wheel_selects_among_10_machines(void) {
  boot_with_agents();
  list_machines();
  tap("All machines");
  host_says("{'t':'machine.updated','id':'m1','name':'box-1','state':'ready','agents':3,'waiting':1}");
  CHECK(shows("3 agents · 1 waiting"));
  for (int i = 0; i < 3; i++) drag(0, -400);
  CHECK(!offers("box-10"));
  tap("box-9");
  CHECK(sent("{'t':'machine.select','machineId':'m9'}") && shows("Switching…"));
  host_says("{'t':'machine.selected','machineId':'m9'}");
  CHECK(on_screen("overview"));
  tap("box-9");
  CHECK(on_screen("machines") && offers("box-9"));
}

static void says_why_a_machine_was_not_selected(void) {
  boot_with_agents();
  list_machines();
  tap("All machines");
  tap("box-1");
  host_says("{'t':'machine.error','machineId':'m1','message':'It is offline.'}");
  CHECK(shows("It is offline."));
  tap("Close");
  tap("box-1");
  pass_ms(10000);
  CHECK(shows("The computer did not reply."));
}

static void a_brief_that_only_opens_the_full_text_is_not_repeated(void) {
  boot_with_agents();
  host_says("{'t':'summary','agentId':'a','recap':'Done. Next…','text':'Done.\\n\\nNext, the docs.'}");
  CHECK(shows("Done.\n\nNext, the docs.") && !shows("Done. Next…"));
}

void fleet_tests(void) {
  RUN(swipes_go_round_the_tiles_and_report_focus);
  RUN(follows_the_hosts_focus_without_echoing_it);
  RUN(counts_on_from_the_elapsed_time_redrawing_once_a_second);
  RUN(a_new_list_keeps_what_is_known_by_id);
  RUN(keeps_16_distinct_agents_and_counts_the_rest);
  RUN(the_overview_names_the_most_urgent);
  RUN(a_vertical_drag_scrolls_the_terminal_by_the_fingers_travel);
  RUN(a_scroll_ends_at_rest_when_the_finger_does_or_the_tile_goes);
  RUN(stopping_takes_a_second_tap_in_another_place);
  RUN(the_offer_to_stop_ends_with_the_turn);
  RUN(a_recap_comes_with_one_tone_and_leaves_its_mark);
  RUN(a_recap_covers_no_question_recording_or_other_reading);
  RUN(the_wheel_selects_among_10_machines);
  RUN(says_why_a_machine_was_not_selected);
  RUN(a_brief_that_only_opens_the_full_text_is_not_repeated);
}
