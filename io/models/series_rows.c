// Matches a data file's columns to a model's variables, and reads delimited text or HDF5 into them.

#include "io/models/series_rows.h"

#include "io/text/number.h"
#include "io/text/real_cells.h"
#include "io/text/spelling.h"

#include <hdf5.h>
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

// Sets `cell` to the component.
static hmp_data_column find_column(const hmp_data_rows *rows, hmp_spelling *spelling) {
    const hmp_model *model = rows->series->model;
    for (const hmp_model_variable *variable = model->variables.items;
         variable < model->variables.items + model->variables.count; variable++)
        for (int i = 0; i < hmp_term_count(variable); i++) {
            const char *name = hmp_term_count(variable) == 1
                                   ? variable->column
                                   : hmp_format(&rows->series->arena, "%s.%s", variable->column, variable->parts[i]);
            if (!strcmp(name, spelling->word)) return (hmp_data_column){HMP_VALUE_COLUMN, variable, i};
            hmp_spelling_offer(spelling, name);
        }
    if (!strcmp(spelling->word, rows->file->sequence_column)) return (hmp_data_column){HMP_SEQUENCE_COLUMN};
    if (model->has_steps && !strcmp(spelling->word, rows->file->step_column)) return (hmp_data_column){HMP_STEP_COLUMN};
    hmp_spelling_offer(spelling, rows->file->sequence_column);
    if (model->has_steps) hmp_spelling_offer(spelling, rows->file->step_column);
    return (hmp_data_column){HMP_IGNORED_COLUMN};
}

