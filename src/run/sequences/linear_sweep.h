// Exact inference along sequences whose hidden variables are linear and Gaussian, by the Gaussian solver.
#pragma once

#include "model/laws/unrolled.h"
#include "run/problem.h"
#include "run/trail.h"

// Set the engine and the loop, and zero the rest.
typedef struct {
    hmp_engine engine;
    const hmp_loop *loop;
    hmp_arena part;
} hmp_linear_sweep;

// Whether this many steps can be unrolled at once. It is collective, since the ranks' memories may differ.
bool hmp_check_unrolling(const hmp_context *context, const hmp_series *series, int64_t steps, hmp_error *error);

// Reports or counts a run of whole sequences, from where the trail has got to. That gets their log evidence. A long one
// must be a run by itself. Returns false if it fails, or breaks off for a meeting of the loop.
bool hmp_sweep_linear(hmp_linear_sweep *sweep, hmp_unrolled run, hmp_trail *trail, hmp_error *error);
void hmp_linear_sweep_free(hmp_linear_sweep *sweep);
