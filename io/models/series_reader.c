// Gathers a model's observations, from its data and from the model file itself, and sorts the rows into sequences.

#include "io/files/hdf5_input.h"
#include "io/models/series_rows.h"
#include "io/text/cells.h"
#include "io/text/limits.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_UNLISTED_STEPS = 100000000 };

// Returns NULL, or what is wrong with the text.
static const char *parse_value(hmp_series *series, const hmp_model_variable *variable, const char *text,
                               double *value) {
    const hmp_index state = variable->is_discrete ? hmp_state_named(variable, text, strlen(text)) : HMP_NONE;
    *value = state == HMP_NONE ? NAN : (double)state;
    if (state != HMP_NONE || !strcmp(text, "~") || hmp_is_missing(hmp_field_of(text))) return NULL;
    if (variable->is_discrete) return hmp_state_advice(variable, text, &series->arena);
    return hmp_real_value.parse(text, value) ? NULL : "is not a number";
}

bool hmp_fix_variable(hmp_series *series, const char *text, hmp_error *error) {
    char *rest = hmp_format(&series->arena, "%s", text);
    hmp_index v = HMP_NONE;
    if (!hmp_find_model_variable(series->model, strsep(&rest, "="), "--set", &v, error)) return false;
    const hmp_model_variable *variable = &series->model->variables.items[v];
    if (variable->recurs)
        return hmp_fail(error, HMP_BAD_INPUT, "--set: %s has a value at each step, so give it by --data",
                        variable->name);
    double *values = HMP_NEW(&series->arena, double, variable->size);
    int count = 0;
    for (; rest && count < hmp_term_count(variable); count++) {
        const char *word = strsep(&rest, variable->is_discrete ? "" : ",");
        const char *fault = parse_value(series, variable, word, &values[count]);
        if (fault) return hmp_fail(error, HMP_BAD_INPUT, "--set: '%s' %s", word, fault);
    }
    series->observed[v].fixed = values;
    return (!rest && count == hmp_term_count(variable)) ||
           hmp_fail(error, HMP_BAD_INPUT, "--set: write %s=VALUE, with a value for each component", variable->name);
}

static bool read_value(hmp_data_rows *rows, const hmp_model_variable *variable, const hmp_yaml *node, double *cells) {
    const hmp_yaml_file *yaml = &rows->file->yaml;
    const size_t wanted = (size_t)hmp_term_count(variable);
    size_t count = 0;
    const hmp_yaml *items = hmp_yaml_items(node, &count);
    for (size_t i = 0; i < wanted; i++) {
        const hmp_yaml *item = node->kind == HMP_YAML_SCALAR ? node : count == wanted ? &items[i] : NULL;
        const char *fault = item && item->text ? parse_value(rows->series, variable, item->text, &cells[i]) : NULL;
        if (fault) return hmp_yaml_fail(yaml, item, "'%s' %s", item->text, fault);
        if (!item || !item->text || (count != wanted && !isnan(cells[i])))
            return hmp_yaml_fail(yaml, node, "a value of %s has %zu component%s", variable->name, wanted,
                                 wanted > 1 ? "s" : "");
    }
    return true;
}

// Takes a value for the whole sequence, or makes room for a list of them.
static bool start_observed(hmp_data_rows *rows, const hmp_yaml *item, size_t *steps) {
    hmp_series *series = rows->series;
    const hmp_yaml_file *yaml = &rows->file->yaml;
    const char *origin = hmp_format(&series->arena, "%s, line %zu, column %zu", yaml->path, item->line, item->column);
    hmp_index v = HMP_NONE;
    if (!hmp_find_model_variable(series->model, item->key, origin, &v, yaml->error)) return false;
    const hmp_model_variable *variable = &series->model->variables.items[v];
    if (rows->file->data && (variable->recurs || series->observed[v].column != HMP_NONE))
        return hmp_yaml_fail(yaml, item, "this model has data, so the values of %s belong there alone", item->key);
    if (!variable->recurs) {
        double *values = HMP_NEW(&series->arena, double, variable->size);
        series->observed[v].fixed = values;
        return read_value(rows, variable, item, values);
    }
    if (item->kind != HMP_YAML_LIST || item->count == 0 || (*steps && item->count != *steps))
        return hmp_yaml_fail(yaml, item, "%s needs a list with a value for every step, and ~ where it is missing",
                             item->key);
    *steps = item->count;
    hmp_give_cells(series, v);
    return true;
}

