// An interpretation graph: each path from its start to its end is one reading, and weighs the product of its arcs.
#pragma once

#include "base/names.h"

typedef struct {
    hmp_index from, to;
    const char *label;
    double log_weight;
    int64_t line;
} hmp_arc;

typedef struct {
    const char *path;
    hmp_names nodes;
    hmp_index start, end, arc_count;
    hmp_arc *arcs;
} hmp_lattice;
