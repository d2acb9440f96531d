// One weighted row on all the components of a variable.

#include "factor/kind.h"

HMP_INLINE void fill(const hmp_factor_batch *batch, hmp_linear_row *row, int components) {
    HMP_EACH_LANE(lane, HMP_LANES) {
        row->weight[lane] = batch->column[0][lane];
        row->target[0][lane] = batch->column[1][lane];
    }
    for (int c = 0; c < components; c++)
        HMP_EACH_LANE(lane, HMP_LANES) row->coefficient[c][lane] = batch->column[2 + c][lane];
}

static void fill_two(const hmp_factor_batch *batch, hmp_linear_row *row) { fill(batch, row, 2); }
static void fill_four(const hmp_factor_batch *batch, hmp_linear_row *row) { fill(batch, row, 4); }

const hmp_factor_kind hmp_row_of_two = {.name = "row", .linear = {1, {2}, fill_two, .mixes_axes = true}};
const hmp_factor_kind hmp_row_of_four = {.name = "row", .linear = {1, {4}, fill_four, .mixes_axes = true}};
