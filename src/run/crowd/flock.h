// The state of one rank's sampler of a crowd, and the stages that work on it.
#pragma once

#include "model/scene/far_overlaps.h"
#include "run/crowd/crowd.h"
#include "run/crowd/halo.h"
#include "solve/crowd/census.h"
#include "solve/crowd/fences.h"
#include "solve/crowd/springs.h"

// A listed factor, as one of its variables sees it. Where it joins two parts, each has a tie.
typedef struct {
    hmp_radial_form form; // on own - other
    double outlier_variance, outlier_odds;
    hmp_address other; // its part is HMP_NONE if the factor has no other variable
    hmp_index own;
    hmp_index place;  // of the other, among the partners
    hmp_index choice; // or HMP_NONE
    bool is_echo;     // the factor is listed in the other's part
} hmp_tie;

// One chain, at the steps of one block of time.
typedef struct {
    hmp_layered_box reach; // its layer is the block, and its box is set at each review
    hmp_id agent;
    int32_t part;
    bool has_detector, is_static;
    hmp_index variables[HMP_BLOCK]; // HMP_NONE where silence does not bear on it
} hmp_visit;

typedef struct {
    const hmp_crowd_part *stated;
    int32_t number;
    hmp_index first_place, count; // of its own variables
    hmp_crowd_chains chains;

    HMP_LIST(hmp_tie) ties; // by own variable, and then by the other
    hmp_index *first_tie;   // of each own variable, and one past the last
    hmp_address *borrowed;  // its other variables
    HMP_LIST(hmp_visit) visits;
    const hmp_wall_map *map;
    float *step_variance; // of each variable that walls bear on, and otherwise 0. NULL if there is no map

    // These are made afresh at each review.
    HMP_LIST(hmp_spring) springs;
    HMP_LIST(hmp_doubtful_spring) doubtful_springs; // in the order of their ties
    hmp_fences fences;
    int64_t silences, contacts; // the pairs that it answers for: kept as springs, and listed as within range
    double dropped;             // nats
    int64_t heard, unchanged;   // how many variables of other parts its springs read: that move, and that are pinned

    hmp_census census;
    double *outliers; // for each choice, the sum over the counts of its second state's probability
} hmp_flock_part;

// What lasts from one round to the next is the draws, the outlines, and each part's sites and census.
typedef struct {
    const hmp_context *context;
    const hmp_crowd *crowd;
    hmp_places places;
    hmp_flock_part *parts, *end;

    hmp_draws draws; // by place. The spare one stays at zero
    hmp_outline *outlines;
    hmp_temper temper;
    float toll; // of the fences. While it is 0, walls with an open end are left out

    hmp_halo partners; // of the ties and the questions
    hmp_outline *partner_outlines;
    hmp_halo halo; // of the springs
    hmp_cloud *ghosts;

    hmp_arena arena, scratch;
} hmp_flock;

static inline hmp_draws hmp_draws_of(const hmp_flock *flock, const hmp_flock_part *part) {
    hmp_draws draws = flock->draws;
    for (int i = 0; i < 2 && draws.now[i]; i++) {
        draws.now[i] += part->first_place;
        draws.before[i] += part->first_place;
    }
    return draws;
}

static inline hmp_clouds hmp_clouds_with(const hmp_flock *flock, const hmp_cloud *ghosts) {
    return (hmp_clouds){flock->draws.now[0], ghosts, flock->places.count};
}

static inline const hmp_outline *hmp_outline_at(const hmp_flock *flock, const hmp_outline *ghosts, hmp_index place) {
    return place < flock->places.count ? &flock->outlines[place] : &ghosts[place - flock->places.count];
}

// The spring of a tie, at the present temper.
static inline hmp_spring hmp_spring_of_tie(const hmp_flock *flock, const hmp_flock_part *part, const hmp_tie *tie) {
    return hmp_make_spring(&tie->form, &flock->outlines[part->first_place + tie->own],
                           hmp_outline_at(flock, flock->partner_outlines, tie->place), &flock->temper);
}

// Each stage is collective, and is in the file of its subject.

// flock_ties.c: lists each part's ties, and connects the partners.
void hmp_tie_flock(hmp_flock *flock);

// flock_walls.c: sets a part's map and its steps' variances, which is not collective.
void hmp_note_walls(hmp_flock_part *part, hmp_arena *arena);

// flock_tuning.c: scatters the first draws; and fits the chains' sites to the present draws and temper.
void hmp_scatter_flock(hmp_flock *flock);
void hmp_tune_flock(hmp_flock *flock);
// For a checkpoint: the draws, and all that tuning has set.
void hmp_keep_tuning(hmp_flock *flock, hmp_loop *loop);
// How long a typical draw takes to stray by a detector's range, or 1 if there is no silence.
double hmp_steps_in_an_encounter(const hmp_flock *flock);

// flock_meetings.c: lists a part's visits, which is not collective; and finds the visits that may come within range of
// each other, in the flock's scratch.
void hmp_list_visits(const hmp_flock *flock, hmp_flock_part *part);
typedef struct {
    const hmp_visit *visits; // those of this rank's parts in turn, and then some of other ranks'
    hmp_index own_count, count;
    size_t *start;     // of each own visit's others
    hmp_index *others; // by part and agent. A pair within a part is listed with its lower agent only
} hmp_meetings;
hmp_meetings hmp_find_meetings(hmp_flock *flock, double prune);

// flock_review.c: makes the springs and the fences that matter now.
void hmp_review_flock(hmp_flock *flock);

// flock_beliefs.c: counts the present draws; and turns the counts into beliefs.
void hmp_count_flock(hmp_flock *flock, int32_t keep);
void hmp_conclude_flock(hmp_flock *flock, hmp_crowd_run *run);
