// Sends what was learnt of each fix to the parts that solve the tracks.
#pragma once

#include "learn/chains.h"
#include "model/tracks/adaptive_part.h"

// Collective. The chains' sources are stretches of `learnt`. Returns the fits of each stretch of `solved`, which
// take the place of the chains' fixes, so those must last as long as `arena`.
const hmp_fits *hmp_route_fits(const hmp_team *team, const hmp_chains *parts, int32_t part_count,
                               const hmp_layout *learnt, const hmp_layout *solved, hmp_arena *arena);
