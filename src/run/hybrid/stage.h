// The Gaussian stage of hybrid inference: rounds of an exact Gaussian solve and a refit of every site, until they
// settle.
#pragma once

#include "base/round_log.h"
#include "run/hybrid/ports.h"
#include "run/problem.h"
#include "solve/tangles/promotion.h"

// One part, from its building to its report.
typedef struct {
    int32_t number;
    hmp_part part;
    hmp_sites sites;
    const double *const *pinned;
    hmp_beliefs beliefs; // of each variable or, in a filter, at each moment

    // Its graph has a message for each piece that shares a few variables, which a solve leaves as their joint belief.
    hmp_part stand_in;
    hmp_pieces pieces;
    const double *first_means; // after the first round, laid out as a point is
    bool *has_rival;           // of each piece: a far-off solution is about as good. NULL if none was sought
    hmp_ports ports;

    double log_evidence; // what the choices, and later the sites' scales and the tangles, add to the stand-in's
    bool is_overruled;   // a tangle of formulas replaced the stage's answer, whose chi2 may be of another mode
} hmp_staged;

// Parts that are settled together: either one that shares nothing, on a team of one, or all that share.
typedef struct {
    hmp_context context;
    int32_t part_count;
    hmp_staged **parts; // this rank's share of them, with NULL for any that is settled elsewhere
    int32_t own_count;
    bool filters;
    bool judges; // tangles may follow, so every misfit is wanted
    hmp_arena *arena, *scratch;
    double share;     // of the whole job that each part is
    bool takes_sides; // as in hmp_sites

    hmp_evidence evidence; // of the stand-ins, over all ranks. Its chi2 is NaN unless every site is linearised
    int32_t rounds, last_round;
    bool is_settled;
    hmp_tally work; // this rank's

    hmp_loop loop; // of its rounds. The caller ends it, once the sites are no longer needed
    struct {
        double change, energy;
        hmp_round_log log;
        bool is_hasty; // it started from a filter of long tracks, so a few rounds make it a good guide
        bool is_midway, has_sought_rivals, is_concluded, has_exchanged;
    } course;
} hmp_stage;

static inline bool hmp_is_small_job(const hmp_stage *stage, const hmp_staged *staged) {
    return staged->part.graph.variable_count <= HMP_CHEAP_TO_SAMPLE * stage->share;
}

// Collective over the stage's team, with the same outcome on each rank. Sites that do not settle are no failure.
bool hmp_settle(hmp_stage *stage, hmp_error *error);
// The `keep` of its loop.
void hmp_keep_stage(void *state, hmp_loop *loop);
