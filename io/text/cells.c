// Faults of cells, and what spreadsheets and data frames leave in them.

#include "io/text/cells.h"

#include "io/text/utf8.h"

#include <stdarg.h>
#include <stdio.h>

int hmp_first_sighting(const hmp_sighting *sightings, int count) {
    int first = 0;
    for (int i = 1; i < count; i++)
        if (sightings[i] < sightings[first]) first = i;
    return first;
}

bool hmp_fail_at_sighting(hmp_delimited *file, hmp_sighting sighting, const char *format, ...) {
    char cause[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return hmp_delimited_fail(file, hmp_sighting_line(sighting), hmp_sighting_column(sighting), "%s", cause);
}

bool hmp_cell_fail(const hmp_cell *cell, const char *cause) {
    return hmp_delimited_fail(cell->file, cell->row->line, cell->column, "\"%s\" %s",
                              hmp_excerpt_of(hmp_cell_text(cell)).text, cause);
}

bool hmp_check_name(const hmp_cell *cell, hmp_field name) {
    return hmp_is_utf8(name.text, hmp_field_length(name)) ||
           hmp_delimited_fail(cell->file, cell->row->line, cell->column,
                              "the name is not UTF-8; save the file as CSV in UTF-8");
}

bool hmp_is_missing(hmp_field field) {
    static const char *const words[] = {"",     "NA",  "N/A",  "#N/A", "<NA>", "NaN",
                                        "-NaN", "NaT", "null", "None", "\\N",  "-"};
    if (field.text < field.end && hmp_is_digit(field.end[-1])) return false;
    for (size_t i = 0; i < HMP_COUNT(words); i++)
        if (hmp_field_is(field, words[i])) return true;
    return false;
}

bool hmp_is_rounded_by_spreadsheet(hmp_field field) {
    const size_t length = hmp_field_length(field);
    return length >= strlen("1E+10") && length <= strlen("1.23456E+10") && memcmp(field.end - 4, "E+", 2) == 0 &&
           hmp_is_digit(*field.text) && strchr(".,E", field.text[1]);
}

void hmp_refuse_totals(hmp_delimited *file, hmp_sighting total, int64_t last_line) {
    int64_t least[] = {total, -last_line};
    file->team->reduce(file->team, least, HMP_COUNT(least), HMP_MIN_INT64);
    if (hmp_sighting_line(least[0]) == -least[1] && file->fault_line == INT64_MAX)
        hmp_fail_at_sighting(file, least[0], "the last row looks like a spreadsheet's totals; delete it");
}
