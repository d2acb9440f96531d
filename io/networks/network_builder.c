// The checks that every text format shares: names, sizes, rows, sums and cycles.

#include "io/networks/network_builder.h"
#include "io/text/limits.h"
#include "io/text/utf8.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double ROUNDING = 0.01; // a row that misses 1 by less is normalised

// A short text for a message, returned by value.
typedef struct {
    char text[400];
} label;

static void append(label *to, const char *before, const char *text) {
    size_t used = strlen(to->text);
    (void)snprintf(to->text + used, sizeof to->text - used, "%s%.80s", before, text);
}

static label variable_label(const hmp_builder *builder, hmp_id variable) {
    label name = {0};
    if (builder->variable_names.count)
        append(&name, "", hmp_name(&builder->variable_names, (hmp_index)variable));
    else
        (void)snprintf(name.text, sizeof name.text, "variable %" PRId64, variable);
    return name;
}

static const char *state_name(const hmp_builder *builder, hmp_id variable, int64_t state) {
    return hmp_name(&builder->state_keys, builder->first_state.items[variable] + (hmp_index)state) + sizeof variable;
}

static hmp_stated_shape scope_of(const hmp_builder *builder, size_t factor) {
    int64_t first = factor ? builder->scope_end.items[factor - 1] : 0;
    int count = (int)(builder->scope_end.items[factor] - first);
    return (hmp_stated_shape){count ? builder->scopes.items + first : NULL, count,
                              builder->table_end.items[factor] - (factor ? builder->table_end.items[factor - 1] : 0)};
}

static hmp_id child_of(hmp_stated_shape scope) { return scope.variables[scope.count - 1]; }

static hmp_index row_length(const hmp_builder *builder, hmp_stated_shape scope) {
    return scope.count ? builder->states.items[child_of(scope)] : 1;
}

// "the row (a0, b1) of c"
static label row_label(const hmp_builder *builder, hmp_stated_shape scope, int64_t row) {
    label name = {"the row"};
    if (row == HMP_DEFAULT_ROW) name = (label){"the default row"};
    int64_t stride = scope.entries / row_length(builder, scope);
    for (int i = 0; row != HMP_DEFAULT_ROW && i < scope.count - 1; i++) {
        hmp_index states = builder->states.items[scope.variables[i]];
        stride /= states;
        append(&name, i ? ", " : " (", state_name(builder, scope.variables[i], row / stride % states));
        if (i == scope.count - 2) append(&name, "", ")");
    }
    append(&name, " of ", variable_label(builder, child_of(scope)).text);
    return name;
}

// Variables

static bool add_states(hmp_builder *builder, int64_t count, int32_t line) {
    hmp_index *states = &builder->states.items[builder->states.count - 1];
    if (count > HMP_STATE_LIMIT - *states)
        return HMP_REFUSE(builder, line, "%s has more states than the limit of %d",
                          variable_label(builder, (hmp_id)builder->states.count - 1).text, HMP_STATE_LIMIT);
    *states += (hmp_index)count;
    builder->total_states += count;
    return builder->total_states <= hmp_entry_limit() ||
           HMP_REFUSE(builder, line, "the variables have more states in all than the limit of %" PRId64,
                      hmp_entry_limit());
}

static void open_variable(hmp_builder *builder, int32_t line) {
    HMP_PUSH(builder->states, 0);
    HMP_PUSH(builder->first_state, (hmp_index)builder->total_states);
    HMP_PUSH(builder->variable_line, line);
    HMP_PUSH(builder->last_use, 0);
}

static bool check_has_states(const hmp_builder *builder, hmp_id variable) {
    return builder->states.items[variable] || HMP_REFUSE(builder, builder->variable_line.items[variable],
                                                         "%s has no states", variable_label(builder, variable).text);
}

static bool check_encoding(hmp_builder *builder, hmp_word name) {
    return hmp_is_utf8(name.text, (size_t)name.length) ||
           HMP_REFUSE(builder, name.line, "the name %.*s is not UTF-8; save the file as UTF-8", HMP_SHOWN(name));
}

bool hmp_add_numbered_variable(hmp_builder *builder, int64_t states, int32_t line) {
    open_variable(builder, line);
    return add_states(builder, states, line);
}

bool hmp_add_variable(hmp_builder *builder, hmp_word name) {
    if (!name.length) return HMP_REFUSE(builder, name.line, "a variable has no name");
    if (!check_encoding(builder, name)) return false;
    hmp_index variable = hmp_names_add(&builder->variable_names, name.text, (size_t)name.length);
    if ((size_t)variable < builder->states.count)
        return HMP_REFUSE(builder, name.line, "the variable %.*s was already declared on line %d", HMP_SHOWN(name),
                          builder->variable_line.items[variable]);
    open_variable(builder, name.line);
    return true;
}

static void make_key(hmp_builder *builder, hmp_id variable, hmp_word name) {
    builder->key.count = sizeof variable + (size_t)name.length;
    builder->key.items = hmp_grow(builder->key.items, &builder->key.capacity, builder->key.count, 1);
    memcpy(builder->key.items, &variable, sizeof variable);
    memcpy(builder->key.items + sizeof variable, name.text, (size_t)name.length);
}

