// A beam of joint hypotheses, as a table with a row for each.
//
// Variables that no factor has tied together are independent given a hypothesis, so they lie in separate blocks. A
// block keeps a pool of the versions of its Gaussian that are in use, and a hypothesis only names one of them. So
// arithmetic is done once for each version, however many hypotheses share it.
//
// The arrays that a beam points to are never changed, but for its weights, its slots and the values of its pools.
#pragma once

#include "base/grouping.h"
#include "graph/graph.h"
#include "message/merging.h"

// A column of the table: a block, or else a number below pool.count, such as the state of a choice.
typedef struct {
    const hmp_index *column; // NULL if the slot is free
    hmp_scope scope;         // a block's variables, in the order in which they will be eliminated
    hmp_pool pool;
    hmp_index choice; // or HMP_NONE
    bool is_changed;  // since its versions were last compared
} hmp_slot;

typedef struct {
    hmp_index count;
    double *weights; // logarithms on the way forward, and probabilities on the way back
    double *best;    // on the way forward: the log of the share that the likeliest history has in each
    double *favour;  // on the way forward: the log of how well its history agrees with the Gaussian stage
    hmp_slot *slots;
    int slot_count;
} hmp_beam;

// One hypothesis, about nothing.
hmp_beam hmp_new_beam(int slot_count, hmp_arena *arena);
hmp_beam hmp_copy_beam(const hmp_beam *beam, hmp_arena *arena);
// A beam whose rows are copies of these. It shares the pools.
hmp_beam hmp_pick_rows(const hmp_beam *beam, const hmp_index *rows, hmp_index count, hmp_arena *arena);

// Groups the rows that agree in all of these columns. The groups have no weights.
hmp_groups hmp_distinct_rows(const hmp_index *const *columns, int column_count, hmp_index rows, hmp_arena *arena);
// The same for all of a beam's slots, or only for those that are no blocks.
hmp_groups hmp_distinct_hypotheses(const hmp_beam *beam, bool with_blocks, hmp_arena *arena);

// The total of `weights` for each number in a column.
double *hmp_totals(const hmp_index *column, const double *weights, hmp_index rows, hmp_index numbers, hmp_arena *arena);

// The exponentials of some logarithms, scaled to sum to 1. `log_total` gets the logarithm of what they summed to.
double *hmp_shares_of(const double *logs, hmp_index count, double *log_total, hmp_arena *arena);

// Lists, in order, the places of the values that are above `floor`, or of the greatest `most` of them.
hmp_index *hmp_greatest(const double *values, hmp_index count, double floor, hmp_index most, hmp_index *kept,
                        hmp_arena *arena);

// Where the components of `part`'s variables lie among those of `whole`'s. Returns how many there are.
int hmp_find_components_in(const hmp_graph *graph, hmp_scope whole, hmp_scope part, int **components, hmp_arena *arena);
// One block in place of two, on `scope`, which keeps the order of each. It serves messages and beliefs alike.
// A pool with no values is all zeros.
hmp_slot hmp_join_blocks(const hmp_graph *graph, const hmp_slot pair[2], hmp_scope scope, hmp_index rows,
                         hmp_arena *arena);
