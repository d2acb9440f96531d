// Picks a table's rows by agent and time.
#pragma once

#include "io/results/result_reader.h"

typedef struct {
    const hmp_table *table;
    const char *agent; // or NULL for all
    bool timed;
    hmp_time from, to; // inclusive
} hmp_selection;

// Takes a block of rows, of which it is to use those marked in `wanted`.
typedef bool hmp_row_visitor(void *context, hmp_row_span rows, const bool *wanted, hmp_error *error);

// Visits the rows in order, a block at a time. Refuses a selection by a column that the table lacks, or of an agent
// that the result does not know.
bool hmp_visit_rows(hmp_result *result, const hmp_selection *selection, hmp_row_visitor *visit, void *context,
                    hmp_error *error);
