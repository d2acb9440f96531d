// Tracking rows from a file in any format that hmp knows.
#pragma once

#include "base/monitor.h"
#include "model/scene/scene.h"

// What the user can say where a file does not speak for itself. NULL means that nothing was said. All but the
// columns have been checked by their types, in io/text/value_text.h.
typedef struct {
    const char *columns;  // "agent=MMSI,time=3,...": names, or positions from 1
    const char *dates;    // "dmy", "mdy" or "ymd"
    const char *decimal;  // "point" or "comma"
    const char *timezone; // of dates that have none
    bool is_beside_dates; // another of the job's files has some
    bool wants_details;   // of position fixes: their speeds, courses and accuracies
    hmp_spool *spool;     // if not NULL, most of the rows go there

    bool is_known_format; // which fixes the columns, so they need no note
    const char *barcodes; // the file that says which subject each `other` stands for; see io/tracking/mrclam.h
} hmp_reading_hints;

// The name of the agent of a file that has only one.
const char *hmp_agent_of_file(const char *path, hmp_arena *arena);

// Collective: the outcome is the same on every rank. Each rank gets some of the rows in input->records: one slice of a
// plain file, or blocks from all over any other. Notes what each column was taken for.
bool hmp_read_input(const hmp_team *team, const hmp_reading_hints *hints, hmp_input *input, hmp_monitor *monitor,
                    hmp_error *error);