static bool read_observed(hmp_data_rows *rows) {
    const hmp_yaml *observed = rows->file->observed;
    hmp_series *series = rows->series;
    size_t steps = 0;
    for (size_t i = 0; observed && i < observed->count; i++)
        if (!start_observed(rows, &observed->items[i], &steps)) return false;
    if (rows->file->data) return true;
    double *cells = hmp_add_data_rows(rows, series->model->has_steps ? steps : 1);
    for (size_t i = 0; observed && i < observed->count; i++) {
        const hmp_yaml *item = &observed->items[i];
        const hmp_index v = hmp_names_find_string(&series->model->names, item->key);
        const hmp_model_variable *variable = &series->model->variables.items[v];
        for (size_t step = 0; variable->recurs && step < steps; step++)
            if (!read_value(rows, variable, &item->items[step],
                            cells + step * (size_t)series->width + series->observed[v].column))
                return false;
    }
    return true;
}

static hmp_index sequence_of(const hmp_data_rows *rows, int64_t row) {
    return rows->has_sequences ? rows->sequence.items[row] : 0;
}

// "data.csv, line 9", or the file alone if it has no lines.
static const char *place_of(hmp_series *series, int64_t row) {
    const int64_t line = hmp_line_of(series, row);
    return line ? hmp_format(&series->arena, "%s, line %" PRId64, series->path, line) : series->path;
}

static int64_t second_row_of(const hmp_data_rows *rows, int64_t sequence) {
    int64_t row = -1;
    for (int found = 0; found < 2;) found += sequence_of(rows, ++row) == sequence;
    return row;
}

// With a column of steps, a sequence runs from its least to its greatest.
static bool measure_sequences(hmp_data_rows *rows, hmp_error *error) {
    hmp_series *series = rows->series;
    int64_t *start = series->start, *length = start + 1;
    const int64_t most_unlisted = HMP_MIN(MOST_UNLISTED_STEPS, hmp_entry_limit() / HMP_MAX(series->width, 1));
    if (rows->has_steps) series->first_step = HMP_NEW(&series->arena, int64_t, series->count);
    for (int64_t row = 0; row < rows->count; row++) {
        const hmp_index s = sequence_of(rows, row);
        if (!rows->has_steps) {
            length[s]++;
            continue;
        }
        const int64_t step = rows->step.items[row], first = length[s] ? series->first_step[s] : step;
        series->first_step[s] = HMP_MIN(first, step);
        length[s] = HMP_MAX(first + length[s], step + 1) - series->first_step[s];
    }
    for (int64_t s = 0; s < series->count; s++) {
        if (!series->model->has_steps && length[s] > 1)
            return hmp_fail(error, HMP_BAD_INPUT, "%s: %s has several rows, but the model has nothing under each_step",
                            place_of(series, second_row_of(rows, s)), hmp_describe_sequence(series, s, &series->arena));
        if ((start[s + 1] += start[s]) > rows->count + most_unlisted)
            return hmp_fail(error, HMP_BAD_INPUT, "%s: over %" PRId64 " steps have no row; steps must count by 1",
                            rows->file->data, most_unlisted);
    }
    return true;
}

static bool sort_rows(hmp_data_rows *rows, hmp_arena *scratch, hmp_error *error) {
    hmp_series *series = rows->series;
    const size_t width = (size_t)series->width;
    const int64_t count = rows->count;
    double *unsorted = series->cells.items;
    int64_t *next = hmp_copy(scratch, series->start, (size_t)series->count, sizeof *next);
    int64_t *lines = HMP_ZEROED(scratch, int64_t, series->start[series->count]); // plus 1, of each place that is taken
    memset(&series->cells, 0, sizeof series->cells);
    double *sorted = hmp_add_data_rows(rows, (size_t)series->start[series->count]);
    for (int64_t row = 0; row < count && error->status == HMP_OK; row++) {
        const hmp_index s = sequence_of(rows, row);
        const int64_t place = rows->has_steps ? next[s] + rows->step.items[row] - series->first_step[s] : next[s]++;
        if (lines[place])
            hmp_fail(error, HMP_BAD_INPUT, "%s: step %" PRId64 " of %s has two rows%s", place_of(series, row),
                     rows->step.items[row], hmp_describe_sequence(series, s, scratch),
                     lines[place] > 1 ? hmp_format(scratch, "; the other is on line %" PRId64, lines[place] - 1) : "");
        lines[place] = hmp_line_of(series, row) + 1;
        memcpy(sorted + (size_t)place * width, unsorted + (size_t)row * width, width * sizeof *sorted);
    }
    free(unsorted);
    series->lines.count = 0;
    for (int64_t row = 0; row < series->start[series->count]; row++)
        hmp_note_line(series, row, HMP_MAX(lines[row] - 1, 0));
    return error->status == HMP_OK;
}

