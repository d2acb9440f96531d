// Takes in variables, scopes and rows as they are read, and checks their names and sizes.

#include "io/networks/network_builder.h"

#include "io/networks/stated_network.h"
#include "io/text/limits.h"
#include "io/text/utf8.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Variables

static bool add_states(hmp_builder *builder, int64_t count, int32_t line) {
    hmp_index *states = &builder->states.items[builder->states.count - 1];
    if (count > HMP_STATE_LIMIT - *states)
        return HMP_REFUSE(builder, line, "%s has more states than the limit of %d",
                          hmp_variable_label(builder, (hmp_id)builder->states.count - 1).text, HMP_STATE_LIMIT);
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
        return HMP_REFUSE(builder, name.line, "a state of %s has no name", hmp_variable_label(builder, variable).text);
    if (!check_encoding(builder, name)) return false;
    make_key(builder, variable, name);
    if (hmp_names_add(&builder->state_keys, builder->key.items, builder->key.count) < builder->total_states)
        return HMP_REFUSE(builder, name.line, "%s has the state %.*s twice", hmp_variable_label(builder, variable).text,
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
        return HMP_REFUSE(builder, line, "one table names %s twice", hmp_variable_label(builder, variable).text);
    HMP_PUSH(builder->scopes, variable);
    builder->last_use.items[variable] = builder->scopes.count;
    return hmp_check_has_states(builder, variable);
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

hmp_stated_shape hmp_shape_to_fill(const hmp_builder *builder) { return hmp_shape_of(builder, builder->filled); }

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
                          hmp_variable_label(builder, hmp_child_of(scope)).text, builder->numbers.count, scope.entries);
    hmp_index length = hmp_row_length(builder, scope);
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
    size_t length = (size_t)hmp_row_length(builder, scope), first = builder->rows.count * length;
    if (builder->numbers.count != first + length)
        return HMP_REFUSE(builder, line, "%s has %zu entries, but needs %zu", hmp_row_label(builder, scope, row).text,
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
                              hmp_row_label(builder, scope, given[i].row).text, given[i - 1].line);

    bool has_default = count && given[0].row == HMP_DEFAULT_ROW;
    hmp_index length = hmp_row_length(builder, scope);
    size_t next = has_default;
    for (int64_t row = 0; row < scope.entries / length; row++) {
        bool is_given = next < count && given[next].row == row;
        if (!is_given && !has_default)
            return HMP_REFUSE(builder, builder->line.items[builder->filled], "%s is missing",
                              hmp_row_label(builder, scope, row).text);
        add_row(builder, given[is_given ? next++ : 0].first_number, 1, length);
    }
    close_table(builder);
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
