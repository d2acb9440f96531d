// Times to and from text.
#pragma once

#include "base/types.h"

// One time on its own, as in an option or a job file: a number of seconds, read exactly, or an ISO 8601 date.
bool hmp_parse_time(const char *text, hmp_time *time);

// Writes a number, or ISO 8601 in UTC, with no needless decimals and no NUL, and returns its end.
enum { HMP_TIME_TEXT_SIZE = 40 };
char *hmp_print_time(char *text, hmp_time time, hmp_time_style style);
