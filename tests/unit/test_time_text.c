// Times are read exactly, in each of their spellings, and read back as they were printed.

#include "base/random.h"
#include "io/text/calendar.h"
#include "io/text/time_text.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define AFTERNOON (INT64_C(1583334367) * HMP_SECOND) // 2020-03-04T15:06:07Z

static hmp_time parsed(const char *text) {
    hmp_time time = HMP_NO_TIME;
    if (!hmp_parse_time(text, &time)) fail_msg("\"%s\" was refused", text);
    return time;
}

static void numbers_are_exact(void **state) {
    (void)state;
    assert_int_equal(parsed("1600000000.123456789"), INT64_C(1600000000123456789));
    assert_int_equal(parsed("1.600000000123456789e9"), INT64_C(1600000000123456789));
    assert_int_equal(parsed("1626098409.7599999999999999999999"), INT64_C(1626098409760000000));
    assert_int_equal(parsed("-.5"), -HMP_SECOND / 2);
    assert_int_equal(parsed("+2."), 2 * HMP_SECOND);
    assert_int_equal(parsed("1e-9"), 1);
    assert_int_equal(parsed("4E-10"), 0);
    assert_int_equal(parsed("4480000000"), HMP_TIME_LIMIT);
}

static void every_spelling_gives_one_moment(void **state) {
    (void)state;
    const char *const spellings[] = {"2020-03-04T15:06:07Z",
                                     "2020-03-04 15:06:07",
                                     "2020-03-04t15:06:07.000z",
                                     "2020-03-04T08:06:07-07:00",
                                     "2020-03-04 20:36:07+0530",
                                     "2020-03-05 00:06:07 +09",
                                     "2020-03-04 15:06:07 UTC",
                                     "2020-03-04 17:06:07 GMT+2",
                                     "2020-03-04 10:06:07 EST",
                                     "20200304T150607Z",
                                     "2020/3/4 3:06:07 PM",
                                     "2020.03.04 15:06:07",
                                     "15:06:07 04-Mar-2020",
                                     "04-MAR-20 15:06:07",
                                     "March 4th, 2020 at 3:06:07 p.m.",
                                     "Wed, 04 Mar 2020 16:06:07 +0100",
                                     "Wed Mar  4 15:06:07 2020",
                                     "Mar 4, 2020, 3:06:07\u202fPM"};
    for (size_t i = 0; i < HMP_COUNT(spellings); i++)
        if (parsed(spellings[i]) != AFTERNOON) fail_msg("\"%s\" was misread", spellings[i]);
    assert_int_equal(parsed("2020-03-04T15:06:07,25Z"), AFTERNOON + HMP_SECOND / 4);
    assert_int_equal(parsed("1970-01-01 12:30 AM"), 1800 * HMP_SECOND);
    assert_int_equal(parsed("1970-01-01 12:00 PM"), HMP_DAY / 2);
    assert_int_equal(parsed("1970-01-01T24:00:00"), HMP_DAY);
    assert_int_equal(parsed("2016-12-31T23:59:60Z"), parsed("2017-01-01"));
}

static void what_is_no_time_is_refused(void **state) {
    (void)state;
    const char *const texts[] = {"",
                                 ".",
                                 "-",
                                 "1e",
                                 "1x",
                                 "nan",
                                 "4480000000.1",
                                 "1e999",
                                 "18446744073709551617",
                                 "2021-02-29",
                                 "1900-02-29",
                                 "2020-13-01",
                                 "2020-03",
                                 "2020-03-04T25:00:00",
                                 "2020-03-04T15:60:00",
                                 "2020-03-04 15:06 PM",
                                 "2020-03-04 15:06 CST",
                                 "2020-03-04T15:06:07Z+01",
                                 "2020-03-04 15",
                                 "15:06:07",
                                 "03/04/2020",
                                 "0001-01-01",
                                 "9999-12-31"};
    for (size_t i = 0; i < HMP_COUNT(texts); i++)
        if (hmp_parse_time(texts[i], &(hmp_time){0})) fail_msg("\"%s\" was accepted", texts[i]);
}

static const char *printed(char *text, hmp_time time, hmp_time_style style) {
    *hmp_print_time(text, time, style) = '\0';
    return text;
}

static void printing_has_no_needless_digits(void **state) {
    (void)state;
    char text[HMP_TIME_TEXT_SIZE];
    assert_string_equal(printed(text, AFTERNOON, (hmp_time_style){.calendar = true}), "2020-03-04T15:06:07Z");
    assert_string_equal(printed(text, -1, (hmp_time_style){.calendar = true}), "1969-12-31T23:59:59.999999999Z");
    assert_string_equal(printed(text, -HMP_SECOND / 20, (hmp_time_style){.unit = HMP_SECOND}), "-0.05");
    assert_string_equal(printed(text, AFTERNOON + 500000, (hmp_time_style){.unit = 1000000}), "1583334367000.5");
}

// Dates are printed by the C library, so this also checks the calendar against it.
static void printed_times_read_back(void **state) {
    (void)state;
    hmp_random random = hmp_random_stream(1, 0, 0);
    const hmp_time reach = HMP_TIME_LIMIT - HMP_DAY;
    char text[HMP_TIME_TEXT_SIZE];
    for (int i = 0; i < 20000; i++) {
        hmp_time time = (hmp_time)(hmp_random_bits(&random) % (uint64_t)(2 * reach)) - reach;
        assert_int_equal(parsed(printed(text, time, (hmp_time_style){i % 2, HMP_SECOND})), time);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_exact),          cmocka_unit_test(every_spelling_gives_one_moment),
        cmocka_unit_test(what_is_no_time_is_refused), cmocka_unit_test(printing_has_no_needless_digits),
        cmocka_unit_test(printed_times_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
