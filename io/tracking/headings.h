// What a column's heading says: a name, in any case and with any punctuation, and perhaps a unit or a time zone.
#pragma once

#include "io/text/field.h"
#include "io/tracking/column_names.h"

enum { HMP_LONGEST_HEADING = 63, HMP_NO_MATCH = 1 << 30 };

// Only letters and digits, in lower case. "Fix Time_ms (UTC+2)" has the name "fixtimems" and the remark "utc2".
typedef struct {
    char name[HMP_LONGEST_HEADING + 1], remark[HMP_LONGEST_HEADING + 1];
    uint64_t word_starts; // a bit for each letter of the name
} hmp_heading;

hmp_heading hmp_read_heading(hmp_field field);
// False unless it has one in brackets.
bool hmp_heading_zone(hmp_field field, hmp_zone *zone);

// How well the heading fits the kind: 0 is best, and HMP_NO_MATCH is not at all.
int hmp_heading_rank(const hmp_heading *heading, const hmp_column_kind *kind);
// The first kind that it fits, or NULL.
const hmp_column_kind *hmp_kind_called(hmp_field name);

// The unit that the heading ends with or has in brackets, or NULL.
const hmp_unit *hmp_heading_unit(const hmp_heading *heading, hmp_quantity quantity);
// Advice, if what is in its brackets changes the values in a way that hmp cannot tell. Otherwise NULL.
const char *hmp_heading_doubt(const hmp_heading *heading, hmp_quantity quantity);
// The unit of that spelling, or NULL.
const hmp_unit *hmp_unit_spelt(const char *spelling, hmp_quantity quantity);
