// Sorts a part's moments by component and time, and its factors by their moments.

#include "run/windows/timetable.h"

#include "graph/neighbours.h"

#include <stdlib.h>

static int compare_moments(const void *left, const void *right, void *times) {
    return HMP_COMPARE(((const hmp_time *)times)[*(const hmp_index *)left],
                       ((const hmp_time *)times)[*(const hmp_index *)right]);
}

static void sort_by_time(const hmp_timeline *timeline, hmp_index *moments, hmp_index count) {
    hmp_index sorted = 1;
    while (sorted < count && timeline->time[moments[sorted - 1]] <= timeline->time[moments[sorted]]) sorted++;
    if (sorted < count) qsort_r(moments, (size_t)count, sizeof *moments, compare_moments, (void *)timeline->time);
}

// Gives one component's moments their windows, from `first` on. Returns the window after their last.
static hmp_index number_windows(const hmp_timeline *timeline, const hmp_index *moments, hmp_index count,
                                hmp_index first, hmp_index *window_of) {
    hmp_index end = first;
    for (hmp_index i = 0; i < count; i++) {
        end += i == 0 || timeline->time[moments[i]] != timeline->time[moments[i - 1]];
        window_of[moments[i]] = end - 1;
    }
    return end;
}

static void look_ahead(const hmp_timeline *timeline, const hmp_index *moments, hmp_index count,
                       const hmp_index *window_of, hmp_index *last_in_sight) {
    for (hmp_index i = 0, seen = 0; i < count; i++) {
        while (seen + 1 < count && timeline->time[moments[seen + 1]] - timeline->time[moments[i]] <= timeline->lag)
            seen++;
        last_in_sight[window_of[moments[i]]] = window_of[moments[seen]];
    }
}

static void use(const hmp_timetable *table, hmp_index variable, hmp_index window) {
    table->first_window[variable] = HMP_MIN(table->first_window[variable], window);
    hmp_index *last = &table->last_window[variable], *but_one = &table->last_window_but_one[variable];
    if (window != *last) *but_one = HMP_MAX(*but_one, HMP_MIN(*last, window));
    *last = HMP_MAX(*last, window);
}

// The messages count as the group after the last.
static hmp_buckets sort_group(const hmp_timetable *table, const hmp_graph *graph, int group, const hmp_index *window_of,
                              hmp_arena *arena) {
    const hmp_index count = hmp_group_size(graph, group);
    for (hmp_index f = 0; f < count; f++) {
        const hmp_scope scope = hmp_scope_of(graph, (hmp_factor_id){group, f});
        for (hmp_index i = 0; i < scope.count; i++) use(table, scope.variables[i], window_of[f]);
    }
    return count ? hmp_bucket(window_of, count, table->window_count, arena) : (hmp_buckets){0};
}

static void sort_factors(hmp_timetable *table, const hmp_part *part, const hmp_index *window_of, hmp_arena *arena) {
    const hmp_graph *graph = &part->graph;
    const hmp_timeline *timeline = part->timeline;
    table->moments = hmp_bucket(window_of, timeline->moment_count, table->window_count, arena);
    table->first_window = hmp_filled(arena, (size_t)graph->variable_count, INT32_MAX);
    table->last_window = HMP_ZEROED(arena, hmp_index, graph->variable_count);
    table->last_window_but_one = HMP_ZEROED(arena, hmp_index, graph->variable_count);
    for (hmp_index m = 0; m < timeline->moment_count; m++) use(table, timeline->variable[m], window_of[m]);
    table->factors = HMP_NEW(arena, hmp_buckets, graph->group_count);
    for (int group = 0; group < graph->group_count; group++) {
        hmp_index *windows = HMP_NEW(arena, hmp_index, graph->groups[group].count);
        for (hmp_index f = 0; f < graph->groups[group].count; f++)
            windows[f] = window_of[timeline->moment_of[group][f]];
        table->factors[group] = sort_group(table, graph, group, windows, arena);
    }
}

hmp_timetable hmp_make_timetable(const hmp_part *part, const hmp_index *component, hmp_index component_count,
                                 hmp_arena *arena) {
    const hmp_graph *graph = &part->graph;
    const hmp_timeline *timeline = part->timeline;
    if (!component) component = hmp_find_components(graph, arena, &component_count);
    hmp_index *window_of = HMP_NEW(arena, hmp_index, timeline->moment_count);
    for (hmp_index m = 0; m < timeline->moment_count; m++) window_of[m] = component[timeline->variable[m]];
    const hmp_buckets members = hmp_bucket(window_of, timeline->moment_count, component_count, arena);

    hmp_timetable table = {0};
    if (timeline->lag > 0) table.last_in_sight = HMP_NEW(arena, hmp_index, timeline->moment_count);
    hmp_index *first_of = HMP_NEW(arena, hmp_index, component_count);
    for (hmp_index c = 0; c < component_count; c++) {
        hmp_index *moments = members.items + members.start[c], count = members.start[c + 1] - members.start[c];
        sort_by_time(timeline, moments, count);
        first_of[c] = table.last_in_sight ? table.window_count : 0;
        const hmp_index end = number_windows(timeline, moments, count, first_of[c], window_of);
        table.window_count = HMP_MAX(table.window_count, end);
        if (table.last_in_sight) look_ahead(timeline, moments, count, window_of, table.last_in_sight);
    }
    table.window_count++; // one more folds away the last prior
    sort_factors(&table, part, window_of, arena);

    hmp_index *windows = HMP_NEW(arena, hmp_index, graph->message_count);
    for (hmp_index m = 0; m < graph->message_count; m++)
        windows[m] = first_of[component[graph->messages[m].variables[0]]];
    table.messages = sort_group(&table, graph, graph->group_count, windows, arena);
    for (hmp_index m = 0; m < timeline->moment_count; m++) // its belief is read from the next window's prior
        if (table.last_window[timeline->variable[m]] == window_of[m])
            use(&table, timeline->variable[m], window_of[m] + 1);
    return table;
}
