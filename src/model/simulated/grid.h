// A random Ising model on a square grid, any factor of which can be made alone.
#pragma once

#include "base/types.h"

// Spins s = ±1 have the weight exp(Σ h s + Σ J s s'), with each h within ±field and each J within ±coupling.
typedef struct {
    int32_t side;
    double field, coupling;
    uint64_t seed;
    bool is_shuffled; // the same model, with its variables and factors numbered at random
} hmp_grid;

// The factors of one variable, which are as many as the variables, or of two.
hmp_id hmp_grid_factor_count(const hmp_grid *grid, int arity);
// Gives the factor's `arity` variables, and the 2^arity entries of its table.
void hmp_grid_factor(const hmp_grid *grid, int arity, hmp_id number, hmp_id *variables, double *table);
