// A text file that takes its name only once it is complete.
#pragma once

#include "io/files/draft.h"

#include <stddef.h>

enum { HMP_LONGEST_WRITTEN_LINE = 4096 };

// It must not move while it is open. A zeroed one can be ended.
typedef struct {
    hmp_draft draft;
    size_t used;
    char buffer[16 * HMP_LONGEST_WRITTEN_LINE];
} hmp_text_writer;

bool hmp_text_create(hmp_text_writer *writer, const char *path, hmp_error *error);
// Where the next line goes. There is room for HMP_LONGEST_WRITTEN_LINE bytes.
static inline char *hmp_text_line(hmp_text_writer *writer) { return writer->buffer + writer->used; }
// Takes the line that stops at `end`, and adds its newline.
bool hmp_text_end_line(hmp_text_writer *writer, char *end, hmp_error *error);
// Writes the rest and closes the file. Its draft can then be published.
bool hmp_text_close(hmp_text_writer *writer, hmp_error *error);

// Whether the two would take one name.
bool hmp_text_same_target(const hmp_text_writer *one, const hmp_text_writer *other);
