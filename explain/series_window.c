// Cuts out a window and smooths it. It ends where a filter or a lag stopped looking, so it answers as they did.

#include "explain/series_window.h"

#include "explain/explanation.h"
#include "run/sequences/sequences.h"

#include <float.h>
#include <string.h>

static const hmp_model_variable *variable_of(const hmp_series_window *window) {
    return &window->stored->file.model.variables.items[window->variable];
}

static bool is_value(const hmp_model_variable *variable, double value) {
    return isnan(value) || (variable->is_discrete ? value >= 0 && value < variable->size : isfinite(value));
}

// What does not recur is in the first row of its sequence, and so in that of the window.
static bool copy_cells(hmp_series_window *window, int64_t rows) {
    const hmp_series *whole = &window->stored->series;
    hmp_series *series = &window->series;
    const int64_t first_row = whole->start[window->when.sequence];
    HMP_RESERVE(series->cells, (size_t)(rows * series->width) + 1);
    bool is_sound = true;
    for (size_t v = 0; v < series->model->variables.count; v++) {
        const hmp_model_variable *variable = &series->model->variables.items[v];
        const hmp_observed *observed = &series->observed[v];
        for (int i = 0; i < hmp_term_count(variable); i++) {
            is_sound &= !observed->fixed || is_value(variable, observed->fixed[i]);
            for (int64_t row = 0; observed->column != HMP_NONE && row < rows; row++) {
                const int64_t source = first_row + (variable->recurs ? window->first_step + row : 0);
                double *cell = &series->cells.items[row * series->width + observed->column + i];
                *cell = hmp_real_in(&window->stored->cells, source * series->width + observed->column + i);
                is_sound &= is_value(variable, *cell);
            }
        }
    }
    return is_sound;
}

bool hmp_cut_window(hmp_series_window *window, int64_t reach) {
    const hmp_stored_series *stored = window->stored;
    const hmp_series *whole = &stored->series;
    const int64_t length = whole->start[window->when.sequence + 1] - whole->start[window->when.sequence];
    const bool recurs = variable_of(window)->recurs;
    const int64_t step = window->when.step;
    const int64_t horizon = recurs && stored->lag != HMP_NONE ? HMP_MIN(step + stored->lag + 1, length) : length;
    const int64_t end = HMP_MIN(recurs ? step + reach + 1 : 2 * reach, horizon);
    window->first_step = recurs ? HMP_MAX(HMP_MIN(step, length - 1) - reach, 0) : 0;
    window->is_whole = window->first_step == 0 && end == horizon;

    hmp_series *series = &window->series;
    *series =
        (hmp_series){whole->model, .width = whole->width, .count = 1, .ahead = recurs ? HMP_MAX(step + 1 - end, 0) : 0};
    series->observed =
        hmp_copy(&series->arena, whole->observed, whole->model->variables.count, sizeof *whole->observed);
    series->start = hmp_copy(&series->arena, (int64_t[]){0, end - window->first_step}, 2, sizeof(int64_t));
    const hmp_browser *browser = stored->cells.browser;
    return (copy_cells(window, series->start[1]) ||
            hmp_fail_as_damaged(browser->result, "observed_values", browser->error)) &&
           browser->error->status == HMP_OK;
}

// Only the one variable is wanted, so its belief is a run of rows, and their last columns.
typedef struct {
    hmp_sink sink;
    const hmp_model_variable *variable;
    int64_t first_row;
    int column_count; // of the table of beliefs
    double *belief;
} catcher;

static bool holds_beliefs(const char *table) {
    return strcmp(table, "marginals") == 0 || strcmp(table, "estimates") == 0;
}

static void on_declare(hmp_sink *sink, const hmp_table *table) {
    if (holds_beliefs(table->name)) ((catcher *)sink)->column_count = table->column_count;
}

static void on_write(hmp_sink *sink, const char *table, int64_t first_row, size_t count, const void *const *values) {
    const catcher *self = (catcher *)sink;
    const int width = self->variable->is_discrete ? 1 : 2;
    for (int i = 0; i < self->variable->size && holds_beliefs(table); i++) {
        const int64_t row = self->first_row + i - first_row;
        for (int c = 0; c < width && row >= 0 && row < (int64_t)count; c++)
            self->belief[width * i + c] = ((const double *)values[self->column_count - width + c])[row];
    }
}

