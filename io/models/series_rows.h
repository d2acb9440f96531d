// The rows of a model's data as they are in a file, on their way to being sequences.
#pragma once

#include "io/models/model_file.h"

typedef struct {
    enum { HMP_IGNORED_COLUMN, HMP_SEQUENCE_COLUMN, HMP_STEP_COLUMN, HMP_VALUE_COLUMN } role;
    const hmp_model_variable *variable;
    int cell; // in a row of the series; until the column is bound, the variable's component
    bool is_bound;
} hmp_data_column;

// The cells go straight into the series, in the file's order.
typedef struct {
    const hmp_model_file *file;
    hmp_series *series;
    hmp_names headings; // that the model has a use for
    HMP_LIST(hmp_data_column) columns;
    int64_t count;
    bool has_sequences, has_steps; // as columns
    HMP_LIST(hmp_index) sequence;  // of each row, among the series' names
    HMP_LIST(int64_t) step;
} hmp_data_rows;

// Fills in `headings` and `columns`.
void hmp_list_columns(hmp_data_rows *rows);
void hmp_data_rows_free(hmp_data_rows *rows);
// Its number among them, or HMP_NONE. Case counts only where it tells two apart.
hmp_index hmp_find_heading(const hmp_data_rows *rows, const char *name, size_t length);
// Finds what a column is for. Returns NULL, or why it cannot be used.
const char *hmp_bind_column(hmp_data_rows *rows, const char *name, hmp_data_column *column);
// Gives a variable its cells, before there are any rows. Returns the first.
int hmp_give_cells(hmp_series *series, hmp_index variable);
// Adds rows in which everything is missing, and returns the first.
double *hmp_add_data_rows(hmp_data_rows *rows, size_t count);
bool hmp_is_step(double value);
// The state that stands for that number, or HMP_NONE.
hmp_index hmp_state_worth(const hmp_model_variable *variable, double value);
// The state with that name, or with that number in any spelling; or HMP_NONE.
hmp_index hmp_state_named(const hmp_model_variable *variable, const char *text, size_t length);
const char *hmp_state_advice(const hmp_model_variable *variable, const char *text, hmp_arena *arena);

bool hmp_read_hdf5_rows(hmp_data_rows *rows, hmp_error *error);
bool hmp_read_csv_rows(hmp_data_rows *rows, hmp_error *error);
