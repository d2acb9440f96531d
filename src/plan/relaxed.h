// A relaxed graph: one whose variables have been split into copies until its cluster tree is small.
//
// Where copies were parted there is a cut, and each of its two ends has a message that stands in for the other side.
// When these agree, the beliefs are those of belief propagation between the clusters.
#pragma once

#include "plan/search.h"

// The edges between a graph's factors and its variables. Factors are numbered through all the groups.
typedef struct {
    const hmp_graph *graph; // it has no messages
    hmp_index factor_count, count;
    hmp_index *start;             // of each factor's edges
    hmp_index *variable, *factor; // of each edge
} hmp_edges;

hmp_edges hmp_list_edges(const hmp_graph *graph, hmp_arena *arena);

typedef struct {
    // Its variables are the copies, numbered in an order of elimination. Messages 2i and 2i + 1 are the ends of cut i,
    // and are on copies of the same variables.
    hmp_graph graph;
    const hmp_index *origin;  // of each copy
    const hmp_index *speaker; // for each original variable: its last copy, whose belief is the one reported
    hmp_index cut_edges;      // the number of variables in all the cuts
} hmp_relaxed;

typedef struct {
    hmp_index copy_count;
    const hmp_index *origin;  // of each copy
    const hmp_index *copy_on; // each edge
    hmp_index cut_count;
    hmp_joint *ends; // with no values yet
} hmp_splitting;

// The messages start out saying nothing.
hmp_relaxed hmp_relax(const hmp_edges *edges, hmp_splitting splitting, hmp_arena *arena);

// The union of two rising lists.
hmp_scope hmp_unite(hmp_scope a, hmp_scope b, hmp_arena *arena);

// Two nodes, and how much it matters that they be joined.
typedef struct {
    hmp_index ends[2];
    double weight;
    hmp_index number; // the caller's
    bool is_in_forest;
} hmp_relaxed_link;

// Heaviest first, and then by number.
void hmp_sort_links(hmp_relaxed_link *links, hmp_index count);
// Sorts the links and marks those of the heaviest forest. Returns the nodes, with each after its parent in that forest.
const hmp_index *hmp_span_forest(hmp_relaxed_link *links, hmp_index count, hmp_index node_count, hmp_arena *arena);
