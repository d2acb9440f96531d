// A model's data from delimited text.

#include "io/models/series_rows.h"
#include "io/text/real_cells.h"

#include <math.h>

typedef struct {
    hmp_data_rows *rows;
    hmp_data_column *columns;
    hmp_decimal_marks marks;
    int64_t last_line;
    hmp_sighting total; // as a sequence's name
} table;

static bool take_cell(table *at, const hmp_cell *cell, double *cells) {
    const hmp_data_column *column = &at->columns[cell->column];
    const hmp_field field = hmp_cell_text(cell);
    hmp_series *series = at->rows->series;
    if (column->role == HMP_IGNORED_COLUMN) return true;
    if (column->role == HMP_SEQUENCE_COLUMN) {
        HMP_PUSH(at->rows->sequence, hmp_names_add(&series->names, field.text, hmp_field_length(field)));
        if (hmp_field_is(field, "Total")) hmp_see(&at->total, cell);
        if (!hmp_check_name(cell, field)) return false;
        return hmp_field_length(field) > 0 || hmp_cell_fail(cell, "names no sequence");
    }
    if (column->role == HMP_STEP_COLUMN) {
        const double step = hmp_real_or_nan(&at->marks, cell);
        if (!hmp_is_step(step)) return hmp_cell_fail(cell, "is not a whole number, as a step must be");
        HMP_PUSH(at->rows->step, (int64_t)step);
        return true;
    }
    if (!column->variable->is_discrete) return hmp_read_real(&at->marks, cell, NULL, &cells[column->cell]);
    const hmp_index state = hmp_state_named(column->variable, field.text, hmp_field_length(field));
    if (state != HMP_NONE) cells[column->cell] = state;
    return state != HMP_NONE || hmp_is_missing(field) ||
           hmp_cell_fail(cell,
                         hmp_state_advice(column->variable, hmp_field_string(field, &series->arena), &series->arena));
}

// Under the header, dashes stand for units, unless they name states.
static bool is_units(const table *at, const hmp_text_layout *layout, const hmp_row *row) {
    if (row->line != layout->first_row.line || !hmp_is_row_of_dashes(row)) return false;
    for (int c = 0; c < row->count; c++) {
        const hmp_model_variable *variable = at->columns[c].variable;
        const hmp_field field = row->fields[c];
        if (variable && variable->is_discrete &&
            hmp_state_named(variable, field.text, hmp_field_length(field)) != HMP_NONE)
            return false;
    }
    return true;
}

static bool refuse_gap(hmp_delimited *file, int64_t line) {
    return hmp_delimited_fail(file, line, HMP_NONE,
                              "this line could be a step with nothing observed, or no step; write NA for what is "
                              "missing, or remove the line, or number the steps in a column");
}

static bool take_row(hmp_delimited *file, const hmp_row *row, void *context) {
    table *at = context;
    const hmp_data_rows *rows = at->rows;
    const bool counts_steps = rows->series->model->has_steps && !rows->has_steps && !rows->has_sequences;
    if (is_units(at, &file->layout, row)) return !counts_steps || refuse_gap(file, row->line);
    if (counts_steps && rows->count && row->line > at->last_line + 1) return refuse_gap(file, at->last_line + 1);
    if (counts_steps && !rows->count && file->layout.starts_empty) return refuse_gap(file, file->layout.line);
    at->last_line = row->line;
    hmp_note_line(rows->series, rows->count, row->line);
    double *cells = hmp_add_data_rows(at->rows, 1);
    for (int c = 0; c < file->layout.width; c++)
        if (!take_cell(at, &(hmp_cell){file, row, c}, cells)) return false;
    return true;
}

static bool is_heading(hmp_field field, const void *rows) {
    return hmp_find_heading(rows, field.text, hmp_field_length(field)) != HMP_NONE;
}

static bool bind_header(table *at, hmp_delimited *file) {
    const hmp_text_layout *layout = &file->layout;
    hmp_arena *arena = &at->rows->series->arena;
    if (!layout->names)
        return hmp_delimited_fail(file, layout->line, HMP_NONE,
                                  "the data needs a header that names the model's variables");
    at->columns = HMP_NEW(arena, hmp_data_column, layout->width);
    for (int c = 0; c < layout->width; c++) {
        const char *fault = hmp_bind_column(at->rows, hmp_field_string(layout->names[c], arena), &at->columns[c]);
        if (fault) return hmp_delimited_fail(file, layout->header_line, c, "%s", fault);
    }
    return true;
}

bool hmp_read_csv_rows(hmp_data_rows *rows, hmp_error *error) {
    table at = {rows, .marks = hmp_unstated_decimal_marks(), .total = HMP_UNSEEN};
    hmp_delimited file;
    const bool is_open =
        hmp_delimited_open(&file, &hmp_solo, rows->file->data, (hmp_vocabulary){is_heading, rows}, error);
    if (is_open && bind_header(&at, &file)) {
        hmp_delimited_read(&file, take_row, &at);
        hmp_settle_decimal_marks(&at.marks, &file);
        hmp_refuse_totals(&file, at.total, at.last_line);
    }
    const bool is_read = is_open && hmp_delimited_check(&file, error);
    hmp_delimited_close(&file);
    return is_read;
}
