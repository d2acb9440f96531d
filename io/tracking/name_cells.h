// A file's columns of agents.
#pragma once

#include "base/names.h"
#include "io/text/cells.h"
#include "io/text/packed_text.h"

enum { HMP_RECENT_NAME_BITS = 10 };

typedef struct {
    hmp_packed_text text;
    hmp_index number;
} hmp_recent_name;

// Start with `names` set, `total` unseen, and the rest zero.
typedef struct {
    hmp_names *names;
    hmp_sighting total; // of the name "Total"
    hmp_recent_name recent[1 << HMP_RECENT_NAME_BITS];
} hmp_name_cells;

// Its number among the names, or HMP_NONE if it is blank.
bool hmp_read_name(hmp_name_cells *cells, const hmp_cell *cell, hmp_index *number);
