// The factors of a part of a tracking scene: priors, motion and observations.

#include "model/track_part.h"

#include "model/earth.h"
#include "model/track_variables.h"

#include <math.h>

// The sd, in m/s, of a velocity of which nothing is stated. It makes one fix enough, and barely moves a second.
static const double wide_velocity_sd = 1e4;
static const double unscaled = 1;

// The groups that a part can have. Each entry has two: for the observations that state an sd, and for the rest.
enum { PRIOR_POSITIONS, PRIOR_VELOCITIES, RANDOM_WALKS, CONSTANT_VELOCITIES, FIRST_SENSOR };

typedef struct {
    hmp_factors factors;
    hmp_index room;
    hmp_index *moment; // of each factor, in a filter
} draft;

typedef struct {
    hmp_track_variables variables;
    const hmp_tracks *tracks;
    int axes;
    draft *drafts;
    int draft_count;
    hmp_index *next_observed;
} builder;

void hmp_model_point(const hmp_roster *roster, const double reading[2], double point[HMP_MAX_AXES]) {
    point[0] = reading[0];
    point[1] = reading[1];
    point[2] = 0;
    if (roster->geographic) hmp_earth_point(reading[0], reading[1], point);
}

static inline draft *draft_for(const builder *build, const hmp_event *event) {
    return &build->drafts[FIRST_SENSOR + 2 * build->tracks->scene->inputs[event->input].entry + !!isnan(event->sd)];
}

static void describe_drafts(builder *build) {
    const hmp_tracks *tracks = build->tracks;
    const double *noise = &tracks->variances[HMP_NOISE_VARIANCE];
    draft *drafts = build->drafts;
    drafts[PRIOR_POSITIONS].factors = (hmp_factors){&hmp_position, .arity = 1, .shared = &unscaled};
    drafts[PRIOR_VELOCITIES].factors = (hmp_factors){&hmp_velocity, .arity = 1, .shared = &unscaled};
    drafts[RANDOM_WALKS].factors = (hmp_factors){&hmp_random_walk, .arity = 2, .shared = noise};
    drafts[CONSTANT_VELOCITIES].factors = (hmp_factors){&hmp_constant_velocity, .arity = 2, .shared = noise};
    for (const hmp_input *input = tracks->scene->inputs; input < tracks->scene->inputs + tracks->scene->input_count;
         input++) {
        if (!input->kind->factor) continue;
        draft *stated = &drafts[FIRST_SENSOR + 2 * input->entry], *learnt = stated + 1;
        int arity = input->kind->required & HMP_ROLE_BIT(HMP_ROLE_OTHER) ? 2 : 1;
        stated->factors = learnt->factors = (hmp_factors){input->kind->factor, .arity = arity, .shared = &unscaled};
        learnt->factors.shared = &tracks->variances[HMP_FIRST_SENSOR_VARIANCE + input->entry];
    }
}

static draft *motion_draft(const builder *build, hmp_motion motion) {
    return &build->drafts[motion == HMP_MOTION_RANDOM_WALK ? RANDOM_WALKS : CONSTANT_VELOCITIES];
}

static const hmp_agent *agent_of(const builder *build, const hmp_piece *piece) {
    return &build->tracks->roster->agents[build->tracks->layout->stretches[piece->stretch].agent];
}

static void make_room(builder *build, hmp_arena *arena) {
    hmp_track_part *kept = build->variables.kept;
    build->drafts[PRIOR_POSITIONS].room = build->drafts[PRIOR_VELOCITIES].room = kept->piece_count;
    for (const hmp_piece *piece = kept->pieces; piece < kept->pieces + kept->piece_count; piece++) {
        motion_draft(build, agent_of(build, piece)->motion)->room += piece->end_state - piece->first_state;
        for (const hmp_event *event = piece->events.first; event < piece->events.end; event++)
            if (event->use == HMP_EVENT_OBSERVATION) draft_for(build, event)->room++;
    }
    size_t observed = 0;
    for (int d = 0; d < build->draft_count; d++) {
        draft *group = &build->drafts[d];
        if (group->room == 0) continue;
        int columns = d == RANDOM_WALKS || d == CONSTANT_VELOCITIES ? 1 : 1 + build->axes;
        for (int c = 0; c < columns; c++) group->factors.column[c] = HMP_NEW(arena, double, group->room);
        group->factors.variables = HMP_NEW(arena, hmp_index, group->room * group->factors.arity);
        if (build->tracks->scene->filter) group->moment = HMP_NEW(arena, hmp_index, group->room);
        if (d >= FIRST_SENSOR) observed += (size_t)(group->room * group->factors.arity);
    }
    kept->observed = build->next_observed = HMP_NEW(arena, hmp_index, observed);
}

// A factor on one state or two, which holds from the last of them. Returns its number.
static inline hmp_index add_factor(const builder *build, draft *group, const hmp_index *states, double first_column) {
    hmp_factors *factors = &group->factors;
    hmp_index number = factors->count++;
    for (int i = 0; i < factors->arity; i++)
        factors->variables[number * factors->arity + i] = build->variables.kept->variable[states[i]];
    if (group->moment) group->moment[number] = states[factors->arity - 1];
    factors->column[0][number] = first_column;
    return number;
}

static inline void add_measurement(const builder *build, draft *group, const hmp_index *states, double sd,
                                   const double *value) {
    hmp_index number = add_factor(build, group, states, sd * sd);
    for (int axis = 0; axis < build->axes; axis++) group->factors.column[1 + axis][number] = value[axis];
}

static bool falls_in(const hmp_stretch *stretch, hmp_time time) {
    return time > stretch->after && time <= stretch->until;
}

