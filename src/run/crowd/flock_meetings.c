// Finds the pairs whose silence could matter, without listing the rest.

#include "run/crowd/flock.h"

#include <math.h>
#include <stdlib.h>

static void add_step(hmp_flock_part *part, const hmp_crowd_chain *chain, int64_t step, hmp_index variable) {
    int64_t block = hmp_divide_down(step, HMP_BLOCK);
    size_t count = part->visits.count;
    if (count == 0 || part->visits.items[count - 1].agent != chain->agent ||
        part->visits.items[count - 1].reach.layer != block) {
        hmp_visit visit = {{block}, chain->agent, part->number, chain->has_detector, chain->is_static};
        for (int i = 0; i < HMP_BLOCK; i++) visit.variables[i] = HMP_NONE;
        HMP_PUSH(part->visits, visit);
    }
    part->visits.items[part->visits.count - 1].variables[step - block * HMP_BLOCK] = variable;
}

void hmp_list_visits(const hmp_flock *flock, hmp_flock_part *part) {
    const hmp_timeline *timeline = part->stated->part.timeline;
    const hmp_time step = flock->crowd->step;
    for (hmp_index c = 0; c < part->stated->chain_count && flock->crowd->range_count; c++) {
        const hmp_crowd_chain *chain = &part->stated->chains[c];
        hmp_index first = timeline->variable[chain->first_moment];
        if (chain->heard_from > chain->heard_until || isinf(flock->outlines[part->first_place + first].spread))
            continue;
        if (chain->is_static)
            for (int64_t s = -hmp_divide_down(-chain->heard_from, step); s <= hmp_divide_down(chain->heard_until, step);
                 s++)
                add_step(part, chain, s, first);
        for (hmp_index m = chain->first_moment; m < chain->end_moment && !chain->is_static; m++) {
            hmp_time time = timeline->time[m];
            if (time % step == 0 && time >= chain->heard_from && time <= chain->heard_until)
                add_step(part, chain, time / step, timeline->variable[m]);
        }
    }
}

// Two boxes meet if the draws could come within the widest ramp. With no pruning, all do.
static hmp_box box_of(const hmp_flock *flock, const hmp_flock_part *part, const hmp_visit *visit, double prune) {
    if (prune == 0) return (hmp_box){0};
    hmp_index variables[HMP_BLOCK];
    int count = 0;
    for (int i = 0; i < HMP_BLOCK; i++)
        if (visit->variables[i] != HMP_NONE) variables[count++] = part->first_place + visit->variables[i];
    double range = 0;
    for (int r = 0; r < flock->crowd->range_count; r++) range = fmax(range, flock->crowd->ranges[r]);
    // The travels of two add as squares, so that each need go only 1/√2 of the way if they are alike.
    double reach = hmp_reach_of_chance(-expm1(-prune)) * M_SQRT1_2;
    hmp_box box = hmp_box_of_clouds(flock->draws.now[0], flock->outlines, variables, count, reach);
    return hmp_box_around((hmp_segment){box.low, box.high}, hmp_edge_reach(range) / 2);
}

static hmp_boxed box_visits(hmp_flock *flock, double prune) {
    size_t count = 0;
    for (const hmp_flock_part *part = flock->parts; part < flock->end; part++) count += part->visits.count;
    hmp_visit *visits = HMP_NEW(&flock->scratch, hmp_visit, count), *visit = visits;
    for (const hmp_flock_part *part = flock->parts; part < flock->end; part++)
        for (size_t i = 0; i < part->visits.count; i++, visit++) {
            *visit = part->visits.items[i];
            visit->reach.box = box_of(flock, part, visit, prune);
        }
    return (hmp_boxed){visits, (hmp_index)count, sizeof *visits};
}

static bool lists(const hmp_meetings *meetings, hmp_index own, hmp_index other) {
    const hmp_visit *a = &meetings->visits[own], *b = &meetings->visits[other];
    return own < meetings->own_count && (a->has_detector || b->has_detector) &&
           (a->part != b->part || a->agent < b->agent);
}

// Adds one to `next` of each meeting's other visit, having entered the own one there unless `owns` is NULL.
static void enter(const hmp_meetings *meetings, const hmp_links *pairs, size_t *next, hmp_index *owns) {
    for (size_t i = 0; i < 2 * pairs->count; i++) {
        hmp_link pair = pairs->items[i / 2];
        if (i % 2) pair = (hmp_link){pair.b, pair.a};
        if (!lists(meetings, pair.a, pair.b)) continue;
        if (owns) owns[next[pair.b]] = pair.a;
        next[pair.b]++;
    }
}

static int compare_visits(const void *first, const void *second, void *visits) {
    const hmp_visit *a = (hmp_visit *)visits + *(const hmp_index *)first,
                    *b = (hmp_visit *)visits + *(const hmp_index *)second;
    return a->part != b->part ? HMP_COMPARE(a->part, b->part) : HMP_COMPARE(a->agent, b->agent);
}

// Meetings are entered other by other, so each own visit's come out in the order of its ties.
static void sort_meetings(hmp_meetings *meetings, const hmp_links *pairs, hmp_arena *scratch) {
    size_t *next = meetings->start + 1, *first_pair = HMP_ZEROED(scratch, size_t, meetings->count + 2);
    enter(meetings, pairs, first_pair + 2, NULL);
    for (hmp_index v = 0; v < meetings->count; v++) first_pair[v + 2] += first_pair[v + 1];
    size_t count = first_pair[meetings->count + 1];
    meetings->others = HMP_NEW(scratch, hmp_index, count);
    hmp_arena mark = *scratch;
    hmp_index *owns = HMP_NEW(scratch, hmp_index, count), *order = hmp_sets_new(meetings->count, scratch);
    enter(meetings, pairs, first_pair + 1, owns);
    qsort_r(order, (size_t)meetings->count, sizeof *order, compare_visits, (void *)meetings->visits);
    for (size_t i = 0; i < count; i++) next[owns[i] + 1]++;
    for (hmp_index v = 0; v < meetings->own_count; v++) next[v + 1] += next[v];
    for (const hmp_index *other = order; other < order + meetings->count; other++)
        for (size_t i = first_pair[*other]; i < first_pair[*other + 1]; i++) meetings->others[next[owns[i]]++] = *other;
    hmp_arena_rewind(scratch, mark);
}

hmp_meetings hmp_find_meetings(hmp_flock *flock, double prune) {
    hmp_boxed boxed = box_visits(flock, prune);
    hmp_index own_count = boxed.count;
    hmp_links pairs = {0};
    if (flock->crowd->range_count) hmp_find_far_overlaps(flock->context->team, &boxed, &pairs, &flock->scratch);
    hmp_meetings meetings = {boxed.items, own_count, boxed.count, HMP_ZEROED(&flock->scratch, size_t, own_count + 2)};
    sort_meetings(&meetings, &pairs, &flock->scratch);
    free(pairs.items);
    return meetings;
}
