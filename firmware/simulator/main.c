/*
 * The firmware core's port to Linux and macOS. The process is the board with its power on: killing
 * it pulls the cable, and starting it again in the same folder plugs the same device back in.
 *
 *     simulator FOLDER MAC FACTORY_VERSION
 */
#include "system.h"

#include <signal.h>
#include <sys/select.h>

#include "../core/device.h"
#include "cable.h"
#include "flash.h"
#include "panel.h"
#include "parent.h"

typedef struct {
  const char *mac;
  const char *factory_version;
  void *memory;
  Device *device;
  Cable cable;
  Flash flash;
  Panel panel;
  bool wants_reboot;
  /* Power cuts that the parent has ordered. */
  uint32_t cut_at_byte;
  bool cut_on_trial;
} Board;

static _Noreturn void lose_power(void) { exit(EXIT_SUCCESS); }

static uint32_t now_ms(void *context) {
  (void)context;
  return monotonic_ms();
}

static void write_frame(void *context, const uint8_t *bytes, size_t length) {
  cable_write(&((Board *)context)->cable, bytes, length);
}

static void play_tone(void *context, DeviceTone tone) {
  (void)context;
  parent_report_number(REPORT_TONE, tone, NULL, 0);
}

static void set_microphone(void *context, bool on) {
  (void)context;
  parent_report_number(REPORT_MICROPHONE, on, NULL, 0);
}

static void set_brightness(void *context, int percent) {
  (void)context;
  parent_report_number(REPORT_BRIGHTNESS, (uint32_t)percent, NULL, 0);
}

static Flash *flash_of(void *context) { return &((Board *)context)->flash; }

static bool update_begin(void *context, uint32_t size) { return flash_begin(flash_of(context), size); }

static bool update_write(void *context, uint32_t offset, const uint8_t *bytes, size_t length) {
  Board *board = context;
  if (offset + length < board->cut_at_byte) return flash_write(&board->flash, offset, bytes, length);
  if (offset < board->cut_at_byte) flash_write(&board->flash, offset, bytes, board->cut_at_byte - offset);
  lose_power();
}

static bool update_read(void *context, uint32_t offset, uint8_t *bytes, size_t length) {
  return flash_read(flash_of(context), offset, bytes, length);
}

static bool update_commit(void *context) { return flash_commit(flash_of(context)); }
static void update_abort(void *context) { flash_abort(flash_of(context)); }
static void confirm_image(void *context) { flash_confirm(flash_of(context)); }
static void reboot(void *context) { ((Board *)context)->wants_reboot = true; }

/* Unframed, as from the ROM and the bootloader of an ESP32-S3. A host has to skip it. */
static void write_boot_text(Board *board) {
  char text[512];
  int length = snprintf(text, sizeof text,
                        "ESP-ROM:esp32s3-20210327\r\n"
                        "rst:0x%s,boot:0x8 (SPI_FAST_FLASH_BOOT)\r\n"
                        "\033[0;32mI (24) boot: ESP-IDF v5.5 2nd stage bootloader\033[0m\r\n"
                        "\033[0;32mI (412) app_init: App version:      %s\033[0m\r\n",
                        board->wants_reboot ? "c (RTC_SW_CPU_RST)" : "1 (POWERON)", board->flash.version);
  cable_write(&board->cable, (const uint8_t *)text, (size_t)length);
}

static void boot(Board *board) {
  Flash *flash = &board->flash;
  flash_boot(flash, board->factory_version);
  parent_report_number(REPORT_BOOTED, (uint32_t)flash->running_slot, flash->version, strlen(flash->version));
  if (flash->is_on_trial && board->cut_on_trial) lose_power();
  write_boot_text(board);

  const DevicePlatform platform = {
      .context = board,
      .now_ms = now_ms,
      .write = write_frame,
      .play_tone = play_tone,
      .set_microphone = set_microphone,
      .set_brightness = set_brightness,
      .update_begin = update_begin,
      .update_write = update_write,
      .update_read = update_read,
      .update_commit = update_commit,
      .update_abort = update_abort,
      .reboot = reboot,
      .confirm_image = confirm_image,
  };
  const DeviceIdentity identity = {.fw = flash->version, .hw = "cst9217+axp2101", .mac = board->mac};
  board->wants_reboot = false;
  board->panel.is_behind = true;
  board->device = device_init(board->memory, &platform, &identity);
}

