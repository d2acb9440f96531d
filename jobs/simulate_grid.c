// hmp simulate grid: a binary grid model, as a graph in HDF5.

#include "command.h"
#include "io/networks/graph_file.h"

#include <inttypes.h>

static const hmp_option options[] = {
    {"output", "OUT.h5", &hmp_text_value, "the graph, for hmp infer", 'o'},
    {"side", "N", &hmp_count_value, "how many variables along each side (default: 100)"},
    {"shuffle", NULL, NULL, "number the variables and the factors at random"},
    {"field", "H", &hmp_spread_value, "each variable's field is drawn evenly from -H to H (default: 0.5)"},
    {"coupling", "J", &hmp_spread_value, "each pair's coupling is drawn evenly from -J to J (default: 0.5)"},
    {"seed", "N", &hmp_seed_value, "the seed of all random choices (default: 0)"},
    {0},
};

enum { LONGEST_SIDE = 100000, STRONGEST = 700 }; // which keeps every weight finite

static bool run(const hmp_call *call, hmp_error *error) {
    hmp_grid grid = {
        .side = 100, .field = 0.5, .coupling = 0.5, .is_shuffled = hmp_option_given(call, "shuffle", NULL)};
    hmp_option_given(call, "side", &grid.side);
    hmp_option_given(call, "field", &grid.field);
    hmp_option_given(call, "coupling", &grid.coupling);
    hmp_option_given(call, "seed", &grid.seed);
    const char *path = NULL;
    if (!hmp_option_given(call, "output", &path))
        return hmp_fail(error, HMP_BAD_INPUT, "say where the grid goes, as in -o grid.h5");
    if (grid.side > LONGEST_SIDE) return hmp_fail(error, HMP_BAD_INPUT, "--side can be at most %d", LONGEST_SIDE);
    if (HMP_MAX(grid.field, grid.coupling) > STRONGEST)
        return hmp_fail(error, HMP_BAD_INPUT, "--field and --coupling can be at most %d", STRONGEST);
    if (!hmp_write_grid(path, &grid, call->monitor, error)) return false;
    hmp_note(call->monitor, "%" PRId64 " variables and %" PRId64 " pair factors are in %s",
             hmp_grid_factor_count(&grid, 1), hmp_grid_factor_count(&grid, 2), path);
    return true;
}

const hmp_command hmp_simulate_grid_command = {
    .name = "grid",
    .summary = "A random Ising model on a square grid, as a graph in HDF5",
    .options = {options},
    .details = "Examples:\n"
               "  hmp simulate grid --side 1000 -o grid.h5\n"
               "  hmp simulate grid --side 4000 --shuffle --coupling 1 --seed 7 -o grid.h5\n",
    .run = run,
};
