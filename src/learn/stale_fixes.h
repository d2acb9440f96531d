// Tells a receiver that has frozen, and repeats its last position while its object moves on, from a real stop.
#pragma once

#include "factor/fix.h"

// Marks each fix that repeats the position before it as held or as stale, and leaves a stale one no say. A filter does
// not look ahead, so it can go only by the reported speeds and the receiver's cadence.
// Returns how many of the run's own fixes are stale.
hmp_index hmp_judge_repeats(const hmp_fix_run *run, bool looks_ahead, hmp_arena *scratch);
