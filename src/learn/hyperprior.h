// Each track's traits, under a log-normal prior that is itself learnt from all tracks, so that short ones borrow
// strength.
#pragma once

#include "factor/adaptive.h"

// What a track's fixes say. The slope of the log evidence in a trait's logarithm is (found - expected) / 2, and
// expected / 2 stands for the curvature. So the trait should change by about the ratio of the two.
typedef struct {
    double found[HMP_TRAIT_COUNT], expected[HMP_TRAIT_COUNT];
} hmp_trait_score;

// Rough values of each trait, as the sum of their logarithms and their number.
typedef struct {
    double logs[HMP_TRAIT_COUNT], count[HMP_TRAIT_COUNT];
} hmp_guesses;

// Of the logarithms.
typedef struct {
    double mean[HMP_TRAIT_COUNT], variance[HMP_TRAIT_COUNT];
    double low[HMP_TRAIT_COUNT], high[HMP_TRAIT_COUNT];
    bool is_informed[HMP_TRAIT_COUNT]; // by any track
} hmp_hyperprior;

// Sums over tracks.
typedef struct {
    double weight[HMP_TRAIT_COUNT], shift[HMP_TRAIT_COUNT], squares[HMP_TRAIT_COUNT];
} hmp_trait_pool;

// From the guesses of all tracks together. No trait is to go below its value in `least`.
hmp_hyperprior hmp_first_hyperprior(const hmp_guesses *all, const hmp_traits *least);
hmp_traits hmp_first_traits(const hmp_hyperprior *prior, const hmp_guesses *own);

// Takes one step toward the likeliest traits, and adds the track to the pool.
void hmp_update_traits(const hmp_hyperprior *prior, const hmp_trait_score *score, hmp_traits *traits,
                       hmp_trait_pool *pool);
void hmp_update_hyperprior(hmp_hyperprior *prior, const hmp_trait_pool *pool);
