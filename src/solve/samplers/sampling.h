// What the samplers of discrete variables share: blocks of work dealt to ranks, and the estimate that they give.
#pragma once

#include "base/checkpoint.h"

typedef struct {
    const hmp_team *team;
    hmp_monitor *monitor;
    uint64_t seed;
    int64_t samples;
    hmp_error *error; // set if the sampling was stopped; its estimate then says nothing
} hmp_sampling;

// The same on every rank.
typedef struct {
    double *probability, *standard_error; // for each state of each variable, in order
    int64_t samples;
    double effective_samples; // 0 if no sample was possible; the arrays then say nothing
} hmp_sampled_estimate;

// A block that is being drawn. Its arrays start at zero.
typedef struct {
    int64_t number;
    double *tally;
    void *state; // all else that the sampler needs to go on with it
    const hmp_loop *loop;
} hmp_sample_block;

// Each block is drawn by one rank, from streams that its number keys, and comes to a tally of `length` numbers.
typedef struct {
    int64_t count;
    size_t length;
    // Returns false if it broke off, as hmp_is_meeting_due told it to.
    bool (*draw)(void *sampler, const hmp_sample_block *block);
    void (*merge)(double *total, const double *tally, size_t length);
    void *sampler;
    size_t state_bytes;
} hmp_sample_blocks;

// Collective. Merges the tallies in the order of their blocks, so that the ranks change no bit of the total.
double *hmp_tally_blocks(const hmp_sampling *sampling, const hmp_sample_blocks *blocks, hmp_arena *arena);

// What was never drawn has no variance, and yet may happen. So the error allows for one more sample of anything.
double hmp_standard_error(double variance, double effective_samples);