bool hmp_add_state(hmp_builder *builder, hmp_word name) {
    hmp_id variable = (hmp_id)builder->states.count - 1;
    if (!name.length)
        return HMP_REFUSE(builder, name.line, "a state of %s has no name", variable_label(builder, variable).text);
    if (!check_encoding(builder, name)) return false;
    make_key(builder, variable, name);
    if (hmp_names_add(&builder->state_keys, builder->key.items, builder->key.count) < builder->total_states)
        return HMP_REFUSE(builder, name.line, "%s has the state %.*s twice", variable_label(builder, variable).text,
                          HMP_SHOWN(name));
    return add_states(builder, 1, name.line);
}

hmp_index hmp_builder_variable(const hmp_builder *builder, hmp_word name) {
    return hmp_names_find(&builder->variable_names, name.text, (size_t)name.length);
}

hmp_index hmp_builder_state(hmp_builder *builder, hmp_id variable, hmp_word name) {
    make_key(builder, variable, name);
    hmp_index number = hmp_names_find(&builder->state_keys, builder->key.items, builder->key.count);
    return number == HMP_NONE ? HMP_NONE : number - builder->first_state.items[variable];
}

// Scopes

static size_t open_scope_start(const hmp_builder *builder) {
    return builder->scope_end.count ? (size_t)builder->scope_end.items[builder->scope_end.count - 1] : 0;
}

bool hmp_add_to_scope(hmp_builder *builder, int64_t variable, int32_t line) {
    if ((size_t)variable >= builder->states.count)
        return HMP_REFUSE(builder, line, "there is no variable %" PRId64 ": the %zu variables are numbered from 0",
                          variable, builder->states.count);
    if (builder->last_use.items[variable] > open_scope_start(builder))
        return HMP_REFUSE(builder, line, "one table names %s twice", variable_label(builder, variable).text);
    HMP_PUSH(builder->scopes, variable);
    builder->last_use.items[variable] = builder->scopes.count;
    return check_has_states(builder, variable);
}

bool hmp_add_factor(hmp_builder *builder, int32_t line) {
    const int64_t limit = hmp_entry_limit();
    int64_t before = builder->table_end.count ? builder->table_end.items[builder->table_end.count - 1] : 0, entries = 1;
    for (size_t i = open_scope_start(builder); i < builder->scopes.count && entries <= limit; i++)
        entries *= builder->states.items[builder->scopes.items[i]];
    if (before + entries > limit)
        return HMP_REFUSE(builder, line, "this table takes the file past the limit of %" PRId64 " entries", limit);
    HMP_PUSH(builder->scope_end, (int64_t)builder->scopes.count);
    HMP_PUSH(builder->table_end, before + entries);
    HMP_PUSH(builder->line, line);
    return true;
}

bool hmp_add_family(hmp_builder *builder, const hmp_word *names, size_t count, int32_t line) {
    for (size_t i = 1; i <= count; i++) {
        hmp_word name = names[i % count];
        hmp_index variable = hmp_builder_variable(builder, name);
        if (variable == HMP_NONE)
            return HMP_REFUSE(builder, name.line, "no variable %.*s is declared", HMP_SHOWN(name));
        if (!hmp_add_to_scope(builder, variable, name.line)) return false;
    }
    return hmp_add_factor(builder, line);
}

// Tables. Room is made for one only when its numbers have been read, so a false size costs nothing.

hmp_stated_shape hmp_shape_to_fill(const hmp_builder *builder) { return scope_of(builder, builder->filled); }

bool hmp_read_number(hmp_builder *builder, hmp_tokens *tokens) {
    double number = 0;
    if (!hmp_take_weight(tokens, &number)) return false;
    HMP_PUSH(builder->numbers, number);
    HMP_PUSH(builder->number_line, tokens->place.line);
    return true;
}

static void add_row(hmp_builder *builder, size_t first_number, size_t stride, hmp_index length) {
    HMP_RESERVE(builder->tables, builder->tables.count + (size_t)length);
    for (size_t i = 0; i < (size_t)length; i++)
        builder->tables.items[builder->tables.count++] = builder->numbers.items[first_number + i * stride];
    HMP_PUSH(builder->row_line, builder->number_line.items[first_number]);
}

static void close_table(hmp_builder *builder) {
    builder->numbers.count = builder->number_line.count = builder->rows.count = 0;
    builder->filled++;
}

bool hmp_fill_table(hmp_builder *builder, hmp_table_order order, int32_t line) {
    hmp_stated_shape scope = hmp_shape_to_fill(builder);
    if (builder->numbers.count != (size_t)scope.entries)
        return HMP_REFUSE(builder, line, "the table of %s has %zu entries, but needs %" PRId64,
                          variable_label(builder, child_of(scope)).text, builder->numbers.count, scope.entries);
    hmp_index length = row_length(builder, scope);
    size_t rows = (size_t)(scope.entries / length);
    for (size_t row = 0; row < rows; row++)
        if (order == HMP_CHILD_FASTEST)
            add_row(builder, row * (size_t)length, 1, length);
        else
            add_row(builder, row, rows, length);
    close_table(builder);
    return true;
}

