// The members become a roster and their rows its events, all in one part.

#include "explain/tracks/local_scene.h"

#include <stdlib.h>
#include <string.h>

typedef HMP_LIST(hmp_event) event_list;

static void request_state(event_list *events, hmp_index member, hmp_time time) {
    HMP_PUSH(*events, (hmp_event){time, .agent = member, .other = HMP_NONE, .use = HMP_EVENT_REQUEST});
}

static void add_row(const hmp_local_scene *local, event_list *events, hmp_event event) {
    if (event.other != HMP_NONE) HMP_PUSH(*events, hmp_mirror_pair(local->roster.agents, &event));
    HMP_PUSH(*events, event);
}

static hmp_event_list list_events(const hmp_local_scene *local, hmp_arena *arena) {
    const hmp_neighbourhood *near = local->near;
    event_list events = {0};
    for (size_t i = 0; i < near->event_count; i++) add_row(local, &events, near->events[i]);
    for (hmp_index m = 0; m < near->member_count; m++) {
        const hmp_member *member = &near->members[m];
        request_state(&events, m, member->entry);
        for (size_t i = 0; near->has_all_states && i < member->states.count; i++)
            request_state(&events, m, hmp_time_of_state(local->topic->stored, member->states.first + (int64_t)i));
    }
    const hmp_event_list list =
        hmp_list_until((hmp_events){events.items, events.items + events.count}, INT64_MAX, near->member_count, arena);
    free(events.items);
    return list;
}

// Every state is asked for by an event, so the survey is to see no grid and no prediction.
static void call_roster(hmp_local_scene *local, hmp_arena *arena) {
    const hmp_topic *topic = local->topic;
    const hmp_stored_tracks *stored = topic->stored;
    local->scene = stored->scene;
    local->scene.filter = false;
    local->scene.lag = local->scene.step = local->scene.ahead = 0;
    local->scene.queries = topic->query;
    local->scene.query_count = topic->query != NULL;
    const hmp_link asked = {0, topic->agents.b == HMP_NONE ? HMP_NONE : 1};
    local->roster = (hmp_roster){&local->scene, stored->space, .count = local->near->member_count,
                                 .agents = HMP_NEW(arena, hmp_agent, local->near->member_count),
                                 .asked = hmp_copy(arena, &asked, 1, sizeof asked)};
    for (hmp_index m = 0; m < local->roster.count; m++) local->roster.agents[m] = local->near->members[m].agent;
}

// An agent that the result places keeps its factors, even if what places it is not near. A prediction is not live.
static void restore_times(hmp_local_scene *local) {
    const hmp_stored_tracks *stored = local->topic->stored;
    local->scene.step = stored->scene.step;
    for (hmp_index m = 0; m < local->roster.count; m++) {
        hmp_agent *agent = &local->roster.agents[m];
        const hmp_index code = local->near->members[m].code;
        agent->placed_from = agent->live_from;
        if (agent->first_evidence == HMP_NO_TIME) agent->first_evidence = agent->live_from;
        if (stored->scene.ahead && agent->motion != HMP_MOTION_STATIC)
            agent->live_until = HMP_MIN(
                agent->live_until, hmp_time_of_state(stored, stored->first_state[code + 1] - 1) - stored->scene.ahead);
    }
}

static void read_walls(const hmp_browser *browser, hmp_hybrid_scene *hybrid, hmp_arena *arena) {
    const int64_t count = hmp_rows_in(browser->result, "walls");
    double(*walls)[4] = hmp_allocate(arena, (size_t)count, sizeof *walls);
    for (int c = 0; c < 4 && count; c++) {
        const hmp_paged ends =
            hmp_browse(browser, "walls", (const char *[]){"x1", "y1", "x2", "y2"}[c], HMP_COLUMN_REAL);
        for (int64_t wall = 0; wall < count; wall++)
            if (!isfinite(walls[wall][c] = hmp_real_in(&ends, wall)))
                hmp_fail_as_damaged(browser->result, "walls", browser->error);
    }
    if (count == 0 || browser->error->status != HMP_OK) return;
    hybrid->walls = (const double(*)[4])walls;
    hybrid->wall_count = (size_t)count;
    hybrid->map = hmp_new_wall_map(hybrid->walls, hybrid->wall_count, arena);
}

