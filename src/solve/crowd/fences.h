// Walls as forces on the clouds of a chain.
#pragma once

#include "solve/crowd/cloud.h"

// The steps of a chain that walls bear on.
typedef struct {
    const hmp_wall_map *map;
    hmp_index first, count;     // its variables
    const float *step_variance; // of the move to or from each, on one axis. It is by variable, as are the clouds
    bool is_random_walk;
    bool skips_open_walls; // that have an end which can be walked round
} hmp_walled_chain;

// A run of variables that are near one wall. A zeroed struct has none.
typedef struct {
    HMP_LIST(struct hmp_fence) runs;
    HMP_LIST(struct hmp_fence_post) posts; // one for each variable of each run
    hmp_index longest;
} hmp_fences;

// Adds the runs of one chain.
void hmp_find_fences(hmp_fences *fences, const hmp_walled_chain *chain, const hmp_cloud *clouds,
                     const hmp_outline *outlines);
void hmp_clear_fences(hmp_fences *fences);
void hmp_fences_free(hmp_fences *fences);

// How stiff a wall is, for a variable with this step and spread.
double hmp_fence_stiffness(float step_variance, float spread);

// The toll for crossing a wall is `rate` nats for each grain of the way to its nearest open end.
void hmp_pull_fences(const hmp_fences *fences, float rate, const hmp_cloud *clouds, hmp_cloud *forces,
                     hmp_arena *scratch);
