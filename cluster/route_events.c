// Events are sent from where they lie, and used where they arrive, so routing holds no second copy of them.

#include "cluster/route_events.h"

#include <stdlib.h>

static hmp_parcels address_events(const hmp_team *team, const hmp_event_list *list, const hmp_layout *layout,
                                  hmp_arena *arena) {
    hmp_parcels parcels = {HMP_NEW(arena, hmp_parcel, layout->stretch_count), 0};
    for (const hmp_stretch *stretch = layout->stretches; stretch < layout->stretches + layout->stretch_count;
         stretch++) {
        hmp_events events = hmp_events_in(stretch, hmp_events_of(list, stretch->agent));
        if (events.first == events.end) continue;
        int rank = hmp_share_owner(layout->part_count, stretch->part, team->size);
        if (parcels.count == 0 || parcels.items[parcels.count - 1].rank != rank)
            parcels.items[parcels.count++] = (hmp_parcel){rank, events.first, 0};
        parcels.items[parcels.count - 1].bytes += (size_t)(events.end - events.first) * sizeof(hmp_event);
    }
    return parcels;
}

// The end of the run of one stretch's events that starts `events`.
static const hmp_event *end_of_run(hmp_events events, const hmp_stretch *stretch) {
    while (events.first < events.end) {
        const hmp_event *middle = events.first + (events.end - events.first) / 2;
        if (middle->agent == stretch->agent && middle->time <= stretch->until)
            events.first = middle + 1;
        else
            events.end = middle;
    }
    return events.first;
}

void hmp_route_events(const hmp_team *team, const hmp_event_list *list, hmp_tracks *tracks, hmp_arena *arena) {
    const hmp_layout *layout = tracks->layout;
    hmp_parcels arrived = team->swap(team, address_events(team, list, layout, arena), arena);
    HMP_LIST(hmp_events) runs = {0};
    HMP_LIST(hmp_index) stretch_of = {0};
    for (const hmp_parcel *parcel = arrived.items; parcel < arrived.items + arrived.count; parcel++) {
        hmp_events left = {parcel->data, (const hmp_event *)parcel->data + parcel->bytes / sizeof(hmp_event)};
        while (left.first < left.end) {
            hmp_index stretch = hmp_stretch_at(layout, left.first->agent, left.first->time);
            hmp_events run = {left.first, end_of_run(left, &layout->stretches[stretch])};
            HMP_PUSH(runs, run);
            HMP_PUSH(stretch_of, stretch);
            left.first = run.end;
        }
    }
    tracks->runs = hmp_copy(arena, runs.items, runs.count, sizeof *runs.items);
    tracks->runs_of = hmp_bucket(stretch_of.items, (hmp_index)runs.count, layout->stretch_count, arena);
    free(runs.items);
    free(stretch_of.items);
}
