// Each step between states moves as the interval between fixes that it lies in does, so more states change nothing.

#include "model/tracks/adaptive_part.h"

typedef struct {
    const hmp_tracks *tracks;
    const hmp_track_part *kept;
    hmp_adaptive_factors factors;
} builder;

static void add_step(builder *build, const hmp_agent *agent, const hmp_index states[2], const hmp_traits *traits,
                     const hmp_fit *latest) {
    const hmp_time *time = build->kept->time;
    const hmp_index *variable = build->kept->variable;
    hmp_step step = hmp_step_within(traits, latest, (hmp_time[]){time[states[0]], time[states[1]]});
    hmp_add_directed_step(&build->factors, (hmp_index[]){variable[states[0]], variable[states[1]]}, step,
                          time[states[1]] <= agent->first_evidence);
}

static void add_piece(builder *build, const hmp_piece *piece) {
    const hmp_tracks *tracks = build->tracks;
    hmp_index number = tracks->layout->stretches[piece->stretch].agent;
    const hmp_agent *agent = &tracks->roster->agents[number];
    if (agent->placed_from == HMP_NO_TIME) return;
    const hmp_traits *traits = &tracks->adaptation->traits[number];
    const hmp_fit usual = hmp_usual_fit(traits);
    hmp_fits fits = tracks->adaptation->fits[piece->stretch];
    const hmp_fit *next = hmp_first_fit(tracks, piece->stretch), *latest = next == fits.first ? &usual : fits.first;
    for (hmp_index from = piece->previous, state = piece->first_state; state < piece->end_state; from = state++) {
        hmp_time time = build->kept->time[state];
        hmp_index variable = build->kept->variable[state];
        bool is_fixed = next < fits.end && next->time == time;
        if (from != HMP_NONE) add_step(build, agent, (hmp_index[]){from, state}, traits, latest);
        if (time == agent->first_evidence && !hmp_states_velocity(agent))
            hmp_add_first_velocity(&build->factors, variable, traits, is_fixed ? next : &usual);
        for (; next < fits.end && next->time == time; latest = next++) {
            hmp_add_fix(&build->factors, variable, next);
            if (!isinf(next->velocity_variance))
                hmp_add_velocity(&build->factors, variable, next->velocity, next->velocity_variance);
        }
    }
}

void hmp_adopt_adaptive_factors(const hmp_adaptive_factors *factors, hmp_part *part, hmp_arena *arena) {
    hmp_graph *graph = &part->graph;
    hmp_factors *groups = HMP_NEW(arena, hmp_factors, graph->group_count + HMP_ADAPTIVE_GROUPS);
    hmp_index **moments = HMP_NEW(arena, hmp_index *, graph->group_count + HMP_ADAPTIVE_GROUPS);
    for (int g = 0; g < graph->group_count; g++) {
        groups[g] = graph->groups[g];
        if (part->timeline) moments[g] = part->timeline->moment_of[g];
    }
    for (int g = 0; g < HMP_ADAPTIVE_GROUPS; g++) {
        moments[graph->group_count] = factors->moments[g];
        groups[graph->group_count] = factors->groups[g];
        graph->group_count += factors->groups[g].count > 0;
    }
    graph->groups = groups;
    if (!part->timeline) return;
    hmp_timeline timeline = *part->timeline;
    timeline.moment_of = moments;
    part->timeline = hmp_copy(arena, &timeline, 1, sizeof timeline);
}

void hmp_add_adaptive_factors(const hmp_tracks *tracks, hmp_part *part, hmp_arena *arena) {
    const hmp_track_part *kept = part->model;
    hmp_index fixes = 0;
    for (const hmp_piece *piece = kept->pieces; piece < kept->pieces + kept->piece_count; piece++) {
        hmp_fits fits = tracks->adaptation->fits[piece->stretch];
        fixes += (hmp_index)(fits.end - fits.first);
    }
    const hmp_index room[] = {fixes, fixes + kept->piece_count, kept->state_count};
    builder build = {tracks, kept, hmp_new_adaptive_factors(tracks->adaptation->space, room, arena)};
    for (hmp_index i = 0; i < kept->piece_count; i++) add_piece(&build, &kept->pieces[i]);
    hmp_adopt_adaptive_factors(&build.factors, part, arena);
    hmp_shape_adaptive_graph(tracks->adaptation->space, &part->graph, arena);
}
