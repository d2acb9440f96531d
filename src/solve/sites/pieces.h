// Which of a part's variables hang together.
#pragma once

#include "solve/sites/sites.h"

// The pieces of a part that no factor or choice joins. A pinned variable joins nothing, and is in none.
typedef struct {
    hmp_index count;
    const hmp_index *of; // each variable's, or HMP_NONE
} hmp_pieces;

// `pinned` may be NULL.
hmp_pieces hmp_find_pieces(const hmp_sites *sites, const double *const *pinned, hmp_arena *arena);

hmp_index *hmp_piece_sizes(hmp_pieces pieces, hmp_index variable_count, hmp_arena *arena);
// `taken` has the piece of some variables, and HMP_NONE for the rest. Adds those within so many factors of them.
void hmp_dilate(const hmp_graph *graph, hmp_pieces pieces, hmp_index *taken, int hops, hmp_arena *scratch);
// Of each piece: it has no loop, as a lone track has none.
bool *hmp_find_trees(const hmp_sites *sites, hmp_pieces pieces, hmp_arena *arena);

// In variables. A piece this long can be in one mode here, and in another there.
enum { HMP_LONG_PIECE = 32 };

// The label of the first of these variables that has one, or HMP_NONE.
static inline hmp_index hmp_first_label(const hmp_index *labels, hmp_scope scope) {
    for (hmp_index i = 0; i < scope.count; i++)
        if (labels[scope.variables[i]] != HMP_NONE) return labels[scope.variables[i]];
    return HMP_NONE;
}

// These join variables in disjoint sets. Only those with a label count.
void hmp_join_labelled(hmp_index *sets, const hmp_index *labels, hmp_scope scope);
void hmp_join_by_factors(const hmp_graph *graph, const hmp_index *labels, hmp_index *sets);
// Directly, or through tables.
void hmp_join_by_choices(const hmp_sites *sites, const hmp_index *labels, hmp_index *sets, hmp_arena *scratch);
// Joins the sets by choices too, and turns them into the numbers of pieces.
hmp_pieces hmp_number_pieces(const hmp_sites *sites, const hmp_index *labels, hmp_index *sets, hmp_arena *scratch);
