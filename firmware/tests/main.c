#include <stdio.h>
#include <stdlib.h>

#include "tests.h"

static uint64_t seed, state;
static int passed;

/* SplitMix64, so that a seed means the same on every libc. */
int random_below(int limit) {
  uint64_t bits = state += 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return (int)((bits ^ bits >> 31) % (uint64_t)limit);
}

void run_test(const char *name, void (*test)(void)) {
  printf("  %s\n", name);
  fflush(stdout);
  state = seed;
  test();
  passed++;
}

int main(void) {
  const char *given = getenv("SEED");
  seed = given && *given ? strtoull(given, NULL, 10) : 1;
  printf("SEED=%llu\n", (unsigned long long)seed);
  frame_tests();
  json_tests();
  session_tests();
  fleet_tests();
  question_tests();
  voice_tests();
  update_tests();
  drawing_tests();
  random_tests();
  printf("%d tests passed with SEED=%llu\n", passed, (unsigned long long)seed);
  return 0;
}
