// What the samplers of discrete variables share: blocks of work dealt to ranks, and the estimate that they give.
#pragma once

#include "base/monitor.h"

typedef struct {
    const hmp_team *team;
    hmp_monitor *monitor;
    uint64_t seed;
    int64_t samples;
} hmp_sampling;

// The same on every rank.
typedef struct {
    double *probability, *standard_error; // for each state of each variable, in order
    int64_t samples;
    double effective_samples; // 0 if no sample was possible; the arrays then say nothing
} hmp_estimate;

// Each block is drawn by one rank, from streams that its number keys, and comes to a tally of `length` numbers.
typedef struct {
    int64_t count;
    size_t length;
    void (*draw)(void *sampler, int64_t block, double *tally); // the tally starts at zero
    void (*merge)(double *total, const double *tally, size_t length);
    void *sampler;
} hmp_sample_blocks;

// Collective. Merges the tallies in the order of their blocks, so that the ranks change no bit of the total.
double *hmp_tally_blocks(const hmp_sampling *sampling, const hmp_sample_blocks *blocks, hmp_arena *arena);

// What was never drawn has no variance, and yet may happen. So the error allows for one more sample of anything.
double hmp_standard_error(double variance, double effective_samples);

// Where each variable's states start in an array of them all. The entry past the last variable is their number.
size_t *hmp_first_states(const hmp_index *states, hmp_index variables, hmp_arena *arena);