// To pass over a column unasked would lose a misspelt variable, or run sequences together.
const char *hmp_bind_column(hmp_data_rows *rows, const char *name, hmp_data_column *column) {
    hmp_series *series = rows->series;
    *column = (hmp_data_column){HMP_IGNORED_COLUMN};
    if (is_ignored(rows->file, name)) return NULL;
    const hmp_index known = rows->columns.count;
    if (hmp_names_add(&rows->columns, name, strlen(name)) < known)
        return hmp_format(&series->arena, "there are two columns called '%s'", name);
    hmp_spelling spelling = {name};
    *column = find_column(rows, &spelling);
    rows->has_sequences |= column->role == HMP_SEQUENCE_COLUMN;
    rows->has_steps |= column->role == HMP_STEP_COLUMN;
    if (column->variable)
        column->cell += hmp_give_cells(series, (hmp_index)(column->variable - series->model->variables.items));
    if (column->role != HMP_IGNORED_COLUMN) return NULL;
    return hmp_format(&series->arena, "%s has no use for the column '%s', unless it lists it under `ignore`; %s",
                      series->model->path, name, hmp_spelling_advice(&spelling));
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

static hmp_index state_worth(const hmp_model_variable *variable, double value) {
    if (value >= 0 && value < variable->size && variable->values[(size_t)value] == value) return (hmp_index)value;
    for (hmp_index state = 0; state < variable->size; state++)
        if (variable->values[state] == value) return state;
    return HMP_NONE;
}

hmp_index hmp_state_named(const hmp_model_variable *variable, const char *text, size_t length) {
    double value = 0, named = 0;
    hmp_index found =
        length && hmp_scan_real(text, text + length, &value) == text + length ? state_worth(variable, value) : HMP_NONE;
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

static bool is_step(double value) { return value == floor(value) && fabs(value) < 0x1p52; }

// Delimited text

typedef struct {
    hmp_data_rows *rows;
    hmp_data_column *columns;
    hmp_decimal_marks marks;
    int64_t last_line;
} table;

static const char *text_of(hmp_field field, hmp_arena *arena) {
    return hmp_format(arena, "%.*s", (int)hmp_field_length(field), field.text);
}

static bool take_cell(table *at, const hmp_cell *cell, double *cells) {
    const hmp_data_column *column = &at->columns[cell->column];
    const hmp_field field = hmp_cell_text(cell);
    hmp_series *series = at->rows->series;
    if (column->role == HMP_IGNORED_COLUMN) return true;
    if (column->role == HMP_SEQUENCE_COLUMN) {
        HMP_PUSH(at->rows->sequence, hmp_names_add(&series->names, field.text, hmp_field_length(field)));
        return hmp_field_length(field) > 0 || hmp_cell_fail(cell, "names no sequence");
    }
    if (column->role == HMP_STEP_COLUMN) {
        const double step = hmp_real_or_nan(&at->marks, cell);
        if (!is_step(step)) return hmp_cell_fail(cell, "is not a whole number, as a step must be");
        HMP_PUSH(at->rows->step, (int64_t)step);
        return true;
    }
    if (!column->variable->is_discrete) return hmp_read_real(&at->marks, cell, NULL, &cells[column->cell]);
    const hmp_index state = hmp_state_named(column->variable, field.text, hmp_field_length(field));
    if (state != HMP_NONE) cells[column->cell] = state;
    return state != HMP_NONE || hmp_is_missing(field) ||
           hmp_cell_fail(cell, hmp_state_advice(column->variable, text_of(field, &series->arena), &series->arena));
}

static bool take_row(hmp_delimited *file, const hmp_row *row, void *context) {
    table *at = context;
    const hmp_data_rows *rows = at->rows;
    if (rows->series->model->has_steps && !rows->has_steps && !rows->has_sequences && rows->count &&
        row->line > at->last_line + 1)
        return hmp_delimited_fail(file, at->last_line + 1, HMP_NONE,
                                  "this line could be a step with nothing observed, or no step; write NA for what is "
                                  "missing, or remove the line, or number the steps in a column");
    at->last_line = row->line;
    double *cells = hmp_add_data_rows(at->rows, 1);
    for (int c = 0; c < file->layout.width; c++)
        if (!take_cell(at, &(hmp_cell){file, row, c}, cells)) return false;
    return true;
}

static bool is_heading(hmp_field field, const void *context) {
    const hmp_data_rows *rows = context;
    return find_column(rows, &(hmp_spelling){text_of(field, &rows->series->arena)}).role != HMP_IGNORED_COLUMN;
}

static bool bind_header(table *at, hmp_delimited *file) {
    const hmp_text_layout *layout = &file->layout;
    hmp_arena *arena = &at->rows->series->arena;
    if (!layout->names)
        return hmp_delimited_fail(file, layout->line, HMP_NONE,
                                  "the data needs a header that names the model's variables");
    at->columns = HMP_NEW(arena, hmp_data_column, layout->width);
    for (int c = 0; c < layout->width; c++) {
        const char *fault = hmp_bind_column(at->rows, text_of(layout->names[c], arena), &at->columns[c]);
        if (fault) return hmp_delimited_fail(file, layout->header_line, c, "%s", fault);
    }
    return true;
}

bool hmp_read_csv_rows(hmp_data_rows *rows, hmp_error *error) {
    table at = {rows};
    hmp_delimited file;
    const bool is_open =
        hmp_delimited_open(&file, &hmp_solo, rows->file->data, (hmp_vocabulary){is_heading, rows}, error) &&
        hmp_start_decimal_marks(&at.marks, NULL, error);
    if (is_open && bind_header(&at, &file)) {
        hmp_delimited_read(&file, take_row, &at);
        hmp_settle_decimal_marks(&at.marks, &file);
    }
    const bool is_read = is_open && hmp_delimited_check(&file, error);
    hmp_delimited_close(&file);
    return is_read;
}

// HDF5

typedef struct {
    hid_t id;
    const char *name;
    hmp_data_column column;
} dataset;

typedef struct {
    hmp_data_rows *rows;
    hmp_error *error;
    HMP_LIST(dataset) datasets;
    hsize_t shape[2]; // the second is 0 if there is one axis
} archive;

static bool refuse(const archive *at, const char *name, const char *cause) {
    return hmp_fail(at->error, HMP_BAD_INPUT, "%s, dataset '%s': %s", at->rows->file->data, name, cause);
}

static bool check_shape(archive *at, const dataset *set) {
    hsize_t shape[H5S_MAX_RANK] = {0};
    const hid_t space = H5Dget_space(set->id);
    const int axes = H5Sget_simple_extent_dims(space, shape, NULL);
    H5Sclose(space);
    if (at->datasets.count == 1) memcpy(at->shape, shape, sizeof at->shape);
    if (axes != 1 && (axes != 2 || !at->rows->series->model->has_steps || set->column.role != HMP_VALUE_COLUMN))
        return refuse(at, set->name,
                      "it must have one axis, or for a variable of a model with steps two: sequence and step");
    if ((double)shape[0] * (double)HMP_MAX(shape[1], 1) * sizeof(double) > (double)hmp_machine_memory())
        return refuse(at, set->name, "it is larger than this machine's memory");
    return !memcmp(at->shape, shape, sizeof at->shape) ||
           refuse(at, set->name, "its shape differs from that of the others");
}

static herr_t open_dataset(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    archive *at = context;
    dataset set = {.name = hmp_format(&at->rows->series->arena, "%s", name)};
    const char *fault = hmp_bind_column(at->rows, name, &set.column);
    if (!fault && set.column.role == HMP_IGNORED_COLUMN) return 0;
    if (!fault && (link->type == H5L_TYPE_EXTERNAL || (set.id = H5Dopen2(group, name, H5P_DEFAULT)) < 0))
        fault = "it is not a dataset of this file";
    if (fault) return !refuse(at, name, fault);
    HMP_PUSH(at->datasets, set);
    return !check_shape(at, &set);
}

static double fill_value_of(hid_t set) {
    double value = NAN;
    if (H5Aexists(set, "_FillValue") <= 0) return value;
    const hid_t attribute = H5Aopen(set, "_FillValue", H5P_DEFAULT), space = H5Aget_space(attribute);
    if (H5Sget_simple_extent_npoints(space) == 1) H5Aread(attribute, H5T_NATIVE_DOUBLE, &value);
    H5Sclose(space);
    H5Aclose(attribute);
    return value;
}

static bool take_number(hmp_data_rows *rows, const hmp_data_column *column, int64_t row, double value) {
    hmp_series *series = rows->series;
    if (column->role != HMP_VALUE_COLUMN && !is_step(value)) return false;
    if (column->role == HMP_STEP_COLUMN) HMP_PUSH(rows->step, (int64_t)value);
    if (column->role == HMP_SEQUENCE_COLUMN) {
        char name[HMP_REAL_TEXT_SIZE];
        const int length = snprintf(name, sizeof name, "%.0f", value);
        HMP_PUSH(rows->sequence, hmp_names_add(&series->names, name, (size_t)length));
    }
    if (column->role != HMP_VALUE_COLUMN || isnan(value)) return true;
    const bool is_discrete = column->variable->is_discrete;
    if (is_discrete) value = state_worth(column->variable, value);
    series->cells.items[row * series->width + column->cell] = value;
    return is_discrete ? value != HMP_NONE : isfinite(value);
}

static bool read_dataset(archive *at, const dataset *set, hmp_arena *scratch) {
    const hsize_t width = HMP_MAX(at->shape[1], 1), at_once = HMP_MAX((1 << 18) / width, 1);
    const double fill = fill_value_of(set->id);
    double *values = HMP_NEW(scratch, double, at_once *width);
    const hid_t space = H5Dget_space(set->id);
    for (hsize_t first = 0; first < at->shape[0] && at->error->status == HMP_OK; first += at_once) {
        const hsize_t count[] = {HMP_MIN(at_once, at->shape[0] - first), width};
        const hid_t memory = H5Screate_simple(at->shape[1] ? 2 : 1, count, NULL);
        H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){first, 0}, NULL, count, NULL);
        if (H5Dread(set->id, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT, values) < 0)
            refuse(at, set->name, "it cannot be read as numbers");
        H5Sclose(memory);
        for (hsize_t i = 0; i < count[0] * width && at->error->status == HMP_OK; i++)
            if (!take_number(at->rows, &set->column, (int64_t)(first * width + i), values[i] == fill ? NAN : values[i]))
                refuse(at, set->name,
                       hmp_format(scratch, "%g, in row %llu, is not a value that it can have", values[i],
                                  (unsigned long long)(first + i / width)));
    }
    H5Sclose(space);
    return at->error->status == HMP_OK;
}

