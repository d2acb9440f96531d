// Greedy elimination on a small graph that is held as a matrix of bits, by a rule that is drawn afresh each time.
#pragma once

#include "base/memory.h"
#include "base/random.h"

typedef struct {
    hmp_index count, words; // of each row
    const hmp_index *size;  // of each variable
    hmp_index kept;         // the variables below this are all joined to each other, and are not to be eliminated
    uint64_t *rows;
    double steps; // taken so far, of about a nanosecond each
} hmp_core;

// It has no edges but those among the kept variables.
hmp_core hmp_new_core(hmp_index count, const hmp_index *size, hmp_index kept, hmp_arena *arena);
// Joins each of these variables to each other.
void hmp_join_in_core(hmp_core *core, const hmp_index *variables, hmp_index count);

// An order is no use if it has more entries than these.
typedef struct {
    double work;    // in all clusters
    double ceiling; // in any one
} hmp_bounds;

// The order of the variables that are not kept, or NULL if this try broke the bounds. It uses up the core's edges.
const hmp_index *hmp_greedy_order(hmp_core *core, hmp_bounds bounds, hmp_random *random, hmp_arena *arena);