static void centre_charts(hmp_local_scene *local, hmp_arena *arena) {
    const hmp_stored_tracks *stored = local->topic->stored;
    double centre[HMP_MAX_AXES];
    hmp_stored_point(stored, hmp_nearest_state(stored, local->topic->agents.a, local->topic->time), &stored->space,
                     centre);
    local->roster.charts = HMP_NEW(arena, hmp_space, local->roster.count);
    for (hmp_index m = 0; m < local->roster.count; m++) local->roster.charts[m] = hmp_chart_at(centre);
}

static void lay_out(hmp_tracks *tracks, const hmp_event_list *list, hmp_arena *arena) {
    const hmp_index count = tracks->roster->count;
    hmp_index *in_order = hmp_sets_new(count + 1, arena);
    const hmp_layout layout = hmp_uncut_layout(count, arena);
    hmp_events *runs = HMP_NEW(arena, hmp_events, count);
    for (hmp_index m = 0; m < count; m++) runs[m] = hmp_events_of(list, m);
    tracks->layout = hmp_copy(arena, &layout, 1, sizeof layout);
    tracks->stretches_of = hmp_stretches_by_part(tracks->layout, arena);
    tracks->runs = runs;
    tracks->runs_of = (hmp_buckets){in_order, in_order};
    hmp_count_rows(&hmp_solo, tracks, arena);
}

static bool set_up_tracks(hmp_local_scene *local, hmp_arena *arena) {
    const hmp_browser *browser = local->topic->stored->browser;
    call_roster(local, arena);
    const hmp_event_list list = list_events(local, arena);
    if (browser->error->status != HMP_OK) return false;
    hmp_survey *survey = HMP_NEW(arena, hmp_survey, 1);
    *survey = hmp_survey_events(&hmp_solo, &list, &local->roster, arena);
    hmp_hybrid_scene *hybrid = hmp_is_hybrid(&local->scene) ? HMP_ZEROED(arena, hmp_hybrid_scene, 1) : NULL;
    if (hybrid && local->has_walls) read_walls(browser, hybrid, arena);
    restore_times(local);
    if (hybrid && hmp_is_geographic(&local->roster.space)) centre_charts(local, arena);
    if (hybrid) hmp_finish_hybrid_scene(&hmp_solo, &list, &local->roster, arena, hybrid);
    local->tracks = hmp_new_tracks(&local->roster, survey, hybrid, arena);
    local->tracks.variances[HMP_NOISE_VARIANCE] = local->scene.noise * local->scene.noise;
    local->tracks.keeps_sources = true;
    lay_out(&local->tracks, &list, arena);
    return browser->error->status == HMP_OK;
}

static void name_variables(hmp_local_scene *local, hmp_arena *arena) {
    const hmp_part *part = &local->traced.part;
    const hmp_track_part *kept = part->model;
    local->member_of = HMP_NEW(arena, hmp_index, part->graph.variable_count);
    local->time_of = HMP_NEW(arena, hmp_time, part->graph.variable_count);
    local->subject[1] = HMP_NONE;
    for (hmp_index m = 0; m < kept->piece_count; m++)
        for (hmp_index state = kept->pieces[m].first_state; state < kept->pieces[m].end_state; state++) {
            local->member_of[kept->variable[state]] = m;
            local->time_of[kept->variable[state]] = kept->time[state];
            if (m <= local->roster.asked->b || m == 0)
                if (kept->time[state] == local->topic->time) local->subject[m] = state;
        }
}

// A query is asked at each state of its agent, which is the first, so a question has the number of its state.
static void keep_one_question(hmp_local_scene *local) {
    hmp_part *part = &local->traced.part;
    const hmp_index number = local->subject[0];
    for (int g = 0; g < part->graph.group_count; g++) {
        hmp_factors *group = &part->graph.groups[g];
        if (!group->answers) continue;
        group->count = 1;
        group->variables += number * group->arity;
        part->timeline->moment_of[g][0] = part->timeline->moment_of[g][number];
    }
}

typedef struct {
    hmp_local_scene *local;
    hmp_names keys;
    HMP_LIST(hmp_clue) clues;
} tracer;

static hmp_index number_clue(tracer *self, hmp_clue clue) {
    const int64_t key[] = {clue.sort, clue.agent, clue.other, clue.event ? clue.event->line : 0};
    const hmp_index number = hmp_names_add(&self->keys, key, sizeof key);
    if ((size_t)number == self->clues.count) HMP_PUSH(self->clues, clue);
    self->clues.items[number].until = clue.time;
    self->clues.items[number].factors++;
    return number;
}

