// How tables are laid out in a result file, so that netCDF's tools can read it too. docs/results.md has the format.
#pragma once

#include "base/table.h"

#include <hdf5.h>

#define HMP_RESULT_FORMAT "hmp result"
enum { HMP_RESULT_VERSION = 1 };

// Call before any use of HDF5. It then prints nothing, and does nothing at exit.
bool hmp_hdf5_start(void);

// Makes an empty result, or returns a negative id. Collective under the MPI-IO driver, as is hmp_layout_table.
hid_t hmp_layout_file(const char *path, hid_t access);
// Makes a table, and gives where in the file each column starts. Its values lie there one after another, in this
// machine's byte order, and are left unwritten.
bool hmp_layout_table(hid_t file, const hmp_table *table, int64_t *offsets);

// The bytes that one value takes in the file.
size_t hmp_stored_size(const hmp_column *column);
// No fewer than the bytes that the table adds to the file.
int64_t hmp_layout_size(const hmp_table *table);