static bool arrange(hmp_data_rows *rows, hmp_arena *scratch, hmp_error *error) {
    hmp_series *series = rows->series;
    if (series->start) return true;
    series->count = rows->has_sequences ? series->names.count : series->model->has_steps ? 1 : rows->count;
    series->start = HMP_ZEROED(&series->arena, int64_t, series->count + 1);
    if (rows->has_sequences || rows->has_steps)
        return measure_sequences(rows, error) && sort_rows(rows, scratch, error);
    for (int64_t s = 1; s <= series->count; s++) series->start[s] = series->model->has_steps ? rows->count : s;
    return true;
}

// A value for the whole sequence may be in any of its rows, or in all.
static bool lift_lasting(hmp_data_rows *rows, hmp_index v, hmp_error *error) {
    hmp_series *series = rows->series;
    const hmp_model_variable *variable = &series->model->variables.items[v];
    if (variable->recurs || series->observed[v].column == HMP_NONE) return true;
    for (int64_t s = 0; s < series->count; s++)
        for (int i = 0; i < hmp_term_count(variable); i++) {
            double *column = series->cells.items + series->observed[v].column + i,
                   *first = column + series->start[s] * series->width;
            for (int64_t row = series->start[s] + 1; row < series->start[s + 1]; row++) {
                const double value = column[row * series->width];
                if (isnan(*first)) *first = value;
                if (!isnan(value) && value != *first)
                    return hmp_fail(error, HMP_BAD_INPUT, "%s: %s changes within %s, but it is not under each_step",
                                    place_of(series, row), variable->name,
                                    hmp_describe_sequence(series, s, &series->arena));
            }
        }
    return true;
}

static bool check_ahead(const hmp_series *series, hmp_error *error) {
    const double values = (double)series->ahead * (double)series->count * (double)series->model->variables.count;
    return values <= (double)hmp_entry_limit() ||
           hmp_fail(error, HMP_BAD_INPUT,
                    "%s: %" PRId64 " steps ahead are %.3g values to predict, and the limit is %.3g",
                    series->model->path, series->ahead, values, (double)hmp_entry_limit());
}

static bool read_data(hmp_data_rows *rows, hmp_error *error) {
    const char *path = rows->file->data;
    hmp_list_columns(rows);
    if (!(hmp_is_hdf5(path) ? hmp_read_hdf5_rows : hmp_read_csv_rows)(rows, error)) return false;
    return (rows->count > 0 && rows->series->width > 0) ||
           hmp_fail(error, HMP_BAD_INPUT, "%s has no values of the model's variables", path);
}

bool hmp_read_series(const hmp_model_file *file, hmp_series *series, hmp_error *error) {
    const size_t count = file->model.variables.count;
    *series = (hmp_series){&file->model, .ahead = file->ahead, .path = file->data};
    series->observed = HMP_NEW(&series->arena, hmp_observed, count);
    for (size_t v = 0; v < count; v++) series->observed[v] = (hmp_observed){HMP_NONE};
    hmp_data_rows rows = {file, series};
    hmp_arena scratch = {0};
    bool is_read = (!file->data || read_data(&rows, error)) && read_observed(&rows) &&
                   arrange(&rows, &scratch, error) && check_ahead(series, error);
    for (hmp_index v = 0; is_read && v < (hmp_index)count; v++) is_read = lift_lasting(&rows, v, error);
    hmp_arena_free(&scratch);
    hmp_data_rows_free(&rows);
    return is_read;
}
