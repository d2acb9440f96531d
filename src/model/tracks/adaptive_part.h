// The adaptive model in a part of a tracking scene, once it has been learnt.
#pragma once

#include "base/checkpoint.h"
#include "base/rows.h"
#include "factor/adaptive.h"
#include "model/tracks/track_part.h"

// One for each fix in a stretch, after one for the last fix before the stretch if there is any.
typedef struct {
    const hmp_fit *first, *end;
} hmp_fits;

struct hmp_adaptation {
    hmp_fix_space space;
    hmp_traits usual;                  // in the whole file
    bool is_informed[HMP_TRAIT_COUNT]; // whether any row bears on it
    const hmp_traits *traits;          // of each agent
    const hmp_fits *fits;              // of each stretch that this rank has
};

// Keeps the tracks' adaptation for a checkpoint. A restored one is in `arena`.
void hmp_keep_adaptation(hmp_tracks *tracks, hmp_loop *loop, hmp_arena *arena);

// Adds the fixes and the motion to a part that has its states and its stated priors.
void hmp_add_adaptive_factors(const hmp_tracks *tracks, hmp_part *part, hmp_arena *arena);

// Appends the groups that have factors. Those of the part's timeline, if it has one, are the factors' moments.
void hmp_adopt_adaptive_factors(const hmp_adaptive_factors *factors, hmp_part *part, hmp_arena *arena);

// A step from one variable to the next, as time runs. Before a track's first evidence, the motion runs backward from
// there: forward, it would have had to start ever faster to be left with that velocity.
static inline void hmp_add_directed_step(hmp_adaptive_factors *factors, const hmp_index variables[2], hmp_step step,
                                         bool is_backward) {
    if (is_backward) step = (hmp_step){-step.reach, step.keep, step.pp, -step.pv, step.vv};
    hmp_add_step(factors, variables[is_backward], variables[!is_backward], step);
}

// What stands in for the latest fix, before there is any.
static inline hmp_fit hmp_usual_fit(const hmp_traits *traits) {
    return (hmp_fit){.next_time = INT64_MAX, .drift = {traits->of[HMP_MANOEUVRE], traits->of[HMP_WANDERING]}};
}

// The columns of `agents` for what was learnt of each, other than its noise.
void hmp_describe_traits(hmp_column *columns);
void hmp_fill_traits(const hmp_adaptation *adaptation, hmp_index agent, const hmp_cells *cells, size_t row);

// The fit of the first fix in a stretch. The others follow it.
static inline const hmp_fit *hmp_first_fit(const hmp_tracks *tracks, hmp_index stretch) {
    hmp_fits fits = tracks->adaptation->fits[stretch];
    bool has_earlier = fits.first < fits.end && fits.first->time <= tracks->layout->stretches[stretch].after;
    return has_earlier ? fits.first + 1 : fits.first;
}
