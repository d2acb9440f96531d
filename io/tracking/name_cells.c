// Agents' names from cells.

#include "io/tracking/name_cells.h"

#include "io/text/number.h"
#include "io/text/utf8.h"

#include <math.h>
#include <stdio.h>

// MATLAB and NumPy save a whole table in one format, so that agent 2 becomes 2.0000000e+00.
static bool is_saved_as_real(hmp_field name, double *number) {
    if (hmp_field_length(name) < strlen("2.000000e+00") || name.text[1] != '.') return false;
    return memchr(name.text, '+', hmp_field_length(name)) && hmp_scan_real(name.text, name.end, number) == name.end &&
           *number < 1e15 && *number == floor(*number);
}

static bool check_new_name(hmp_name_cells *cells, const hmp_cell *cell, hmp_field name) {
    if (hmp_field_is(name, "Total")) hmp_see(&cells->total, cell);
    if (hmp_is_rounded_by_spreadsheet(name))
        return hmp_cell_fail(cell, "is a name that a spreadsheet has rounded, so it may stand for several agents; use "
                                   "the original file, or import this column as text");
    return hmp_check_name(cell, name);
}

__attribute__((noinline)) static bool look_up(hmp_name_cells *cells, const hmp_cell *cell, hmp_index *number) {
    hmp_field name = hmp_cell_text(cell);
    char digits[HMP_REAL_TEXT_SIZE];
    double whole = 0;
    if (is_saved_as_real(name, &whole))
        name = (hmp_field){digits, digits + snprintf(digits, sizeof digits, "%.0f", whole)};
    const hmp_arena mark = cell->file->arena;
    *number = hmp_names_find(cells->names, name.text, hmp_field_length(name));
    if (*number != HMP_NONE || name.text == name.end) return true;
    name = hmp_composed(name, &cell->file->arena);
    *number = hmp_names_add(cells->names, name.text, hmp_field_length(name));
    const bool is_good = check_new_name(cells, cell, name);
    hmp_arena_rewind(&cell->file->arena, mark);
    return is_good;
}

// Most names are short, and were in a recent row.
bool hmp_read_name(hmp_name_cells *cells, const hmp_cell *cell, hmp_index *number) {
    const hmp_field name = hmp_cell_text(cell);
    hmp_packed_text text;
    if (!hmp_pack_text(name.text, name.end, &text)) return look_up(cells, cell, number);
    const uint64_t mixed = text.head ^ text.tail, hash = (mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    hmp_recent_name *recent = &cells->recent[hash >> (64 - HMP_RECENT_NAME_BITS)];
    if (recent->text.head == text.head && recent->text.tail == text.tail) return *number = recent->number, true;
    if (!look_up(cells, cell, number)) return false;
    *recent = (hmp_recent_name){text, *number};
    return true;
}
