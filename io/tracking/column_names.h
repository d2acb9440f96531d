// What people call each kind of column, and the units that they give it in.
#pragma once

#include "io/text/calendar.h"
#include "model/scene/records.h"

// Columns that only complete another. They are numbered after the roles.
enum {
    HMP_SLOT_DATE = HMP_ROLE_COUNT,
    HMP_SLOT_TIME_ZONE,
    HMP_SLOT_EAST_WEST,
    HMP_SLOT_NORTH_SOUTH,
    HMP_SLOT_UTM_ZONE,
    HMP_SLOT_COUNT
};

typedef enum {
    HMP_TEXT,
    HMP_CHOICE,
    HMP_INSTANT,
    HMP_PURE_NUMBER,
    HMP_LENGTH,
    HMP_SPEED,
    HMP_ANGLE,
    HMP_ROTATION
} hmp_quantity;

typedef struct {
    const char *name; // hmp's own, as in --columns
    int slot;         // an hmp_role, or one of the slots above
    hmp_quantity quantity;
    double low, high;
    // In lower case, with letters and digits only, and the likeliest first. "*id" is any name with that ending.
    const char *aliases;
    // A choice among words is kept as a number, which is NaN for a word that is not one of them.
    double (*choice_of)(const char *word);
    const char *choices; // for a message
} hmp_column_kind;

// Ended by one with no name. Where two kinds have one slot, the earlier is preferred. A coordinate is just
// before its partner.
extern const hmp_column_kind hmp_column_kinds[];

// Beginnings and endings of names that would match a "*" alias, but are of something else.
extern const char hmp_false_friends[], hmp_false_endings[];
// Columns that hold a piece of a time, which hmp does not put together.
extern const hmp_column_kind hmp_time_piece;
// Columns that split one agent's fixes just as several agents' would be split: by receiver, or by leg of a journey.
extern const hmp_column_kind hmp_part_of_track;

typedef struct {
    const char *name; // NULL for hmp's own unit
    hmp_quantity quantity;
    double scale; // to metres, metres a second, degrees, nanoseconds or, for a rotation, radians
    const char *spellings;
} hmp_unit;

// Ended by one with no spellings.
extern const hmp_unit hmp_units[];

// What a known layout means by the numbers of one role.
typedef struct {
    const char *headings; // any one of which marks the layout, spelt as aliases are
    hmp_role role;
    double scale;   // unless the heading gives a unit
    double unknown; // the value that stands for none, or NaN
    double wrap;    // is added to a negative value
} hmp_convention;

// The first that fits a file holds. Ended by one with no headings.
extern const hmp_convention hmp_conventions[];

// What a heading can hold that shows the order of a file's dates. Ended by one with no text.
typedef struct {
    const char *text;
    hmp_date_order order;
} hmp_date_clue;
extern const hmp_date_clue hmp_date_clues[];

// What may be in a heading's brackets, and can be neither read nor passed over.
typedef struct {
    hmp_quantity quantity;
    const char *beginnings, *advice;
} hmp_doubtful_remark;

extern const hmp_doubtful_remark hmp_doubtful_remarks[];
