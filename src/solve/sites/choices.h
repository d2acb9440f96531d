// The discrete side of a Gaussian stage: what the tables say of each choice, and what its gated factors say.
#pragma once

#include "base/grouping.h"
#include "solve/tables/tables.h"

typedef struct {
    const hmp_graph *graph;
    size_t *start;   // of each choice's states, in the arrays below
    bool is_coupled; // some table is on several choices

    double *log_prior;      // from the tables, given the likelihoods of the other choices
    double *log_likelihood; // from the gated factors
    double log_evidence;    // of the tables and the likelihoods together, when they were last weighed

    // For coupled choices.
    hmp_table_solver solver;
    hmp_graph weighted; // the graph, with the likelihoods as one more group
    const hmp_region *region;
    hmp_buckets ending; // the tables of which each choice is the last, as numbers in `tables`
    hmp_factor_id *tables;
} hmp_choices;

// Every likelihood starts at 1. Coupled choices that would need more than `memory` bytes are refused.
bool hmp_start_choices(hmp_choices *choices, const hmp_graph *graph, int64_t memory, hmp_arena *arena,
                       hmp_error *error);

// Brings the priors and the evidence up to date with the likelihoods.
void hmp_weigh_choices(hmp_choices *choices, hmp_arena *scratch);

// For a filter: sets one choice's prior from the present marginals of the earlier choices that share its tables.
void hmp_predict_choice(hmp_choices *choices, hmp_index choice, hmp_arena *scratch);
// For a filter: the evidence, given those priors.
double hmp_predicted_evidence(const hmp_choices *choices, hmp_arena *scratch);

// Returns the log of what they were divided by.
double hmp_choice_marginal(const hmp_choices *choices, hmp_index choice, double *probabilities);
