// The search for an order of elimination that keeps tables small. It counts its steps and never reads the clock, so it
// finds the same order on every rank and every run.
#pragma once

#include "message/table.h"
#include "plan/tree.h"

static inline double hmp_entries_in(const hmp_graph *graph, hmp_scope scope) {
    return hmp_table_length(graph->size, scope.variables, scope.count);
}

// In all the graph's factors and messages.
double hmp_table_entries(const hmp_graph *graph);

// In entries of tables.
typedef struct {
    double largest; // cluster
    double work;    // all clusters
    double stored;  // all messages
} hmp_cost;

typedef struct {
    const hmp_index *order; // NULL if the graph is too dense for its tree to be built; the cost is then infinite
    hmp_tree tree;
    hmp_cost cost;
} hmp_ordering;

// The variables by their numbers, with those whose turn is never at the end.
hmp_index *hmp_numbered_order(const hmp_graph *graph, hmp_arena *arena);
hmp_ordering hmp_cost_order(const hmp_graph *graph, const hmp_index *order, hmp_arena *arena);

// Searches for a fraction of the time that the best order so far would take to solve, up to a few seconds. It gives up
// early if the largest cluster stays far above `cluster_limit`.
hmp_ordering hmp_search_order(const hmp_graph *graph, double cluster_limit, hmp_arena *arena);

typedef struct {
    double steps;   // of about a nanosecond each
    double ceiling; // no cluster grows past this
    uint64_t seed;
} hmp_search_effort;

// An order that is no more work than the given one.
hmp_ordering hmp_improve_order(const hmp_graph *graph, const hmp_index *order, hmp_search_effort effort,
                               hmp_arena *arena);
