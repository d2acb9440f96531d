// Lays out and routes the fixes as a scene of their own, with no grid, priors or requests.

#include "cluster/fix_stretches.h"

#include "cluster/route_events.h"
#include "model/scene/fixes.h"
#include "partition/track_layout.h"

#include <stdlib.h>
#include <string.h>

static bool belongs(const hmp_event *event) {
    return hmp_is_detail(event) || (event->use == HMP_EVENT_OBSERVATION && !isinf(event->sd));
}

// The list itself, if it has nothing else.
static hmp_event_list only_fixes(const hmp_roster *roster, const hmp_event_list *list, hmp_arena *arena) {
    size_t plain = 0;
    while (plain < list->start[roster->count] && belongs(&list->events[plain])) plain++;
    if (plain == list->start[roster->count]) return *list;
    hmp_event_list fixes = {HMP_NEW(arena, hmp_event, list->start[roster->count]),
                            HMP_ZEROED(arena, size_t, roster->count + 1)};
    size_t count = 0;
    for (hmp_index agent = 0; agent < roster->count; fixes.start[++agent] = count)
        for (hmp_events events = hmp_events_of(list, agent); events.first < events.end; events.first++)
            if (belongs(events.first)) fixes.events[count++] = *events.first;
    return fixes;
}

static const hmp_roster *bare_roster(const hmp_roster *roster, hmp_arena *arena) {
    hmp_scene *scene = hmp_copy(arena, roster->scene, 1, sizeof *scene);
    scene->filter = false;
    hmp_roster *bare = hmp_copy(arena, roster, 1, sizeof *bare);
    bare->scene = scene;
    bare->agents = hmp_copy(arena, roster->agents, (size_t)roster->count, sizeof *bare->agents);
    for (hmp_agent *agent = bare->agents; agent < bare->agents + bare->count; agent++) {
        agent->prior = NULL;
        agent->grid_start = agent->grid_end = agent->horizon = HMP_NO_TIME;
    }
    return bare;
}

bool hmp_gather_fixes(const hmp_context *context, const hmp_roster *roster, const hmp_event_list *list,
                      hmp_arena *arena, hmp_fix_stretches *gathered, hmp_error *error) {
    const hmp_team *team = context->team;
    hmp_context unparted = *context;
    unparted.settings.parts = 0;
    hmp_event_list fixes = only_fixes(roster, list, arena);
    hmp_layout *layout = &gathered->layout;
    const hmp_roster *bare = bare_roster(roster, arena);
    if (!hmp_lay_out_tracks(&unparted, bare, &fixes, arena, layout, error)) return false;
    gathered->tracks = (hmp_tracks){bare->scene, bare, .layout = layout, hmp_stretches_by_part(layout, arena)};
    hmp_route_events(team, &fixes, &gathered->tracks, arena);
    gathered->first_part = (int32_t)hmp_own_start(team, layout->part_count);
    gathered->end_part = (int32_t)hmp_own_end(team, layout->part_count);
    hmp_buckets parts = gathered->tracks.stretches_of;
    gathered->own = parts.items + parts.start[gathered->first_part];
    gathered->own_end = parts.items + parts.start[gathered->end_part];
    gathered->cut = HMP_NEW(arena, hmp_index, layout->stretch_count);
    for (hmp_index s = 0; s < layout->stretch_count; s++)
        if (!hmp_is_whole_track(&layout->stretches[s])) gathered->cut[gathered->cut_count++] = s;
    return true;
}

// The events at one end of a stretch, with all those of the last time that it reaches.
static hmp_events edge_of(hmp_events events, size_t count, bool is_start) {
    if ((size_t)(events.end - events.first) <= count) return events;
    if (is_start) return (hmp_events){events.first, hmp_first_after(events, events.first[count].time)};
    return (hmp_events){hmp_first_after(events, (events.end - count)->time - 1), events.end};
}

void hmp_swap_margins(const hmp_team *team, hmp_fix_stretches *gathered, size_t count, hmp_arena *arena) {
    const hmp_layout *layout = &gathered->layout;
    for (int side = 0; side < 2; side++) {
        int onward = side ? -1 : 1; // from the sender's stretch to the receiver's
        hmp_parcels parcels = {HMP_NEW(arena, hmp_parcel, gathered->cut_count), 0};
        for (const hmp_index *own = gathered->own; own < gathered->own_end; own++) {
            const hmp_stretch *stretch = &layout->stretches[*own];
            if (side ? stretch->after == HMP_NO_TIME : stretch->until == INT64_MAX) continue;
            hmp_events edge = edge_of(hmp_stretch_events(&gathered->tracks, *own, arena), count, side);
            if (edge.first == edge.end) continue;
            parcels.items[parcels.count++] =
                (hmp_parcel){hmp_share_owner(layout->part_count, stretch[onward].part, team->size), edge.first,
                             (size_t)(edge.end - edge.first) * sizeof *edge.first};
        }
        parcels = team->swap(team, parcels, arena);
        gathered->margins[side] = HMP_ZEROED(arena, hmp_events, gathered->cut_count);
        for (const hmp_parcel *parcel = parcels.items; parcel < parcels.items + parcels.count; parcel++) {
            const hmp_event *first = parcel->data;
            gathered->margins[side][hmp_place_among_cut(gathered, hmp_stretch_at(layout, first->agent, first->time)) +
                                    onward] = (hmp_events){first, first + parcel->bytes / sizeof *first};
        }
    }
}

hmp_events hmp_widened_events(const hmp_fix_stretches *gathered, hmp_index stretch, hmp_arena *arena) {
    const hmp_events own = hmp_stretch_events(&gathered->tracks, stretch, arena);
    if (hmp_is_whole_track(&gathered->layout.stretches[stretch])) return own;
    const hmp_index place = hmp_place_among_cut(gathered, stretch);
    const hmp_events runs[] = {gathered->margins[0][place], own, gathered->margins[1][place]};
    size_t count = 0;
    for (size_t i = 0; i < HMP_COUNT(runs); i++) count += (size_t)(runs[i].end - runs[i].first);
    hmp_event *events = HMP_NEW(arena, hmp_event, count), *next = events;
    for (size_t i = 0; i < HMP_COUNT(runs); i++)
        if (runs[i].first) next = mempcpy(next, runs[i].first, (size_t)(runs[i].end - runs[i].first) * sizeof *next);
    return (hmp_events){events, next};
}

static int compare_indices(const void *a, const void *b) {
    return HMP_COMPARE(*(const hmp_index *)a, *(const hmp_index *)b);
}

hmp_index hmp_place_among_cut(const hmp_fix_stretches *gathered, hmp_index stretch) {
    const hmp_index *found =
        bsearch(&stretch, gathered->cut, (size_t)gathered->cut_count, sizeof stretch, compare_indices);
    return (hmp_index)(found - gathered->cut);
}

// Each value is set on one rank, and is all zero bits on the others, so a sum of integers hands it round unchanged.
void hmp_sum_over_cut_tracks(const hmp_team *team, const hmp_fix_stretches *gathered, void *of_cut, size_t width) {
    double *all = of_cut;
    team->reduce(team, all, width * (size_t)gathered->cut_count, HMP_SUM_INT64);
    for (hmp_index first = 0, end = 0; first < gathered->cut_count; first = end) {
        for (end++; gathered->layout.stretches[gathered->cut[end - 1]].until != INT64_MAX; end++)
            for (size_t i = 0; i < width; i++) all[width * first + i] += all[width * end + i];
        for (hmp_index i = first + 1; i < end; i++) memcpy(all + width * i, all + width * first, width * sizeof *all);
    }
}
