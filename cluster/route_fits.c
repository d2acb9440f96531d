// A fit is needed by the stretch that has its fix, and by each stretch that starts before the next fix. Fits are the
// bulk of a run's memory, so one that stays on its rank is used where it lies.

#include "cluster/route_fits.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const hmp_team *team;
    const hmp_layout *solved;
} router;

typedef struct {
    hmp_index first, last;
} stretch_span;

static stretch_span needing(const router *route, const hmp_fit *fit) {
    const hmp_index first = hmp_stretch_at(route->solved, fit->agent, fit->time);
    hmp_index last = first;
    while (route->solved->stretches[last].until < fit->next_time) last++;
    return (stretch_span){first, last};
}

static int rank_of(const router *route, hmp_index stretch) {
    return hmp_share_owner(route->solved->part_count, route->solved->stretches[stretch].part, route->team->size);
}

// Leaves the fits of a part's own fixes end to end, where the fixes were.
static hmp_fits strip_to_fits(const hmp_chains *part, const hmp_layout *learnt) {
    hmp_fit *first = (hmp_fit *)part->fixes, *end = first;
    for (size_t c = 0; c < part->chains.count; c++) {
        const hmp_chain *chain = &part->chains.items[c];
        for (hmp_index i = chain->run.first; i < chain->run.end; i++) {
            memmove(end, &chain->run.fixes[i].fit, sizeof *end);
            end++->agent = learnt->stretches[chain->source].agent;
        }
    }
    return (hmp_fits){first, end};
}

typedef struct {
    HMP_LIST(hmp_parcel) parcels;
    size_t *latest; // for each rank, how many parcels there were once its latest was begun
} post;

// A rank gets a fit once, however many of its stretches need it.
static void post_fit(post *out, const hmp_fit *fit, int rank) {
    hmp_parcel *open = out->latest[rank] ? &out->parcels.items[out->latest[rank] - 1] : NULL;
    const hmp_fit *end = open ? (const hmp_fit *)open->data + open->bytes / sizeof *fit : NULL;
    if (end == fit + 1) return;
    if (open && end == fit) {
        open->bytes += sizeof *fit;
        return;
    }
    HMP_PUSH(out->parcels, (hmp_parcel){rank, fit, sizeof *fit});
    out->latest[rank] = out->parcels.count;
}

// Consecutive fits of one stretch.
typedef struct {
    hmp_fits fits;
    hmp_index stretch;
} run;
typedef HMP_LIST(run) run_list;

static void receive_fit(run_list *runs, const hmp_fit *fit, hmp_index stretch) {
    run *open = runs->count ? &runs->items[runs->count - 1] : NULL;
    if (open && open->stretch == stretch && open->fits.end == fit && fit[-1].next_time == fit->time)
        open->fits.end++;
    else
        HMP_PUSH(*runs, (run){{fit, fit + 1}, stretch});
}

static int compare_runs(const void *left, const void *right) {
    const run *a = left, *b = right;
    return a->stretch != b->stretch ? HMP_COMPARE(a->stretch, b->stretch)
                                    : HMP_COMPARE(a->fits.first->time, b->fits.first->time);
}

static hmp_fits join_runs(const run *runs, size_t count, hmp_arena *arena) {
    if (count == 1) return runs->fits;
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += (size_t)(runs[i].fits.end - runs[i].fits.first);
    hmp_fit *joined = HMP_NEW(arena, hmp_fit, total), *next = joined;
    for (const run *at = runs; at < runs + count; at++)
        next = mempcpy(next, at->fits.first, (size_t)(at->fits.end - at->fits.first) * sizeof *next);
    return (hmp_fits){joined, next};
}

static const hmp_fits *receive(const router *route, hmp_parcels arrived, hmp_arena *arena) {
    run_list runs = {0};
    for (const hmp_parcel *parcel = arrived.items; parcel < arrived.items + arrived.count; parcel++) {
        for (const hmp_fit *fit = parcel->data, *end = fit + parcel->bytes / sizeof *fit; fit < end; fit++)
            for (stretch_span span = needing(route, fit); span.first <= span.last; span.first++)
                if (rank_of(route, span.first) == route->team->rank) receive_fit(&runs, fit, span.first);
    }
    if (runs.count) qsort(runs.items, runs.count, sizeof *runs.items, compare_runs);
    hmp_fits *fits = HMP_ZEROED(arena, hmp_fits, route->solved->stretch_count);
    for (size_t first = 0, end = 0; first < runs.count; first = end) {
        while (end < runs.count && runs.items[end].stretch == runs.items[first].stretch) end++;
        fits[runs.items[first].stretch] = join_runs(runs.items + first, end - first, arena);
    }
    free(runs.items);
    return fits;
}

const hmp_fits *hmp_route_fits(const hmp_team *team, const hmp_chains *parts, int32_t part_count,
                               const hmp_layout *learnt, const hmp_layout *solved, hmp_arena *arena) {
    const router route = {team, solved};
    post out = {.latest = HMP_ZEROED(arena, size_t, team->size)};
    for (const hmp_chains *part = parts; part < parts + part_count; part++) {
        for (hmp_fits fits = strip_to_fits(part, learnt); fits.first < fits.end; fits.first++)
            for (stretch_span span = needing(&route, fits.first); span.first <= span.last; span.first++)
                post_fit(&out, fits.first, rank_of(&route, span.first));
    }
    const hmp_parcels arrived = team->swap(team, (hmp_parcels){out.parcels.items, out.parcels.count}, arena);
    free(out.parcels.items);
    return receive(&route, arrived, arena);
}
