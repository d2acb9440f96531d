// How tables are laid out in a result file, so that netCDF's tools can read it too. docs/results.md has the format.
#pragma once

#include "base/table.h"

#include <hdf5.h>

#define HMP_RESULT_FORMAT "hmp result"
enum { HMP_RESULT_VERSION = 1 };

typedef struct {
    int64_t first;
    size_t count;
} hmp_row_span;

// Makes an empty result, or returns a negative id. Collective under the MPI-IO driver, as is hmp_layout_table.
hid_t hmp_layout_file(const char *path, hid_t access);
// Makes a table with its values unwritten. The caller closes each of `datasets`, one for a column, that is not
// negative.
bool hmp_layout_table(hid_t file, const hmp_table *table, bool is_compressed, hid_t *datasets);
// In a compressed table, the rows in each chunk of a column, which is shuffled and deflated. 0 if it is too small.
size_t hmp_chunk_rows(const hmp_column *column, int64_t rows);

// Writes values that are already as the file stores them. Not collective.
bool hmp_put_rows(hid_t dataset, hmp_row_span rows, const void *values);
// Reads values, as `type`.
bool hmp_get_rows(hid_t dataset, hmp_row_span rows, hid_t type, void *values);

// The type of a value in the file, or of one letter of it.
hid_t hmp_stored_type(const hmp_column *column);
// The bytes that one value takes in the file.
size_t hmp_stored_size(const hmp_column *column);
// No fewer than the bytes that the table adds to the file.
int64_t hmp_layout_size(const hmp_table *table);
