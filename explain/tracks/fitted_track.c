// An adaptive track, from the weights that the result keeps. Its neighbourhood has one member.

#include "explain/tracks/local_scene.h"

#include <stdlib.h>

// Of a track that is cut short, whose own first velocity is far away.
static const double wide_velocity_variance = 1e8;

typedef struct {
    const hmp_local_scene *local;
    const hmp_stored_tracks *stored;
    const hmp_track_part *kept;
    hmp_adaptive_factors factors;
    const hmp_event **sources[HMP_ADAPTIVE_GROUPS];
} builder;

// A track that is too short to show its own persistence has the file's.
static double damping_of(const builder *build) {
    const double own = hmp_real_in(&build->stored->agents.persistence, build->local->near->members->code);
    const char *usual = hmp_stored_fact(build->stored->browser, "model", "persistence");
    return 1 / (isnan(own) && usual ? strtod(usual, NULL) : own);
}

// The result's states that no fix needs are stepped over.
static void add_steps(builder *build) {
    const hmp_stored_tracks *stored = build->stored;
    const hmp_row_span rows = build->local->near->members->states;
    const hmp_time *time = build->kept->time, start = build->local->roster.agents->first_evidence;
    const double damping = damping_of(build);
    int64_t row = hmp_first_above(&stored->states.time, rows, time[0]);
    for (hmp_index state = 1; state < build->kept->state_count; state++) {
        hmp_step whole = {.keep = 1};
        for (; row < rows.first + (int64_t)rows.count && hmp_time_of_state(stored, row) <= time[state]; row++) {
            const hmp_time length = hmp_time_of_state(stored, row) - hmp_time_of_state(stored, row - 1);
            hmp_step step = hmp_unit_step(damping, hmp_seconds(length));
            step.pp = hmp_real_in(&stored->fitted_steps[HMP_STEP_PP], row);
            step.pv = hmp_real_in(&stored->fitted_steps[HMP_STEP_PV], row);
            step.vv = hmp_real_in(&stored->fitted_steps[HMP_STEP_VV], row);
            whole = hmp_join_steps(whole, step);
        }
        hmp_add_directed_step(&build->factors, (hmp_index[]){state - 1, state}, whole, time[state] <= start);
    }
}

static void add_fix(builder *build, hmp_index state, const hmp_event *event) {
    const hmp_paged *columns = build->stored->fitted_fixes;
    const int64_t row = event->line;
    hmp_fit fit = {
        .variance = {hmp_real_in(&columns[HMP_FIX_VARIANCE], row), hmp_real_in(&columns[HMP_FIX_MINOR_VARIANCE], row)},
        .velocity_variance = hmp_real_in(&columns[HMP_FIX_VELOCITY_VARIANCE], row)};
    hmp_point_in(&build->stored->space, event->reading, fit.point);
    for (int axis = 0; axis < build->factors.space.axes; axis++) {
        fit.major[axis] = (float)hmp_real_in(&columns[HMP_FIX_MAJOR + axis], row);
        fit.velocity[axis] = hmp_real_in(&columns[HMP_FIX_VELOCITY + axis], row);
    }
    build->sources[HMP_FIX_FACTORS][build->factors.groups[HMP_FIX_FACTORS].count] = event;
    hmp_add_fix(&build->factors, state, &fit);
    if (!isfinite(fit.velocity_variance)) return;
    build->sources[HMP_VELOCITY_FACTORS][build->factors.groups[HMP_VELOCITY_FACTORS].count] = event;
    hmp_add_velocity(&build->factors, state, fit.velocity, fit.velocity_variance);
}

static void add_first_velocity(builder *build, hmp_index state) {
    const hmp_member *member = build->local->near->members;
    const double sd = hmp_real_in(&build->stored->agents.first_velocity_sd, member->code);
    hmp_add_velocity(&build->factors, state, (const double[HMP_MAX_AXES]){0},
                     member->from == HMP_NO_TIME ? sd * sd : wide_velocity_variance);
}

static void add_fixes(builder *build) {
    const hmp_agent *agent = build->local->roster.agents;
    const hmp_events events = build->kept->pieces->events;
    const hmp_event *event = events.first;
    for (hmp_index state = 0; state < build->kept->state_count; state++) {
        const hmp_time time = build->kept->time[state];
        if (time == agent->first_evidence && !hmp_states_velocity(agent)) add_first_velocity(build, state);
        for (; event < events.end && event->time <= time; event++)
            if (event->use == HMP_EVENT_OBSERVATION) add_fix(build, state, event);
    }
}

const hmp_event **const *hmp_add_fitted_track(hmp_local_scene *local, hmp_arena *arena) {
    const hmp_stored_tracks *stored = local->topic->stored;
    hmp_part *part = &local->traced.part;
    builder build = {local, stored, part->model};
    const hmp_index fixes = (hmp_index)local->near->event_count, room[] = {fixes, fixes + 1, build.kept->state_count};
    const bool has_ellipses = hmp_is_geographic(&stored->space) && stored->fitted_fixes[HMP_FIX_MINOR_VARIANCE].column;
    build.factors = hmp_new_adaptive_factors((hmp_fix_space){hmp_axes_of(&stored->space), has_ellipses}, room, arena);
    for (int g = 0; g < HMP_ADAPTIVE_GROUPS; g++) build.sources[g] = HMP_ZEROED(arena, const hmp_event *, room[g]);
    add_steps(&build);
    add_fixes(&build);

    // The part has its priors. It also has the fixes as a plain model would take them, and these replace those.
    hmp_graph *graph = &part->graph;
    const hmp_event ***sources = HMP_ZEROED(arena, const hmp_event **, graph->group_count + HMP_ADAPTIVE_GROUPS);
    int count = 0;
    for (int g = 0; g < graph->group_count; g++)
        if (!build.kept->sources[g]) graph->groups[count++] = graph->groups[g];
    graph->group_count = count;
    for (int g = 0; g < HMP_ADAPTIVE_GROUPS; g++)
        if (build.factors.groups[g].count) sources[count++] = build.sources[g];
    hmp_adopt_adaptive_factors(&build.factors, part, arena);
    return sources;
}
