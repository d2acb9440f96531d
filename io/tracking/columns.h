// Which column of a file stands for what.
#pragma once

#include "io/text/delimited.h"
#include "io/tracking/column_names.h"
#include "model/scene/scene.h"

typedef struct {
    const hmp_column_kind *kind; // NULL if the file has no such column
    int index;
    const hmp_unit *unit;             // NULL unless the header gives one
    bool wished;                      // not guessed; also if the wish was for none
    bool called_date;                 // and guessed from that
    bool is_detail;                   // one of HMP_DETAIL_ROLES, beside a fix
    const hmp_convention *convention; // or NULL
} hmp_chosen_column;

typedef struct {
    hmp_chosen_column slots[HMP_SLOT_COUNT];
    int64_t units_line; // a second line of the header, or 0
    int date_order;     // that the header points to, or HMP_NONE
    bool has_zone;      // in the heading of the times or of the dates
    hmp_zone zone;
} hmp_columns;

// The option --columns, taken apart. A slot's `kind` is NULL if nothing was said of it.
typedef struct {
    struct {
        const hmp_column_kind *kind;
        hmp_field column; // a name, a position from 1, or "none"
    } slots[HMP_SLOT_COUNT];
    bool wants_details;
    bool has_agent; // the job names it, so no column has to
} hmp_column_wishes;

// The text, which may be NULL, must outlive the wishes.
bool hmp_parse_column_wishes(const char *text, hmp_column_wishes *wishes, hmp_error *error);

// The usual names, and those that were wished for.
hmp_vocabulary hmp_column_vocabulary(const hmp_column_wishes *wishes);

// What is missing or ambiguous is noted as a fault of the file.
bool hmp_choose_columns(hmp_delimited *file, const hmp_input_kind *kind, const hmp_column_wishes *wishes,
                        hmp_columns *columns);

// Such as "agent = MMSI, time = Time", or NULL if each column goes by hmp's own name.
const char *hmp_describe_columns(const hmp_text_layout *layout, const hmp_columns *columns, hmp_arena *arena);
