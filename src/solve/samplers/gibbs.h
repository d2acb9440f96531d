// Gibbs sampling on a graph of tables, by many chains from starts that lie far apart.
#pragma once

#include "solve/samplers/sampling.h"
#include "solve/tables/possible.h"

typedef struct {
    hmp_sampled_estimate estimate;
    int64_t chains;
    hmp_search_outcome start; // unless it was found, the estimate says nothing
    hmp_index emptied;        // if no start is possible, a variable that is left with no state

    double r_hat;         // the largest split R-hat of any state, which is near 1 if the chains agree
    hmp_index least_sure; // the variable that has it
    hmp_index frozen;     // one that zeros never left a choice in any chain, or HMP_NONE
} hmp_gibbs_estimate;

// Collective. A sample is one sweep of one chain, and their number is rounded up to share them evenly.
hmp_gibbs_estimate hmp_sample_by_gibbs(const hmp_graph *graph, const hmp_sampling *sampling, hmp_arena *arena);

// About how many bytes that needs on a rank.
double hmp_gibbs_bytes(const hmp_graph *graph, int ranks);
