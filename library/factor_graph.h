// What a caller's graph holds: all that was said of it, as it was said, and the last answer.
#pragma once

#include "answer.h"
#include "graph/graph.h"

typedef struct {
    hmp_index components; // 0 if it is discrete
    hmp_index state;      // HMP_NONE if it is hidden. Otherwise the state that was observed, or 0 for a value
    int64_t value;        // its place in `values`, once it has been observed
} hmp_stated_variable;

// A factor on continuous variables. Its variables and its numbers follow those of the one before.
typedef struct {
    hmp_index arity;
    hmp_index kind; // in `kinds`, or HMP_NONE if it is Gaussian
    hmp_index rows;
    hmp_index length; // of its numbers: its parameters, or its rows as hmp_stored_rows has them
    hmp_gate gate;    // the choice is HMP_NONE if it always holds
} hmp_stated_factor;

struct hmp_factor_graph {
    HMP_LIST(hmp_stated_variable) variables;
    HMP_LIST(double) values;

    // The tables, as an hmp_network has them. There a continuous variable has one state, so that it keeps its number.
    HMP_LIST(hmp_index) states;
    HMP_LIST(int64_t) scope_start, table_start;
    HMP_LIST(hmp_id) scopes;
    HMP_LIST(double) tables;

    HMP_LIST(hmp_stated_factor) factors;
    HMP_LIST(hmp_variable) factor_variables;
    HMP_LIST(double) numbers;
    HMP_LIST(const hmp_custom_kind *) kinds;

    hmp_arena scratch;
    hmp_error error;
    bool is_broken;   // some piece was refused, and `error` says why
    bool is_answered; // and not changed since
    hmp_graph_answer answer;
};

// The observed components of a continuous variable, or NULL if it is hidden.
static inline const double *hmp_observed_value(const hmp_factor_graph *graph, hmp_variable number) {
    const hmp_stated_variable *variable = &graph->variables.items[number];
    return variable->state == HMP_NONE ? NULL : graph->values.items + variable->value;
}

// Fails unless the graph has this variable.
bool hmp_check_variable(const hmp_factor_graph *graph, hmp_variable variable, hmp_error *error);
