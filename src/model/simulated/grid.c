// A random Ising model on a square grid.

#include "model/simulated/grid.h"

#include "base/random.h"

#include <math.h>

enum { FEISTEL_ROUNDS = 4 };

hmp_id hmp_grid_factor_count(const hmp_grid *grid, int arity) {
    hmp_id side = grid->side;
    return arity == 1 ? side * side : 2 * side * (side - 1);
}

// A permutation that takes no memory: a Feistel cipher on just enough bits, repeated until it lands below `count`.
static hmp_id shuffled(const hmp_grid *grid, hmp_id number, hmp_id count) {
    if (!grid->is_shuffled) return number;
    int half = (65 - __builtin_clzll((uint64_t)count)) / 2;
    uint64_t mask = (UINT64_C(1) << half) - 1, key = hmp_scramble(grid->seed ^ (uint64_t)count),
             bits = (uint64_t)number;
    do {
        for (uint64_t round = 0; round < FEISTEL_ROUNDS; round++)
            bits = (bits & mask) << half |
                   ((bits >> half ^ hmp_scramble(key + (bits & mask) * FEISTEL_ROUNDS + round)) & mask);
    } while (bits >= (uint64_t)count);
    return (hmp_id)bits;
}

void hmp_grid_factor(const hmp_grid *grid, int arity, hmp_id number, hmp_id *variables, double *table) {
    hmp_id side = grid->side, cells = side * side, across = side * (side - 1);
    hmp_id place = shuffled(grid, number, hmp_grid_factor_count(grid, arity));
    hmp_random random = hmp_random_stream(grid->seed, (uint64_t)place, (uint64_t)arity);
    double strength = (arity == 1 ? grid->field : grid->coupling) * (2 * hmp_random_uniform(&random) - 1);
    table[0] = exp(strength);
    table[1] = exp(-strength);
    if (arity == 1) {
        variables[0] = shuffled(grid, place, cells);
        return;
    }
    table[2] = table[1];
    table[3] = table[0];
    hmp_id cell = place < across ? place + place / (side - 1) : place - across;
    variables[0] = shuffled(grid, cell, cells);
    variables[1] = shuffled(grid, cell + (place < across ? 1 : side), cells);
}
