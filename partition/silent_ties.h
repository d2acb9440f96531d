// The edges that silence is expected to make in a crowd, before there are any beliefs to find them by.
#pragma once

#include "model/scene/roster.h"
#include "partition/metis_cut.h"

// Returns the given edges between agents, and after them one for each pair whose priors are near. A weight is the
// information that is expected, in nats, of which a listed contact counts as one.
hmp_coarse_edge *hmp_add_silent_ties(const hmp_roster *roster, const hmp_coarse_edge *edges, size_t *count,
                                     hmp_arena *arena);
