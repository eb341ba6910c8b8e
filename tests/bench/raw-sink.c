/* The far end of a raw copy: prints the path of a new pty, copies what arrives there into a file, and answers each 8 KiB
 * with one byte. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  static char bytes[65536];
  int pty = posix_openpt(O_RDWR | O_NOCTTY);
  int file = argc == 2 ? open(argv[1], O_WRONLY | O_CREAT, 0600) : -1;
  if (pty < 0 || file < 0 || grantpt(pty) != 0 || unlockpt(pty) != 0) return 1;
  puts(ptsname(pty));
  fflush(stdout);
  for (ssize_t count, unanswered = 0; (count = read(pty, bytes, sizeof bytes)) > 0;) {
    if (write(file, bytes, (size_t)count) != count) return 1;
    for (unanswered += count; unanswered >= 8192; unanswered -= 8192)
      if (write(pty, "+", 1) != 1) return 1;
  }
  return 0;
}
