#include "rig.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "frame.h"

enum { KEPT_MESSAGES = 128, MESSAGE_SIZE = 2048 };

Rig rig;
static FrameCodec host;
static char messages[KEPT_MESSAGES][MESSAGE_SIZE];
static int message_count;

void rig_fail(const char *file, int line, const char *check) {
  static char screen[DEVICE_DESCRIPTION_MAX];
  fprintf(stderr, "\n%s:%d: failed: %s\n", file, line, check);
  if (rig.device && device_describe(rig.device, screen, sizeof screen)) fprintf(stderr, "screen: %s\n", screen);
  for (int i = message_count > 5 ? message_count - 5 : 0; i < message_count; i++)
    fprintf(stderr, "sent: %s\n", messages[i]);
  exit(1);
}

static void on_frame(void *context, uint8_t type, const uint8_t *payload, size_t length) {
  (void)context;
  if (type == FRAME_JSON) {
    CHECK(length < MESSAGE_SIZE && json_get(json_parse((const char *)payload, length), "t").start);
    if (message_count == KEPT_MESSAGES) forget_sent();
    snprintf(messages[message_count++], MESSAGE_SIZE, "%.*s", (int)length, (const char *)payload);
  } else if (type == FRAME_AUDIO) {
    if (rig.audio_bytes + length <= sizeof rig.audio) memcpy(rig.audio + rig.audio_bytes, payload, length);
    rig.audio_bytes += length;
    rig.audio_frames++;
  } else {
    CHECK(type == FRAME_LOG);
    snprintf(rig.log, sizeof rig.log, "%.*s", (int)length, (const char *)payload);
  }
}

/* The board. It checks the core's half of the contract in device.h. */

static uint32_t now_ms(void *board) { return ((Rig *)board)->clock_ms; }
static void play_tone(void *board, DeviceTone tone) { ((Rig *)board)->tones[tone]++; }
static void set_microphone(void *board, bool on) { ((Rig *)board)->microphone = on; }
static void set_brightness(void *board, int percent) { ((Rig *)board)->brightness = percent; }
static void reboot(void *board) { ((Rig *)board)->reboots++; }
static void confirm_image(void *board) { ((Rig *)board)->confirmations++; }

static void write_frame(void *board, const uint8_t *bytes, size_t length) {
  CHECK(board == &rig);
  frame_decode(&host, bytes, length);
  CHECK(host.held == 0);
}

static bool update_begin(void *board, uint32_t size) {
  CHECK(board == &rig && rig.slot_state != SLOT_OPEN);
  if (size > SLOT_SIZE) return false;
  rig.clock_ms += rig.erase_ms;
  rig.slot_state = SLOT_OPEN;
  rig.slot_size = size;
  rig.slot_written = 0;
  return true;
}

static bool update_write(void *board, uint32_t offset, const uint8_t *bytes, size_t length) {
  CHECK(board == &rig && rig.slot_state == SLOT_OPEN && offset == rig.slot_written && offset + length <= rig.slot_size);
  memcpy(rig.slot + offset, bytes, length);
  if (rig.flash == FLASH_DROPS_A_BIT) rig.slot[offset + length - 1] ^= 1;
  rig.slot_written += (uint32_t)length;
  return rig.flash != FLASH_FAILS_WRITE;
}

static bool update_read(void *board, uint32_t offset, uint8_t *bytes, size_t length) {
  CHECK(board == &rig && rig.slot_state == SLOT_OPEN && offset + length <= rig.slot_written);
  memcpy(bytes, rig.slot + offset, length);
  return rig.flash != FLASH_FAILS_READ;
}

static bool update_commit(void *board) {
  CHECK(board == &rig && rig.slot_state == SLOT_OPEN && rig.slot_written == rig.slot_size);
  if (rig.flash != FLASH_FAILS_COMMIT) rig.slot_state = SLOT_COMMITTED;
  return rig.slot_state == SLOT_COMMITTED;
}

static void update_abort(void *board) {
  CHECK(board == &rig && rig.slot_state == SLOT_OPEN);
  rig.slot_state = SLOT_ABORTED;
}

static void tick(void) { rig.redraws += device_tick(rig.device); }

void boot(void) {
  static const DevicePlatform BOARD = {&rig,           now_ms,       write_frame,  play_tone,   set_microphone,
                                       set_brightness, update_begin, update_write, update_read, update_commit,
                                       update_abort,   reboot,       confirm_image};
  void *memory = rig.device ? (void *)rig.device : malloc(device_size());
  memset(memory, 0xAA, device_size());
  memset(&rig, 0, sizeof rig);
  rig.clock_ms = UINT32_MAX - 1000; /* so that most tests cross the clock's wrap */
  frame_codec_init(&host, FRAME_MAGIC_OVERDECK, on_frame, NULL);
  forget_sent();
  rig.device = device_init(memory, &BOARD, &(DeviceIdentity){"1.0.0", "cst816s", "02:00:00:00:00:01"});
  tick();
}

void boot_connected(void) {
  boot();
  host_says("{'t':'welcome','proto':3,'voiceLang':'de'}");
  forget_sent();
}

void boot_with_agents(void) {
  boot_connected();
  host_lists("abc");
  for (char id = 'a'; id <= 'c'; id++) host_says("{'t':'agent.state','agentId':'%c','state':'idle'}", id);
}

static const char *format_json(const char *format, va_list arguments) {
  static char text[FRAME_PAYLOAD_MAX + 1];
  CHECK(vsnprintf(text, sizeof text, format, arguments) < (int)sizeof text);
  for (char *quote = text; (quote = strchr(quote, '\''));) *quote = '"';
  return text;
}

