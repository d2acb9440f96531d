// Solves a tangle in the type that was chosen for it or, where that type cannot hold its beliefs, in the other.
#pragma once

#include "solve/tangles/tangle.h"

// `type` is HMP_MIXTURE or HMP_PARTICLES, and becomes the one that the result was found in. The result is made in
// `arena`. If `decodes`, it also has the likeliest assignment, which only mixtures find.
bool hmp_solve_tangle(const hmp_tangle *tangle, hmp_message_type *type, bool decodes, hmp_untangled *result,
                      hmp_arena *arena, hmp_error *error);

// The most that any mean or standard deviation differs between two sets of a tangle's beliefs, in standard deviations
// of the first. What is pinned or unknown there does not count.
double hmp_largest_gap(const hmp_tangle *tangle, const hmp_beliefs *from, const hmp_beliefs *to);
// The same at one moment.
double hmp_gap_at(const hmp_tangle *tangle, hmp_index moment, const hmp_beliefs *from, const hmp_beliefs *to);

// Whether mixtures find much the same with another effort. If they nearly do, the result is replaced by one with more,
// and that is judged in its place.
bool hmp_confirm_mixtures(const hmp_tangle *tangle, hmp_untangled *mixtures, hmp_arena *arena);

// Solves a tangle of formulas on grids, if it has a shape that they can hold.
bool hmp_try_grids(const hmp_tangle *tangle, hmp_untangled *result, hmp_arena *arena);
