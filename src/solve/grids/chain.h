// A tangle as a chain of single numbers, each of which is normal given the one before.
#pragma once

#include "graph/subgraph.h"
#include "solve/tangles/tangle.h"

enum { HMP_MOST_RELAYS = 4 };
#define HMP_NOISELESS (HMP_PINNED / 1e10) // a precision

// A variable of the chain, or a leaf, which hangs from it and needs no grid. Either nothing reads a leaf, or it is a
// relay: its law has no noise, so whatever reads it really reads its parent.
typedef struct {
    hmp_factor_id law;
    hmp_index parent;    // which is no leaf. HMP_NONE for the first
    hmp_index relay;     // what its law reads in place of the parent, or HMP_NONE
    int relay_count;     // between it and the parent
    hmp_index child;     // the next of the chain, or HMP_NONE
    hmp_index next_leaf; // a list of its leaves starts here, and goes on through them
    hmp_time time;       // from which its factors hold
    double guess;
    bool is_leaf, is_relay;
} hmp_chain_link;

typedef struct {
    const hmp_graph *graph;
    hmp_chain_link *links;        // of each variable. Parents come before their children
    const hmp_factor_id *factors; // all of the graph's
    hmp_buckets readings;         // of each variable: the factors on it alone, but for its law
} hmp_chain;

// False if the tangle has another shape.
bool hmp_find_chain(const hmp_tangle *tangle, hmp_chain *chain, hmp_arena *arena);
