// Writes the model as YAML and the series' arrays as tables, and checks them as they are read back.

#include "io/results/stored_series.h"

#include "base/rows.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t count_terms(const hmp_model *model) {
    size_t count = 0;
    for (size_t v = 0; v < model->variables.count; v++) count += (size_t)hmp_term_count(&model->variables.items[v]);
    return count;
}

static void store_terms(const hmp_context *context, const hmp_series *series, hmp_arena *arena) {
    const hmp_table_form form = {
        "observed_terms",
        {{"variable", HMP_COLUMN_CODE, .description = "once for each component", .names = "variables/variable"},
         {"place", HMP_COLUMN_INTEGER, .description = "among the values of a step, or -1"},
         {"value", .description = "if it has one for every sequence"}}};
    const hmp_rows rows = hmp_new_rows(&form, count_terms(series->model), arena);
    size_t row = 0;
    for (hmp_index v = 0; v < (hmp_index)series->model->variables.count; v++)
        for (int i = 0; i < hmp_term_count(&series->model->variables.items[v]); i++, row++) {
            const hmp_observed *observed = &series->observed[v];
            rows.cells[0].code[row] = v;
            rows.cells[1].integer[row] =
                observed->fixed || observed->column == HMP_NONE ? HMP_NONE : observed->column + i;
            rows.cells[2].real[row] = observed->fixed ? observed->fixed[i] : NAN;
        }
    hmp_write_whole(context->sink, context->team, &rows, row);
}

static void store_sequences(const hmp_context *context, const hmp_series *series, hmp_arena *arena) {
    const hmp_table_form form = {"observed_sequences",
                                 {{"first_step", HMP_COLUMN_INTEGER, .description = "as the data numbers it"},
                                  {"steps", HMP_COLUMN_INTEGER, .description = "that it has in observed_values"}}};
    const hmp_rows rows = hmp_new_rows(&form, (size_t)series->count, arena);
    for (int64_t s = 0; s < series->count; s++) {
        rows.cells[0].integer[s] = hmp_step_name(series, (hmp_when){s});
        rows.cells[1].integer[s] = series->start[s + 1] - series->start[s];
    }
    hmp_write_whole(context->sink, context->team, &rows, (size_t)series->count);
}

void hmp_store_series(const hmp_context *context, const hmp_model_file *file, const hmp_series *series,
                      const hmp_request *request) {
    if (request->every > 1) return;
    hmp_facts facts = {0};
    hmp_fact_text(&facts, "path", file->model.path);
    hmp_fact_text(&facts, "data", file->data ? file->data : file->model.path);
    hmp_fact_text(&facts, "text", hmp_model_as_text(file, &facts.text));
    hmp_fact_integer(&facts, "values_in_a_step", series->width);
    hmp_fact_integer(&facts, "ahead", series->ahead);
    hmp_fact_integer(&facts, "lag", request->lag);
    hmp_facts_write(&facts, "model_file", context->team, context->sink);
    store_terms(context, series, &facts.text);
    store_sequences(context, series, &facts.text);
    hmp_write_column(context->sink, context->team, "observed_values",
                     (hmp_column){"value", .description = "by sequence, step and place; a state goes by its number"},
                     series->cells.items, (size_t)(series->start[series->count] * series->width));
    hmp_facts_free(&facts);
}

// The reader of model files wants a file, so it gets one in memory.
static bool recall_model(const hmp_browser *browser, const char *text, hmp_model_file *file) {
    const int descriptor = memfd_create("model", MFD_CLOEXEC);
    const bool is_written = descriptor >= 0 && write(descriptor, text, strlen(text)) == (ssize_t)strlen(text);
    if (!is_written) hmp_fail(browser->error, HMP_FAILED, "cannot make a file in memory: %s", strerror(errno));
    const bool is_read = is_written && hmp_read_model_file(hmp_format(browser->arena, "/proc/self/fd/%d", descriptor),
                                                           file, &(hmp_error){0});
    if (descriptor >= 0) (void)close(descriptor);
    file->yaml.error = NULL;
    return is_read && !file->lattice.arcs;
}

static bool read_count(const hmp_browser *browser, const char *key, int64_t least, int64_t *count) {
    const char *text = hmp_stored_fact(browser, "model_file", key);
    *count = text ? strtoll(text, NULL, 10) : INT64_MIN;
    return *count >= least && *count <= INT32_MAX;
}

static bool recall_terms(const hmp_browser *browser, hmp_series *series) {
    int64_t count = 0;
    const int64_t *place = hmp_whole_column(browser, "observed_terms", "place", HMP_COLUMN_INTEGER, &count);
    const double *value = hmp_whole_column(browser, "observed_terms", "value", HMP_COLUMN_REAL, &count);
    if (!place || !value || (size_t)count != count_terms(series->model) || series->width > count) return false;
    series->observed = HMP_NEW(&series->arena, hmp_observed, series->model->variables.count);
    for (size_t v = 0; v < series->model->variables.count; v++) {
        const int terms = hmp_term_count(&series->model->variables.items[v]);
        bool is_fixed = false;
        for (int i = 0; i < terms; i++) is_fixed |= !isnan(value[i]);
        if (*place < HMP_NONE || (*place >= 0 && *place > series->width - terms)) return false;
        series->observed[v] = (hmp_observed){(int)*place, is_fixed ? value : NULL};
        place += terms, value += terms;
    }
    return true;
}

static bool recall_sequences(const hmp_browser *browser, hmp_series *series, int64_t cell_count) {
    series->first_step =
        hmp_whole_column(browser, "observed_sequences", "first_step", HMP_COLUMN_INTEGER, &series->count);
    const int64_t *steps = hmp_whole_column(browser, "observed_sequences", "steps", HMP_COLUMN_INTEGER, &series->count);
    if (!series->first_step || !steps || series->count == 0) return false;
    series->start = HMP_ZEROED(&series->arena, int64_t, series->count + 1);
    for (int64_t s = 0; s < series->count; s++) {
        if (steps[s] < !series->model->has_steps || steps[s] > INT64_C(1) << 40 ||
            series->start[s] > INT64_C(1) << 40 || series->first_step[s] < INT64_MIN / 2 ||
            series->first_step[s] > INT64_MAX / 2)
            return false;
        series->start[s + 1] = series->start[s] + steps[s];
    }
    return series->start[series->count] * series->width == cell_count;
}

bool hmp_recall_series(const hmp_browser *browser, hmp_stored_series *stored) {
    *stored = (hmp_stored_series){.model_path = hmp_stored_fact(browser, "model_file", "path"),
                                  .data_path = hmp_stored_fact(browser, "model_file", "data"),
                                  .series = {&stored->file.model},
                                  .cells = hmp_browse_needed(browser, "observed_values", "value", HMP_COLUMN_REAL)};
    const char *text = hmp_stored_fact(browser, "model_file", "text");
    int64_t width = 0;
    bool is_read = text && stored->model_path && stored->data_path && recall_model(browser, text, &stored->file) &&
                   read_count(browser, "values_in_a_step", 0, &width) &&
                   read_count(browser, "lag", HMP_NONE, &stored->lag) &&
                   read_count(browser, "ahead", 0, &stored->series.ahead);
    stored->file.model.path = browser->result->path;
    stored->series.width = (int)width;
    is_read = is_read && recall_terms(browser, &stored->series) &&
              recall_sequences(browser, &stored->series, stored->cells.rows);
    return is_read || hmp_fail_as_damaged(browser->result, "its model", browser->error);
}

void hmp_stored_series_free(hmp_stored_series *stored) {
    hmp_series_free(&stored->series);
    hmp_model_file_free(&stored->file);
}
