// Linear-Gaussian evidence on single numbers, and its conditionals in an order that a sampler chooses.
#pragma once

#include "base/memory.h"

// exp(-weight (coefficients·x - target)² / 2), where x is the values in these slots.
typedef struct {
    hmp_index count;
    hmp_index *slots;
    double *coefficients;
    double target, weight;
} hmp_sparse_row;

typedef HMP_LIST(hmp_sparse_row) hmp_sparse_rows;

// The product of some rows, as the product of all these and exp(-chi2 / 2).
typedef struct {
    // One for each pivot, which is its first slot and has a coefficient of 1. It reads no later pivot. A weight of 0
    // leaves the pivot free.
    hmp_sparse_row *conditionals;
    hmp_sparse_row *rest; // these read no pivot
    size_t rest_count;
    double chi2;
} hmp_conditionals;

// The pivots are slots, in rising order.
hmp_conditionals hmp_conditionals_of(const hmp_sparse_rows *rows, const hmp_index *pivots, hmp_index pivot_count,
                                     hmp_arena *arena);

// Says that one slot is near `target`.
hmp_sparse_row hmp_lone_row(hmp_index slot, double target, double weight, hmp_arena *arena);
// Adds a row with these coefficients, less those that are zero. One with no weight is left out.
void hmp_add_sparse_row(hmp_sparse_rows *rows, hmp_sparse_row dense, hmp_arena *arena);
