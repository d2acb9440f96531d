// Solves a graph that has hidden continuous variables: exactly if it is linear and Gaussian, or by hybrid messages.
#pragma once

#include "evidence.h"
#include "run/settings.h"

// Collective. Leaves the beliefs and the outcome in the graph's answer, also if it fails with HMP_INCOMPLETE.
bool hmp_solve_continuous(const hmp_context *context, const hmp_reduced_graph *reduced, hmp_factor_graph *graph,
                          hmp_error *error);
