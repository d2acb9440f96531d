// Takes variables and tables from the parser of any text format, checks them, and makes the network.
#pragma once

#include "base/monitor.h"
#include "io/text/tokens.h"
#include "model/networks/network.h"

enum { HMP_STATE_LIMIT = 1 << 20 }; // of one variable

// Some of a table's entries: those for one combination of the parents' states.
typedef struct {
    int64_t row; // the last parent changes fastest
    size_t first_number;
    int32_t line;
} hmp_labelled_row;

// Set the first three, and leave the rest zero.
typedef struct {
    const char *path;
    hmp_error *error;
    hmp_monitor *monitor;

    hmp_names variable_names;
    hmp_names state_keys; // a variable's number and then a name, for every state in order
    HMP_LIST(char) key;
    HMP_LIST(hmp_index) states, first_state;
    HMP_LIST(int32_t) variable_line;
    HMP_LIST(size_t) last_use; // where each variable last came in `scopes`, counting from 1
    int64_t total_states;

    HMP_LIST(hmp_id) scopes;
    HMP_LIST(int64_t) scope_end, table_end, line;
    HMP_LIST(double) tables;
    HMP_LIST(int32_t) row_line; // for each row of each table
    size_t filled;              // the factor whose entries come next

    // What has been read toward that factor.
    HMP_LIST(double) numbers;
    HMP_LIST(int32_t) number_line;
    HMP_LIST(hmp_labelled_row) rows;
} hmp_builder;

bool hmp_add_numbered_variable(hmp_builder *builder, int64_t states, int32_t line);
bool hmp_add_variable(hmp_builder *builder, hmp_word name);
// To the variable that was added last.
bool hmp_add_state(hmp_builder *builder, hmp_word name);
// HMP_NONE if there is none of that name.
hmp_index hmp_builder_variable(const hmp_builder *builder, hmp_word name);
hmp_index hmp_builder_state(hmp_builder *builder, hmp_id variable, hmp_word name);

// A factor is its variables, one call each, and then hmp_add_factor.
bool hmp_add_to_scope(hmp_builder *builder, int64_t variable, int32_t line);
bool hmp_add_factor(hmp_builder *builder, int32_t line);
// Or the distribution of the first of `names` given the others.
bool hmp_add_family(hmp_builder *builder, const hmp_word *names, size_t count, int32_t line);

typedef struct {
    const hmp_id *variables; // the child is last
    int count;
    int64_t entries;
} hmp_stated_shape;

// Factors are filled in the order that they were added. This is the one whose turn it is.
hmp_stated_shape hmp_shape_to_fill(const hmp_builder *builder);
bool hmp_read_number(hmp_builder *builder, hmp_tokens *tokens);

// Fills it with the numbers that have been read.
typedef enum { HMP_CHILD_FASTEST, HMP_CHILD_SLOWEST } hmp_table_order;
bool hmp_fill_table(hmp_builder *builder, hmp_table_order order, int32_t line);

// Or row by row: hmp_end_row after the numbers of each. The default row stands for all that are not given.
enum { HMP_DEFAULT_ROW = -1 };
bool hmp_end_row(hmp_builder *builder, int64_t row, int32_t line);
bool hmp_fill_from_rows(hmp_builder *builder);

// The line of the first row that is not a distribution, or 0. One that misses 1 by rounding still counts as one.
int32_t hmp_line_of_weights(const hmp_builder *builder);
// Checks that a directed network is one, and normalises its rows.
bool hmp_finish_network(hmp_builder *builder, bool is_directed, hmp_network *network);
void hmp_builder_free(hmp_builder *builder);
