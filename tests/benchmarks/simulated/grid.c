// Loopy BP on the grid of `hmp simulate grid`. The size is its side.

#include "simulated.h"

#include "cluster/infer.h"
#include "model/simulated/grid.h"

#include <math.h>

static hmp_network slice_of(const hmp_grid *grid, const hmp_team *team) {
    hmp_id cells = hmp_grid_factor_count(grid, 1), factors = cells + hmp_grid_factor_count(grid, 2);
    hmp_network slice = {"grid", .total_variables = cells, .total_factors = factors};
    slice.first_variable = hmp_own_start(team, cells);
    slice.variable_count = hmp_own_count(team, cells);
    slice.first_factor = hmp_own_start(team, factors);
    slice.factor_count = hmp_own_count(team, factors);
    slice.states = hmp_filled(&slice.arena, (size_t)slice.variable_count, 2);
    slice.scope_start = HMP_ZEROED(&slice.arena, int64_t, slice.factor_count + 1);
    slice.table_start = HMP_ZEROED(&slice.arena, int64_t, slice.factor_count + 1);
    slice.scopes = HMP_NEW(&slice.arena, hmp_id, 2 * slice.factor_count);
    slice.tables = HMP_NEW(&slice.arena, double, 4 * slice.factor_count);
    for (hmp_id f = 0; f < slice.factor_count; f++) {
        hmp_id number = slice.first_factor + f;
        int arity = number < cells ? 1 : 2;
        hmp_grid_factor(grid, arity, arity == 1 ? number : number - cells, slice.scopes + slice.scope_start[f],
                        slice.tables + slice.table_start[f]);
        slice.scope_start[f + 1] = slice.scope_start[f] + arity;
        slice.table_start[f + 1] = slice.table_start[f] + (1 << arity);
    }
    return slice;
}

static bool solve(const hmp_context *context, int32_t side, bool is_shuffled, hmp_error *error) {
    hmp_grid grid = {side, .field = 0.5, .coupling = 0.5, .is_shuffled = is_shuffled};
    hmp_network slice = slice_of(&grid, context->team);
    hmp_sum(context->team, 0); // as a reader does, the ranks finish together
    bool is_solved = hmp_infer(context, &slice, &(hmp_question){.method = "bp", .damping = NAN}, error);
    hmp_network_free(&slice);
    return is_solved;
}

static bool solve_in_order(const hmp_context *context, int32_t side, hmp_error *error) {
    return solve(context, side, false, error);
}

static bool solve_shuffled(const hmp_context *context, int32_t side, hmp_error *error) {
    return solve(context, side, true, error);
}

const workload grid_workload = {"grid", .solve = solve_in_order};
const workload shuffled_workload = {"shuffled", .solve = solve_shuffled};
