/*
 * The desk device, without the hardware. This is the only header a port includes.
 *
 * Building. Compile every .c file in this directory as C11, link libm, and say where the glyphs
 * are (font.c embeds them with .incbin, on ELF and Mach-O alike):
 *
 *     -DDEVICE_FONT_FILE='"/absolute/path/to/firmware/fonts/inter.bin"'
 *
 * Running. The core never allocates and has no mutable globals. It takes no locks: make every
 * call from one thread, which needs 8 KiB of stack. Callbacks run inside those calls and must not
 * call back into the core.
 *
 *     Device *device = device_init(memory, &platform, &identity);
 *     for (;;) {
 *       ...device_receive(), device_touch() and device_audio(), as input arrives...
 *       if (device_tick(device)) ...device_draw() each band and send it to the panel...
 *     }
 */
#ifndef OVERDECK_DEVICE_H
#define OVERDECK_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
  DEVICE_SCREEN_SIZE = 466,   /* pixels, both ways; only the inscribed circle is visible */
  DEVICE_SAMPLE_RATE = 16000, /* of the microphone, in hertz */
  DEVICE_TICK_MS = 33,        /* a period for device_tick() that keeps motion smooth */
  DEVICE_DESCRIPTION_MAX = 32768,
};

typedef struct Device Device;

typedef enum { DEVICE_TONE_FINISHED, DEVICE_TONE_QUESTION } DeviceTone;
typedef enum { DEVICE_TOUCH_DOWN, DEVICE_TOUCH_MOVE, DEVICE_TOUCH_UP } DeviceTouch;

/* What the core needs from a board. Every callback is required and is handed `context`. */
typedef struct {
  void *context;

  /* A monotonic clock. It may start anywhere and wrap. */
  uint32_t (*now_ms)(void *context);
  /* Sends one whole frame down the cable. It may drop the frame when nobody is reading. */
  void (*write)(void *context, const uint8_t *bytes, size_t length);
  /* Starts a short, quiet sound and returns. Never called while muted. */
  void (*play_tone)(void *context, DeviceTone tone);
  /* While the microphone is on, the port hands its samples to device_audio(). */
  void (*set_microphone)(void *context, bool on);
  /* 0 to 100. Called once by device_init(), then on each change. */
  void (*set_brightness)(void *context, int percent);

  /*
   * The spare firmware slot. A successful begin is followed by writes in order, then reads, then
   * either a successful commit or an abort. False means failure. All may block.
   */
  bool (*update_begin)(void *context, uint32_t size); /* erases; false if `size` does not fit */
  bool (*update_write)(void *context, uint32_t offset, const uint8_t *bytes, size_t length);
  bool (*update_read)(void *context, uint32_t offset, uint8_t *bytes, size_t length);
  bool (*update_commit)(void *context); /* makes the slot the one that boots next */
  void (*update_abort)(void *context);  /* leaves the running image as the one that boots */

  /* Restarts into the committed image. If it returns, call device_init() before anything else. */
  void (*reboot)(void *context);
  /* A host has welcomed the running image, so it need not be rolled back. Once per boot. */
  void (*confirm_image)(void *context);
} DevicePlatform;

/* What the device says of itself in `hello`. Each is cut to 31 bytes. */
typedef struct {
  const char *fw;
  const char *hw;
  const char *mac;
} DeviceIdentity;

/* Bytes of memory that a device needs: a few hundred KiB, so PSRAM on the board. */
size_t device_size(void);

/*
 * Boots a device in `memory`: device_size() bytes, aligned as by malloc, with any contents.
 * `platform` and `identity` are copied. There is nothing to release but the memory.
 */
Device *device_init(void *memory, const DevicePlatform *platform, const DeviceIdentity *identity);

/* Takes bytes from the cable, split anywhere. Replies are written before it returns. */
void device_receive(Device *device, const uint8_t *bytes, size_t length);

/* Takes one finger, in screen pixels from the top left. For UP, repeat the last position. */
void device_touch(Device *device, DeviceTouch phase, int x, int y);

/* Takes any number of mono samples at DEVICE_SAMPLE_RATE. Ignored unless recording. */
void device_audio(Device *device, const int16_t *samples, size_t count);

/* Sends a log line to the host. Returns false, having sent nothing, when there is no session. */
bool device_log(Device *device, const char *line);

/*
 * Runs the timers and brings the picture up to date. Returns true when the picture differs from
 * the one at the previous tick, and so needs drawing. Call it every DEVICE_TICK_MS or so; more
 * often does no harm.
 */
bool device_tick(Device *device);

/*
 * Draws `rows` rows of the picture, starting at row `top`, into `pixels`: rows * DEVICE_SCREEN_SIZE
 * RGB565 values in the processor's byte order, all overwritten. Only device_tick() changes the
 * picture, so other calls may come between the bands of one frame.
 */
void device_draw(const Device *device, int top, int rows, uint16_t *pixels);

/*
 * Writes the picture as NUL-terminated JSON, for tests and screen readers, and returns its length,
 * or 0 if it does not fit. DEVICE_DESCRIPTION_MAX bytes always suffice.
 *
 *     {"screen":"question","texts":["checkout","Run the tests?","Yes","No"],
 *      "targets":[{"label":"Yes","x":73,"y":250,"width":320,"height":64}, ...]}
 *
 * `screen` is one of: disconnected, overview, agent, recap, stop, machines, question, recording,
 * transcribing, route, sent, notice, update. `texts` has each paragraph that is at least partly in
 * view, whole and unwrapped. `targets` has what can be tapped now, at the middle of its rectangle;
 * drag vertically to bring the rest of a long page into view. A question has no answer targets
 * during its first 400 ms.
 */
size_t device_describe(const Device *device, char *json, size_t capacity);

#endif
