// Decides which edges are worth their work. Silence rules out a pair's being in range, which has some chance P, so it
// moves the belief by -log(1 - P) nats. Below --prune, the edge is deleted until the next review.

#include "run/crowd/flock.h"

#include <math.h>
#include <stdlib.h>

enum { PIECES = 4 }; // in which nearby clouds come. They are many, and whole they would be held three times over

typedef struct {
    hmp_flock *flock;
    double least_chance; // of an edge that is kept

    hmp_meetings meetings;
    hmp_index (*places)[HMP_BLOCK]; // of the variables of each visit that is met, among these:
    hmp_outline *outlines;
    hmp_clouds clouds;
} review;

static int compare_addresses(hmp_address a, hmp_address b) {
    return a.part != b.part ? HMP_COMPARE(a.part, b.part) : HMP_COMPARE(a.variable, b.variable);
}

// A variable's ties, less those to addresses below the last that it met.
typedef struct {
    const hmp_tie *next, *end;
} ties_left;

static inline bool lists_contact(ties_left *ties, hmp_address other, double range) {
    while (ties->next < ties->end && compare_addresses(ties->next->other, other) < 0) ties->next++;
    for (const hmp_tie *tie = ties->next; tie < ties->end && compare_addresses(tie->other, other) == 0; tie++)
        if (tie->form.shape == HMP_WITHIN && tie->form.distance == range) return true;
    return false;
}

// A pinned variable's draws never leave its origin, so nothing about it is sent again: the spare cloud serves.
static hmp_spring attached(hmp_flock *flock, hmp_flock_part *part, hmp_spring spring, hmp_index own, hmp_address other,
                           const hmp_outline *outline) {
    bool is_pinned = outline->travel == 0;
    spring.own = part->first_place + own;
    spring.other = is_pinned ? flock->places.count - 1 : hmp_place_of(&flock->halo, other);
    part->unchanged += is_pinned && other.part != HMP_NONE && other.part != part->number;
    return spring;
}

// Within a part, one spring pulls on both ends.
static void add_ties(hmp_flock *flock, hmp_flock_part *part) {
    for (size_t i = 0; i < part->ties.count; i++) {
        const hmp_tie *tie = &part->ties.items[i];
        if (tie->is_echo &&
            (tie->other.part == part->number || flock->outlines[part->first_place + tie->own].travel == 0))
            continue;
        hmp_spring spring = attached(flock, part, hmp_spring_of_tie(flock, part, tie), tie->own, tie->other,
                                     hmp_outline_at(flock, flock->partner_outlines, tie->place));
        if (tie->choice == HMP_NONE) {
            HMP_PUSH(part->springs, spring);
            continue;
        }
        HMP_PUSH(part->doubtful_springs,
                 hmp_doubt_spring(spring, tie->form.shape, tie->outlier_variance, tie->outlier_odds));
        part->doubtful_springs.items[part->doubtful_springs.count - 1].choice = tie->is_echo ? HMP_NONE : tie->choice;
    }
}

// Where two parts have a spring for one pair, the lower of them answers for it.
static void consider(review *self, hmp_flock_part *part, hmp_index own, hmp_address other, hmp_index place,
                     double range) {
    hmp_flock *flock = self->flock;
    bool answers = part->number <= other.part;
    hmp_index own_place = part->first_place + own;
    const hmp_outline *outline = &flock->outlines[own_place],
                      *other_outline = hmp_outline_at(flock, self->outlines, place);
    const float gap[] = {(float)(outline->origin.x - other_outline->origin.x),
                         (float)(outline->origin.y - other_outline->origin.y)};
    double chance = hmp_chance_within(&self->clouds.own[own_place], hmp_cloud_at(&self->clouds, place), gap,
                                      (float)hmp_edge_reach(range), outline->travel + other_outline->travel);
    if (chance < self->least_chance) {
        part->dropped += answers ? chance : 0;
        return;
    }
    hmp_spring spring =
        hmp_make_spring(&(hmp_radial_form){HMP_BEYOND, .distance = range}, outline, other_outline, &flock->temper);
    part->silences += answers;
    if (outline->travel > 0 || answers)
        HMP_PUSH(part->springs, attached(flock, part, spring, own, other, other_outline));
}

// Two that never move have one fact between them, which goes with their first step.
static void add_silences(review *self, hmp_flock_part *part, const hmp_visit *own, hmp_index met, ties_left *ties) {
    const hmp_crowd *crowd = self->flock->crowd;
    const hmp_visit *other = &self->meetings.visits[met];
    bool is_once = own->is_static && other->is_static;
    if (is_once && own > self->meetings.visits && own[-1].agent == own->agent) return;
    for (int step = 0; step < HMP_BLOCK; step++) {
        if (own->variables[step] == HMP_NONE || other->variables[step] == HMP_NONE) continue;
        const hmp_address address = {other->part, other->variables[step]};
        for (int r = 0; r < crowd->range_count; r++)
            if (lists_contact(&ties[step], address, crowd->ranges[r]))
                part->contacts += part->number <= other->part;
            else
                consider(self, part, own->variables[step], address, self->places[met][step], crowd->ranges[r]);
        if (is_once) return;
    }
}

