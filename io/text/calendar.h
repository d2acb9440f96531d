// Dates and times of day, in their usual spellings, on the Gregorian calendar.
#pragma once

#include "io/text/field.h"
#include "io/text/time_zones.h"

#define HMP_DAY (86400 * HMP_SECOND)

typedef enum { HMP_DMY, HMP_MDY, HMP_YMD, HMP_DATE_ORDER_COUNT } hmp_date_order;

// A date's three numbers as they were written, before it is known which is which. A zeroed one is no date.
typedef struct {
    uint16_t last;
    uint8_t first, middle;
    int32_t offsets[HMP_DATE_ORDER_COUNT]; // in seconds, of a zone whose offset depends on which date it is
} hmp_open_date;

// A zeroed one is UTC.
typedef struct {
    hmp_time offset;             // ahead of UTC
    const hmp_zone_rules *rules; // or else these give the offset
} hmp_zone;

// What a text says of a moment.
typedef struct {
    bool has_date, has_clock, has_zone;
    hmp_time date;      // its midnight; HMP_NO_TIME if it is past HMP_TIME_LIMIT; 0 if it is open
    hmp_open_date open; // where the order of day and month does not show, as in 03/04/2020
    hmp_time clock;     // since midnight
    hmp_zone zone;
} hmp_calendar_text;

// Reads a date, a time of day, a zone, or any mix of them. False if the text is anything else, or there is no such day.
bool hmp_scan_calendar(const char *text, const char *end, hmp_calendar_text *found);
// An offset, an abbreviation that has only one, or any name in the tz database.
bool hmp_scan_zone(hmp_field text, hmp_zone *zone);

// Turns what the zone's clocks showed into UTC. False if they showed it twice, or never.
bool hmp_to_utc(hmp_zone zone, hmp_time *time);

// The date's midnight, or HMP_NO_TIME if in this order there is no such day within HMP_TIME_LIMIT.
hmp_time hmp_date_in_order(hmp_open_date date, hmp_date_order order);
// Adds that to a time of day, if there is a date and it has a midnight.
hmp_time hmp_close_date(hmp_open_date date, hmp_date_order order, hmp_time time);
