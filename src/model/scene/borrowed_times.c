// Every rank keeps these times whole. They are few beside the states that they make.

#include "model/scene/borrowed_times.h"

#include "base/grouping.h"
#include "model/scene/states.h"

#include <stdlib.h>

hmp_times hmp_pool_times(const hmp_team *team, hmp_time_list *mine, hmp_arena *arena) {
    size_t bytes = 0, distinct = 0;
    hmp_time *times = team->gather(team, mine->items, mine->count * sizeof *times, arena, &bytes);
    free(mine->items);
    qsort(times, bytes / sizeof *times, sizeof *times, hmp_compare_ids);
    for (size_t i = 0; i < bytes / sizeof *times; i++)
        if (distinct == 0 || times[i] != times[distinct - 1]) times[distinct++] = times[i];
    return (hmp_times){times, distinct};
}

// A static agent's one state serves for all time, except that a filter reports it afresh.
static bool needs_states(const hmp_roster *roster, const hmp_agent *agent) {
    return agent->motion != HMP_MOTION_STATIC || roster->scene->filter;
}

static void borrow_reports(const hmp_team *team, const hmp_event_list *list, hmp_roster *roster, hmp_arena *arena) {
    hmp_time_list mine = {0};
    for (const hmp_event *event = list->events; event < list->events + list->start[roster->count]; event++)
        if (event->use == HMP_EVENT_OBSERVATION && roster->scene->inputs[event->input].wrong_identity > 0)
            HMP_PUSH(mine, event->time);
    hmp_times reports = hmp_pool_times(team, &mine, arena);
    for (hmp_agent *agent = roster->agents; agent < roster->agents + roster->count; agent++) {
        if (agent->live_from == HMP_NO_TIME || !needs_states(roster, agent)) continue;
        agent->borrowed_times = reports;
        if (agent->motion == HMP_MOTION_STATIC) continue;
        agent->borrowed_times = hmp_times_after(reports, agent->live_from - 1);
        agent->borrowed_times.count -= hmp_times_after(reports, agent->live_until).count;
    }
}

// True if the other agent gained a time.
static bool borrow_states(const hmp_team *team, const hmp_event_list *list, hmp_roster *roster, hmp_link asked,
                          hmp_arena *arena) {
    hmp_agent *other = &roster->agents[asked.b];
    hmp_time_list mine = {0};
    hmp_walk walk =
        hmp_start_walk(roster->scene, &roster->agents[asked.a], hmp_events_of(list, asked.a), HMP_NO_TIME, INT64_MAX);
    while (hmp_walk_on(&walk)) HMP_PUSH(mine, walk.time);
    size_t before = other->borrowed_times.count;
    for (size_t i = 0; i < before && team->rank == 0; i++) HMP_PUSH(mine, other->borrowed_times.items[i]);
    other->borrowed_times = hmp_pool_times(team, &mine, arena);
    return other->borrowed_times.count > before;
}

void hmp_borrow_times(const hmp_team *team, const hmp_event_list *list, hmp_roster *roster, hmp_arena *arena) {
    borrow_reports(team, list, roster, arena);
    for (bool has_grown = true; has_grown;) { // one query's other may be another's agent
        has_grown = false;
        for (const hmp_link *asked = roster->asked; asked < roster->asked + roster->scene->query_count; asked++)
            if (asked->b != HMP_NONE && needs_states(roster, &roster->agents[asked->b]))
                has_grown |= borrow_states(team, list, roster, *asked, arena);
    }
}
