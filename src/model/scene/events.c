// Turns records into events, by a counting sort on the agent.

#include "model/scene/events.h"

#include "model/scene/fixes.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const hmp_roster *roster;
    hmp_event *events; // NULL while they are only counted
    size_t *next;      // of each agent
} lister;

// Events go by value, so that the usual one is made in registers and stored only once.
static inline void add(lister *list, hmp_event event) {
    size_t place = list->next[event.agent]++;
    if (list->events) list->events[place] = event;
}

hmp_event hmp_mirror_pair(const hmp_agent *agents, hmp_event *ours) {
    hmp_event theirs = *ours;
    theirs.agent = ours->other;
    theirs.other = ours->agent;
    theirs.is_reversed = true;
    (hmp_holds_pair(agents, ours->agent, ours->other) ? &theirs : ours)->use = HMP_EVENT_ECHO;
    return theirs;
}

static void add_pair(lister *list, hmp_event ours) {
    const hmp_event theirs = hmp_mirror_pair(list->roster->agents, &ours);
    add(list, ours);
    add(list, theirs);
}

static void add_details(lister *list, const hmp_records *rows, size_t row, hmp_event fix) {
    hmp_event details[2];
    for (int i = 0, count = hmp_detail_events(rows, row, &fix, details); i < count; i++) add(list, details[i]);
}

static bool add_observations(lister *list, int number, hmp_error *error) {
    const hmp_input *input = &list->roster->scene->inputs[number];
    const hmp_records *rows = &input->records;
    const hmp_index *number_of = list->roster->number_of[number];
    const double *first = input->kind->reading_count > 0 ? rows->value[input->kind->reading[0].role] : NULL;
    const double *second = input->kind->reading_count > 1 ? rows->value[input->kind->reading[1].role] : NULL;
    const double usual_sd = hmp_has_noise(input->kind) ? input->sd : 0;
    const double *sd = input->sd_overrides ? NULL : rows->value[HMP_ROLE_SD];
    bool has_details = list->roster->scene->motion == HMP_MOTION_ADAPTIVE && rows->roles & HMP_DETAIL_ROLES;
    for (size_t row = 0; row < rows->count; row++) {
        if (rows->agent[row] == HMP_NONE) continue; // such a row has no reading either
        const double reading[] = {first ? first[row] : input->range, second ? second[row] : 1};
        bool is_blank = isnan(reading[0]) || isnan(reading[1]);
        hmp_event event = {rows->time[row],
                           rows->line[row],
                           {reading[0], reading[1]},
                           sd && !isnan(sd[row]) ? sd[row] : usual_sd,
                           number_of[rows->agent[row]],
                           rows->other && rows->other[row] != HMP_NONE ? number_of[rows->other[row]] : HMP_NONE,
                           number,
                           is_blank ? HMP_EVENT_BLANK : HMP_EVENT_OBSERVATION};
        if (has_details && !is_blank) add_details(list, rows, row, event);
        if (is_blank || event.other == HMP_NONE)
            add(list, event);
        else if (event.other != event.agent)
            add_pair(list, event);
        else
            return hmp_fail_at(error, input->path, event.line, "agent and other are both \"%s\"",
                               list->roster->agents[event.agent].name);
    }
    return true;
}

static void add_requests(lister *list, int number) {
    const hmp_input *input = &list->roster->scene->inputs[number];
    const hmp_records *rows = &input->records;
    for (size_t row = 0; row < rows->count; row++) {
        if (rows->time[row] == HMP_NO_TIME) continue;
        hmp_event event = {rows->time[row], rows->line[row], .other = HMP_NONE, .input = number,
                           .use = HMP_EVENT_REQUEST};
        bool is_for_all = hmp_asks_everyone(input);
        event.agent = is_for_all ? 0 : list->roster->number_of[number][rows->agent[row]];
        for (hmp_index end = is_for_all ? list->roster->count : event.agent + 1; event.agent < end; event.agent++)
            add(list, event);
    }
}

static bool add_input(lister *list, int number, hmp_error *error) {
    const hmp_input_kind *kind = list->roster->scene->inputs[number].kind;
    if (kind == &hmp_at_input) add_requests(list, number);
    return !kind->factor || add_observations(list, number, error);
}

