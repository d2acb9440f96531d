// The cells of a delimited file: where each is, what it may hold in place of a value, and how to find fault with it.
#pragma once

#include "io/text/delimited.h"

// Where something was first seen: a line and a column in one number, so that the least is the earliest.
typedef int64_t hmp_sighting;
#define HMP_UNSEEN INT64_MAX
enum { HMP_SIGHTING_COLUMNS = 2 * HMP_LONGEST_ROW };

typedef struct {
    hmp_delimited *file;
    const hmp_row *row;
    int column;
} hmp_cell;

static inline hmp_field hmp_cell_text(const hmp_cell *cell) { return cell->row->fields[cell->column]; }
static inline void hmp_see(hmp_sighting *first, const hmp_cell *cell) {
    if (*first == HMP_UNSEEN) *first = cell->row->line * HMP_SIGHTING_COLUMNS + cell->column;
}
static inline int64_t hmp_sighting_line(hmp_sighting sighting) { return sighting / HMP_SIGHTING_COLUMNS; }
static inline int hmp_sighting_column(hmp_sighting sighting) { return (int)(sighting % HMP_SIGHTING_COLUMNS); }

// Which of them is earliest.
int hmp_first_sighting(const hmp_sighting *sightings, int count);
bool hmp_fail_at_sighting(hmp_delimited *file, hmp_sighting sighting, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Notes the fault `"TEXT" cause`, and returns false.
bool hmp_cell_fail(const hmp_cell *cell, const char *cause);

// Notes a fault unless the name that was read from the cell is UTF-8, as all the text of a result must be.
bool hmp_check_name(const hmp_cell *cell, hmp_field name);

// Empty, or a word for it such as NA, NaN or null.
bool hmp_is_missing(hmp_field field);

// A spreadsheet shows a long number, or a name such as 4068e1, as 4.07E+04, and saves what it shows.
bool hmp_is_rounded_by_spreadsheet(hmp_field field);

// Collective. A spreadsheet's last row of sums would pass for data. `total` is where the name "Total" was first seen,
// and `last_line` that of this rank's last row.
void hmp_refuse_totals(hmp_delimited *file, hmp_sighting total, int64_t last_line);
