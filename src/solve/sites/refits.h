// One round's work on sites, once a Gaussian solve has left each its belief.
//
// Each function takes the sites of the banks among a graph's groups: the whole stand-in, or one window of it.
#pragma once

#include "solve/sites/sites.h"

// The bank of a group, or NULL if it is one of the part's own.
hmp_bank *hmp_bank_of(const hmp_sites *sites, const hmp_factors *group);

// Negative sites can add up to a belief that is improper. This weakens those where it shows or, as a last resort,
// empties every one. Returns whether it showed anywhere, in which case the graph must be solved again.
bool hmp_restore_proper(hmp_sites *sites, const hmp_graph *graph, bool is_last_resort, hmp_arena *scratch);

// Returns the largest change that was asked for, where under 1 is settled.
double hmp_refit_sites(hmp_sites *sites, const hmp_graph *graph, hmp_arena *scratch);

// For settled beliefs. Answers the questions and, if `judges`, finds the misfit of sites that were not fitted by
// moments.
void hmp_conclude_sites(hmp_sites *sites, const hmp_graph *graph, bool judges, hmp_arena *scratch);

// The ways to refit one site. Each sets its rows and its state.
void hmp_match_moments(hmp_site site, hmp_arena *scratch);
void hmp_linearise_site(hmp_site site, hmp_arena *scratch);
// Updates only the likelihood of its choice.
void hmp_weigh_site(hmp_site site, hmp_arena *scratch);

// From the belief of a linearised site, the divergence of its tilted belief.
double hmp_linearised_misfit(hmp_site site, hmp_arena *scratch);
// Whether its cavity is so wide that a curved factor leaves it far from Gaussian, or that the first alternative of a
// choice is a spike in it.
bool hmp_is_too_vague(hmp_site site, hmp_arena *scratch);
// How far a watched factor is from 1, on average.
double hmp_watched_misfit(hmp_site site, hmp_arena *scratch);
void hmp_answer_question(hmp_site site, hmp_arena *scratch);

// A factor with less log mass than this under its cavity is impossible.
#define HMP_LEAST_LOG_MASS (-1e12)
