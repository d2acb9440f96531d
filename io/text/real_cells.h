// Numbers as they are written in a file's cells. Whether 1,234 has a decimal mark depends on the rest of the
// file, so each rank notes what it sees, and they compare notes at the end.
#pragma once

#include "io/text/cells.h"
#include "io/text/time_text.h"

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
hmp_decimal_marks hmp_start_decimal_marks(const char *hint);

// A number whose every digit counts, such as a time. False, with nothing noted, if the cell holds anything else.
bool hmp_read_decimal(hmp_decimal_marks *marks, const hmp_cell *cell, hmp_decimal *number);

// A finite number, or NaN if it is missing. `hemispheres` is NULL, "NS" or "EW"; with one of those the number is an
// angle, and may also be written as 12.5S or 12°30'00"S.
bool hmp_read_real(hmp_decimal_marks *marks, const hmp_cell *cell, const char *hemispheres, double *value);

// A finite number, or else NaN. It notes nothing, so the cell can neither spoil the file nor settle its marks.
double hmp_real_or_nan(const hmp_decimal_marks *marks, const hmp_cell *cell);

// Collective. Notes a fault if a mark could be read either way.
void hmp_settle_decimal_marks(hmp_decimal_marks *marks, hmp_delimited *file);
