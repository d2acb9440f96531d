// Times to and from text.
#pragma once

#include "base/types.h"

#define HMP_TIME_RANGE "the years 1828 to 2111"

// A decimal number, kept exactly to 18 places.
typedef struct {
    bool negative;
    uint64_t whole;    // UINT64_MAX if it has more than 19 digits
    uint64_t fraction; // in units of 1e-18
} hmp_decimal;

// False unless all of [text, end) is a number with that decimal mark, or with none.
bool hmp_scan_decimal(const char *text, const char *end, char mark, hmp_decimal *number);
// That many `unit`s, to the nearest nanosecond. HMP_NO_TIME if that is past HMP_TIME_LIMIT.
hmp_time hmp_decimal_time(const hmp_decimal *number, hmp_time unit);

// One time on its own, as in an option or a job file: a number of seconds, read exactly, or an ISO 8601 date.
bool hmp_parse_time(const char *text, hmp_time *time);

// Writes a number, or ISO 8601 in UTC, with no needless decimals and no NUL, and returns its end.
enum { HMP_TIME_TEXT_SIZE = 40 };
char *hmp_print_time(char *text, hmp_time time, hmp_time_style style);
