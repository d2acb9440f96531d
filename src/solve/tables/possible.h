// The search for an assignment that no table rules out.
#pragma once

#include "base/random.h"
#include "solve/samplers/blanket.h"

typedef enum { HMP_FOUND, HMP_GAVE_UP, HMP_NONE_POSSIBLE } hmp_search_outcome;

// Picks among the possible assignments with no regard to their weights, so that repeated picks lie far apart. If there
// is none, assignment[0] is a variable that the search left with no state.
hmp_search_outcome hmp_find_possible(const hmp_blankets *blankets, hmp_random *random, hmp_index *assignment,
                                     hmp_arena *scratch);
