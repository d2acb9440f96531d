// The answer formats of the UAI competitions: MAR from `marginals`, MPE from `assignment`, and PR from `run`.

#include "io/results/result_export.h"

#include "io/results/result_text.h"
#include "io/text/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VARIABLE, STATE, PROBABILITY };

typedef struct {
    hmp_result *result;
    const hmp_table *table;
    const hmp_export *output;
    int64_t variables;         // seen so far
    HMP_LIST(double) marginal; // of the last
    bool is_found;
    hmp_arena arena;
} answer;

static void put_real(FILE *stream, const char *before, double value) {
    char text[HMP_REAL_TEXT_SIZE];
    (void)fprintf(stream, "%s%.*s", before, (int)(hmp_print_real(text, value) - text), text);
}

static bool read_block(answer *self, hmp_row_span rows, hmp_text_cells *cells, hmp_error *error) {
    *cells = (hmp_text_cells){self->table};
    hmp_arena_reset(&self->arena);
    return hmp_read_cells(self->result, rows, cells, &self->arena, error);
}

// The format tells variables apart by their order alone.
static bool count_variables(void *context, hmp_row_span rows, const bool *wanted, hmp_error *error) {
    answer *self = context;
    hmp_text_cells cells;
    if (!read_block(self, rows, &cells, error)) return false;
    const int64_t *variable = cells.values[VARIABLE];
    for (size_t row = 0; row < rows.count && wanted[row]; row++)
        if (variable[row] != self->variables - 1 && variable[row] != self->variables++)
            return hmp_fail(error, HMP_BAD_INPUT,
                            "%s: the UAI format needs every variable, and %" PRId64
                            " is missing; infer again without --query",
                            self->result->path, self->variables - 1);
    return true;
}

static void end_marginal(answer *self) {
    if (self->marginal.count) (void)fprintf(self->output->stream, " %zu", self->marginal.count);
    for (size_t i = 0; i < self->marginal.count; i++) put_real(self->output->stream, " ", self->marginal.items[i]);
    self->marginal.count = 0;
}

static bool write_states(void *context, hmp_row_span rows, const bool *wanted, hmp_error *error) {
    answer *self = context;
    hmp_text_cells cells;
    if (!read_block(self, rows, &cells, error)) return false;
    const int64_t *state = cells.values[STATE];
    for (size_t row = 0; row < rows.count && wanted[row]; row++) {
        if (state[row] == 0) end_marginal(self);
        if (self->table->column_count > PROBABILITY)
            HMP_PUSH(self->marginal, ((const double *)cells.values[PROBABILITY])[row]);
        else
            (void)fprintf(self->output->stream, " %" PRId64, state[row]);
    }
    return hmp_flush_export(self->output, error);
}

static bool write_variables(answer *self, const hmp_selection *selection, hmp_error *error) {
    const hmp_column *columns = self->table->columns;
    bool is_marginals = self->table->column_count > PROBABILITY;
    if (strcmp(columns[VARIABLE].name, "variable") != 0 || columns[VARIABLE].type != HMP_COLUMN_INTEGER ||
        columns[STATE].type != HMP_COLUMN_INTEGER || (is_marginals && columns[PROBABILITY].type != HMP_COLUMN_REAL))
        return hmp_fail(error, HMP_BAD_INPUT,
                        "%s: the UAI format is for numbered variables and states, and these have names",
                        self->result->path);
    if (!hmp_visit_rows(self->result, selection, count_variables, self, error)) return false;
    (void)fprintf(self->output->stream, "%s\n%" PRId64, is_marginals ? "MAR" : "MPE", self->variables);
    if (!hmp_visit_rows(self->result, selection, write_states, self, error)) return false;
    end_marginal(self);
    return true;
}

static bool write_evidence(void *context, hmp_row_span rows, const bool *wanted, hmp_error *error) {
    answer *self = context;
    hmp_text_cells cells;
    if (!read_block(self, rows, &cells, error)) return false;
    for (size_t row = 0; row < rows.count && wanted[row]; row++) {
        const char *key = hmp_words_in_cell(&cells, 0, row), *value = hmp_words_in_cell(&cells, 1, row);
        if (!key || !value || strcmp(key, "log_evidence") != 0) continue;
        put_real(self->output->stream, "PR\n", strtod(value, NULL) / M_LN10);
        self->is_found = true;
    }
    return true;
}

static bool write_answer(answer *self, const hmp_selection *selection, hmp_error *error) {
    const char *table = self->table->column_count > STATE ? self->table->name : "", *path = self->result->path;
    if (strcmp(table, "marginals") == 0 || strcmp(table, "assignment") == 0)
        return write_variables(self, selection, error);
    if (strcmp(table, "run") != 0)
        return hmp_fail(error, HMP_BAD_INPUT, "%s: the UAI format is for the tables marginals, assignment and run",
                        path);
    return hmp_visit_rows(self->result, selection, write_evidence, self, error) &&
           (self->is_found ||
            hmp_fail(error, HMP_BAD_INPUT, "%s: UAI's PR needs log_evidence, and this run has none", path));
}

bool hmp_write_uai(hmp_result *result, const hmp_selection *selection, const hmp_export *output, hmp_error *error) {
    answer self = {result, selection->table, output};
    bool is_written = write_answer(&self, selection, error);
    if (is_written) (void)fputc('\n', output->stream);
    free(self.marginal.items);
    hmp_arena_free(&self.arena);
    return is_written && hmp_flush_export(output, error);
}
