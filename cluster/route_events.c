// Events are sent from where they lie, and used where they arrive, so routing holds no second copy of them.

#include "cluster/route_events.h"

#include "base/mail.h"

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
    HMP_BISECT(events.first, events.end, event, event->agent == stretch->agent && event->time <= stretch->until);
    return events.first;
}

static void find_runs(hmp_parcels arrived, hmp_tracks *tracks, hmp_arena *arena) {
    const hmp_layout *layout = tracks->layout;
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

static void renumber(hmp_parcels parcels, const hmp_roster *roster,
                     hmp_index (*number)(const hmp_roster *, hmp_index)) {
    for (const hmp_parcel *parcel = parcels.items; parcel < parcels.items + parcels.count; parcel++)
        for (hmp_event *event = (hmp_event *)parcel->data, *end = event + parcel->bytes / sizeof *event; event < end;
             event++) {
            event->agent = number(roster, event->agent);
            event->other = number(roster, event->other);
        }
}

// Lists the agents of this rank's parts, and those that their events name. An agent's rows in the result end where the
// next one's start, so that is listed too.
static hmp_roster list_needed(const hmp_team *team, const hmp_tracks *tracks, hmp_parcels arrived, hmp_arena *arena) {
    const hmp_roster *roster = tracks->roster;
    const hmp_own_agents own = hmp_own_agents_of(team, roster);
    hmp_mail mail = {0};
    for (hmp_index a = own.first; a < own.end; a++) {
        int rank = hmp_share_owner(tracks->layout->part_count, tracks->layout->stretches[a].part, team->size);
        hmp_index id = hmp_agent_id(roster, a), next = HMP_MIN(id + 1, hmp_agent_total(roster) - 1);
        HMP_POST(&mail, rank, hmp_link, id, next);
        if (a + 1 == own.end) HMP_POST(&mail, team->rank, hmp_link, id, next);
    }
    for (const hmp_parcel *parcel = arrived.items; parcel < arrived.items + arrived.count; parcel++)
        for (const hmp_event *event = parcel->data, *end = event + parcel->bytes / sizeof *event; event < end; event++)
            if (event->other != HMP_NONE) HMP_POST(&mail, team->rank, hmp_index, event->other);
    hmp_arena scratch = {0};
    size_t count = 0;
    const hmp_index *ids = hmp_mail_collect(&mail, team, sizeof *ids, &scratch, &count);
    hmp_roster needed = hmp_relist_agents(roster, ids, count, arena);
    hmp_arena_free(&scratch);
    return needed;
}

// Gives the tracks a roster and a layout of the agents that this rank now needs.
static void relist(const hmp_team *team, hmp_tracks *tracks, hmp_parcels arrived, hmp_arena *arena) {
    hmp_roster *roster = HMP_NEW(arena, hmp_roster, 1);
    hmp_layout *layout = HMP_NEW(arena, hmp_layout, 1);
    *roster = list_needed(team, tracks, arrived, arena);
    *layout = hmp_uncut_layout(roster->count, arena);
    layout->part_count = tracks->layout->part_count;
    hmp_own_agents before = hmp_own_agents_of(team, tracks->roster), now = hmp_own_agents_of(team, roster);
    for (hmp_index a = before.first; a < before.end; a++)
        layout->stretches[now.first + a - before.first].part = tracks->layout->stretches[a].part;
    hmp_share_parts(team, roster, layout);
    *tracks = hmp_new_tracks(roster, tracks->survey, tracks->hybrid, arena);
    tracks->layout = layout;
}

void hmp_route_events(const hmp_team *team, const hmp_event_list *list, hmp_tracks *tracks, hmp_arena *arena) {
    hmp_arena scratch = {0};
    hmp_parcels outgoing = address_events(team, list, tracks->layout, &scratch);
    if (tracks->roster->spread) renumber(outgoing, tracks->roster, hmp_agent_id);
    hmp_parcels arrived = team->swap(team, outgoing, arena);
    hmp_arena_free(&scratch);
    if (tracks->roster->spread) {
        for (hmp_parcel *parcel = arrived.items; parcel < arrived.items + arrived.count; parcel++)
            if (parcel->rank == team->rank) parcel->data = hmp_copy(arena, parcel->data, parcel->bytes, 1);
        relist(team, tracks, arrived, arena);
        renumber(arrived, tracks->roster, hmp_agent_with_id);
    }
    find_runs(arrived, tracks, arena);
}