static void obey(void *context, Order order, const uint8_t *payload, size_t length) {
  Board *board = context;
  /* Copied for alignment. Numbers that a short order lacks read as 0. */
  union {
    uint8_t bytes[ORDER_MAX_BYTES];
    int16_t samples[ORDER_MAX_BYTES / sizeof(int16_t)];
  } copy = {{0}};
  memcpy(copy.bytes, payload, length);
  uint32_t number = read_u32le(copy.bytes);

  switch (order) {
    case ORDER_TOUCH:
      device_touch(board->device, (DeviceTouch)number, (int)read_u32le(copy.bytes + 4), (int)read_u32le(copy.bytes + 8));
      break;
    case ORDER_AUDIO: device_audio(board->device, copy.samples, length / sizeof *copy.samples); break;
    case ORDER_WATCH: board->panel.is_watched = number != 0; break;
    case ORDER_CUT_IN_UPDATE: board->cut_at_byte = number; break;
    case ORDER_CUT_ON_TRIAL: board->cut_on_trial = true; break;
  }
}

/* Returns whether the parent has sent something. It uses select(), since macOS cannot poll() a pty. */
static bool wait_for_input(const Cable *cable, uint32_t timeout_ms) {
  fd_set readable, writable;
  FD_ZERO(&readable);
  FD_ZERO(&writable);
  /* A file's audio comes faster than speech, and has to wait for the cable. */
  if (!cable_is_congested(cable)) FD_SET(STDIN_FILENO, &readable);
  if (cable->state == CABLE_OPEN) FD_SET(cable->fd, &readable);
  if (cable->state == CABLE_OPEN && cable->queued > 0) FD_SET(cable->fd, &writable);
  struct timeval timeout = {.tv_usec = (suseconds_t)timeout_ms * 1000};
  return select(cable->fd + 1, &readable, &writable, NULL, &timeout) > 0 && FD_ISSET(STDIN_FILENO, &readable);
}

/* Returns when the parent has gone. */
static void run(Board *board) {
  static uint8_t received[64 * 1024];
  uint32_t ticked_at_ms = monotonic_ms() - DEVICE_TICK_MS;
  for (;;) {
    uint32_t since_tick_ms = monotonic_ms() - ticked_at_ms;
    if (since_tick_ms >= DEVICE_TICK_MS) {
      ticked_at_ms += since_tick_ms;
      since_tick_ms = 0;
      bool has_changed = device_tick(board->device);
      if (board->wants_reboot) boot(board);
      else panel_refresh(&board->panel, board->device, has_changed);
    }

    if (wait_for_input(&board->cable, DEVICE_TICK_MS - since_tick_ms) && !parent_read(obey, board)) return;
    size_t count = cable_read(&board->cable, received, sizeof received);
    if (count > 0) device_receive(board->device, received, count);
    if (board->wants_reboot) boot(board);
    cable_flush(&board->cable);
  }
}

int main(int argc, char **argv) {
  static Board board;
  if (argc != 4) {
    fprintf(stderr, "usage: %s FOLDER MAC FACTORY_VERSION\n", argv[0]);
    return EXIT_FAILURE;
  }
  const char *folder = argv[1];
  board.mac = argv[2];
  board.factory_version = argv[3];
  board.cut_at_byte = UINT32_MAX;
  board.memory = malloc(device_size());
  if (!board.memory) fail("allocate the device's memory");
  if (chdir(folder) != 0) fail("enter the device's folder");
  signal(SIGPIPE, SIG_IGN);

  cable_plug(&board.cable);
  atexit(cable_unlink);
  boot(&board);
  run(&board);

  /* The parent was killed, so nobody else will tidy up. */
  cable_unlink();
  flash_remove_files();
  rmdir(folder);
  return EXIT_SUCCESS;
}
