// Tables for the eye, on stdout.
#pragma once

#include "base/memory.h"

typedef struct {
    const char **lines; // the heading, then the cells
    bool is_prose;      // it is aligned on the left
    int width;
} hmp_aligned_column;

hmp_aligned_column *hmp_new_aligned(int column_count, int line_count, hmp_arena *arena);
// Prints as many columns as fit in `most_width` characters.
void hmp_print_aligned(hmp_aligned_column *columns, int column_count, int line_count, int most_width);

static inline bool hmp_starts_character(char byte) { return ((unsigned char)byte & 0xc0) != 0x80; }
