// Pads each cell to the widest of its column.

#include "aligned.h"

#include "terminal.h"

#include <string.h>

hmp_aligned_column *hmp_new_aligned(int column_count, int line_count, hmp_arena *arena) {
    hmp_aligned_column *columns = HMP_ZEROED(arena, hmp_aligned_column, column_count);
    for (int c = 0; c < column_count; c++) columns[c].lines = HMP_NEW(arena, const char *, line_count);
    return columns;
}

static int count_characters(const char *text) {
    int count = 0;
    for (; *text; text++) count += hmp_starts_character(*text);
    return count;
}

void hmp_print_aligned(hmp_aligned_column *columns, int column_count, int line_count, int most_width) {
    static const char more[] = "  ...";
    int shown = 0;
    for (int width = 0; shown < column_count; shown++) {
        hmp_aligned_column *column = &columns[shown];
        for (int line = 0; line < line_count; line++)
            column->width = HMP_MAX(column->width, count_characters(column->lines[line]));
        width += column->width + 2;
        if (shown && width + (int)strlen(more) > most_width) break;
    }
    for (int line = 0; line < line_count; line++) {
        int owed = 0; // spaces, which are not printed at the end of a line
        for (const hmp_aligned_column *column = columns; column < columns + shown; column++) {
            const char *text = column->lines[line];
            const int padding = column->width - count_characters(text);
            owed += 2 + (column->is_prose ? 0 : padding);
            if (*text) printf("%*s", owed, ""), owed = 0;
            hmp_print_harmless(stdout, text);
            owed += column->is_prose ? padding : 0;
        }
        printf("%*s\n", shown < column_count ? owed + (int)strlen(more) : 0, shown < column_count ? more : "");
    }
}
