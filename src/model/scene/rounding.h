// How coarsely a track's positions and times were rounded, as its own rows show.
#pragma once

#include "factor/fix.h"
#include "model/scene/events.h"

// The events of a track's fixes, in order.
typedef struct {
    const hmp_event **rows;
    hmp_index count;
    bool is_geographic;
} hmp_fix_rows;

// The width of a grid along one axis that the track shows by itself, whether or not it is decimal. Otherwise 0.
double hmp_find_lattice(hmp_fix_rows track, int axis);

// Sets each fix's `rounding`, and starts its lasting error with what rounding leaves however many fixes there are. A
// track that moves too little to show a lattice has the file's, if it fits that.
void hmp_find_rounding(const hmp_fix_run *run, hmp_fix_rows track, const double file_lattice[2]);