// The priors that hmp supplies are part of the model. So is a beacon's under sites, which take it as known.
static bool is_stated_prior(const hmp_local_scene *local, const hmp_factor_kind *kind, hmp_index member) {
    const hmp_agent *agent = &local->roster.agents[member];
    if (local->tracks.hybrid && hmp_is_beacon(agent) && member > 0) return false;
    return kind == &hmp_velocity ? hmp_states_velocity(agent) : agent->prior && !isnan(agent->prior->position[0]);
}

static hmp_index trace(tracer *self, const hmp_factors *group, hmp_index factor, const hmp_event *event) {
    const hmp_local_scene *local = self->local;
    const hmp_index *variables = group->variables + factor * group->arity, member = local->member_of[variables[0]];
    const hmp_time time = local->time_of[variables[0]];
    if (event) return number_clue(self, (hmp_clue){HMP_ROW_CLUE, event->agent, event->other, event->time, 0, event});
    if (group->kind == &hmp_proximity && !group->answers)
        return number_clue(self, (hmp_clue){HMP_SILENCE_CLUE, member, local->member_of[variables[1]], time});
    if (group->arity == 1 && !group->answers && is_stated_prior(local, group->kind, member))
        return number_clue(self, (hmp_clue){HMP_PRIOR_CLUE, member, HMP_NONE, time});
    return HMP_NONE;
}

static void trace_factors(hmp_local_scene *local, const hmp_event **const *sources, hmp_arena *arena) {
    const hmp_graph *graph = &local->traced.part.graph;
    tracer self = {local};
    hmp_index **clue_of = HMP_NEW(arena, hmp_index *, graph->group_count);
    local->traced.prior_group = HMP_NONE;
    for (int g = 0; g < graph->group_count; g++) {
        if (graph->groups[g].kind == &hmp_position && !sources[g]) local->traced.prior_group = g;
        clue_of[g] = HMP_NEW(arena, hmp_index, graph->groups[g].count);
        for (hmp_index f = 0; f < graph->groups[g].count; f++)
            clue_of[g][f] = trace(&self, &graph->groups[g], f, sources[g] ? sources[g][f] : NULL);
    }
    local->traced.clue_of = clue_of;
    local->traced.hybrid = local->tracks.hybrid;
    local->clue_count = (hmp_index)self.clues.count;
    local->clues = hmp_copy(arena, self.clues.items, self.clues.count, sizeof *self.clues.items);
    hmp_names_free(&self.keys);
    free(self.clues.items);
}

// Where ranges are linearised, they start from the result's own means, and so stay in the mode that it chose.
static const double *stored_means(const hmp_local_scene *local, hmp_arena *arena) {
    const hmp_stored_tracks *stored = local->topic->stored;
    const hmp_graph *graph = &local->traced.part.graph;
    double *means = HMP_ZEROED(arena, double, 2 * HMP_MAX_AXES * (size_t)graph->variable_count), *next = means;
    for (hmp_index v = 0; v < graph->variable_count; next += graph->size[v++]) {
        const hmp_member *member = &local->near->members[local->member_of[v]];
        const hmp_time time = member->agent.motion == HMP_MOTION_STATIC ? local->topic->time : local->time_of[v];
        double point[HMP_MAX_AXES];
        hmp_stored_point(stored, hmp_nearest_state(stored, member->code, time), hmp_space_of(&local->roster, 0), point);
        for (int axis = 0; axis < 2; axis++) next[axis] = isfinite(point[axis]) ? point[axis] : 0;
    }
    return means;
}

bool hmp_build_local_scene(hmp_local_scene *local, hmp_arena *arena) {
    if (!set_up_tracks(local, arena)) return false;
    hmp_part *part = &local->traced.part;
    hmp_build_track_part(&local->tracks, 0, arena, part);
    name_variables(local, arena);
    if (local->topic->query) keep_one_question(local);
    if (local->tracks.hybrid) part->start = stored_means(local, arena);
    const bool is_adaptive = local->scene.motion == HMP_MOTION_ADAPTIVE;
    trace_factors(local, is_adaptive ? hmp_add_fitted_track(local, arena) : ((hmp_track_part *)part->model)->sources,
                  arena);
    if (!local->tracks.hybrid) hmp_fold_axes(&part->graph, arena);
    return local->topic->stored->browser->error->status == HMP_OK;
}
