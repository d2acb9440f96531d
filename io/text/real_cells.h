// Numbers as they are written in a file's cells. Whether 1,234 has a decimal mark depends on the rest of the
// file, so each rank notes what it sees, and they compare notes at the end.
#pragma once

#include "io/text/delimited.h"
#include "io/text/time_text.h"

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

enum { HMP_POINT, HMP_COMMA, HMP_MARKS };

typedef struct {
    char stated;                      // '.', ',' or 0
    char usual;                       // the one that is tried first
    const char *advice;               // where the mark is in doubt
    hmp_sighting certain[HMP_MARKS];  // as in 0.125
    hmp_sighting doubtful[HMP_MARKS]; // as in 1.250, where it could mark thousands
} hmp_decimal_marks;

// For a file whose mark no option can state.
hmp_decimal_marks hmp_unstated_decimal_marks(void);
// `hint` is "point", "comma" or NULL.
bool hmp_start_decimal_marks(hmp_decimal_marks *marks, const char *hint, hmp_error *error);

// A number whose every digit counts, such as a time. False, with nothing noted, if the cell holds anything else.
bool hmp_read_decimal(hmp_decimal_marks *marks, const hmp_cell *cell, hmp_decimal *number);

// A finite number, or NaN if it is missing. `hemispheres` is NULL, "NS" or "EW"; with one of those the number is an
// angle, and may also be written as 12.5S or 12°30'00"S.
bool hmp_read_real(hmp_decimal_marks *marks, const hmp_cell *cell, const char *hemispheres, double *value);

// A finite number, or else NaN. It notes nothing, so the cell can neither spoil the file nor settle its marks.
double hmp_real_or_nan(const hmp_decimal_marks *marks, const hmp_cell *cell);

// Collective. Notes a fault if a mark could be read either way.
void hmp_settle_decimal_marks(hmp_decimal_marks *marks, hmp_delimited *file);
