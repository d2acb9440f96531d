// Writes a table of a result as CSV, in memory that does not grow with the table.
#pragma once

#include "io/result_selection.h"

#include <stdio.h>

typedef struct {
    FILE *stream;
    const char *name; // for messages
    bool raw;         // leave text as it is, even if a spreadsheet would run it as a formula
} hmp_csv_output;

bool hmp_write_csv(hmp_result *result, const hmp_selection *selection, const hmp_csv_output *output, hmp_error *error);
// One cell of text, quoted and made harmless as in a table.
void hmp_write_csv_text(FILE *stream, const char *text);
