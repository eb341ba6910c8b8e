/* Writes every screen of the gallery as a PNG, into the directory given. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "gallery.h"
#include "rig.h"

enum { SIZE = DEVICE_SCREEN_SIZE, ROW_BYTES = 1 + 4 * SIZE, BLOCK_HEADER = 5, ADLER_MODULUS = 65521 };

static const char *directory;

static uint8_t *put_u32(uint8_t *at, uint32_t value) {
  for (int shift = 24; shift >= 0; shift -= 8) *at++ = (uint8_t)(value >> shift);
  return at;
}

/* `chunk` begins with its four-letter type. */
static void write_chunk(FILE *file, const uint8_t *chunk, size_t length) {
  uint32_t crc = UINT32_MAX;
  for (size_t i = 0; i < length; i++) {
    crc ^= chunk[i];
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
  }
  uint8_t word[4];
  put_u32(word, (uint32_t)length - 4);
  fwrite(word, 4, 1, file);
  fwrite(chunk, length, 1, file);
  put_u32(word, ~crc);
  fwrite(word, 4, 1, file);
}

/* RGBA, clear beyond the glass. */
static uint8_t *put_row(uint8_t *at, int y) {
  uint16_t pixels[SIZE];
  device_draw(rig.device, y, 1, pixels);
  *at++ = 0; /* no filter */
  for (int x = 0; x < SIZE; x++) {
    float inside = MIDDLE - hypotf((float)x + 0.5f - MIDDLE, (float)y + 0.5f - MIDDLE);
    *at++ = (uint8_t)((pixels[x] >> 11) * 255 / 31);
    *at++ = (uint8_t)((pixels[x] >> 5 & 63) * 255 / 63);
    *at++ = (uint8_t)((pixels[x] & 31) * 255 / 31);
    *at++ = (uint8_t)(255 * fminf(fmaxf(inside, 0), 1));
  }
  return at;
}

/* A zlib stream of uncompressed blocks, one a row. */
static void write_pixels(FILE *file) {
  static uint8_t chunk[6 + SIZE * (BLOCK_HEADER + ROW_BYTES) + 4];
  uint8_t *at = (uint8_t *)memcpy(chunk, "IDAT\x78\x01", 6) + 6;
  uint32_t sum = 1, sum_of_sums = 0;
  for (int y = 0; y < SIZE; y++) {
    uint8_t header[BLOCK_HEADER] = {y == SIZE - 1, ROW_BYTES & 255, ROW_BYTES >> 8, 255 - (ROW_BYTES & 255),
                                    255 - (ROW_BYTES >> 8)};
    uint8_t *row = (uint8_t *)memcpy(at, header, sizeof header) + sizeof header;
    for (at = put_row(row, y); row < at; row++) {
      sum = (sum + *row) % ADLER_MODULUS;
      sum_of_sums = (sum_of_sums + sum) % ADLER_MODULUS;
    }
  }
  put_u32(at, sum_of_sums << 16 | sum);
  write_chunk(file, chunk, sizeof chunk);
}

static void photograph(const char *name) {
  char path[512];
  snprintf(path, sizeof path, "%s/%s.png", directory, name);
  FILE *file = fopen(path, "wb");
  CHECK(file);
  uint8_t header[17] = {'I', 'H', 'D', 'R', [12] = 8 /* bits */, 6 /* RGBA */};
  put_u32(put_u32(header + 4, SIZE), SIZE);
  fputs("\x89PNG\r\n\x1a\n", file);
  write_chunk(file, header, sizeof header);
  write_pixels(file);
  write_chunk(file, (const uint8_t *)"IEND", 4);
  CHECK(fclose(file) == 0);
  puts(path);
}

int main(int count, char **arguments) {
  CHECK(count == 2);
  directory = arguments[1];
  gallery_tour(photograph);
  return 0;
}
