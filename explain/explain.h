// Why a result believes what it does, worked out from the result alone.
#pragma once

#include "explain/explanation.h"

// What is to be explained. One of the first three is set.
typedef struct {
    const char *agent, *query, *variable;
    hmp_time time;        // of an agent or a query; HMP_NO_TIME leaves the choice to hmp
    const char *sequence; // of a model's variable, or NULL
    double step;          // likewise, or NaN
    int32_t count;        // the most reasons that are wanted
    double effort;        // how many times the usual work may be spent
} hmp_puzzle;

// How many of the observations that rank best are really left out. The ranking is rough, so a few are to spare.
static inline double hmp_trials_wanted(const hmp_puzzle *puzzle) { return puzzle->count + 6 * puzzle->effort; }

// The reasons come heaviest first. The explanation is to be freed whatever the outcome.
bool hmp_explain(const hmp_puzzle *puzzle, hmp_explanation *explanation);

// It calls one of these, by the sort of result. They may list their reasons in any order.
bool hmp_explain_tracks(const hmp_puzzle *puzzle, hmp_explanation *explanation);
bool hmp_explain_poses(const hmp_puzzle *puzzle, hmp_explanation *explanation);
bool hmp_explain_network(const hmp_puzzle *puzzle, hmp_explanation *explanation);
bool hmp_explain_series(const hmp_puzzle *puzzle, hmp_explanation *explanation);
