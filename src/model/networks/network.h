// A discrete Bayesian or Markov network as it was read, what is observed of it, and what is asked.
#pragma once

#include "base/names.h"

// Variables and factors are numbered across the whole network. A rank holds a run of each: all of them if the network
// is whole, and otherwise its share (hmp_share_start).
typedef struct {
    const char *path;
    bool is_whole;
    bool is_directed; // each factor is the distribution of its last variable given the others, with rows that sum to 1
    hmp_id total_variables, total_factors;

    hmp_id first_variable, variable_count;
    hmp_index *states; // how many each variable has
    // Empty, and NULL, where variables and states are known by their numbers.
    hmp_names variable_names;
    const char ***state_names; // [variable][state]

    hmp_id first_factor, factor_count;
    int64_t *scope_start; // [factor_count + 1], into `scopes`. A scope may be empty, and has no variable twice
    hmp_id *scopes;
    int64_t *table_start; // [factor_count + 1], into `tables`
    double *tables;       // finite and not negative; the last variable of the scope changes fastest
    int64_t *line;        // where each factor is in the file; NULL if the file has no lines

    hmp_arena arena; // owns the arrays
} hmp_network;

// An observation of one variable. One variable may have several, and they multiply.
typedef struct {
    hmp_id variable;
    hmp_index state;          // that it is in, or HMP_NONE if the evidence is soft
    const double *likelihood; // of each state, if it is soft
    const char *origin;       // for messages: "evidence.csv:3", or "--set"
} hmp_finding;

static inline double hmp_finding_weight(const hmp_finding *finding, hmp_index state) {
    return finding->state == HMP_NONE ? finding->likelihood[state] : finding->state == state;
}

typedef enum { HMP_TASK_MARGINALS, HMP_TASK_MAP } hmp_task;

// The same on every rank.
typedef struct {
    const hmp_finding *findings;
    size_t finding_count;
    const hmp_id *queries; // none asks about every variable
    size_t query_count;
    hmp_task task;
    const char *method; // "auto", "exact", "bp"...
    int64_t samples;    // 0 leaves the choice to hmp
    double damping;     // NaN leaves the choice to hmp
} hmp_question;

static inline void hmp_network_free(hmp_network *network) {
    hmp_names_free(&network->variable_names);
    hmp_arena_free(&network->arena);
}
