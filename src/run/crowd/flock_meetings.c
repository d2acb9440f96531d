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

// Adds one to `next` of each meeting's own visit, having entered the other there if there is room for it yet.
static void enter(const hmp_meetings *meetings, const hmp_links *pairs, size_t *next) {
    for (size_t i = 0; i < 2 * pairs->count; i++) {
        hmp_link pair = pairs->items[i / 2];
        if (i % 2) pair = (hmp_link){pair.b, pair.a};
        if (!lists(meetings, pair.a, pair.b)) continue;
        if (meetings->others) meetings->others[next[pair.a]] = pair.b;
        next[pair.a]++;
    }
}

static int compare_agents(const void *a, const void *b, void *visits) {
    const hmp_visit *all = visits;
    return HMP_COMPARE(all[*(const hmp_index *)a].agent, all[*(const hmp_index *)b].agent);
}

hmp_meetings hmp_find_meetings(hmp_flock *flock, double prune) {
    hmp_boxed boxed = box_visits(flock, prune);
    hmp_index own_count = boxed.count;
    hmp_links pairs = {0};
    if (flock->crowd->range_count) hmp_find_far_overlaps(flock->context->team, &boxed, &pairs, &flock->scratch);
    size_t *start = HMP_ZEROED(&flock->scratch, size_t, own_count + 2);
    hmp_meetings meetings = {boxed.items, own_count, boxed.count, start};
    enter(&meetings, &pairs, start + 2);
    for (hmp_index v = 0; v < own_count; v++) start[v + 2] += start[v + 1];
    meetings.others = HMP_NEW(&flock->scratch, hmp_index, start[own_count + 1]);
    enter(&meetings, &pairs, start + 1);
    free(pairs.items);
    for (hmp_index v = 0; v < own_count; v++)
        qsort_r(meetings.others + start[v], start[v + 1] - start[v], sizeof(hmp_index), compare_agents, boxed.items);
    return meetings;
}
