#include <stdlib.h>

#include "tests.h"
#include "utf8.h"

static Json parse(const char *text) { return json_parse(text, strlen(text)); }

static bool reads_as(const char *json, const char *wanted) {
  char text[32];
  return json_text(parse(json), text, sizeof text) && strcmp(text, wanted) == 0;
}

static void rejects_what_is_not_one_json_value(void) {
  static const char *const BAD[] = {"",        " ",        "{",          "{}}",     "[1,]",      "[,1]",   "[1 2]",
                                    "{\"a\"}", "{\"a\":}", "{\"a\":1,}", "{a:1}",   "01",        "1.",     "-",
                                    "1e",      "tru",      "\"a",        "\"\\x\"", "\"\\u12\"", "\"\n\"", "\"\\"};
  for (int i = 0; i < COUNT(BAD); i++) CHECK(!parse(BAD[i]).start);
  CHECK(parse("[[[[[[[[[[[[]]]]]]]]]]]]").start);
  CHECK(!parse("[[[[[[[[[[[[[]]]]]]]]]]]]]").start);
}

static void finds_members_only_at_their_own_level(void) {
  Json object = parse(" { \"in\" : {\"t\":1} , \"s\":\"t\", \"\\u0074\" : [ 4 , null , true ] } ");
  Json list = json_get(object, "t");
  CHECK(json_count(list) == 3 && json_integer(json_at(list, 0), 0, 9, 0) == 4 && json_flag(json_at(list, 2), false));
  CHECK(!json_at(list, 3).start && !json_get(object, "x").start && !json_get(list, "t").start &&
        json_count(object) == 0);
}

static void always_yields_valid_utf8(void) {
  CHECK(reads_as("\"a\\n\\\"\\/\\u00e9\\ud83d\\ude00\"", "a\n\"/é😀"));
  CHECK(reads_as("\"\\ud83dx\\u0000\\udc00\"", "�x��"));
  CHECK(reads_as("\"\xff\xc0\x80\xed\xa0\x80\xe2\x9c\"", "����"));
  char text[5];
  CHECK(!json_text(parse("\"ab✓\""), text, sizeof text) && strcmp(text, "ab") == 0);
  COPY_TEXT(text, "cd✓");
  CHECK(strcmp(text, "cd") == 0);
}

static void reads_the_whole_part_of_any_number(void) {
  static const struct {
    const char *json;
    int64_t value;
  } CASES[] = {{"0", 0},        {"-12", -12},           {"12.9", 12},
               {"1.25e2", 125}, {"15E-1", 1},           {"1e-7", 0},
               {"2e+2", 200},   {"1e99999999999", 999}, {"-99999999999999999999999", -999},
               {"\"5\"", 7}};
  for (int i = 0; i < COUNT(CASES); i++) CHECK(json_integer(parse(CASES[i].json), -999, 999, 7) == CASES[i].value);
}

static void writes_within_its_capacity_or_says_so(void) {
  static const char WANTED[] = "{\"a\":[-1,\"\\\"\\\\\\u000aé\"],\"b\":true}";
  for (size_t capacity = 1; capacity <= sizeof WANTED; capacity++) {
    char *text = malloc(capacity);
    JsonWriter writer = json_writer(text, capacity);
    json_open(&writer, NULL, '{');
    json_open(&writer, "a", '[');
    json_put_integer(&writer, NULL, -1);
    json_put_text(&writer, NULL, "\"\\\né");
    json_close(&writer, ']');
    json_put_flag(&writer, "b", true);
    json_close(&writer, '}');
    size_t length = json_finish(&writer);
    CHECK(capacity < sizeof WANTED ? length == 0 : strcmp(text, WANTED) == 0);
    free(text);
  }
}

/* Each prefix is on the heap by itself, where the sanitizer sees a read past its end. */
static void never_reads_past_a_text_that_is_cut_short(void) {
  static const char WHOLE[] = "{\"a\": [-1.5e+3, true, false, null], \"b\": \"\\ud83d\\ude00\\n✓\"}";
  for (size_t length = 1; length < sizeof WHOLE; length++) {
    char *prefix = memcpy(malloc(length), WHOLE, length);
    CHECK(json_is(json_get(json_parse(prefix, length), "b"), "😀\n✓") == (length == sizeof WHOLE - 1));
    free(prefix);
  }
}

void json_tests(void) {
  RUN(rejects_what_is_not_one_json_value);
  RUN(finds_members_only_at_their_own_level);
  RUN(always_yields_valid_utf8);
  RUN(reads_the_whole_part_of_any_number);
  RUN(writes_within_its_capacity_or_says_so);
  RUN(never_reads_past_a_text_that_is_cut_short);
}
