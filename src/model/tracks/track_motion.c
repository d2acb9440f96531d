// What is believed of tracks before any observation: priors, motion, and the walls that limit it.

#include "model/tracks/track_drafts.h"

#include <math.h>

// The sd, in m/s, of a velocity of which nothing is stated. It makes one fix enough, and barely moves a second.
static const double wide_velocity_sd = 1e4;

static bool falls_in(const hmp_stretch *stretch, hmp_time time) {
    return time > stretch->after && time <= stretch->until;
}

static void add_prior(hmp_track_builder *build, hmp_group_draft *draft, const hmp_stretch *stretch, hmp_time time,
                      double sd, const double *mean) {
    if (!falls_in(stretch, time)) return;
    hmp_index state = hmp_state_at(&build->variables, stretch->agent, time);
    hmp_draft_factor(build, draft, &state, sd * sd, mean);
}

static void add_position_prior(hmp_track_builder *build, hmp_group_draft *draft, const hmp_stretch *stretch) {
    const hmp_tracks *tracks = build->tracks;
    const hmp_agent *agent = &tracks->roster->agents[stretch->agent];
    if (agent->prior && !isnan(agent->prior->position[0])) {
        double point[HMP_MAX_AXES];
        const hmp_space *space = hmp_space_of(tracks->roster, stretch->agent);
        hmp_point_in(space, agent->prior->position, point);
        add_prior(build, draft, stretch, hmp_prior_time(agent),
                  agent->prior->sd * hmp_scale_at(space, agent->prior->position), point);
    } else if (tracks->hybrid && tracks->hybrid->area.sd > 0) {
        add_prior(build, draft, stretch, agent->first_evidence, tracks->hybrid->area.sd, tracks->hybrid->area.centre);
    }
}

static void add_stated_velocity(hmp_track_builder *build, hmp_group_draft *draft, const hmp_stretch *stretch) {
    const hmp_roster *roster = build->tracks->roster;
    const hmp_prior *prior = roster->agents[stretch->agent].prior;
    const hmp_space *space = hmp_space_of(roster, stretch->agent);
    double velocity[HMP_MAX_AXES] = {0}, scale = 1;
    if (!isnan(prior->velocity[0])) {
        scale = hmp_scale_at(space, prior->position);
        hmp_point_in(space, prior->position, velocity);
        hmp_spot place = hmp_place_in(space, velocity);
        for (int axis = 0; axis < HMP_MAX_AXES; axis++)
            velocity[axis] =
                scale * scale * (prior->velocity[0] * place.east[axis] + prior->velocity[1] * place.north[axis]);
    }
    add_prior(build, draft, stretch, prior->time, scale * prior->velocity_sd, velocity);
}

// It is at the first evidence, and not the first state, so that asking for an earlier state changes nothing. A filter
// also needs it until a stated prior comes, or the boundless variance would take every digit of what is tied to it.
// It is then no part of the model, so its density is taken out of the evidence.
static void add_wide_velocity(hmp_track_builder *build, hmp_group_draft *draft, const hmp_stretch *stretch) {
    const hmp_agent *agent = &build->tracks->roster->agents[stretch->agent];
    const bool is_stated = hmp_states_velocity(agent);
    if (is_stated && !(build->tracks->scene->filter && agent->first_evidence < agent->prior->time)) return;
    if (!falls_in(stretch, agent->first_evidence)) return;
    add_prior(build, draft, stretch, agent->first_evidence, wide_velocity_sd, (double[HMP_MAX_AXES]){0});
    if (is_stated || (agent->prior && agent->prior->has_velocity_elsewhere))
        build->variables.part->log_constant += log(2 * M_PI * wide_velocity_sd * wide_velocity_sd);
}

static void add_priors(hmp_track_builder *build) {
    const hmp_track_part *kept = build->variables.kept;
    hmp_group_draft form = {{&hmp_position, .arity = 1, .shared = &hmp_unscaled}, 1 + build->axes};
    hmp_group_draft *positions = hmp_new_draft(build, form, 0);
    form.factors.kind = &hmp_velocity;
    hmp_group_draft *velocities = hmp_new_draft(build, form, kept->piece_count);
    for (const hmp_piece *piece = kept->pieces; piece < kept->pieces + kept->piece_count; piece++) {
        const hmp_stretch *stretch = &build->tracks->layout->stretches[piece->stretch];
        if (!hmp_is_placed(build->tracks, stretch->agent)) continue;
        add_position_prior(build, positions, stretch);
        const hmp_agent *agent = &build->tracks->roster->agents[stretch->agent];
        if (agent->motion == HMP_MOTION_CONSTANT_VELOCITY) add_wide_velocity(build, velocities, stretch);
        if (hmp_components_of(agent->motion) > 1 && hmp_states_velocity(agent))
            add_stated_velocity(build, velocities, stretch);
    }
}

// A factor of this kind on each step of each agent that moves in this way.
static void add_steps(hmp_track_builder *build, hmp_motion motion, const hmp_factor_kind *kind, const void *context) {
    const hmp_tracks *tracks = build->tracks;
    const hmp_track_part *kept = build->variables.kept;
    hmp_group_draft *draft = NULL;
    for (const hmp_piece *piece = kept->pieces; piece < kept->pieces + kept->piece_count; piece++) {
        hmp_index agent = hmp_agent_of(tracks, piece);
        if (tracks->roster->agents[agent].motion != motion || !hmp_is_placed(tracks, agent)) continue;
        if (!draft) {
            hmp_factors steps = {kind, .arity = 2, .shared = &tracks->variances[HMP_NOISE_VARIANCE],
                                 .context = context};
            draft = hmp_new_draft(build, (hmp_group_draft){steps, build->scales ? 2 : 1}, kept->state_count);
        }
        for (hmp_index from = piece->previous, to = piece->first_state; to < piece->end_state; from = to++) {
            if (from == HMP_NONE) continue;
            const double stretching =
                build->scales ? build->scales[to] * build->scales[HMP_MAX(to - 1, piece->first_state)] : 1;
            hmp_draft_factor(build, draft, (hmp_index[]){from, to}, hmp_seconds(kept->time[to] - kept->time[from]),
                             &stretching);
        }
    }
}

void hmp_add_track_motion(hmp_track_builder *build) {
    add_priors(build);
    add_steps(build, HMP_MOTION_RANDOM_WALK, build->scales ? &hmp_scaled_walk : &hmp_random_walk, NULL);
    add_steps(build, HMP_MOTION_CONSTANT_VELOCITY, build->scales ? &hmp_scaled_velocity : &hmp_constant_velocity, NULL);
    const hmp_wall_map *map = build->tracks->hybrid ? build->tracks->hybrid->map : NULL;
    if (!map) return;
    add_steps(build, HMP_MOTION_RANDOM_WALK, &hmp_walled_walk, map);
    add_steps(build, HMP_MOTION_CONSTANT_VELOCITY, &hmp_walled_velocity, map);
}
