#include "sha256.h"
#include "tests.h"

enum { IMAGE_SIZE = 5 * FRAME_PAYLOAD_MAX + 123, HALF = 3 * FRAME_PAYLOAD_MAX };

static uint8_t image[IMAGE_SIZE + 1];

static void prepare(void) {
  boot_with_agents();
  for (int i = 0; i < IMAGE_SIZE; i++) image[i] = (uint8_t)random_below(256);
  image[0] = 0xE9;
  memcpy(image + 32, "\x32\x54\xCD\xAB", 4);
  memcpy(image + 48, "2.0.0", sizeof "2.0.0");
}

static void offer(const char *version) {
  Sha256 hash;
  char digest[SHA256_HEX_SIZE];
  sha256_begin(&hash);
  sha256_add(&hash, image, IMAGE_SIZE);
  sha256_hex(&hash, digest);
  host_says("{'t':'fw.offer','version':'%s','size':%d,'sha256':'%s'}", version, IMAGE_SIZE, digest);
}

static void send_image(int length) {
  for (int at = 0; at < length; at += FRAME_PAYLOAD_MAX) {
    host_sends(FRAME_FIRMWARE, image + at, (size_t)(length - at < FRAME_PAYLOAD_MAX ? length - at : FRAME_PAYLOAD_MAX));
    pass_silent_ms(1);
  }
}

static void check_refused(const char *reason) {
  CHECK(sent("{'t':'fw.error','message':'%s'}", reason) && count_sent("fw.done") == 0);
  pass_ms(1000);
  CHECK(rig.slot_state == SLOT_ABORTED && rig.reboots == 0 && !on_screen("update"));
}

static void check_installed(void) {
  CHECK(sent("{'t':'fw.done'}") && rig.slot_state == SLOT_COMMITTED && memcmp(rig.slot, image, IMAGE_SIZE) == 0);
}

static void installs_an_image_and_reboots_400_ms_later(void) {
  prepare();
  offer("2.0.0");
  CHECK(sent("{'t':'fw.accept'}") && on_screen("update"));
  rig.redraws = 0;
  send_image(IMAGE_SIZE);
  check_installed();
  CHECK(count_sent("fw.progress") == 6 && sent("{'t':'fw.progress','written':%d}", IMAGE_SIZE) && rig.redraws == 1);
  offer("2.0.0");
  pass_ms(398);
  CHECK(rig.reboots == 0 && count_sent("fw.accept") == 1);
  pass_ms(1);
  CHECK(rig.reboots == 1);
}

static void refuses_a_wrong_hash(void) {
  prepare();
  offer("2.0.0");
  image[IMAGE_SIZE - 1] ^= 1;
  send_image(IMAGE_SIZE);
  check_refused("The image does not match its SHA-256.");
}

static void refuses_a_wrong_version(void) {
  prepare();
  offer("2.0");
  send_image(IMAGE_SIZE);
  check_refused("The image is not the version that was offered.");
}

static void refuses_what_is_not_an_image(void) {
  for (int magic_at = 0; magic_at <= 32; magic_at += 32) {
    prepare();
    image[magic_at] = 0;
    offer("2.0.0");
    send_image(IMAGE_SIZE);
    check_refused("The file is not a firmware image.");
  }
}

static void refuses_more_than_was_offered(void) {
  prepare();
  offer("2.0.0");
  send_image(IMAGE_SIZE + 1);
  check_refused("The image is longer than was offered.");
}

static void notices_every_fault_of_the_flash(void) {
  static const char *const REASONS[] = {
      [FLASH_DROPS_A_BIT] = "The image does not match its SHA-256.",
      [FLASH_FAILS_WRITE] = "The image could not be written to flash.",
      [FLASH_FAILS_READ] = "The image could not be read back from flash.",
      [FLASH_FAILS_COMMIT] = "The image could not be activated.",
  };
  for (int fault = FLASH_DROPS_A_BIT; fault < COUNT(REASONS); fault++) {
    prepare();
    rig.flash = fault;
    offer("2.0.0");
    send_image(IMAGE_SIZE);
    check_refused(REASONS[fault]);
  }
}

static void a_cut_cable_leaves_the_old_image_and_a_second_try_succeeds(void) {
  prepare();
  offer("2.0.0");
  send_image(HALF);
  pass_silent_ms(15000);
  CHECK(rig.slot_state == SLOT_ABORTED && on_screen("disconnected"));
  host_says("{'t':'welcome'}");
  offer("2.0.0");
  send_image(IMAGE_SIZE);
  check_installed();
}

static void pings_do_not_keep_a_stalled_transfer_alive(void) {
  prepare();
  offer("2.0.0");
  send_image(HALF);
  pass_ms(14998);
  CHECK(shows("59%"));
  pass_ms(1);
  check_refused("The image stopped arriving.");
}

static void a_new_offer_starts_over_and_a_slow_erase_is_no_timeout(void) {
  prepare();
  offer("2.0.0");
  send_image(HALF);
  rig.erase_ms = 20000;
  offer("2.0.0");
  send_image(IMAGE_SIZE);
  check_installed();
}

static void declines_in_silence_when_too_large_or_recording(void) {
  prepare();
  host_says("{'t':'fw.offer','version':'2.0.0','size':%d,'sha256':'%s'}", SLOT_SIZE + 1, repeated("A", 64));
  double_tap();
  offer("2.0.0");
  CHECK(rig.microphone && rig.slot_state == SLOT_IDLE && count_sent("fw.accept") + count_sent("fw.error") == 0);
}

static void erases_nothing_for_a_malformed_offer(void) {
  prepare();
  host_says("{'t':'fw.offer','version':'2.0.0','size':79,'sha256':'%s'}", repeated("0", 64));
  host_says("{'t':'fw.offer','version':'2.0.0','size':800,'sha256':'%s'}", repeated("g", 64));
  offer(repeated("9", 32));
  CHECK(rig.slot_state == SLOT_IDLE && count_sent("fw.error") == 3);
}

void update_tests(void) {
  RUN(installs_an_image_and_reboots_400_ms_later);
  RUN(refuses_a_wrong_hash);
  RUN(refuses_a_wrong_version);
  RUN(refuses_what_is_not_an_image);
  RUN(refuses_more_than_was_offered);
  RUN(notices_every_fault_of_the_flash);
  RUN(a_cut_cable_leaves_the_old_image_and_a_second_try_succeeds);
  RUN(pings_do_not_keep_a_stalled_transfer_alive);
  RUN(a_new_offer_starts_over_and_a_slow_erase_is_no_timeout);
  RUN(declines_in_silence_when_too_large_or_recording);
  RUN(erases_nothing_for_a_malformed_offer);
}
