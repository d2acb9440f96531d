// Chooses which variables a Gibbs chain draws together.

#include "solve/samplers/moves.h"

#include "message/table.h"

#include <math.h>
#include <string.h>

enum { MOST_TABLES = 128 };           // of a joint move
static const double TIGHT_RATIO = 16; // of a table's largest weight to its smallest
static const double JOINT_WORK = 4;   // in a sweep, as a multiple of that on single variables

// How many entries are not zero, or 0 if the table leaves its variables free enough.
static size_t count_tight_options(const hmp_blankets *graph, const hmp_log_table *table) {
    size_t length = (size_t)hmp_table_length(graph->states, table->scope.variables, table->scope.count), count = 0;
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < length; i++) {
        least = fmin(least, table->log_weights[i]);
        most = fmax(most, table->log_weights[i]);
        count += table->log_weights[i] > -INFINITY;
    }
    return most - least > log(TIGHT_RATIO) ? count : 0;
}

static const hmp_index *list_options(const hmp_blankets *graph, const hmp_log_table *table, size_t count,
                                     hmp_arena *arena) {
    size_t width = (size_t)table->scope.count;
    hmp_index *options = HMP_NEW(arena, hmp_index, count * width), *next = options;
    hmp_arena mark = *arena;
    hmp_index *joint = HMP_ZEROED(arena, hmp_index, width), *sizes = HMP_NEW(arena, hmp_index, width);
    for (size_t i = 0; i < width; i++) sizes[i] = graph->states[table->scope.variables[i]];
    const double *entry = table->log_weights;
    do
        if (*entry++ > -INFINITY) next = mempcpy(next, joint, width * sizeof *joint);
    while (hmp_next_state(joint, sizes, table->scope.count));
    hmp_arena_rewind(arena, mark);
    return options;
}

// Each table of the scope's variables once, or none if there are too many.
static hmp_index list_tables(const hmp_blankets *graph, hmp_scope scope, hmp_index *tables) {
    hmp_index count = 0, distinct = 0;
    for (hmp_index i = 0; i < scope.count; i++) {
        const hmp_index *start = &graph->tables_of.start[scope.variables[i]];
        if (start[1] - start[0] > MOST_TABLES - count) return 0;
        for (hmp_index at = start[0]; at < start[1]; at++) tables[count++] = graph->tables_of.items[at];
    }
    hmp_sort_indices(tables, (size_t)count);
    for (hmp_index i = 0; i < count; i++)
        if (i == 0 || tables[i] != tables[i - 1]) tables[distinct++] = tables[i];
    return distinct;
}

static double work_of(const hmp_move *moves, hmp_index count) {
    double work = 0;
    for (hmp_index i = 0; i < count; i++) work += moves[i].option_count * (moves[i].table_count + 1.0);
    return work;
}

hmp_moves hmp_plan_moves(const hmp_blankets *graph, hmp_arena *arena) {
    hmp_index singles = graph->variable_count, counted = HMP_MAX(singles, graph->most_states);
    hmp_moves moves = {HMP_NEW(arena, hmp_move, (size_t)singles + (size_t)graph->table_count), singles,
                       HMP_MAX(graph->most_states, HMP_MOST_OPTIONS), 1};
    hmp_index *numbers = HMP_NEW(arena, hmp_index, counted), tables[MOST_TABLES];
    for (hmp_index i = 0; i < counted; i++) numbers[i] = i;
    for (hmp_index variable = 0; variable < singles; variable++) {
        const hmp_index *start = &graph->tables_of.start[variable];
        moves.items[variable] = (hmp_move){{1, &numbers[variable]},
                                           graph->states[variable],
                                           start[1] - start[0],
                                           numbers,
                                           graph->tables_of.items + *start};
    }
    for (const hmp_log_table *table = graph->tables; table < graph->tables + graph->table_count; table++) {
        size_t options = table->scope.count > 1 ? count_tight_options(graph, table) : 0;
        hmp_index table_count = options && options <= HMP_MOST_OPTIONS ? list_tables(graph, table->scope, tables) : 0;
        if (!table_count) continue;
        moves.items[moves.count++] =
            (hmp_move){table->scope, (hmp_index)options, table_count, list_options(graph, table, options, arena),
                       hmp_copy(arena, tables, (size_t)table_count, sizeof *tables)};
    }
    double joint_work = work_of(moves.items + singles, moves.count - singles);
    if (joint_work > 0) moves.period = (hmp_index)ceil(joint_work / (JOINT_WORK * work_of(moves.items, singles)));
    return moves;
}
