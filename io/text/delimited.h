// A file of delimited text, as rows of fields. With &hmp_solo for a team, one rank reads it all, in order.
#pragma once

#include "base/monitor.h"
#include "io/text/blocks.h"
#include "io/text/layout.h"

typedef struct {
    const hmp_team *team;
    const char *path;
    hmp_text_layout layout;
    hmp_monitor *monitor; // may be set, to show progress

    hmp_error fault;
    int64_t fault_line; // the first that this rank knows of, or INT64_MAX; after reading, every rank knows the file's

    hmp_blocks blocks;
    int64_t size; // HMP_NONE unless the file is plain
    hmp_arena arena;
} hmp_delimited;

// Collective. Finds the layout. Whatever the outcome, the file must be closed.
bool hmp_delimited_open(hmp_delimited *file, const hmp_team *team, const char *path, hmp_vocabulary vocabulary,
                        hmp_error *error);

// Is given rows of layout.width fields. To stop the reading, it returns hmp_delimited_fail(...).
typedef bool hmp_row_taker(hmp_delimited *file, const hmp_row *row, void *context);

// Collective. Each row goes to one rank, and a rank's rows come in the file's order. Comments, empty rows and repeats
// of the header are passed over. Every row before the file's first fault is taken; hmp_delimited_check reports it.
void hmp_delimited_read(hmp_delimited *file, hmp_row_taker *take, void *context);

// Notes a fault, unless one is known on an earlier line, and returns false. Columns count from 0, and may be HMP_NONE.
bool hmp_delimited_fail(hmp_delimited *file, int64_t line, int column, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

// Collective. True if no rank has noted a fault. Otherwise every rank gets the one that is first in the file.
bool hmp_delimited_check(hmp_delimited *file, hmp_error *error);

void hmp_delimited_close(hmp_delimited *file);
