// A file's column of times. The order of its dates and the unit of its Unix times are each one choice for the whole
// file, so each rank notes what it sees, and they compare notes at the end.
#pragma once

#include "io/text/calendar.h"
#include "io/text/real_cells.h"
#include "io/tracking/archive_reader.h"
#include "io/tracking/columns.h"

enum { HMP_UNIX_UNITS = 4 };

// Where each thing was first seen.
typedef struct {
    hmp_sighting date, open_date;
    hmp_sighting stated_zone, blank_zone;          // in the column of zones, beside a time that has none
    hmp_sighting like_day_count, unlike_day_count; // as a spreadsheet has: 43894.629247685
    hmp_sighting like_bare_date, unlike_bare_date; // 20200304, or 2020030415 with the hour
    hmp_sighting rounded;                          // 1.58333E+12
    hmp_sighting not_in_order[HMP_DATE_ORDER_COUNT];
    hmp_sighting differs_from_next[HMP_DATE_ORDER_COUNT]; // read in this order and in the next one
    hmp_sighting clock_change[HMP_DATE_ORDER_COUNT];      // a local time that came twice or never, in this order
    hmp_sighting unit[HMP_UNIX_UNITS];
} hmp_time_sightings;

typedef struct {
    const hmp_columns *columns;
    hmp_decimal_marks *marks;
    bool geographic, is_beside_dates;
    int stated_order; // by the user, or HMP_NONE
    hmp_zone stated_zone;
    hmp_time_sightings seen;

    // Once they are settled.
    hmp_date_order order;
    hmp_time_style style;
    const char *remark; // on what was inferred, or NULL
} hmp_time_cells;

hmp_time_cells hmp_start_time_cells(const hmp_reading_hints *hints);

// The time is HMP_NO_TIME if it is missing. If `open` is given a date, that date is still to be added to the time.
bool hmp_read_time(hmp_time_cells *cells, hmp_delimited *file, const hmp_row *row, hmp_time *time, hmp_open_date *open);

// Collective. Notes a fault if the rows disagree, or leave the order of their dates in doubt.
void hmp_settle_time_cells(hmp_time_cells *cells, hmp_delimited *file);
