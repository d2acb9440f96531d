// A few moments of each chain of a crowd's part, cut out as a part of their own.
#pragma once

#include "base/grouping.h"
#include "graph/crowd.h"

// A part, with its factors indexed by the moments of its chains.
typedef struct {
    const hmp_crowd_part *whole;
    hmp_index own_count;     // of its variables
    hmp_buckets *factors_at; // for each group
    hmp_shared *borrowed;    // its other variables
    hmp_index *renumbered;   // each variable in the cutting that is being made, and otherwise HMP_NONE
} hmp_passage_cutter;

hmp_passage_cutter hmp_start_cutter(const hmp_crowd_part *part, hmp_arena *arena);

// The moments of one chain from `first` up to `end`.
typedef struct {
    hmp_index first, end;
    const double *belief; // at the first, in place of its factors; or NULL to keep those
} hmp_passage;

// Its groups are those of the whole part, and their entries are the factors' numbers there. Its choices are numbered
// afresh, in the order in which its gates name them.
typedef struct {
    hmp_crowd_part part;   // with a chain for each passage that is not empty
    hmp_index **moment_of; // [group][factor], in the whole part
} hmp_cutting;

// There is a passage for each chain. With `is_alone`, only the chains' own linear factors are taken; otherwise all that
// a factor joins must be in the passages. Only the last variable of a chain keeps its priority.
hmp_cutting hmp_cut_passages(hmp_passage_cutter *cutter, const hmp_passage *passages, bool is_alone, hmp_arena *arena);
