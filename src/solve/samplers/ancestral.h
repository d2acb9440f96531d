// Samples of a Bayesian network, each variable drawn after its parents: forward, rejection and likelihood weighting.
#pragma once

#include "solve/samplers/sampling.h"

// A variable with its distribution.
typedef struct {
    hmp_index variable;
    hmp_index parent_count;
    const hmp_id *parents;
    const double *table;      // a row for each joint state of the parents
    const double *likelihood; // of the evidence, for each state, and at most 1. NULL if there is none
} hmp_family;

typedef struct {
    hmp_index variable_count;
    const hmp_index *states;
    const hmp_family *families; // parents first. A variable that has none is not drawn
    hmp_index family_count;
    bool rejects; // keeps or drops each sample by the evidence, instead of steering it there and weighting it
} hmp_ancestry;

typedef struct {
    hmp_sampled_estimate estimate;
    double log_evidence, log_evidence_error;
} hmp_weighted_estimate;

// Collective.
hmp_weighted_estimate hmp_sample_ancestrally(const hmp_ancestry *ancestry, const hmp_sampling *sampling,
                                             hmp_arena *arena);
