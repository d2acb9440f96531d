// Time zones by name, such as America/Chicago, from the system's tz database.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hmp_zone_rules hmp_zone_rules;

// NULL if there is none of that name. The rules last as long as the program.
const hmp_zone_rules *hmp_find_zone_rules(const char *name, size_t length);

// Seconds ahead of UTC. The two differ if the clocks changed just then: the time came twice if `before` is the greater,
// and otherwise not at all.
typedef struct {
    int32_t before, after;
} hmp_zone_offsets;

// The time is what the zone's clocks showed, in seconds from when they showed 1970.
hmp_zone_offsets hmp_offsets_at(const hmp_zone_rules *rules, int64_t local_time);

#ifdef __cplusplus
}
#endif