static void review_visit(review *self, hmp_flock_part *part, hmp_index number) {
    const hmp_visit *own = &self->meetings.visits[number];
    ties_left ties[HMP_BLOCK] = {0};
    for (int step = 0; step < HMP_BLOCK && part->ties.count; step++)
        if (own->variables[step] != HMP_NONE)
            ties[step] = (ties_left){part->ties.items + part->first_tie[own->variables[step]],
                                     part->ties.items + part->first_tie[own->variables[step] + 1]};
    for (size_t i = self->meetings.start[number]; i < self->meetings.start[number + 1]; i++)
        add_silences(self, part, own, self->meetings.others[i], ties);
}

static void fetch_nearby(review *self) {
    hmp_flock *flock = self->flock;
    const hmp_meetings *meetings = &self->meetings;
    hmp_halo nearby = {&flock->places};
    bool *is_met = HMP_ZEROED(&flock->scratch, bool, meetings->count);
    for (size_t i = 0; i < meetings->start[meetings->own_count]; i++) is_met[meetings->others[i]] = true;
    self->places = hmp_allocate(&flock->scratch, (size_t)meetings->count, sizeof *self->places);
    for (hmp_index v = 0; v < meetings->count; v++)
        for (int step = 0; step < HMP_BLOCK && is_met[v]; step++) {
            hmp_address address = {meetings->visits[v].part, meetings->visits[v].variables[step]};
            if (address.variable != HMP_NONE) self->places[v][step] = hmp_place_of(&nearby, address);
        }
    hmp_connect_halo(&nearby);
    hmp_cloud *ghosts = HMP_NEW(&flock->scratch, hmp_cloud, nearby.ghosts.count);
    self->outlines = HMP_NEW(&flock->scratch, hmp_outline, nearby.ghosts.count);
    self->clouds = hmp_clouds_with(flock, ghosts);
    for (size_t at = 0, piece = sizeof *ghosts / PIECES; at < sizeof *ghosts; at += piece)
        hmp_fetch_field(&nearby, (const char *)self->clouds.own + at, (char *)ghosts + at, piece, sizeof *ghosts);
    hmp_fetch_halo(&nearby, flock->outlines, self->outlines, sizeof *self->outlines);
    hmp_halo_free(&nearby);
}

static void add_fences(const hmp_flock *flock, hmp_flock_part *part) {
    hmp_clear_fences(&part->fences);
    if (!part->map) return;
    const hmp_outline *outlines = flock->outlines + part->first_place;
    for (const hmp_chain_law *law = part->chains.laws; law < part->chains.laws + part->chains.count; law++) {
        if (law->count == 1 || isinf(outlines[law->first].spread)) continue;
        hmp_walled_chain chain = {part->map,           law->first,     law->count,
                                  part->step_variance, law->size == 2, flock->toll == 0};
        hmp_find_fences(&part->fences, &chain, flock->draws.now[0] + part->first_place, outlines);
    }
}

// `reader` has, for each place, the last part that was counted as reading it.
static void count_heard(const hmp_flock *flock, hmp_flock_part *part, hmp_index *reader) {
    reader[flock->places.count - 1] = part->number;
    for (size_t i = 0; i < part->springs.count + part->doubtful_springs.count; i++) {
        hmp_index place = i < part->springs.count ? part->springs.items[i].other
                                                  : part->doubtful_springs.items[i - part->springs.count].spring.other;
        bool is_own = place >= part->first_place && place < part->first_place + part->count;
        part->heard += !is_own && reader[place] != part->number;
        reader[place] = part->number;
    }
}

void hmp_review_flock(hmp_flock *flock) {
    double prune = hmp_prune_of(&flock->context->settings);
    hmp_halo_free(&flock->halo);
    review self = {flock, -expm1(-prune), hmp_find_meetings(flock, prune)};
    fetch_nearby(&self);
    hmp_index visit = 0;
    for (hmp_flock_part *part = flock->parts; part < flock->end; part++) {
        part->springs.count = part->doubtful_springs.count = 0;
        part->dropped = 0;
        part->silences = part->contacts = part->heard = part->unchanged = 0;
        add_ties(flock, part);
        for (size_t i = 0; i < part->visits.count; i++) review_visit(&self, part, visit++);
        add_fences(flock, part);
    }
    hmp_connect_halo(&flock->halo);
    flock->ghosts = HMP_NEW(&flock->halo.arena, hmp_cloud, flock->halo.ghosts.count);
    hmp_index *reader =
        hmp_filled(&flock->scratch, (size_t)flock->places.count + (size_t)flock->halo.ghosts.count, HMP_NONE);
    for (hmp_flock_part *part = flock->parts; part < flock->end; part++) count_heard(flock, part, reader);
    hmp_arena_reset(&flock->scratch);
}
