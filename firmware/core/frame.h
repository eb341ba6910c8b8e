/* Frames on the cable: A5 | magic | version | type | length | payload | CRC-16, little-endian. */
#ifndef OVERDECK_FRAME_H
#define OVERDECK_FRAME_H

#include <stddef.h>
#include <stdint.h>

enum { FRAME_MAGIC_OVERDECK = 0x5A, FRAME_HEADER = 6, FRAME_OVERHEAD = 8, FRAME_PAYLOAD_MAX = 8192 };
enum { FRAME_JSON = 1, FRAME_AUDIO = 2, FRAME_FIRMWARE = 3, FRAME_LOG = 4 };

/* `payload` lasts only for the call. A handler may encode frames, but not decode them. */
typedef void FrameHandler(void *context, uint8_t type, const uint8_t *payload, size_t length);

typedef struct {
  uint8_t magic;
  FrameHandler *handler;
  void *context;
  uint16_t crc_table[8][256]; /* [n][b]: the CRC of byte b followed by n zero bytes */
  size_t held;
  uint8_t buffer[FRAME_PAYLOAD_MAX + FRAME_OVERHEAD];
} FrameCodec;

/* `magic` is the byte after A5. */
void frame_codec_init(FrameCodec *codec, uint8_t magic, FrameHandler *handler, void *context);

/* CRC-16/CCITT-FALSE. */
uint16_t frame_crc(const FrameCodec *codec, const uint8_t *bytes, size_t length);

/* Wraps the `length` payload bytes already at frame + FRAME_HEADER. Returns the frame's size. */
size_t frame_seal(const FrameCodec *codec, uint8_t *frame, uint8_t type, size_t length);

/* Hands each valid frame to the handler, skipping noise and holding back an unfinished frame. */
void frame_decode(FrameCodec *codec, const uint8_t *bytes, size_t length);

/* Gives up on an unfinished frame, and delivers the whole ones that its length had swallowed. */
void frame_flush(FrameCodec *codec);

#endif
