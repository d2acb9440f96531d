// The cells of a result as text.

#include "io/results/result_text.h"

#include "io/text/number.h"
#include "io/text/time_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

_Static_assert((int)HMP_CELL_SIZE >= HMP_REAL_TEXT_SIZE && (int)HMP_CELL_SIZE >= HMP_TIME_TEXT_SIZE, "a cell fits");

bool hmp_read_cells(hmp_result *result, hmp_row_span rows, hmp_text_cells *cells, hmp_arena *arena, hmp_error *error) {
    cells->values = HMP_NEW(arena, const void *, cells->table->column_count);
    for (int i = 0; i < cells->table->column_count; i++) {
        const hmp_column *column = &cells->table->columns[i];
        const void *values = hmp_read_values(result, column, rows, arena, error);
        if (values && column->type == HMP_COLUMN_CODE)
            values = (const void *)hmp_decode(result, column, values, rows.count, arena, error);
        if (!values) return false;
        cells->values[i] = values;
    }
    return true;
}

const char *hmp_words_in_cell(const hmp_text_cells *cells, int column, size_t row) {
    hmp_column_type type = cells->table->columns[column].type;
    return type == HMP_COLUMN_TEXT || type == HMP_COLUMN_CODE ? ((const char *const *)cells->values[column])[row]
                                                              : NULL;
}

char *hmp_print_cell(char *text, const hmp_text_cells *cells, int column, size_t row) {
    const hmp_column *kind = &cells->table->columns[column];
    if (kind->type == HMP_COLUMN_REAL) {
        double real = ((const double *)cells->values[column])[row];
        return isnan(real) ? text : hmp_print_real(text, real);
    }
    int64_t integer = ((const int64_t *)cells->values[column])[row];
    if (kind->type == HMP_COLUMN_INTEGER) return text + snprintf(text, HMP_CELL_SIZE, "%" PRId64, integer);
    return integer == HMP_NO_TIME ? text : hmp_print_time(text, integer, kind->time_style);
}

const char *hmp_spell_cell(char room[HMP_CELL_SIZE + 1], const hmp_text_cells *cells, int column, size_t row) {
    const char *words = hmp_words_in_cell(cells, column, row);
    if (words) return words;
    *hmp_print_cell(room, cells, column, row) = '\0';
    return room;
}
