// Nearly constant velocity: white acceleration of density q, so Q = q [[dt³/3, dt²/2], [dt²/2, dt]].

#include "factor/kind.h"

// The noise falls into two independent terms: p' - p - dt (v + v') / 2, and v' - v.
HMP_KERNEL static void fill(const hmp_factor_batch *batch, hmp_linear_row *rows) {
    double q = batch->shared[0];
    hmp_set_row(&rows[0], 4, (const double[]){-1, 0, 1, 0});
    hmp_set_row(&rows[1], 4, (const double[]){0, -1, 0, 1});
    HMP_EACH_LANE(lane, HMP_LANES) {
        double dt = batch->column[0][lane];
        rows[0].coefficient[1][lane] = rows[0].coefficient[3][lane] = -dt / 2;
        rows[0].weight[lane] = hmp_weight_of(q * dt * dt * dt * (1.0 / 12));
        rows[1].weight[lane] = hmp_weight_of(q * dt);
    }
}

static void fill_scaled(const hmp_factor_batch *batch, hmp_linear_row *rows) {
    fill(batch, rows);
    for (int row = 0; row < 2; row++) HMP_EACH_LANE(lane, HMP_LANES) rows[row].weight[lane] /= batch->column[1][lane];
}

const hmp_factor_kind hmp_scaled_velocity = {.name = "constant_velocity", .linear = {2, {2, 2}, fill_scaled}};
const hmp_factor_kind hmp_constant_velocity = {.name = "constant_velocity", .linear = {2, {2, 2}, fill}};
