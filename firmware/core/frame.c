#include "frame.h"

#include <stdbool.h>
#include <string.h>

enum { LEAD = 0xA5, VERSION = 1, POLYNOMIAL = 0x1021 };

void frame_codec_init(FrameCodec *codec, uint8_t magic, FrameHandler *handler, void *context) {
  codec->magic = magic;
  codec->handler = handler;
  codec->context = context;
  codec->held = 0;
  for (int byte = 0; byte < 256; byte++) {
    uint16_t crc = (uint16_t)(byte << 8);
    for (int zeros = 0; zeros < 8; zeros++) {
      for (int bit = 0; bit < 8; bit++) crc = (uint16_t)(crc << 1 ^ (crc & 0x8000 ? POLYNOMIAL : 0));
      codec->crc_table[zeros][byte] = crc;
    }
  }
}

/* Eight bytes a step, since every byte of a firmware image passes through here. */
uint16_t frame_crc(const FrameCodec *codec, const uint8_t *bytes, size_t length) {
  const uint16_t(*table)[256] = codec->crc_table;
  uint16_t crc = 0xFFFF;
  for (; length >= 8; bytes += 8, length -= 8) {
    crc = table[7][bytes[0] ^ crc >> 8] ^ table[6][bytes[1] ^ (crc & 0xFF)] ^ table[5][bytes[2]] ^ table[4][bytes[3]] ^
          table[3][bytes[4]] ^ table[2][bytes[5]] ^ table[1][bytes[6]] ^ table[0][bytes[7]];
  }
  for (; length > 0; bytes++, length--) crc = (uint16_t)(crc << 8 ^ table[0][*bytes ^ crc >> 8]);
  return crc;
}

static size_t read_u16(const uint8_t *bytes) { return (size_t)(bytes[0] | bytes[1] << 8); }

static void write_u16(uint8_t *bytes, size_t value) {
  bytes[0] = (uint8_t)value;
  bytes[1] = (uint8_t)(value >> 8);
}

static uint16_t checksum(const FrameCodec *codec, const uint8_t *frame, size_t length) {
  return frame_crc(codec, frame + 2, FRAME_HEADER - 2 + length);
}

size_t frame_seal(const FrameCodec *codec, uint8_t *frame, uint8_t type, size_t length) {
  frame[0] = LEAD;
  frame[1] = codec->magic;
  frame[2] = VERSION;
  frame[3] = type;
  write_u16(frame + 4, length);
  write_u16(frame + FRAME_HEADER + length, checksum(codec, frame, length));
  return length + FRAME_OVERHEAD;
}

/* Returns how many bytes are used up: a delivered frame, one byte of noise, or 0 to wait for more. */
static size_t consume(FrameCodec *codec, const uint8_t *frame, size_t available) {
  if (frame[0] != LEAD || (available > 1 && frame[1] != codec->magic)) return 1;
  if (available < FRAME_HEADER) return 0;
  size_t length = read_u16(frame + 4);
  if (length > FRAME_PAYLOAD_MAX) return 1;
  if (available < length + FRAME_OVERHEAD) return 0;
  if (read_u16(frame + FRAME_HEADER + length) != checksum(codec, frame, length)) return 1;
  codec->handler(codec->context, frame[3], frame + FRAME_HEADER, length);
  return length + FRAME_OVERHEAD;
}

static void drain(FrameCodec *codec, bool more_may_come) {
  size_t start = 0;
  while (start < codec->held) {
    size_t used = consume(codec, codec->buffer + start, codec->held - start);
    if (used == 0 && more_may_come) break;
    start += used ? used : 1;
  }
  codec->held -= start;
  if (start > 0) memmove(codec->buffer, codec->buffer + start, codec->held);
}

void frame_decode(FrameCodec *codec, const uint8_t *bytes, size_t length) {
  while (length > 0) {
    size_t room = sizeof codec->buffer - codec->held;
    size_t taken = length < room ? length : room;
    memcpy(codec->buffer + codec->held, bytes, taken);
    codec->held += taken;
    bytes += taken;
    length -= taken;
    drain(codec, true);
  }
}

void frame_flush(FrameCodec *codec) { drain(codec, false); }
