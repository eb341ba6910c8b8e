/*
 * One device on a fake board, with the test as its host and its user. JSON given to the rig is
 * written with ' for ", to keep it readable in C.
 */
#ifndef OVERDECK_RIG_H
#define OVERDECK_RIG_H

#include "device.h"
#include "json.h"

#define CHECK(condition) ((condition) ? (void)0 : rig_fail(__FILE__, __LINE__, #condition))
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* Prints the check, the screen and what the device last sent, and exits. */
_Noreturn void rig_fail(const char *file, int line, const char *check);

enum { SLOT_SIZE = 64 * 1024, MIDDLE = DEVICE_SCREEN_SIZE / 2 };

typedef struct {
  Device *device;
  uint32_t clock_ms;
  int redraws, tones[2], brightness, reboots, confirmations;
  bool microphone;

  uint8_t audio[8192]; /* the start of what was sent */
  size_t audio_bytes, audio_frames;
  char log[64];

  enum { SLOT_IDLE, SLOT_OPEN, SLOT_ABORTED, SLOT_COMMITTED } slot_state;
  enum { FLASH_SOUND, FLASH_DROPS_A_BIT, FLASH_FAILS_WRITE, FLASH_FAILS_READ, FLASH_FAILS_COMMIT } flash;
  uint32_t erase_ms, slot_size, slot_written;
  uint8_t slot[SLOT_SIZE];
} Rig;

extern Rig rig;

/* Each starts afresh: with no host; welcomed; and with three idle agents, a, b and c, on the overview. */
void boot(void);
void boot_connected(void);
void boot_with_agents(void);

/* The host. host_says() is followed by a tick; host_queues() is not. */
void host_says(const char *format, ...);
void host_queues(const char *format, ...);
void host_sends(uint8_t type, const void *payload, size_t length);
void host_lists(const char *ids); /* one agent for each letter, named agent-<letter> */
void host_asks(const char *agent_id, const char *id, const char *items);

/* Time passes, with ticks: with the host pinging, or with the cable dead. */
void pass_ms(int duration);
void pass_silent_ms(int duration);

/* The messages sent since forget_sent(): one given in full, and how many of a type. */
bool sent(const char *format, ...);
int count_sent(const char *type);
Json last_sent(const char *type);
void forget_sent(void);

/* The screen. */
Json description(void);
bool on_screen(const char *name);
bool shows(const char *text);
bool offers(const char *label);
void locate(const char *label, int *x, int *y);

/* The user. */
void touch(DeviceTouch phase, int x, int y);
void tap_at(int x, int y);
void tap(const char *label);
void double_tap(void);
void drag(int dx, int dy);
void swipe_left(void);
void swipe_right(void);

/* `unit`, `count` times over. Lasts until the fourth call after it. */
const char *repeated(const char *unit, int count);

#endif
