// Matches a data file's columns to a model's variables, and its values to their states.

#include "io/models/series_rows.h"

#include "io/text/number.h"
#include "io/text/spelling.h"

#include <stdlib.h>
#include <string.h>

int hmp_give_cells(hmp_series *series, hmp_index variable) {
    hmp_observed *observed = &series->observed[variable];
    if (observed->column == HMP_NONE) {
        observed->column = series->width;
        series->width += hmp_term_count(&series->model->variables.items[variable]);
    }
    return observed->column;
}

static bool is_ignored(const hmp_model_file *file, const char *name) {
    size_t count = 0;
    const hmp_yaml *items = file->ignored ? hmp_yaml_items(file->ignored, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (items[i].kind == HMP_YAML_SCALAR && !strcmp(items[i].text, name)) return true;
    return !*name;
}

static void list_column(hmp_data_rows *rows, const char *name, hmp_data_column column) {
    if ((size_t)hmp_names_add_string(&rows->headings, name) == rows->columns.count) HMP_PUSH(rows->columns, column);
}

void hmp_list_columns(hmp_data_rows *rows) {
    const hmp_model *model = rows->series->model;
    for (size_t v = 0; v < model->variables.count; v++) {
        const hmp_model_variable *variable = &model->variables.items[v];
        for (int i = 0; i < hmp_term_count(variable); i++) {
            const char *name = hmp_term_count(variable) == 1
                                   ? variable->column
                                   : hmp_format(&rows->series->arena, "%s.%s", variable->column, variable->parts[i]);
            list_column(rows, name, (hmp_data_column){HMP_VALUE_COLUMN, variable, i});
        }
    }
    list_column(rows, rows->file->sequence_column, (hmp_data_column){HMP_SEQUENCE_COLUMN});
    if (model->has_steps) list_column(rows, rows->file->step_column, (hmp_data_column){HMP_STEP_COLUMN});
}

void hmp_data_rows_free(hmp_data_rows *rows) {
    hmp_names_free(&rows->headings);
    free(rows->columns.items);
    free(rows->sequence.items);
    free(rows->step.items);
}

hmp_index hmp_find_heading(const hmp_data_rows *rows, const char *name, size_t length) {
    hmp_index found = hmp_names_find(&rows->headings, name, length), alike = 0;
    if (found != HMP_NONE) return found;
    for (hmp_index i = 0; i < rows->headings.count; i++)
        if (hmp_name_length(&rows->headings, i) == length && !strncasecmp(hmp_name(&rows->headings, i), name, length))
            found = i, alike++;
    return alike == 1 ? found : HMP_NONE;
}

// To pass over a column unasked would lose a misspelt variable, or run sequences together.
static const char *refuse_column(const hmp_data_rows *rows, const char *name) {
    hmp_spelling spelling = {name};
    hmp_spelling_offer_all(&spelling, &rows->headings);
    return hmp_format(&rows->series->arena, "%s has no use for the column '%s', unless it lists it under `ignore`; %s",
                      rows->series->model->path, name, hmp_spelling_advice(&spelling));
}

const char *hmp_bind_column(hmp_data_rows *rows, const char *name, hmp_data_column *column) {
    hmp_series *series = rows->series;
    *column = (hmp_data_column){HMP_IGNORED_COLUMN};
    if (is_ignored(rows->file, name)) return NULL;
    const hmp_index number = hmp_find_heading(rows, name, strlen(name));
    if (number == HMP_NONE) return refuse_column(rows, name);
    *column = rows->columns.items[number];
    if (column->is_bound) return hmp_format(&series->arena, "there are two columns called '%s'", name);
    rows->columns.items[number].is_bound = true;
    rows->has_sequences |= column->role == HMP_SEQUENCE_COLUMN;
    rows->has_steps |= column->role == HMP_STEP_COLUMN;
    if (column->variable)
        column->cell += hmp_give_cells(series, (hmp_index)(column->variable - series->model->variables.items));
    return NULL;
}

double *hmp_add_data_rows(hmp_data_rows *rows, size_t count) {
    hmp_series *series = rows->series;
    const size_t first = series->cells.count;
    series->cells.count += count * (size_t)series->width;
    HMP_RESERVE(series->cells, series->cells.count + 1);
    for (size_t i = first; i < series->cells.count; i++) series->cells.items[i] = NAN;
    rows->count += (int64_t)count;
    return series->cells.items + first;
}

hmp_index hmp_state_worth(const hmp_model_variable *variable, double value) {
    if (value >= 0 && value < variable->size && variable->values[(size_t)value] == value) return (hmp_index)value;
    for (hmp_index state = 0; state < variable->size; state++)
        if (variable->values[state] == value) return state;
    return HMP_NONE;
}

hmp_index hmp_state_named(const hmp_model_variable *variable, const char *text, size_t length) {
    double value = 0, named = 0;
    hmp_index found = length && hmp_scan_real(text, text + length, &value) == text + length
                          ? hmp_state_worth(variable, value)
                          : HMP_NONE;
    const char *name = found == HMP_NONE ? NULL : variable->parts[found];
    if (name && !*hmp_scan_real(name, strchr(name, 0), &named) && named == value) return found;
    found = HMP_NONE;
    for (hmp_index state = 0; state < variable->size; state++) {
        if (strncasecmp(variable->parts[state], text, length) != 0 || variable->parts[state][length]) continue;
        if (!strncmp(variable->parts[state], text, length)) return state;
        found = state;
    }
    return found;
}

const char *hmp_state_advice(const hmp_model_variable *variable, const char *text, hmp_arena *arena) {
    hmp_spelling spelling = {text};
    for (hmp_index state = 0; state < variable->size; state++) hmp_spelling_offer(&spelling, variable->parts[state]);
    return hmp_format(arena, "is no state of %s; %s", variable->name, hmp_spelling_advice(&spelling));
}

bool hmp_is_step(double value) { return value == floor(value) && fabs(value) < 0x1p52; }
