// Exact inference across parts. Each part eliminates its interior. What is left on the shared variables is merged in
// pairs, level by level, by the same solver, and beliefs come back down the same way. The pairs depend only on the
// parts' numbers, so the ranks change no bit.
#pragma once

#include "run/problem.h"

typedef struct hmp_exact hmp_exact;

hmp_exact *hmp_exact_new(const hmp_context *context, const hmp_problem *problem, hmp_arena *arena);
void hmp_exact_free(hmp_exact *exact);
hmp_tally hmp_exact_tally(const hmp_exact *exact); // this rank's, so far

// The rest are collective, and their outcome is the same on every rank.

// The pass up alone. It keeps the parts and their plans, for the next call with other parameters.
bool hmp_exact_evidence(hmp_exact *exact, hmp_evidence *evidence, hmp_error *error);
// Both passes. Reports each part's beliefs to the model.
bool hmp_exact_solve(hmp_exact *exact, hmp_evidence *evidence, hmp_error *error);
// Adds the sizes of the problem, and the work done so far, to the facts of the run.
void hmp_exact_record(const hmp_exact *exact);
