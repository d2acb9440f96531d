// Cuts the tangles out of a part, once its variables have been promoted.
#pragma once

#include "graph/subgraph.h"
#include "solve/tangles/promotion.h"
#include "solve/tangles/tangle.h"

typedef struct {
    hmp_sites *sites;
    const double *const *pinned;
    const hmp_promotion *promotion;
    const hmp_beliefs *guess; // at each moment of the part
    const hmp_joint *outlets; // the messages of all the rest, on promoted variables
    hmp_index outlet_count;

    // hmp_find_tangles sets the rest. Each kind of thing is sorted by its tangle.
    hmp_index count;
    hmp_index *tangle_of; // each variable's, or HMP_NONE
    hmp_buckets variables, moments, choices, messages, own_sites;
    hmp_sorted_factors factors, stand_in, tables;
    hmp_index *site_of;      // for each factor that has a site, by its place in `first_factor`
    hmp_index *first_factor; // of each group
    hmp_index *first_moment; // of each variable
    hmp_index *local_variable, *local_moment, *local_choice; // in the tangle that was cut last
} hmp_cutter;

// The label of a factor all of whose variables have one or are pinned, and otherwise HMP_NONE.
hmp_index hmp_label_inside(const hmp_index *labels, const double *const *pinned, hmp_scope scope);

void hmp_find_tangles(hmp_cutter *cutter, hmp_arena *arena);

// A tangle, and where its things are in the part. Its first messages are the outlets; the others pin variables.
typedef struct {
    hmp_tangle tangle;
    hmp_graph stand_in; // the same variables and messages, with sites for factors
    hmp_scope moments, choices, outlets, sites;
} hmp_cut;

// The tangle's mode, effort, seed and memory are left to the caller.
hmp_cut hmp_cut_tangle(hmp_cutter *cutter, hmp_index number, hmp_arena *arena);
// Copies the answers to its questions into the part's.
void hmp_return_answers(const hmp_cutter *cutter, hmp_index number, const hmp_tangle *tangle);

// The message that pins a variable of this size at `mean`.
double *hmp_pinning_message(const double *mean, int size, hmp_arena *arena);
