// The types of value that a user can write, in an option or in a job file alike.
#pragma once

#include "base/types.h"

typedef struct {
    const char *expected; // completes "must be ..."
    // `value` points to the C type that is named below, and may be spoilt if the text is refused.
    bool (*parse)(const char *text, void *value);
} hmp_value_type;

// Room for a value of any type.
typedef max_align_t hmp_any_value;

extern const hmp_value_type hmp_text_value;       // const char *, not empty and not copied
extern const hmp_value_type hmp_count_value;      // int32_t, from 1
extern const hmp_value_type hmp_total_value;      // int64_t, from 1
extern const hmp_value_type hmp_step_count_value; // int64_t, from 0 to 10^9
extern const hmp_value_type hmp_samples_value;    // int64_t, from 1 to 10^12
extern const hmp_value_type hmp_seed_value;       // uint64_t
extern const hmp_value_type hmp_size_value;       // int64_t: bytes, written as 500M or 1.5GB
extern const hmp_value_type hmp_positive_value;   // double, finite
extern const hmp_value_type hmp_spread_value;     // double, finite, and zero or more
extern const hmp_value_type hmp_real_value;       // double, finite
extern const hmp_value_type hmp_chance_value;     // double, from 0 and below 1
extern const hmp_value_type hmp_truth_value;      // bool: true, yes or 1; false, no or 0

extern const hmp_value_type hmp_time_value;     // hmp_time: seconds, or an ISO 8601 date
extern const hmp_value_type hmp_duration_value; // hmp_time: seconds, or as in 500ms, 10min, 2h and 1d; zero or more
extern const hmp_value_type hmp_interval_value; // hmp_time: a duration that is not zero

extern const hmp_value_type hmp_motion_value;       // hmp_motion
extern const hmp_value_type hmp_mode_value;         // bool: true for filter, false for smooth
extern const hmp_value_type hmp_messages_value;     // hmp_messages
extern const hmp_value_type hmp_refit_value;        // hmp_refit
extern const hmp_value_type hmp_date_order_value;   // const char *, as hmp_reading_hints has it
extern const hmp_value_type hmp_decimal_mark_value; // likewise
extern const hmp_value_type hmp_zone_value;         // likewise
