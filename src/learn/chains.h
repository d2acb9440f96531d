// The graph on which the adaptive model is learnt. It has a state at each fix and nowhere else, so what else is asked
// for changes nothing. A long run is cut into chains that overlap, which are independent, and so fill the lanes.
#pragma once

#include "factor/fix.h"
#include "graph/beliefs.h"
#include "graph/part.h"
#include "learn/hyperprior.h"

// How many fixes of context a chain has on either side.
enum { HMP_CHAIN_MARGIN = 24 };

typedef struct {
    hmp_fix_run run;
    hmp_index source; // the number of the run that it was cut from
    float smoothness; // from 0, if its manoeuvres come at random, to 1 if it always keeps to one
    // In the graph as it was last built.
    hmp_index first_state, first_step, step_count;
} hmp_chain;

typedef struct {
    hmp_fix_space space;
    bool has_velocities;
    HMP_LIST(hmp_chain) chains;
    hmp_fix *fixes; // of all the chains, end to end
    hmp_index fix_count;
} hmp_chains;

// What a step between two states was made from. Its size is a power of two, without which gcc's vector code is slow.
typedef struct {
    hmp_step unit;
    double seconds, drift[HMP_DRIFTS];
} hmp_step_makings;

// Chains, and their graph with its beliefs.
typedef struct {
    const hmp_chains *chains;
    const hmp_traits *traits; // of each source
    hmp_part part;
    hmp_step_makings *steps;
    hmp_beliefs beliefs;
} hmp_chain_graph;

// The chains share the run's fixes, until hmp_copy_fixes gives each its own.
void hmp_add_chains(hmp_chains *chains, const hmp_fix_run *run, hmp_index source);
void hmp_copy_fixes(hmp_chains *chains, hmp_arena *arena);

// The structure is the same each time, so one plan serves. A graph that is not filtered asks for its steps' beliefs.
hmp_chain_graph hmp_build_chains(hmp_chains *chains, const hmp_traits *traits, bool is_filtered, hmp_arena *arena);

// A belief on a state or two. It has the means of their positions and velocities, and their covariance on one
// horizontal axis, or the mean of two.
typedef struct {
    double mean[4][3];
    double covariance[4][4];
} hmp_round_belief;

void hmp_round_off_ellipse(const double *values, int components, const hmp_fit *at, hmp_round_belief *belief);

HMP_INLINE void hmp_read_round_belief(hmp_fix_space space, const double *values, const int components,
                                      const hmp_fit *at, hmp_round_belief *belief) {
    if (space.has_ellipses) {
        hmp_round_off_ellipse(values, components, at, belief);
        return;
    }
    const hmp_triangle shape = {components, space.axes};
    for (int i = 0; i < components; i++) {
        for (int j = 0; j < components; j++) belief->covariance[i][j] = hmp_gaussian_covariance(values, shape, i, j);
        for (int axis = 0; axis < 2; axis++) belief->mean[i][axis] = hmp_gaussian_mean(values, shape, i, axis);
        belief->mean[i][2] = (space.axes - 2) * hmp_gaussian_mean(values, shape, i, space.axes - 1); // 0 on a plane
    }
}

// Of a folded belief on `components` positions and velocities: the covariance of i along `a` with j along `b`.
double hmp_folded_covariance(const double *values, int components, int i, const double a[3], int j, const double b[3]);

static inline const double *hmp_chain_belief(const hmp_chain_graph *graph, hmp_index state) {
    return graph->beliefs.values + graph->beliefs.start[state];
}

static inline bool hmp_starts_state(const hmp_fix_run *run, hmp_index i) {
    return i == 0 || run->fixes[i].fit.time != run->fixes[i - 1].fit.time;
}
