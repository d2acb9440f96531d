// A stretch's events, and the number of rows that it gives.

#include "model/tracks/tracks.h"

#include <string.h>

hmp_tracks hmp_new_tracks(const hmp_roster *roster, const hmp_survey *survey, const hmp_hybrid_scene *hybrid,
                          hmp_arena *arena) {
    return (hmp_tracks){
        roster->scene,    roster,
        survey,           .variances = HMP_ZEROED(arena, double, HMP_FIRST_SENSOR_VARIANCE + survey->entry_count),
        .hybrid = hybrid, .message_types = hybrid ? HMP_ZEROED(arena, int64_t, roster->count) : NULL};
}

hmp_events hmp_stretch_events(const hmp_tracks *tracks, hmp_index stretch, hmp_arena *arena) {
    const hmp_index *first = tracks->runs_of.items + tracks->runs_of.start[stretch];
    const hmp_index *end = tracks->runs_of.items + tracks->runs_of.start[stretch + 1];
    if (end - first == 1) return tracks->runs[*first];
    size_t count = 0;
    for (const hmp_index *run = first; run < end; run++)
        count += (size_t)(tracks->runs[*run].end - tracks->runs[*run].first);
    hmp_event *events = HMP_NEW(arena, hmp_event, count), *next = events;
    for (const hmp_index *run = first; run < end; run++)
        next = mempcpy(next, tracks->runs[*run].first,
                       (size_t)(tracks->runs[*run].end - tracks->runs[*run].first) * sizeof *next);
    hmp_sort_events(events, count);
    return (hmp_events){events, next};
}

static hmp_first_rows sum_of(hmp_first_rows a, hmp_first_rows b) {
    return (hmp_first_rows){a.state + b.state, a.observation + b.observation};
}

// From each agent's number of rows, one place ahead, to its first rows. The ranks that answer for the agents add up.
static void add_up_spread(const hmp_team *team, const hmp_roster *roster, hmp_first_rows *rows) {
    hmp_combine_by_agent(team, roster, (int64_t *)(rows + 1), 2, HMP_SUM_INT64);
    hmp_own_agents own = hmp_own_agents_of(team, roster);
    hmp_first_rows sum = {0};
    for (hmp_index a = own.first; a < own.end; a++) sum = sum_of(sum, rows[a + 1]);
    hmp_first_rows next = {hmp_sum_below(team, sum.state), hmp_sum_below(team, sum.observation)};
    for (hmp_index a = 0; a < roster->count; a++) {
        bool is_own = a >= own.first && a < own.end;
        rows[a] = is_own ? next : (hmp_first_rows){0};
        if (is_own) next = sum_of(next, rows[a + 1]);
    }
    hmp_combine_by_agent(team, roster, (int64_t *)rows, 2, HMP_SUM_INT64);
    team->reduce(team, &sum, 2, HMP_SUM_INT64);
    rows[roster->count] = sum;
}

void hmp_count_rows(const hmp_team *team, hmp_tracks *tracks, hmp_arena *arena) {
    const hmp_layout *layout = tracks->layout;
    hmp_first_rows *rows = tracks->first_rows = HMP_ZEROED(arena, hmp_first_rows, layout->stretch_count + 1);
    hmp_arena scratch = {0};
    for (hmp_index s = 0; s < layout->stretch_count; s++) {
        if (hmp_share_owner(layout->part_count, layout->stretches[s].part, team->size) != team->rank) continue;
        hmp_arena_reset(&scratch);
        hmp_events events = hmp_stretch_events(tracks, s, &scratch);
        hmp_first_rows count = {0};
        for (hmp_walk walk = hmp_walk_stretch(tracks, s, events); hmp_walk_on(&walk);) count.state++;
        for (const hmp_event *event = events.first; event < events.end; event++)
            count.observation += hmp_is_listed_row(event);
        rows[s + 1] = count;
    }
    hmp_arena_free(&scratch);
    if (tracks->roster->spread) {
        add_up_spread(team, tracks->roster, rows);
        return;
    }
    team->reduce(team, rows + 1, 2 * (size_t)layout->stretch_count, HMP_SUM_INT64);
    for (hmp_index s = 0; s < layout->stretch_count; s++) rows[s + 1] = sum_of(rows[s], rows[s + 1]);
}