bool hmp_solve_window(hmp_series_window *window, hmp_settings settings, double *belief, bool *is_exact,
                      hmp_error *error) {
    const hmp_model_variable *variable = variable_of(window);
    const int64_t first_row = variable->recurs ? (window->when.step - window->first_step) * variable->size : 0;
    catcher beliefs = {{on_declare, on_write}, variable, first_row, .belief = belief};
    hmp_quiet_run run;
    hmp_start_quiet_run(&run, settings);
    run.context.sink = &beliefs.sink;
    bool *is_wanted = HMP_ZEROED(&window->series.arena, bool, window->series.model->variables.count);
    is_wanted[window->variable] = true;
    hmp_find_gaps(&window->series);
    hmp_error failure = {0};
    hmp_infer_series(&run.context, &window->series, (hmp_request){is_wanted, false, HMP_NONE, 1}, &failure);
    const char *exact = hmp_recorded(&run.facts, "exact");
    *is_exact &= !exact || strcmp(exact, "true") == 0;
    hmp_end_quiet_run(&run);
    return hmp_has_beliefs(&failure, error);
}

// Each is a mean and a variance. Where the window is too sure, the ratio is no density, and a shift stands for it.
static void add_rest_of_normal(const double *whole, const double *local, double *belief) {
    if (!(local[1] > whole[1] && whole[1] > 0 && belief[1] > 0)) {
        if (isnan(local[0] + whole[0])) return;
        belief[0] += whole[0] - local[0];
        belief[1] = fmax(belief[1] + (whole[1] - local[1]), 0);
        return;
    }
    const double precision = 1 / whole[1] + (1 / belief[1] - 1 / local[1]);
    const double pull = (isnan(belief[0]) ? 0 : (belief[0] - whole[0]) / belief[1]) -
                        (isnan(local[0]) ? 0 : (local[0] - whole[0]) / local[1]);
    belief[0] = whole[0] + pull / precision;
    belief[1] = 1 / precision;
}

void hmp_add_rest_of_series(const hmp_model_variable *variable, const double *whole, const double *local,
                            double *belief) {
    if (!variable->is_discrete) {
        for (int i = 0; i < 2 * variable->size; i += 2) add_rest_of_normal(whole + i, local + i, belief + i);
        return;
    }
    double total = 0;
    for (int s = 0; s < variable->size; s++) {
        belief[s] = local[s] > DBL_MIN ? belief[s] / local[s] * whole[s] : fmax(belief[s], whole[s]);
        total += belief[s];
    }
    for (int s = 0; s < variable->size; s++) belief[s] /= total;
}

// The rows are ordered by sequence and then by step, and those with no step come first.
static int64_t first_row_at(const hmp_series_window *window, const char *table) {
    const hmp_browser *browser = window->stored->cells.browser;
    const hmp_column *column = hmp_column_in(browser->result, table, "sequence");
    const bool is_named = column && column->type == HMP_COLUMN_CODE;
    const hmp_paged sequences = hmp_browse(browser, table, "sequence", is_named ? HMP_COLUMN_CODE : HMP_COLUMN_INTEGER);
    const hmp_paged steps = hmp_browse(browser, table, "step", HMP_COLUMN_REAL);
    const hmp_row_span all = {0, (size_t)hmp_rows_in(browser->result, table)};
    const int64_t number = window->when.sequence + !is_named;
    int64_t low = column ? hmp_first_above(&sequences, all, number - 1) : 0;
    int64_t high = column ? hmp_first_above(&sequences, all, number) : (int64_t)all.count;
    if (!variable_of(window)->recurs) return low;
    HMP_BISECT(low, high, row, hmp_real_in(&steps, row) < (double)hmp_step_name(&window->stored->series, window->when));
    return low;
}

bool hmp_read_stored_belief(const hmp_series_window *window, double *belief) {
    const hmp_browser *browser = window->stored->cells.browser;
    const hmp_model_variable *variable = variable_of(window);
    const char *table = variable->is_discrete ? "marginals" : "estimates";
    const hmp_paged variables = hmp_browse(browser, table, "variable", HMP_COLUMN_CODE);
    const hmp_paged values =
        hmp_browse(browser, table, variable->is_discrete ? "probability" : "mean", HMP_COLUMN_REAL);
    const hmp_paged variances = hmp_browse(browser, table, "variance", HMP_COLUMN_REAL);
    int64_t row = first_row_at(window, table);
    const int64_t end = HMP_MIN(variables.rows, row + hmp_rows_in(browser->result, "states"));
    while (row < end && hmp_integer_in(&variables, row) != window->variable) row++;
    for (int i = 0; i < variable->size && row < end; i++) {
        *belief++ = hmp_real_in(&values, row + i);
        if (!variable->is_discrete) *belief++ = hmp_real_in(&variances, row + i);
    }
    return row < end;
}
