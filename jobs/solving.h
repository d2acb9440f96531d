// What the commands that solve a model share: their options, and the life of their result.
#pragma once

#include "command.h"
#include "run/settings.h"

extern const hmp_option hmp_solving_options[];       // -o, --parts, --seed, --memory and --checkpoint
extern const hmp_option hmp_approximation_options[]; // --rounds and --cluster-limit
extern const hmp_option hmp_hybrid_options[];        // --messages, --refit and --particles

// A hash of all that a call says which could change its result.
uint64_t hmp_hash_recipe(const hmp_call *call);

// Both are collective. They give the call's monitor a keeper of checkpoints, and take it away. `sink` may be NULL.
void hmp_begin_checkpoints(const hmp_call *call, const hmp_team *team, hmp_sink *sink, hmp_files inputs,
                           const char *output);
void hmp_end_checkpoints(const hmp_call *call, hmp_error *outcome);

typedef struct {
    const char *const
        *inputs; // every file that is read, in the call's arena; the first gives the result its default name
    int input_count;
    // Collective. Reads the inputs, and writes every table but `run`, whose facts it adds to the context's.
    bool (*solve)(const hmp_context *context, void *problem, hmp_error *error);
    void *problem;
} hmp_solving;

// Collective. Solves into a new result, which is kept if that succeeds or ends in HMP_INCOMPLETE.
bool hmp_solve_to_result(const hmp_call *call, const hmp_solving *solving, hmp_error *error);
