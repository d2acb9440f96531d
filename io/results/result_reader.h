// Reads a result file, a few rows or many at a time. It needs no MPI.
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "io/results/result_layout.h"

typedef struct {
    const char *path;
    const char *source; // the program and version that wrote it
    const hmp_table *tables;
    int table_count;
} hmp_result;

// Refuses a file that is not a result, is damaged, or has a newer format.
hmp_result *hmp_result_open(const char *path, hmp_error *error);
// Quicker, since it sees only these tables, which must be there. Their names end with NULL, and are not copied.
hmp_result *hmp_result_open_tables(const char *path, const char *const *names, hmp_error *error);
void hmp_result_close(hmp_result *result);

// Each gives NULL if there is none of that name.
const hmp_table *hmp_find_table(const hmp_result *result, const char *name);
const hmp_column *hmp_find_column(const hmp_table *table, const char *name);
const hmp_column *hmp_column_in(const hmp_result *result, const char *table, const char *column);
// Finds a column of the name and type of each that is wanted. Returns the name of the first that is missing, or NULL.
const char *hmp_find_columns(const hmp_table *table, const hmp_column *wanted, int count, const hmp_column **found);
// 0 if the table is not there.
int64_t hmp_rows_in(const hmp_result *result, const char *table);

// Returns false. `what` is the table or column that is at fault.
bool hmp_fail_as_damaged(const hmp_result *result, const char *what, hmp_error *error);

// Values of one of the result's columns, as hmp_column_type describes them, or NULL on failure.
void *hmp_read_values(hmp_result *result, const hmp_column *column, hmp_row_span rows, hmp_arena *arena,
                      hmp_error *error);
// The same for several columns.
bool hmp_read_columns(hmp_result *result, const hmp_column *const *columns, int count, hmp_row_span rows,
                      const void **values, hmp_arena *arena, hmp_error *error);
// The same as the file stores them, into room for hmp_stored_size bytes a row.
bool hmp_read_stored(hmp_result *result, const hmp_column *column, hmp_row_span rows, void *values, hmp_error *error);
// What the codes of a code column stand for; "" for HMP_NONE. The words are valid until the column's next call.
const char **hmp_decode(hmp_result *result, const hmp_column *column, const hmp_index *codes, size_t count,
                        hmp_arena *arena, hmp_error *error);
// Moves `*code`, which starts at HMP_NONE, on to the next code that stands for `word`, or back to HMP_NONE.
bool hmp_find_code(hmp_result *result, const hmp_column *column, const char *word, hmp_index *code, hmp_error *error);
