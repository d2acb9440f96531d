// Exact inference along sequences whose hidden variables are linear and Gaussian, by the Gaussian solver.
#pragma once

#include "model/laws/unrolled.h"
#include "run/problem.h"

// Set the engine, and zero the rest.
typedef struct {
    hmp_engine engine;
    hmp_arena part, checkpoints;
} hmp_linear_sweep;

// Reports or counts a run of whole sequences, and adds its log evidence. A long one must be a run by itself.
bool hmp_sweep_linear(hmp_linear_sweep *sweep, hmp_unrolled run, double *log_evidence, hmp_error *error);
void hmp_linear_sweep_free(hmp_linear_sweep *sweep);
