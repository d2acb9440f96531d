// A fit goes to the stretch that has its fix, and to each stretch that starts before the next fix.

#include "cluster/route_fits.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const hmp_team *team;
    const hmp_layout *solved;
    hmp_fit *next; // NULL while they are only counted
    size_t count;
    HMP_LIST(hmp_parcel) parcels;
} sender;

static void send_fit(sender *send, const hmp_fit *fit, hmp_index stretch) {
    send->count++;
    if (!send->next) return;
    int rank = hmp_share_owner(send->solved->part_count, send->solved->stretches[stretch].part, send->team->size);
    if (send->parcels.count == 0 || send->parcels.items[send->parcels.count - 1].rank != rank)
        HMP_PUSH(send->parcels, (hmp_parcel){rank, send->next, 0});
    send->parcels.items[send->parcels.count - 1].bytes += sizeof *fit;
    *send->next = *fit;
    send->next++->stretch = stretch;
}

static void send_chain(sender *send, const hmp_fix_run *run, hmp_index agent) {
    hmp_index stretch = hmp_stretch_at(send->solved, agent, run->fixes[run->first].fit.time);
    for (hmp_index i = run->first; i < run->end; i++) {

        send_fit(send, &run->fixes[i].fit, stretch);
        while (send->solved->stretches[stretch].until < run->fixes[i].fit.next_time)
            send_fit(send, &run->fixes[i].fit, ++stretch);
    }
}

static int compare_runs(const void *left, const void *right) {
    const hmp_fit *a = ((const hmp_fits *)left)->first, *b = ((const hmp_fits *)right)->first;
    return a->stretch != b->stretch ? HMP_COMPARE(a->stretch, b->stretch) : HMP_COMPARE(a->time, b->time);
}

// Runs of one stretch, which are used where they lie if they follow each other.
static hmp_fits join_runs(const hmp_fits *runs, size_t count, hmp_arena *arena) {
    size_t total = 0;
    bool is_in_place = true;
    for (size_t i = 0; i < count; i++) {
        is_in_place &= i == 0 || runs[i].first == runs[i - 1].end;
        total += (size_t)(runs[i].end - runs[i].first);
    }
    if (is_in_place) return (hmp_fits){runs[0].first, runs[count - 1].end};
    hmp_fit *joined = HMP_NEW(arena, hmp_fit, total), *next = joined;
    for (size_t i = 0; i < count; i++)
        next = mempcpy(next, runs[i].first, (size_t)(runs[i].end - runs[i].first) * sizeof *next);
    return (hmp_fits){joined, next};
}

// A run ends where its fixes were learnt in another stretch, since other ranks may have those in between.
static const hmp_fit *end_of_run(hmp_fits left, const hmp_layout *learnt, const hmp_layout *solved) {
    const hmp_fit *first = left.first;
    hmp_time until =
        learnt->stretches[hmp_stretch_at(learnt, solved->stretches[first->stretch].agent, first->time)].until;
    while (left.first < left.end && left.first->stretch == first->stretch && left.first->time >= first->time &&
           left.first->time <= until)
        left.first++;
    return left.first;
}

static const hmp_fits *receive(hmp_parcels arrived, const hmp_layout *learnt, const hmp_layout *solved,
                               hmp_arena *arena) {
    HMP_LIST(hmp_fits) runs = {0};
    for (const hmp_parcel *parcel = arrived.items; parcel < arrived.items + arrived.count; parcel++) {
        hmp_fits left = {parcel->data, (const hmp_fit *)parcel->data + parcel->bytes / sizeof(hmp_fit)};
        for (; left.first < left.end; left.first = runs.items[runs.count - 1].end)
            HMP_PUSH(runs, (hmp_fits){left.first, end_of_run(left, learnt, solved)});
    }
    if (runs.count) qsort(runs.items, runs.count, sizeof *runs.items, compare_runs);
    hmp_fits *fits = HMP_ZEROED(arena, hmp_fits, solved->stretch_count);
    for (size_t first = 0, end = 0; first < runs.count; first = end) {
        hmp_index stretch = runs.items[first].first->stretch;
        while (end < runs.count && runs.items[end].first->stretch == stretch) end++;
        fits[stretch] = join_runs(runs.items + first, end - first, arena);
    }
    free(runs.items);
    return fits;
}

const hmp_fits *hmp_route_fits(const hmp_team *team, const hmp_chains *parts, int32_t part_count,
                               const hmp_layout *learnt, const hmp_layout *solved, hmp_arena *arena) {
    sender send = {team, solved};
    for (int pass = 0; pass < 2; pass++) {
        if (pass) send.next = HMP_NEW(arena, hmp_fit, send.count);
        for (const hmp_chains *part = parts; part < parts + part_count; part++)
            for (size_t c = 0; c < part->chains.count; c++)
                send_chain(&send, &part->chains.items[c].run, learnt->stretches[part->chains.items[c].source].agent);
    }
    hmp_parcels arrived = team->swap(team, (hmp_parcels){send.parcels.items, send.parcels.count}, arena);
    free(send.parcels.items);
    return receive(arrived, learnt, solved, arena);
}
