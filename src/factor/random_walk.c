// A random walk: over a step dt, the position moves by noise of variance q dt.

#include "factor/kind.h"

HMP_KERNEL static void fill(const hmp_factor_batch *batch, hmp_linear_row *rows) {
    double q = batch->shared[0];
    hmp_set_row(rows, 2, (const double[]){-1, 1});
    HMP_EACH_LANE(lane, HMP_LANES) rows->weight[lane] = hmp_weight_of(q * batch->column[0][lane]);
}

static void fill_scaled(const hmp_factor_batch *batch, hmp_linear_row *rows) {
    fill(batch, rows);
    HMP_EACH_LANE(lane, HMP_LANES) rows->weight[lane] /= batch->column[1][lane];
}

const hmp_factor_kind hmp_scaled_walk = {.name = "random_walk", .linear = {1, {1, 1}, fill_scaled}};
const hmp_factor_kind hmp_random_walk = {.name = "random_walk", .linear = {1, {1, 1}, fill}};
