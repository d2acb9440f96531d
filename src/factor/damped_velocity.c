// A step of any motion that carries a position and a velocity.

#include "factor/damped_velocity.h"

enum { REACH, KEEP, PP, PV, VV };

// The noise falls into two independent terms: that of the velocity, and what that leaves of the position's.
HMP_KERNEL static void fill(const hmp_factor_batch *batch, hmp_linear_row *rows) {
    hmp_set_row(&rows[0], 4, (const double[]){-1, 0, 1, 0});
    hmp_set_row(&rows[1], 4, (const double[]){0, 0, 0, 1});
    HMP_EACH_LANE(lane, HMP_LANES) {
        double weight = hmp_weight_of(batch->column[VV][lane]), lean = batch->column[PV][lane] * weight;
        rows[0].coefficient[1][lane] = lean * batch->column[KEEP][lane] - batch->column[REACH][lane];
        rows[0].coefficient[3][lane] = -lean;
        rows[0].weight[lane] = hmp_weight_of(batch->column[PP][lane] - lean * batch->column[PV][lane]);
        rows[1].coefficient[1][lane] = -batch->column[KEEP][lane];
        rows[1].weight[lane] = weight;
    }
}

const hmp_factor_kind hmp_damped_velocity = {.name = "damped_velocity", .linear = {2, {2, 2}, fill}};
