// Measurements with round Gaussian noise: of a position, a velocity, or the offset between two positions.

#include "factor/kind.h"

HMP_KERNEL static void measure(const hmp_factor_batch *batch, hmp_linear_row *row, const double coefficients[2]) {
    double scale = batch->shared[0];
    hmp_set_row(row, 2, coefficients);
    HMP_EACH_LANE(lane, HMP_LANES) row->weight[lane] = hmp_weight_of(scale * batch->column[0][lane]);
    for (int axis = 0; axis < batch->axes; axis++)
        HMP_EACH_LANE(lane, HMP_LANES) row->target[axis][lane] = batch->column[1 + axis][lane];
}

static void position(const hmp_factor_batch *batch, hmp_linear_row *row) { measure(batch, row, (double[]){1, 0}); }
static void velocity(const hmp_factor_batch *batch, hmp_linear_row *row) { measure(batch, row, (double[]){0, 1}); }
static void offset(const hmp_factor_batch *batch, hmp_linear_row *row) { measure(batch, row, (double[]){-1, 1}); }

static hmp_radial_form radial(const hmp_factor *factor) {
    return (hmp_radial_form){HMP_AT_POINT,
                             {hmp_column_of(factor, 1), hmp_column_of(factor, 2)},
                             .variance = hmp_column_of(factor, 0) * factor->group->shared[0]};
}

const hmp_factor_kind hmp_position = {.name = "position", .linear = {1, {1}, position}, .radial = radial};
const hmp_factor_kind hmp_velocity = {.name = "velocity", .linear = {1, {2}, velocity}};
const hmp_factor_kind hmp_offset = {.name = "offset", .linear = {1, {1, 1}, offset}, .radial = radial};
