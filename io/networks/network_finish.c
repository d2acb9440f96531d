// Checks the sums and the cycles of all that was read, and makes the network of it.

#include "io/networks/stated_network.h"

#include <inttypes.h>
#include <math.h>

static const double ROUNDING = 0.01; // a row that misses 1 by less is normalised

// A walk over every row of every table. It starts zeroed.
typedef struct {
    size_t next_factor, rows_passed;
    hmp_stated_shape scope;
    int64_t row, rows;
    hmp_index length;
    double *entries, sum;
    int32_t line;
} row_walk;

static bool next_row(const hmp_builder *builder, row_walk *walk) {
    if (walk->rows_passed == builder->row_line.count) return false;
    walk->entries = walk->entries ? walk->entries + walk->length : builder->tables.items;
    if (++walk->row >= walk->rows) {
        walk->scope = hmp_shape_of(builder, walk->next_factor++);
        walk->length = hmp_row_length(builder, walk->scope);
        walk->rows = walk->scope.entries / walk->length;
        walk->row = 0;
    }
    walk->line = builder->row_line.items[walk->rows_passed++];
    walk->sum = 0;
    for (hmp_index i = 0; i < walk->length; i++) walk->sum += walk->entries[i];
    return true;
}

// The slack admits 0.33 0.33 0.33 whichever way its sum is rounded.
static bool sums_to_one(const row_walk *walk) { return fabs(walk->sum - 1) < ROUNDING + 1e-12; }

int32_t hmp_line_of_weights(const hmp_builder *builder) {
    for (row_walk walk = {0}; next_row(builder, &walk);) {
        if (!walk.scope.count || !sums_to_one(&walk)) return walk.line;
        // Rounding never takes a certain state below 1. Striking out the states that were not observed does.
        for (hmp_index i = 0; walk.sum < 1 - 1e-6 && i < walk.length; i++)
            if (walk.entries[i] == walk.sum) return walk.line;
    }
    return 0;
}

static bool normalise_rows(hmp_builder *builder) {
    for (row_walk walk = {0}; next_row(builder, &walk);) {
        if (!sums_to_one(&walk))
            return HMP_REFUSE(builder, walk.line, "%s sums to %.6g, not 1",
                              hmp_row_label(builder, walk.scope, walk.row).text, walk.sum);
        for (hmp_index i = 0; walk.sum != 1 && i < walk.length; i++) walk.entries[i] /= walk.sum;
    }
    return true;
}

static bool find_tables(const hmp_builder *builder, hmp_index *table_of) {
    for (size_t factor = 0; factor < builder->filled; factor++) {
        hmp_id child = hmp_child_of(hmp_shape_of(builder, factor));
        if (table_of[child] != HMP_NONE)
            return HMP_REFUSE(builder, builder->line.items[factor], "%s already has a table, on line %" PRId64,
                              hmp_variable_label(builder, child).text, builder->line.items[table_of[child]]);
        table_of[child] = (hmp_index)factor;
    }
    for (size_t variable = 0; variable < builder->states.count; variable++)
        if (table_of[variable] == HMP_NONE)
            return HMP_REFUSE(builder, builder->variable_line.items[variable], "%s has no table",
                              hmp_variable_label(builder, (hmp_id)variable).text);
    return true;
}

// Each variable on the trail is a parent of the one before it, and `start` is both on it and a parent of its last.
static bool refuse_cycle(const hmp_builder *builder, const hmp_id *trail, size_t length, hmp_id start, int64_t line) {
    hmp_label cycle = hmp_variable_label(builder, start);
    do hmp_extend_label(&cycle, " -> ", hmp_variable_label(builder, trail[--length]).text);
    while (trail[length] != start);
    return HMP_REFUSE(builder, line, "the network has a cycle: %s", cycle.text);
}

static bool check_acyclic(const hmp_builder *builder, const hmp_index *table_of, hmp_arena *scratch) {
    enum { UNSEEN, ON_TRAIL, CLEARED };
    size_t count = builder->states.count;
    char *seen = HMP_ZEROED(scratch, char, count);
    int *parents_done = HMP_ZEROED(scratch, int, count);
    hmp_id *trail = HMP_NEW(scratch, hmp_id, count);
    for (size_t root = 0; root < count; root++) {
        trail[0] = (hmp_id)root;
        for (size_t length = 1; length;) {
            hmp_id variable = trail[length - 1];
            hmp_stated_shape scope = hmp_shape_of(builder, (size_t)table_of[variable]);
            if (parents_done[variable] == scope.count - 1) {
                seen[variable] = CLEARED;
                length--;
                continue;
            }
            seen[variable] = ON_TRAIL;
            hmp_id parent = scope.variables[parents_done[variable]++];
            if (seen[parent] == ON_TRAIL)
                return refuse_cycle(builder, trail, length, parent, builder->line.items[table_of[variable]]);
            if (seen[parent] == UNSEEN) trail[length++] = parent;
        }
    }
    return true;
}

static bool make_directed(hmp_builder *builder) {
    hmp_arena scratch = {0};
    hmp_index *table_of = hmp_filled(&scratch, builder->states.count, HMP_NONE);
    bool good = normalise_rows(builder) && find_tables(builder, table_of) && check_acyclic(builder, table_of, &scratch);
    hmp_arena_free(&scratch);
    return good;
}

static int64_t *starts_from_ends(const int64_t *ends, size_t count, hmp_arena *arena) {
    int64_t *starts = HMP_ZEROED(arena, int64_t, count + 1);
    for (size_t i = 0; i < count; i++) starts[i + 1] = ends[i];
    return starts;
}

static void move_names(hmp_builder *builder, hmp_network *network) {
    const char **names = HMP_NEW(&network->arena, const char *, builder->total_states);
    network->state_names = HMP_NEW(&network->arena, const char **, network->variable_count);
    for (hmp_id variable = 0; variable < network->variable_count; variable++) {
        network->state_names[variable] = names;
        for (hmp_index state = 0; state < network->states[variable]; state++)
            *names++ = hmp_format(&network->arena, "%s", hmp_stated_name(builder, variable, state));
    }
    network->variable_names = builder->variable_names;
    builder->variable_names = (hmp_names){0};
}

bool hmp_finish_network(hmp_builder *builder, bool is_directed, hmp_network *network) {
    hmp_id variables = (hmp_id)builder->states.count, factors = (hmp_id)builder->filled;
    if (!variables) return hmp_fail(builder->error, HMP_BAD_INPUT, "%s declares no variables", builder->path);
    for (hmp_id variable = 0; variable < variables; variable++)
        if (!hmp_check_has_states(builder, variable)) return false;
    if (is_directed && !make_directed(builder)) return false;

    *network = (hmp_network){.path = builder->path, .is_whole = true, .is_directed = is_directed};
    network->total_variables = network->variable_count = variables;
    network->total_factors = network->factor_count = factors;
    hmp_arena *arena = &network->arena;
    network->states = hmp_copy(arena, builder->states.items, builder->states.count, sizeof(hmp_index));
    network->scope_start = starts_from_ends(builder->scope_end.items, builder->filled, arena);
    network->scopes = hmp_copy(arena, builder->scopes.items, builder->scopes.count, sizeof(hmp_id));
    network->table_start = starts_from_ends(builder->table_end.items, builder->filled, arena);
    network->tables = hmp_copy(arena, builder->tables.items, builder->tables.count, sizeof(double));
    network->line = hmp_copy(arena, builder->line.items, builder->filled, sizeof(int64_t));
    if (builder->variable_names.count) move_names(builder, network);
    return true;
}
