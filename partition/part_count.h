// How many parts a tracking scene has, and the limits on their work, which is counted in states.
#pragma once

#include "run/settings.h"

bool hmp_count_track_parts(const hmp_context *context, int64_t work, int32_t *parts, hmp_error *error);
// Collective. Refuses, before it is planned, a large job that could never fit. `work` is what a rank holds at once.
bool hmp_check_held_work(const hmp_context *context, int64_t work, hmp_error *error);
// Of the part that has this agent.
bool hmp_check_part_work(int64_t work, const char *agent, const char *advice, hmp_error *error);
