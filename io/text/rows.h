// Delimited text in memory, as rows of fields with line numbers.
#pragma once

#include "io/text/field.h"

#include <csv.h>

enum { HMP_LONGEST_ROW = 1 << 20 };
#define HMP_LONG_ROW_FAULT "the row is longer than the limit of 1 MiB; is a quote left open?"

typedef struct {
    char delimiter; // a space stands for any run of spaces and tabs
    char line_end;
} hmp_dialect;

typedef struct {
    const hmp_field *fields; // unquoted and trimmed
    int count;
    int64_t line;      // where it starts, from 1
    const char *text;  // as it was written
    const char *fault; // why it could not be split at the field after `count`, or NULL
} hmp_row;

// A zeroed struct is ready for hmp_split_start.
typedef struct {
    hmp_dialect dialect;
    const char *at, *end;
    const char *quote, *nul; // the next of each, or `end`
    int64_t line;
    HMP_LIST(hmp_field) fields;
    HMP_LIST(char) unquoted;
    struct csv_parser parser;
    bool parsing;
} hmp_splitter;

// The text must begin at the start of a row, and stop at the end of one.
void hmp_split_start(hmp_splitter *splitter, hmp_dialect dialect, const char *text, size_t length, int64_t line);
// False at the end. Passes over rows whose fields are all empty. The row is valid until the next call.
bool hmp_split_next(hmp_splitter *splitter, hmp_row *row);
void hmp_splitter_free(hmp_splitter *splitter);

// These three take text that begins at the start of a line; `quoted` says that it is within a quoted field.
// Just past the line end of the first row, or of the last whole row. NULL if there is none.
const char *hmp_first_row_end(hmp_dialect dialect, const char *text, const char *end, bool quoted);
const char *hmp_last_row_end(hmp_dialect dialect, const char *text, const char *end);
bool hmp_ends_quoted(hmp_dialect dialect, const char *text, const char *end, bool quoted);

int64_t hmp_count_lines(hmp_dialect dialect, const char *text, const char *end);
