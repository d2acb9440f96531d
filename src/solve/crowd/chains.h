// The Gaussian side of a crowd's part: each chain's linear factors, with a round site on every position.
#pragma once

#include "base/checkpoint.h"
#include "graph/crowd.h"
#include "message/gaussian.h"
#include "solve/crowd/cloud.h"
#include "solve/solver.h"

#include <string.h>

typedef struct {
    hmp_index first, count; // its variables
    int size;               // of each
    // For each variable: its site's weight and force at the mean; then, as [size][size], the matrices A and L with
    // which its offset from the mean is A × that of the variable before + L × standard noise.
    float *strides;
} hmp_chain_law;

enum { HMP_SITE_LENGTH = 3 };
static inline size_t hmp_stride_length(int size) { return HMP_SITE_LENGTH + 2 * (size_t)size * (size_t)size; }

typedef struct {
    hmp_graph graph; // its last group is the sites
    const hmp_region *region;
    hmp_index count;
    hmp_chain_law *laws;
    hmp_beliefs beliefs;
} hmp_crowd_chains;

bool hmp_is_in_chain(const hmp_factors *group);

// The sites say nothing at first.
bool hmp_plan_chains(hmp_crowd_chains *chains, const hmp_crowd_part *part, hmp_arena *arena, hmp_arena *scratch,
                     hmp_error *error);

void hmp_set_site(hmp_crowd_chains *chains, hmp_index variable, double weight, hmp_place centre);
// Finds the beliefs and the laws, and returns the log evidence. The law of a chain that is lost holds it still.
double hmp_solve_chains(hmp_crowd_chains *chains, hmp_arena *scratch);
// For a checkpoint. The beliefs and the laws are found again from the sites.
void hmp_keep_chains(hmp_crowd_chains *chains, hmp_loop *loop, int32_t part, hmp_arena *scratch);

static inline void hmp_read_belief(const hmp_beliefs *from, hmp_index item, double *to) {
    memcpy(to, from->values + from->start[item], (from->start[item + 1] - from->start[item]) * sizeof *to);
}

// `first` is 0 for the position, and 2 for the velocity.
static inline hmp_place hmp_chain_mean(const hmp_crowd_chains *chains, hmp_index variable, int first) {
    const double *belief = chains->beliefs.values + chains->beliefs.start[variable];
    hmp_triangle shape = {chains->graph.size[variable], 1};
    return (hmp_place){hmp_gaussian_mean(belief, shape, first, 0), hmp_gaussian_mean(belief, shape, first + 1, 0)};
}

// Of the position, on each axis. It is 0 if that is pinned, and INFINITY if it is lost.
double hmp_chain_variance(const hmp_crowd_chains *chains, hmp_index variable);
