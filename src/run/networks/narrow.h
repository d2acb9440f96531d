// Exact inference on a graph of tables that is too large to plan whole, but narrow: a chain, a tree, a strip.
#pragma once

#include "model/networks/network.h"
#include "run/rounds.h"

typedef struct {
    hmp_task task;
    bool is_optional; // if the graph is wide, this soon fails with HMP_INCOMPLETE; some parts may have been reported
} hmp_narrow_request;

// Collective. Takes the parts as they were made for rounds of messages, and reports their beliefs in the same way.
bool hmp_solve_narrow(const hmp_context *context, const hmp_iterative_problem *parts, hmp_narrow_request request,
                      double *log_weight, hmp_error *error);