// NaN comes last.
static int compare_reals(double a, double b) {
    return isnan(a) || isnan(b) ? HMP_COMPARE(!!isnan(a), !!isnan(b)) : HMP_COMPARE(a, b);
}

static int compare_events(const void *left, const void *right) {
    const hmp_event *a = left, *b = right;
    if (a->time != b->time) return HMP_COMPARE(a->time, b->time);
    int order = HMP_COMPARE(a->use, b->use);
    if (!order) order = HMP_COMPARE(a->other, b->other);
    if (!order) order = compare_reals(a->reading[0], b->reading[0]);
    if (!order) order = compare_reals(a->reading[1], b->reading[1]);
    if (!order) order = compare_reals(a->sd, b->sd);
    if (!order) order = HMP_COMPARE(a->is_reversed, b->is_reversed);
    if (!order) order = HMP_COMPARE(a->input, b->input);
    return order ? order : HMP_COMPARE(a->line, b->line);
}

void hmp_sort_events(hmp_event *events, size_t count) {
    size_t first_tie = count;
    for (size_t i = 1; i < count; i++) {
        if (events[i - 1].time > events[i].time) {
            qsort(events, count, sizeof *events, compare_events);
            return;
        }
        if (events[i - 1].time == events[i].time) first_tie = HMP_MIN(first_tie, i - 1);
    }
    for (size_t first = first_tie, end = first; first < count; first = end) {
        while (end < count && events[end].time == events[first].time) end++;
        if (end - first > 1) qsort(events + first, end - first, sizeof *events, compare_events);
    }
}

// Counted two places ahead and filled one place ahead, as in hmp_bucket.
static hmp_event_list make_room(size_t *start, hmp_index agent_count, hmp_arena *arena) {
    for (hmp_index agent = 0; agent < agent_count; agent++) start[agent + 2] += start[agent + 1];
    return (hmp_event_list){HMP_NEW(arena, hmp_event, start[agent_count + 1]), start};
}

static void sort_list(const hmp_event_list *list, hmp_index agent_count) {
    for (hmp_index agent = 0; agent < agent_count; agent++)
        hmp_sort_events(list->events + list->start[agent], list->start[agent + 1] - list->start[agent]);
}

bool hmp_list_events(const hmp_team *team, hmp_scene *scene, const hmp_roster *roster, hmp_arena *arena,
                     hmp_event_list *list, hmp_error *error) {
    size_t *start = HMP_ZEROED(arena, size_t, roster->count + 2);
    for (int i = 0; i < scene->input_count; i++) {
        add_input(&(lister){roster, NULL, start + 2}, i, error);
        if (!hmp_agree(team, error)) return false;
    }
    *list = make_room(start, roster->count, arena);
    for (int i = 0; i < scene->input_count; i++) {
        add_input(&(lister){roster, list->events, start + 1}, i, error);
        hmp_records_free(&scene->inputs[i].records);
    }
    sort_list(list, roster->count);
    return true;
}

bool hmp_list_block(const hmp_roster *roster, int input, hmp_arena *arena, hmp_event_list *list, hmp_error *error) {
    size_t *start = HMP_ZEROED(arena, size_t, roster->count + 2);
    if (!add_input(&(lister){roster, NULL, start + 2}, input, error)) return false;
    *list = make_room(start, roster->count, arena);
    return add_input(&(lister){roster, list->events, start + 1}, input, error);
}

hmp_event_list hmp_list_until(hmp_events events, hmp_time until, hmp_index agent_count, hmp_arena *arena) {
    size_t *start = HMP_ZEROED(arena, size_t, agent_count + 2);
    for (const hmp_event *event = events.first; event < events.end; event++)
        start[event->agent + 2] += event->time <= until;
    hmp_event_list list = make_room(start, agent_count, arena);
    for (const hmp_event *event = events.first; event < events.end; event++)
        if (event->time <= until) list.events[start[event->agent + 1]++] = *event;
    sort_list(&list, agent_count);
    return list;
}

const hmp_event *hmp_first_after(hmp_events events, hmp_time time) {
    HMP_BISECT(events.first, events.end, event, event->time <= time);
    return events.first;
}