// Stated as east and north, if the scene is on the Earth.
static void prior_velocity(const hmp_roster *roster, const hmp_prior *prior, double velocity[HMP_MAX_AXES]) {
    if (isnan(prior->velocity[0])) return;
    hmp_place plane = {.east = {1, 0, 0}, .north = {0, 1, 0}};
    if (roster->geographic) {
        hmp_model_point(roster, prior->position, velocity);
        plane = hmp_earth_place(velocity);
    }
    for (int axis = 0; axis < HMP_MAX_AXES; axis++)
        velocity[axis] = prior->velocity[0] * plane.east[axis] + prior->velocity[1] * plane.north[axis];
}

// The wide prior on velocity is at the first evidence, and not the first state, so that asking for an earlier state
// changes nothing.
static void add_priors(builder *build, const hmp_piece *piece) {
    const hmp_stretch *stretch = &build->tracks->layout->stretches[piece->stretch];
    const hmp_agent *agent = agent_of(build, piece);
    const hmp_prior *prior = agent->prior;
    if (prior && !isnan(prior->position[0]) && falls_in(stretch, hmp_prior_time(agent))) {
        double point[HMP_MAX_AXES];
        hmp_model_point(build->tracks->roster, prior->position, point);
        hmp_index state = hmp_state_at(&build->variables, stretch->agent, hmp_prior_time(agent));
        add_measurement(build, &build->drafts[PRIOR_POSITIONS], &state, prior->sd, point);
    }
    bool is_stated = prior && !isnan(prior->velocity_sd);
    hmp_time time = is_stated ? prior->time : agent->first_evidence;
    if (agent->motion != HMP_MOTION_CONSTANT_VELOCITY || !falls_in(stretch, time)) return;
    double velocity[HMP_MAX_AXES] = {0};
    if (is_stated) prior_velocity(build->tracks->roster, prior, velocity);
    hmp_index state = hmp_state_at(&build->variables, stretch->agent, time);
    add_measurement(build, &build->drafts[PRIOR_VELOCITIES], &state, is_stated ? prior->velocity_sd : wide_velocity_sd,
                    velocity);
}

static void add_motion(builder *build, const hmp_piece *piece) {
    hmp_motion motion = agent_of(build, piece)->motion;
    if (motion == HMP_MOTION_STATIC) return;
    const hmp_time *time = build->variables.kept->time;
    for (hmp_index from = piece->previous, to = piece->first_state; to < piece->end_state; from = to++)
        if (from != HMP_NONE)
            add_factor(build, motion_draft(build, motion), (hmp_index[]){from, to}, hmp_seconds(time[to] - time[from]));
}

static void add_observations(builder *build, const hmp_piece *piece, bool is_placed) {
    const hmp_time *time = build->variables.kept->time;
    hmp_index state = piece->first_state;
    for (const hmp_event *event = piece->events.first; event < piece->events.end; event++) {
        while (state + 1 < piece->end_state && time[state + 1] <= event->time) state++;
        if (event->use == HMP_EVENT_ECHO)
            hmp_lend_state(&build->variables, event->agent, state, event->other, event->time);
        if (event->use != HMP_EVENT_OBSERVATION) continue;
        hmp_index *states = build->next_observed++;
        states[0] = state;
        if (event->other != HMP_NONE) {
            build->next_observed++;
            states[event->is_reversed] = state;
            states[!event->is_reversed] = hmp_state_at(&build->variables, event->other, event->time);
        }
        double point[HMP_MAX_AXES];
        hmp_model_point(build->tracks->roster, event->reading, point);
        if (is_placed) add_measurement(build, draft_for(build, event), states, isnan(event->sd) ? 1 : event->sd, point);
    }
}

// Factors on one variable go first, since they are cheaper to absorb while a cluster's triangle is still narrow.
static void adopt_drafts(const builder *build, hmp_part *part, hmp_arena *arena) {
    hmp_graph *graph = &part->graph;
    graph->groups = HMP_NEW(arena, hmp_factors, build->draft_count);
    hmp_index **moment_of = HMP_NEW(arena, hmp_index *, build->draft_count);
    for (int arity = 1; arity <= 2; arity++)
        for (const draft *group = build->drafts; group < build->drafts + build->draft_count; group++) {
            if (group->factors.count == 0 || group->factors.arity != arity) continue;
            moment_of[graph->group_count] = group->moment;
            graph->groups[graph->group_count++] = group->factors;
        }
    const hmp_track_part *kept = part->model;
    hmp_timeline timeline = {kept->state_count, kept->variable, kept->time, moment_of};
    if (build->tracks->scene->filter) part->timeline = hmp_copy(arena, &timeline, 1, sizeof timeline);
}

void hmp_build_track_part(const hmp_tracks *tracks, int32_t number, hmp_arena *arena, hmp_part *part) {
    builder build = {{tracks, number, part},
                     tracks,
                     tracks->roster->geographic ? 3 : 2,
                     .draft_count = FIRST_SENSOR + 2 * tracks->survey->entry_count};
    *part = (hmp_part){.graph = {.axes = build.axes, .freedom = 2}};
    build.drafts = HMP_ZEROED(arena, draft, build.draft_count);
    hmp_make_states(&build.variables, arena);
    describe_drafts(&build);
    make_room(&build, arena);
    const hmp_track_part *kept = part->model;
    for (const hmp_piece *piece = kept->pieces; piece < kept->pieces + kept->piece_count; piece++) {
        // With nothing to say where its group is, an agent's factors would make the evidence infinite.
        bool is_placed = agent_of(&build, piece)->placed_from != HMP_NO_TIME;
        add_observations(&build, piece, is_placed);
        if (!is_placed) continue;
        add_priors(&build, piece);
        add_motion(&build, piece);
    }
    hmp_finish_variables(&build.variables, arena);
    adopt_drafts(&build, part, arena);
}
