// How a file of delimited text is laid out, as judged from its first lines.
#pragma once

#include "base/error.h"
#include "io/text/rows.h"

// Tells a header from a title: whether a field is the name of a column that the reader is looking for.
typedef struct {
    bool (*knows)(hmp_field name, const void *context); // may be NULL
    const void *context;
} hmp_vocabulary;

typedef struct {
    hmp_dialect dialect;
    int width;              // the number of columns
    const hmp_field *names; // NULL if there is no header
    int64_t header_line;
    bool ragged;       // it is the file's habit to leave off the empty fields at the end of a row
    bool starts_empty; // the line after the header has only empty fields, or none
    hmp_row first_row; // after the header; it has no fields if there is none
    size_t offset;     // where the rows start
    int64_t line;
} hmp_text_layout;

// `head` is the start of the file, and `whole` says that it is all of it. The layout's text is put in the arena.
bool hmp_find_layout(const char *path, hmp_field head, bool whole, hmp_vocabulary vocabulary, hmp_arena *arena,
                     hmp_text_layout *layout, hmp_error *error);

// The header's line, or with no header the first row's.
static inline int64_t hmp_first_line(const hmp_text_layout *layout) {
    return layout->names ? layout->header_line : layout->line;
}

// Under a header, these stand for units that there are none of. Some of the fields may be empty.
bool hmp_is_row_of_dashes(const hmp_row *row);
// A row that starts with "#", unless it has the look of a row about "#7".
static inline bool hmp_is_comment(const hmp_row *row, int width) {
    return row->text[0] == '#' && (row->count != width || (width > 1 && row->text[1] == ' '));
}