#define FORMAT_JSON(text, format)                    \
  va_list arguments;                                 \
  va_start(arguments, format);                       \
  const char *text = format_json(format, arguments); \
  va_end(arguments)

void host_sends(uint8_t type, const void *payload, size_t length) {
  static uint8_t frame[FRAME_PAYLOAD_MAX + FRAME_OVERHEAD];
  memcpy(frame + FRAME_HEADER, payload, length);
  device_receive(rig.device, frame, frame_seal(&host, frame, type, length));
}

void host_queues(const char *format, ...) {
  FORMAT_JSON(text, format);
  host_sends(FRAME_JSON, text, strlen(text));
}

void host_says(const char *format, ...) {
  FORMAT_JSON(text, format);
  host_sends(FRAME_JSON, text, strlen(text));
  tick();
}

void host_lists(const char *ids) {
  host_says("{'t':'agents.begin'}");
  for (const char *id = ids; *id; id++)
    host_says("{'t':'agent','id':'%c','name':'agent-%c','engine':'claude','machine':'laptop'}", *id, *id);
  host_says("{'t':'agents.end','total':%d,'tab':'all'}", (int)strlen(ids));
}

void host_asks(const char *agent_id, const char *id, const char *items) {
  host_says(
      "{'t':'question','agentId':'%s','name':'agent-%s','id':'%s','token':'token-%s','answerable':true,'questions':[%s]"
      "}",
      agent_id, agent_id, id, id, items);
}

void pass_silent_ms(int duration) {
  while (duration > 0) {
    int step = duration > 1000 ? 500 : duration > DEVICE_TICK_MS ? DEVICE_TICK_MS : duration;
    rig.clock_ms += (uint32_t)step;
    duration -= step;
    tick();
  }
}

void pass_ms(int duration) {
  for (; duration > 0; duration -= 5000) {
    host_queues("{'t':'ping'}");
    message_count--; /* the pong is of no interest */
    pass_silent_ms(duration < 5000 ? duration : 5000);
  }
}

bool sent(const char *format, ...) {
  FORMAT_JSON(text, format);
  for (int i = 0; i < message_count; i++) {
    if (strcmp(messages[i], text) == 0) return true;
  }
  return false;
}

static Json message_of_type(int index, const char *type) {
  Json message = json_parse(messages[index], strlen(messages[index]));
  return json_is(json_get(message, "t"), type) ? message : (Json){0};
}

int count_sent(const char *type) {
  int count = 0;
  for (int i = 0; i < message_count; i++) count += message_of_type(i, type).start != NULL;
  return count;
}

Json last_sent(const char *type) {
  Json message = {0};
  for (int i = message_count - 1; i >= 0 && !message.start; i--) message = message_of_type(i, type);
  return message;
}

void forget_sent(void) { message_count = 0; }

Json description(void) {
  static char text[DEVICE_DESCRIPTION_MAX];
  Json screen = json_parse(text, device_describe(rig.device, text, sizeof text));
  CHECK(screen.start);
  return screen;
}

bool on_screen(const char *name) { return json_is(json_get(description(), "screen"), name); }

bool shows(const char *text) {
  Json texts = json_get(description(), "texts");
  for (int i = json_count(texts) - 1; i >= 0; i--) {
    if (json_is(json_at(texts, i), text)) return true;
  }
  return false;
}

static Json target(const char *label) {
  Json targets = json_get(description(), "targets");
  int i = 0;
  while (json_at(targets, i).start && !json_is(json_get(json_at(targets, i), "label"), label)) i++;
  return json_at(targets, i);
}

bool offers(const char *label) { return target(label).start != NULL; }

static int pixels(Json area, const char *key) {
  return (int)json_integer(json_get(area, key), 0, DEVICE_SCREEN_SIZE, 0);
}

void locate(const char *label, int *x, int *y) {
  Json area = target(label);
  if (!area.start) rig_fail("no such target", 0, label);
  *x = pixels(area, "x") + pixels(area, "width") / 2;
  *y = pixels(area, "y") + pixels(area, "height") / 2;
}

void touch(DeviceTouch phase, int x, int y) {
  device_touch(rig.device, phase, x, y);
  tick();
}

void tap_at(int x, int y) {
  touch(DEVICE_TOUCH_DOWN, x, y);
  rig.clock_ms += 50;
  touch(DEVICE_TOUCH_UP, x, y);
}

void tap(const char *label) {
  int x, y;
  locate(label, &x, &y);
  tap_at(x, y);
}

void double_tap(void) {
  tap_at(MIDDLE, MIDDLE);
  pass_ms(100);
  tap_at(MIDDLE, MIDDLE);
}

void drag(int dx, int dy) {
  enum { STEPS = 20, STEP_MS = 10 };
  int x = MIDDLE - dx / 2, y = MIDDLE - dy / 2;
  touch(DEVICE_TOUCH_DOWN, x, y);
  for (int step = 1; step <= STEPS; step++) {
    rig.clock_ms += STEP_MS;
    device_touch(rig.device, DEVICE_TOUCH_MOVE, x + dx * step / STEPS, y + dy * step / STEPS);
  }
  touch(DEVICE_TOUCH_UP, x + dx, y + dy);
}

void swipe_left(void) { drag(-200, 0); }
void swipe_right(void) { drag(200, 0); }

const char *repeated(const char *unit, int count) {
  static char texts[4][FRAME_PAYLOAD_MAX];
  static int next;
  char *text = texts[next++ % COUNT(texts)];
  size_t length = strlen(unit);
  CHECK(length * (size_t)count < sizeof *texts);
  for (int i = 0; i < count; i++) memcpy(text + length * (size_t)i, unit, length);
  text[length * (size_t)count] = '\0';
  return text;
}
