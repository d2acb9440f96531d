// hmp simulate: inputs of any size, with their truth. Each kind has a file of its own, and a line in this list.

#include "command.h"

extern const hmp_command hmp_simulate_fleet_command;
extern const hmp_command hmp_simulate_arena_command;
extern const hmp_command hmp_simulate_grid_command;

static const hmp_command *const kinds[] = {
    &hmp_simulate_fleet_command,
    &hmp_simulate_arena_command,
    &hmp_simulate_grid_command,
    NULL,
};

const hmp_command hmp_simulate_command = {
    .name = "simulate",
    .summary = "Write a simulated input of any size, and its truth",
    .commands = kinds,
    .details = "Examples:\n"
               "  hmp simulate fleet --agents 2000 --steps 1000 -o fleet.csv\n"
               "  hmp simulate arena --agents 1000 --steps 300 -o arena\n"
               "  hmp simulate grid --side 1000 -o grid.h5\n"
               "  hmp simulate fleet --help\n",
};
