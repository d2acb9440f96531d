// Inference across parts in rounds. Each part improves its own beliefs, and then all pass their messages in step, so
// the ranks change no bit.
//
// A shared variable has a home, the part with the positive claim. A cut edge joins that to each other part that has the
// variable, and carries a message each way, but only when the message has changed.
#pragma once

#include "run/problem.h"
#include "solve/iterative.h"

// Part p lives on rank hmp_share_owner(part_count, p, ranks). No callback is collective.
typedef struct {
    const hmp_iterative_solver *solver;
    int32_t part_count;
    double damping; // NaN for none until the rounds stop making progress
    void *model;
    void (*build)(void *model, int32_t number, hmp_arena *arena, hmp_part *part);
    void (*report)(void *model, int32_t number, const hmp_beliefs *beliefs);
    // A variable has no state left. Fills in the error, and returns whether that names a factor. If it does not, the
    // rounds go on, so that a neighbouring part can.
    bool (*blame)(void *model, int32_t number, hmp_index variable, hmp_error *error);
} hmp_iterative_problem;

typedef struct {
    int32_t rounds;
    double change; // the largest in the last round
    bool has_converged, is_exact;
} hmp_convergence;

typedef struct hmp_rounds hmp_rounds;

// All of these but the last are collective, and their outcome is the same on every rank.

// Builds and plans the parts.
hmp_rounds *hmp_rounds_new(const hmp_context *context, const hmp_iterative_problem *problem);
// Fails if the evidence is impossible, or to stop. Adds the sizes of the problem, and the work done, to the facts of
// the run.
bool hmp_rounds_run(hmp_rounds *self, hmp_convergence *outcome, hmp_error *error);
// Reports each part's beliefs to the model, and returns the log evidence. Nothing can be run afterwards.
double hmp_rounds_finish(hmp_rounds *self);
void hmp_rounds_free(hmp_rounds *self);