bool hmp_end_row(hmp_builder *builder, int64_t row, int32_t line) {
    hmp_stated_shape scope = hmp_shape_to_fill(builder);
    size_t length = (size_t)row_length(builder, scope), first = builder->rows.count * length;
    if (builder->numbers.count != first + length)
        return HMP_REFUSE(builder, line, "%s has %zu entries, but needs %zu", row_label(builder, scope, row).text,
                          builder->numbers.count - first, length);
    HMP_PUSH(builder->rows, (hmp_labelled_row){row, first, line});
    return true;
}

static int by_row(const void *left, const void *right) {
    const hmp_labelled_row *a = left, *b = right;
    return a->row != b->row ? HMP_COMPARE(a->row, b->row) : HMP_COMPARE(a->first_number, b->first_number);
}

bool hmp_fill_from_rows(hmp_builder *builder) {
    hmp_stated_shape scope = hmp_shape_to_fill(builder);
    hmp_labelled_row *given = builder->rows.items;
    size_t count = builder->rows.count;
    if (count) qsort(given, count, sizeof *given, by_row);
    for (size_t i = 1; i < count; i++)
        if (given[i].row == given[i - 1].row)
            return HMP_REFUSE(builder, given[i].line, "%s was already given on line %d",
                              row_label(builder, scope, given[i].row).text, given[i - 1].line);

    bool has_default = count && given[0].row == HMP_DEFAULT_ROW;
    hmp_index length = row_length(builder, scope);
    size_t next = has_default;
    for (int64_t row = 0; row < scope.entries / length; row++) {
        bool is_given = next < count && given[next].row == row;
        if (!is_given && !has_default)
            return HMP_REFUSE(builder, builder->line.items[builder->filled], "%s is missing",
                              row_label(builder, scope, row).text);
        add_row(builder, given[is_given ? next++ : 0].first_number, 1, length);
    }
    close_table(builder);
    return true;
}

// The whole network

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
        walk->scope = scope_of(builder, walk->next_factor++);
        walk->length = row_length(builder, walk->scope);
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
                              row_label(builder, walk.scope, walk.row).text, walk.sum);
        for (hmp_index i = 0; walk.sum != 1 && i < walk.length; i++) walk.entries[i] /= walk.sum;
    }
    return true;
}

static bool find_tables(const hmp_builder *builder, hmp_index *table_of) {
    for (size_t factor = 0; factor < builder->filled; factor++) {
        hmp_id child = child_of(scope_of(builder, factor));
        if (table_of[child] != HMP_NONE)
            return HMP_REFUSE(builder, builder->line.items[factor], "%s already has a table, on line %" PRId64,
                              variable_label(builder, child).text, builder->line.items[table_of[child]]);
        table_of[child] = (hmp_index)factor;
    }
    for (size_t variable = 0; variable < builder->states.count; variable++)
        if (table_of[variable] == HMP_NONE)
            return HMP_REFUSE(builder, builder->variable_line.items[variable], "%s has no table",
                              variable_label(builder, (hmp_id)variable).text);
    return true;
}

// Each variable on the trail is a parent of the one before it, and `start` is both on it and a parent of its last.
static bool refuse_cycle(const hmp_builder *builder, const hmp_id *trail, size_t length, hmp_id start, int64_t line) {
    label cycle = variable_label(builder, start);
    do append(&cycle, " -> ", variable_label(builder, trail[--length]).text);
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
            hmp_stated_shape scope = scope_of(builder, (size_t)table_of[variable]);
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
            *names++ = hmp_format(&network->arena, "%s", state_name(builder, variable, state));
    }
    network->variable_names = builder->variable_names;
    builder->variable_names = (hmp_names){0};
}

bool hmp_finish_network(hmp_builder *builder, bool is_directed, hmp_network *network) {
    hmp_id variables = (hmp_id)builder->states.count, factors = (hmp_id)builder->filled;
    if (!variables) return hmp_fail(builder->error, HMP_BAD_INPUT, "%s declares no variables", builder->path);
    for (hmp_id variable = 0; variable < variables; variable++)
        if (!check_has_states(builder, variable)) return false;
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

void hmp_builder_free(hmp_builder *builder) {
    hmp_names_free(&builder->variable_names);
    hmp_names_free(&builder->state_keys);
    void *lists[] = {builder->key.items,           builder->states.items,    builder->first_state.items,
                     builder->variable_line.items, builder->last_use.items,  builder->scopes.items,
                     builder->scope_end.items,     builder->table_end.items, builder->line.items,
                     builder->tables.items,        builder->row_line.items,  builder->numbers.items,
                     builder->number_line.items,   builder->rows.items};
    for (size_t i = 0; i < HMP_COUNT(lists); i++) free(lists[i]);
}
