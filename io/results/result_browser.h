// Single cells of a result, in any order. They are read a page at a time, and the pages are kept.
//
// A failure is remembered in `error`, and the cell then reads as missing, so a caller need not check at each step.
#pragma once

#include "io/results/result_reader.h"

typedef struct {
    hmp_result *result;
    hmp_arena *arena; // for the pages
    hmp_error *error;
} hmp_browser;

typedef struct {
    const hmp_browser *browser;
    const hmp_column *column; // NULL if the result has none such. Every cell is then missing
    int64_t rows;
    const void **pages;
} hmp_paged;

// A column of another type is damage.
hmp_paged hmp_browse(const hmp_browser *browser, const char *table, const char *column, hmp_column_type type);
// The same, and so is a column that is not there.
hmp_paged hmp_browse_needed(const hmp_browser *browser, const char *table, const char *column, hmp_column_type type);
// All of a column that must be there, as hmp_read_values gives it. On failure it has no rows.
void *hmp_whole_column(const hmp_browser *browser, const char *table, const char *column, hmp_column_type type,
                       int64_t *rows);

// A row past the end is damage, since rows are found from other cells.
double hmp_real_in(const hmp_paged *paged, int64_t row);
// An integer, a time or a code.
int64_t hmp_integer_in(const hmp_paged *paged, int64_t row);
// A text, or what a code stands for.
const char *hmp_text_in(const hmp_paged *paged, int64_t row);

// Among rows in which the column ascends, the first whose value is above `bound`, or else their end.
int64_t hmp_first_above(const hmp_paged *paged, hmp_row_span rows, int64_t bound);
// Those of them whose values are from `least` to `most`.
hmp_row_span hmp_rows_between(const hmp_paged *paged, hmp_row_span rows, int64_t least, int64_t most);

// The value of a key in a table of keys and values, or NULL.
const char *hmp_stored_fact(const hmp_browser *browser, const char *table, const char *key);
bool hmp_fact_is(const hmp_browser *browser, const char *table, const char *key, const char *value);
