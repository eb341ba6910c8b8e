#include "cable.h"

#include <fcntl.h>
#include <termios.h>

static const char LINK[] = "port";

enum {
  /* The first host to open the port gets the boot text and a greeting or two, as from a USB buffer. */
  BOOT_BACKLOG_BYTES = 1024,
  STALLED_AFTER_MS = 1000,
};

static bool make_raw(int fd) {
  struct termios mode;
  if (tcgetattr(fd, &mode) != 0) return false;
  cfmakeraw(&mode);
  return tcsetattr(fd, TCSANOW, &mode) == 0;
}

void cable_plug(Cable *cable) {
  int fd = posix_openpt(O_RDWR | O_NOCTTY);
  const char *path = fd >= 0 && grantpt(fd) == 0 && unlockpt(fd) == 0 ? ptsname(fd) : NULL;
  if (!path) fail("open a pty");

  /* Only once the host's side has been closed does a read tell whether anyone has it open. */
  int host_side = open(path, O_RDWR | O_NOCTTY);
  if (host_side < 0 || !make_raw(host_side) || fcntl(fd, F_SETFL, O_NONBLOCK) != 0) fail("set up the pty");
  close(host_side);

  if (symlink(path, LINK) != 0) fail("link to the pty");
  cable->fd = fd;
  cable->state = CABLE_NEVER_OPENED;
  cable->queued = 0;
}

void cable_unlink(void) { unlink(LINK); }

size_t cable_read(Cable *cable, uint8_t *bytes, size_t capacity) {
  ssize_t count = read(cable->fd, bytes, capacity);
  /* With no host, Linux fails with EIO and macOS reports the end of the file. */
  bool has_host = count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
  if (has_host && cable->state != CABLE_OPEN) {
    make_raw(cable->fd); /* macOS turns the echo back on at each first open. */
    cable->state = CABLE_OPEN;
  } else if (!has_host && cable->state == CABLE_OPEN) {
    cable->state = CABLE_CLOSED;
    cable->queued = 0;
  }
  return count > 0 ? (size_t)count : 0;
}

void cable_write(Cable *cable, const uint8_t *bytes, size_t length) {
  size_t capacity = cable->state == CABLE_OPEN ? sizeof cable->queue : BOOT_BACKLOG_BYTES;
  if (cable->state == CABLE_CLOSED || cable->queued + length > capacity) return;
  memcpy(cable->queue + cable->queued, bytes, length);
  cable->queued += length;
  cable_flush(cable);
}

void cable_flush(Cable *cable) {
  if (cable->state != CABLE_OPEN || cable->queued == 0) return;
  ssize_t count = write(cable->fd, cable->queue, cable->queued);
  if (count <= 0) return;
  cable->queued -= (size_t)count;
  memmove(cable->queue, cable->queue + count, cable->queued);
  cable->moved_at_ms = monotonic_ms();
}

bool cable_is_congested(const Cable *cable) {
  return cable->queued > sizeof cable->queue / 2 && monotonic_ms() - cable->moved_at_ms < STALLED_AFTER_MS;
}
