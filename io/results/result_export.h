// Writes a table of a result as text, in memory that does not grow with the table. Each format has a file.
#pragma once

#include "io/results/result_selection.h"

#include <stdio.h>

typedef struct hmp_export hmp_export;
typedef bool hmp_exporter(hmp_result *result, const hmp_selection *selection, const hmp_export *output,
                          hmp_error *error);

struct hmp_export {
    FILE *stream;
    const char *name; // for messages
    bool raw;         // leave text as it is, even if a spreadsheet would run it as a formula
    hmp_exporter *write;
};

hmp_exporter hmp_write_csv, hmp_write_mot, hmp_write_geojson, hmp_write_geojson_points, hmp_write_uai;

// Fails if anything that was put on the stream could not be written.
bool hmp_flush_export(const hmp_export *output, hmp_error *error);

// One cell of text, quoted and made harmless as in a table.
void hmp_write_csv_text(FILE *stream, const char *text);
