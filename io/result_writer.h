// Writes a result as HDF5, from every rank at once. Until it is committed, the file has a temporary name.
#pragma once

#include "base/table.h"
#include "base/team.h"

// All three are collective, and their outcome is the same on every rank. A team of one rank needs no MPI.
// A program that is told to stop can remove the temporary file with hmp_remove_drafts (io/draft.h).
hmp_sink *hmp_result_create(const hmp_team *team, const char *path, hmp_error *error);
// Closes the sink and gives the file its name. If anything failed, removes the file instead.
bool hmp_result_commit(hmp_sink *sink, hmp_error *error);
// Closes the sink and removes the file.
void hmp_result_discard(hmp_sink *sink);

// The rows that a table was declared with, or 0 if there is no such table.
int64_t hmp_result_rows(const hmp_sink *sink, const char *table);
