// Which variables a Gaussian stage holds too badly, so that they should be solved again in tangles.
#pragma once

#include "solve/sites/pieces.h"

// How many variables in a whole job are worth promoting on suspicion alone.
enum { HMP_CHEAP_TO_SAMPLE = 600, HMP_CHEAP_TO_MIX = 10000 };
enum { HMP_REACH = 8 }; // how many factors away from a bad site its tangle goes

typedef struct {
    const hmp_sites *sites;
    hmp_pieces pieces;
    const bool *is_barred;  // of each piece: it must stay Gaussian
    bool is_forced;         // every other piece is wanted whole
    bool needs_whole;       // a piece is promoted whole or not at all
    double share;           // of the whole job that this part is
    const bool *has_rival;  // of each piece: it is known to have a second mode. May be NULL
    hmp_scope unsure;       // variables of which another part says more than a Gaussian can
    const hmp_index *focus; // if not NULL, only this variable's belief is wanted
    int reach;              // if not 0, nothing further than so many factors from the focus is promoted
} hmp_candidates;

typedef struct {
    hmp_index *piece;            // of each variable that is promoted, and otherwise HMP_NONE
    hmp_index count;             // of those variables
    bool *is_touched, *is_whole; // of each piece: some of it is promoted, or all
    hmp_index focus;             // the candidates', or HMP_NONE
} hmp_promotion;

hmp_promotion hmp_promote(const hmp_candidates *candidates, hmp_arena *arena);

// Whether a site fits badly now, or has not settled.
bool hmp_fits_badly(const hmp_sites *sites, hmp_index site);
// Whether it stands for a user's formula that has residuals.
bool hmp_is_arbitrary_site(const hmp_sites *sites, hmp_index site);
// Whether it is arbitrary or ever fitted badly, so that the stage may have settled on one mode of several.
bool hmp_is_suspect(const hmp_sites *sites, hmp_index site);
// Whether its tilted belief is just a mixture of Gaussians.
bool hmp_is_gated_linear(const hmp_sites *sites, hmp_index site);
// Whether none of its factors is a hard constraint.
bool hmp_is_smooth_site(const hmp_sites *sites, hmp_index site);