bool hmp_read_hdf5_rows(hmp_data_rows *rows, hmp_error *error) {
    archive at = {rows, error};
    hmp_series *series = rows->series;
    hmp_arena scratch = {0};
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    const hid_t file = H5Fopen(rows->file->data, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file < 0 || H5Literate(file, H5_INDEX_NAME, H5_ITER_INC, NULL, open_dataset, &at) < 0)
        hmp_fail(error, HMP_BAD_INPUT, "%s: it cannot be read as HDF5", rows->file->data);
    if (error->status == HMP_OK) hmp_add_data_rows(rows, at.shape[0] * HMP_MAX(at.shape[1], 1));
    for (size_t i = 0; i < at.datasets.count; i++) {
        hmp_arena_reset(&scratch);
        if (error->status == HMP_OK) read_dataset(&at, &at.datasets.items[i], &scratch);
        H5Dclose(at.datasets.items[i].id);
    }
    if (file >= 0) H5Fclose(file);
    if (error->status == HMP_OK && at.shape[1]) {
        series->count = (int64_t)at.shape[0];
        series->start = HMP_NEW(&series->arena, int64_t, series->count + 1);
        for (int64_t s = 0; s <= series->count; s++) series->start[s] = s * (int64_t)at.shape[1];
    }
    free(at.datasets.items);
    hmp_arena_free(&scratch);
    return error->status == HMP_OK;
}
