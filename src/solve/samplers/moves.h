// The moves of a Gibbs chain. Each draws a few variables afresh, given all the others.
#pragma once

#include "solve/samplers/blanket.h"

enum { HMP_MOST_OPTIONS = 256 }; // of a joint move

typedef struct {
    hmp_scope scope;
    hmp_index option_count, table_count;
    const hmp_index *options; // [option][variable of the scope]: the joint states to choose among
    const hmp_index *tables;  // every one that depends on them
} hmp_move;

// There is a move for each variable alone, in order. After those come the joint moves, for variables that a table ties
// so tightly that they could seldom or never change one at a time.
typedef struct {
    hmp_move *items;
    hmp_index count, most_options;
    hmp_index period; // a sweep makes one in this many of the joint moves, which bounds their share of its time
} hmp_moves;

hmp_moves hmp_plan_moves(const hmp_blankets *graph, hmp_arena *arena);
