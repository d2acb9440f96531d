// The cells of a result as text.
#pragma once

#include "io/results/result_reader.h"

// Some rows of one table. Codes have become the words that they stand for, so they are held as text is.
typedef struct {
    const hmp_table *table;
    const void **values; // an array for each column
} hmp_text_cells;

bool hmp_read_cells(hmp_result *result, hmp_row_span rows, hmp_text_cells *cells, hmp_arena *arena, hmp_error *error);

// The cell's text, or NULL if it is a number or a time.
const char *hmp_words_in_cell(const hmp_text_cells *cells, int column, size_t row);

// Writes a number or a time so that it reads back exactly, or nothing if it is missing. Adds no NUL; returns the end.
enum { HMP_CELL_SIZE = 40 };
char *hmp_print_cell(char *text, const hmp_text_cells *cells, int column, size_t row);
// Either of those, ended by a NUL. A number or a time is written in `room`.
const char *hmp_spell_cell(char room[HMP_CELL_SIZE + 1], const hmp_text_cells *cells, int column, size_t row);
