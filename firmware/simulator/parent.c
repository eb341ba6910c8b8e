#include "parent.h"

enum { HEADER_BYTES = 8 };

bool parent_read(OrderHandler *handle, void *context) {
  static uint8_t buffer[HEADER_BYTES + ORDER_MAX_BYTES];
  static size_t filled;

  ssize_t count = read(STDIN_FILENO, buffer + filled, sizeof buffer - filled);
  if (count <= 0) return count < 0 && errno == EINTR;
  filled += (size_t)count;

  const uint8_t *next = buffer;
  while (filled >= HEADER_BYTES) {
    size_t length = read_u32le(next + 4);
    if (length > ORDER_MAX_BYTES) {
      errno = EMSGSIZE;
      fail("read an order");
    }
    if (filled < HEADER_BYTES + length) break;
    handle(context, (Order)read_u32le(next), next + HEADER_BYTES, length);
    next += HEADER_BYTES + length;
    filled -= HEADER_BYTES + length;
  }
  memmove(buffer, next, filled);
  return true;
}

static void put_number(uint32_t number) {
  uint8_t bytes[4];
  write_u32le(bytes, number);
  fwrite(bytes, sizeof bytes, 1, stdout);
}

static void finish_with(const void *bytes, size_t length) {
  if (length > 0) fwrite(bytes, length, 1, stdout);
  fflush(stdout);
}

void parent_report(Report report, const void *bytes, size_t length) {
  put_number(report);
  put_number((uint32_t)length);
  finish_with(bytes, length);
}

void parent_report_number(Report report, uint32_t number, const void *rest, size_t rest_length) {
  put_number(report);
  put_number((uint32_t)(sizeof number + rest_length));
  put_number(number);
  finish_with(rest, rest_length);
}
