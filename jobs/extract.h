// What the commands that make a file from a result share: picking its rows, and writing the file safely.
#pragma once

#include "command.h"
#include "io/results/result_selection.h"

#include <stdio.h>

// Reads a time, if the option was given. A number is in the unit that the table is printed in, so that a printed time
// can be given back. The table may be NULL.
bool hmp_choose_time(const hmp_call *call, const char *option, const hmp_table *table, hmp_time *time,
                     hmp_error *error);

// --agent, --from and --to.
extern const hmp_option hmp_selection_options[];
// Fills in all but the table, whose times say how a number is read.
bool hmp_choose_rows(const hmp_call *call, hmp_selection *selection, hmp_error *error);

typedef bool hmp_stream_writer(void *context, FILE *stream, hmp_error *error);
// The file takes its name only once it is complete, and never replaces the result or its inputs.
bool hmp_write_extract(hmp_result *result, const char *path, hmp_stream_writer *writer, void *context,
                       hmp_error *error);
