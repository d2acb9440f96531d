// Adds to a tangle that has been cut out. The arrays that grow are copied, so a copy of the tangle stays as it was.
#pragma once

#include "solve/tangles/tangle.h"

// A factor on `variable` for each term of a Gaussian or a mixture, without the terms' weights.
hmp_factors hmp_terms_as_factors(const hmp_density *density, hmp_index variable, hmp_arena *arena);

void hmp_add_group(hmp_graph *graph, hmp_factors group, hmp_arena *arena);
// Returns the number of a new choice, whose states have these weights.
hmp_index hmp_graft_choice(hmp_tangle *tangle, const double *weights, hmp_index states, hmp_arena *arena);
// Factor k of the group holds, from `moment` on, in state k of the choice.
void hmp_graft_alternatives(hmp_tangle *tangle, hmp_factors group, hmp_index choice, hmp_index moment,
                            hmp_arena *arena);

// How many states the choices have in all.
static inline size_t hmp_count_states(const hmp_graph *choices) {
    size_t states = 0;
    for (hmp_index c = 0; c < choices->variable_count; c++) states += (size_t)choices->size[c];
    return states;
}
