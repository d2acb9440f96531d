// What a crowd's draws add up to: every variable's moments, and the draws themselves where there is priority.
#pragma once

#include "solve/crowd/langevin.h"

// Of one part. Between counts, all that changes is `counts`, `sums` and the particles.
typedef struct {
    const hmp_crowd_chains *chains;
    int32_t counts;
    double *sums;      // laid out as the chains' beliefs, with the mean product of offsets in place of a covariance
    int32_t keeps;     // how many clouds a variable with particles keeps
    float **particles; // of each variable, [component][cloud][lane], or NULL
} hmp_census;

hmp_census hmp_start_census(const hmp_crowd_chains *chains, hmp_arena *arena);
// Makes room for a variable's draws, unless it is pinned or lost.
void hmp_add_particles(hmp_census *census, hmp_index variable, hmp_arena *arena);
// The chains' means must be the same at every count. Unless `keep` is HMP_NONE, it is the number of the clouds kept.
void hmp_count_draws(hmp_census *census, const hmp_draws *draws, int32_t keep);
// For a checkpoint.
void hmp_keep_census(hmp_census *census, hmp_loop *loop, int32_t part);

// Room for the two probabilities of each choice.
hmp_beliefs hmp_new_outlier_beliefs(const hmp_graph *choices, hmp_arena *arena);

// The moments of one variable's draws.
void hmp_census_belief(const hmp_census *census, hmp_index variable, double *belief);
// Of a variable that has particles.
hmp_modes hmp_census_modes(const hmp_census *census, hmp_index variable, hmp_arena *arena, hmp_arena *scratch);
