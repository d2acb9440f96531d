// Rows of tracking input, as one rank read them from its slice of one file.
#pragma once

#include "base/names.h"
#include "base/spool.h"

// What a column can stand for.
typedef enum {
    HMP_ROLE_AGENT,
    HMP_ROLE_OTHER,
    HMP_ROLE_TIME,
    // The rest are numbers.
    HMP_ROLE_X, // or longitude, in degrees
    HMP_ROLE_Y, // or latitude
    HMP_ROLE_SD,
    HMP_ROLE_DX,
    HMP_ROLE_DY,
    HMP_ROLE_VX,
    HMP_ROLE_VY,
    HMP_ROLE_VELOCITY_SD,
    HMP_ROLE_MOTION, // an hmp_motion, read from its name
    HMP_ROLE_PRIORITY,
    HMP_ROLE_DETECTOR, // 1 or 0
    HMP_ROLE_RANGE,
    HMP_ROLE_X1, // the ends of a wall
    HMP_ROLE_Y1,
    HMP_ROLE_X2,
    HMP_ROLE_Y2,
    HMP_ROLE_WIDTH, // of a detection's box
    HMP_ROLE_HEIGHT,
    HMP_ROLE_SCORE,
    HMP_ROLE_BEARING, // these three are in radians, anticlockwise
    HMP_ROLE_TURN,
    HMP_ROLE_TURN_RATE,
    HMP_ROLE_FORWARD_SPEED,
    // What else a fix's row may say. These are only hints, so a cell that makes no sense is a missing value.
    HMP_ROLE_SPEED,
    HMP_ROLE_COURSE,   // in degrees, clockwise from north
    HMP_ROLE_ACCURACY, // a radius
    HMP_ROLE_HDOP,
    HMP_ROLE_ARGOS_CLASS, // read as its usual sd
    HMP_ROLE_SEMI_MAJOR,
    HMP_ROLE_SEMI_MINOR,
    HMP_ROLE_ORIENTATION, // of the major axis, like a course
    HMP_ROLE_COUNT
} hmp_role;

#define HMP_ROLE_BIT(role) (UINT64_C(1) << (role))
#define HMP_DETAIL_ROLES                                     \
    (HMP_ROLE_BIT(HMP_ROLE_VX) | HMP_ROLE_BIT(HMP_ROLE_VY) | \
     (HMP_ROLE_BIT(HMP_ROLE_ORIENTATION + 1) - HMP_ROLE_BIT(HMP_ROLE_SPEED)))

// Rows in a spool: their columns in the order of the roles, and then their lines.
typedef struct {
    int64_t start;
    size_t count;
    int64_t days_start; // of what must be added to their times, where the order of dates was settled later; or HMP_NONE
} hmp_record_block;

typedef struct {
    // The same on every rank.
    const char *path;
    uint64_t roles; // HMP_ROLE_BIT of each role that the file has a column for
    bool geographic;
    hmp_time_style time_style;

    // This rank's rows, in the file's order.
    size_t count;
    hmp_names names; // the agents that these rows mention
    hmp_index *agent, *other;
    hmp_time *time;                // HMP_NO_TIME where blank
    int64_t *line;                 // from 1, in the whole file
    double *value[HMP_ROLE_COUNT]; // NaN where blank; NULL if there is no such column

    hmp_arena arena;        // owns the arrays
    HMP_LIST(void *) grown; // but for these, which grew as they were read

    // If the rows were read with a spool, those above are only the last of them.
    hmp_spool *spool;
    HMP_LIST(hmp_record_block) blocks;
} hmp_records;

// Replaces the rows by another block of them, if there is one.
bool hmp_next_records(hmp_records *records);
void hmp_records_free(hmp_records *records);
