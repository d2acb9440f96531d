// Writes the answer of a method as the table `marginals` or `assignment`.

#include "run/networks/answer.h"

#include "message/table.h"

#include <math.h>
#include <string.h>

enum { ROWS_AT_ONCE = 1 << 15 };

typedef struct {
    const hmp_network *network;
    const char *table;
    hmp_sink *sink;
    int64_t first_row;
    size_t count;
    int64_t variable[ROWS_AT_ONCE], state[ROWS_AT_ONCE];
    const char *variable_name[ROWS_AT_ONCE], *state_name[ROWS_AT_ONCE];
    double probability[ROWS_AT_ONCE], standard_error[ROWS_AT_ONCE];
} row_buffer;

static void flush(row_buffer *rows) {
    const void *columns[] = {rows->network->variable_names.count ? (void *)rows->variable_name : rows->variable,
                             rows->network->state_names ? (void *)rows->state_name : rows->state, rows->probability,
                             rows->standard_error};
    if (rows->count > 0) rows->sink->write(rows->sink, rows->table, rows->first_row, rows->count, columns);
    rows->first_row += (int64_t)rows->count;
    rows->count = 0;
}

// `first` is the place of the variable's first state in the answer.
static void add_row(row_buffer *rows, const hmp_answer *answer, hmp_id variable, size_t first, size_t state) {
    const hmp_network *network = rows->network;
    size_t row = rows->count++;
    rows->variable[row] = network->first_variable + variable;
    rows->state[row] = (int64_t)state;
    if (network->variable_names.count)
        rows->variable_name[row] = hmp_name(&network->variable_names, (hmp_index)variable);
    if (network->state_names) rows->state_name[row] = network->state_names[variable][state];
    rows->probability[row] = answer->probability[first + state];
    if (answer->standard_error) rows->standard_error[row] = answer->standard_error[first + state];
    if (rows->count == ROWS_AT_ONCE) flush(rows);
}

// Which of this rank's variables it writes.
static const bool *choose_variables(const hmp_team *team, const hmp_network *network, const hmp_question *question,
                                    hmp_arena *arena) {
    bool writes = !network->is_whole || team->rank == 0, *chosen = HMP_NEW(arena, bool, network->variable_count);
    memset(chosen, writes && question->query_count == 0, (size_t)network->variable_count);
    for (size_t i = 0; writes && i < question->query_count; i++) {
        hmp_id variable = question->queries[i] - network->first_variable;
        if (variable >= 0 && variable < network->variable_count) chosen[variable] = true;
    }
    return chosen;
}

// Only a whole network has names, so every rank finds the same widths.
static void declare(hmp_sink *sink, const hmp_network *network, hmp_table table) {
    hmp_column columns[] = {
        {"variable", network->variable_names.count ? HMP_COLUMN_TEXT : HMP_COLUMN_INTEGER,
         .description = "its name or number"},
        {"state", network->state_names ? HMP_COLUMN_TEXT : HMP_COLUMN_INTEGER, .description = "its name or number"},
        {"probability", HMP_COLUMN_REAL, .description = "of the state, given the evidence"},
        {"standard_error", HMP_COLUMN_REAL, .description = "of the probability, from sampling"},
    };
    for (hmp_index v = 0; v < network->variable_names.count; v++)
        columns[0].width = HMP_MAX(columns[0].width, hmp_name_length(&network->variable_names, v));
    for (hmp_id v = 0; network->state_names && v < network->variable_count; v++) {
        size_t width = hmp_text_width(network->state_names[v], (size_t)network->states[v]);
        columns[1].width = HMP_MAX(columns[1].width, width);
    }
    table.columns = columns;
    sink->declare(sink, &table);
}

void hmp_write_answer(const hmp_context *context, const hmp_network *network, const hmp_question *question,
                      const hmp_answer *answer) {
    hmp_arena arena = {0};
    bool is_map = question->task == HMP_TASK_MAP;
    const bool *chosen = choose_variables(context->team, network, question, &arena);
    int64_t count = 0;
    for (hmp_id v = 0; v < network->variable_count; v++) count += chosen[v] ? (is_map ? 1 : network->states[v]) : 0;

    row_buffer *rows = HMP_NEW(&arena, row_buffer, 1);
    rows->network = network;
    rows->table = is_map ? "assignment" : "marginals";
    rows->sink = context->sink;
    rows->first_row = hmp_sum_below(context->team, count);
    rows->count = 0;
    int column_count = is_map ? 2 : 3 + (answer->standard_error != NULL);
    declare(context->sink, network, (hmp_table){rows->table, NULL, column_count, hmp_sum(context->team, count)});
    size_t first = 0;
    for (hmp_id v = 0; v < network->variable_count; first += (size_t)network->states[v++]) {
        size_t states = chosen[v] ? (size_t)network->states[v] : 0;
        if (is_map && chosen[v]) add_row(rows, answer, v, first, hmp_heaviest(answer->probability + first, states));
        for (size_t state = 0; !is_map && state < states; state++) add_row(rows, answer, v, first, state);
    }
    flush(rows);
    hmp_arena_free(&arena);

    hmp_fact_text(context->run, "method", answer->method ? answer->method : question->method);
    hmp_fact_text(context->run, "exact", answer->is_exact ? "true" : "false");
    if (!isnan(answer->log_weight))
        hmp_fact_real(context->run, is_map ? "log_map" : "log_evidence", answer->log_weight);
}
