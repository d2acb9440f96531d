// The integer types that everything shares.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int32_t hmp_index; // numbers things within one part
typedef int64_t hmp_id;    // numbers things across all parts
typedef int64_t hmp_time;  // nanoseconds; dates count from 1970-01-01 UTC

enum { HMP_NONE = -1 };

#define HMP_SECOND INT64_C(1000000000)
#define HMP_NO_TIME INT64_MIN
// Times lie within ± this (the years 1828 to 2111), so that the difference of any two fits in an hmp_time.
#define HMP_TIME_LIMIT (INT64_C(4480000000) * HMP_SECOND)

// How the input spelt its times, so that output can spell them alike.
typedef struct {
    bool calendar; // dates, not plain numbers
    hmp_time unit; // of plain numbers: HMP_SECOND, or less for Unix times in milliseconds and finer
} hmp_time_style;

static inline double hmp_seconds(hmp_time time) { return (double)time / (double)HMP_SECOND; }

// Rounds toward minus infinity. The divisor is positive.
static inline int64_t hmp_divide_down(int64_t number, int64_t divisor) {
    return number / divisor - (number % divisor < 0);
}

#define HMP_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define HMP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HMP_MAX(a, b) ((a) > (b) ? (a) : (b))
// -1, 0 or 1, as qsort wants.
#define HMP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// Bisection, over indices or pointers. Raises `first` to the first `place` before `end` at which `is_before` is false,
// or else to `end`. It must be true up to some place, and false from there on.
#define HMP_BISECT(first, end, place, is_before)                                      \
    do {                                                                              \
        for (__typeof__(first) bisection_end = (end); (first) < bisection_end;) {     \
            const __typeof__(first)(place) = (first) + (bisection_end - (first)) / 2; \
            if (is_before)                                                            \
                (first) = (place) + 1;                                                \
            else                                                                      \
                bisection_end = (place);                                              \
        }                                                                             \
    } while (0)
