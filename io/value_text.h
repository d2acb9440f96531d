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

extern const hmp_value_type hmp_text_value;     // const char *, not empty and not copied
extern const hmp_value_type hmp_count_value;    // int32_t, from 1
extern const hmp_value_type hmp_total_value;    // int64_t, from 1
extern const hmp_value_type hmp_seed_value;     // uint64_t
extern const hmp_value_type hmp_size_value;     // int64_t: bytes, written as 500M or 1.5GB
extern const hmp_value_type hmp_positive_value; // double, finite
extern const hmp_value_type hmp_spread_value;   // double, finite, and zero or more
