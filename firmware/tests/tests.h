#ifndef OVERDECK_TESTS_H
#define OVERDECK_TESTS_H

#include <string.h>

#include "frame.h"
#include "rig.h"

#define RUN(test) run_test(#test, test)

void run_test(const char *name, void (*test)(void));

/* Starts again from SEED for each test. */
int random_below(int limit);

typedef void Suite(void);
Suite frame_tests, json_tests, session_tests, fleet_tests, question_tests, voice_tests, update_tests, drawing_tests,
    random_tests;

#endif
