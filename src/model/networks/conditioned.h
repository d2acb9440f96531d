// A whole network and its findings as a graph of table factors, less all that can be settled without inference.
//
// States that the findings or the zeros of a table rule out are gone, and so are variables with one state left. So each
// variable of the graph has two states or more. When marginals are asked of a few variables of a Bayesian network,
// those that lead to neither a query nor a finding are gone too.
#pragma once

#include "graph/graph.h"
#include "model/networks/network.h"

typedef struct {
    const hmp_network *network;
    hmp_graph graph;   // one group for each arity; variables keep their order
    double log_weight; // of what was settled. It adds to the graph's log evidence, and to an assignment's log weight

    hmp_index *variable; // of the graph, for each of the network's; or HMP_NONE
    size_t *first_state; // [network's variables + 1], into `allowed`
    bool *allowed;       // the states that remain. The graph numbers them in order
    hmp_id **source;     // [group][factor]: the network's factor, or HMP_NONE for soft evidence
} hmp_conditioned;

// Fails if that alone shows the evidence to be impossible.
bool hmp_condition(const hmp_network *network, const hmp_question *question, hmp_arena *arena,
                   hmp_conditioned *conditioned, hmp_error *error);

// The same, once that has succeeded, but without whatever no query is connected to. The log weight is then NaN.
hmp_conditioned hmp_isolate_queries(const hmp_network *network, const hmp_question *question, hmp_arena *arena);

// From a number for each state of each of the graph's variables, makes one for each of the network's. A state that was
// ruled out gets 0, and the state of a settled variable gets `settled`: 1 for probabilities, 0 for their errors.
double *hmp_restore_states(const hmp_conditioned *conditioned, const double *values, double settled, hmp_arena *arena);

// Fails with HMP_IMPOSSIBLE, naming a factor that this rank holds, by its number in the whole network.
bool hmp_blame_factor(const hmp_network *network, hmp_id factor, hmp_error *error);
// The same, for a factor that helps to leave this variable of the graph with no state.
bool hmp_blame_variable(const hmp_conditioned *conditioned, hmp_index variable, hmp_error *error);
