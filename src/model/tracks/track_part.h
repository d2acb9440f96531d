// One part of a tracking scene, as a factor graph.
#pragma once

#include "graph/part.h"
#include "model/tracks/tracks.h"

// A stretch in its part.
typedef struct {
    hmp_index stretch;
    hmp_index first_state, end_state;
    hmp_index previous; // the state where the stretch before it ends, or HMP_NONE
    hmp_events events;
} hmp_piece;

// What the part keeps, to turn beliefs into rows. States that other parts report are here too, outside any piece.
typedef struct {
    hmp_index piece_count;
    hmp_piece *pieces;
    hmp_index state_count;
    hmp_time *time;
    hmp_index *variable; // a static agent's states have one between them
    // For each observation, in the order of the pieces' events: the state of its agent, or of both as the file has
    // them.
    hmp_index *observed;
    const hmp_factors *const *questions; // of each query. The part's choices are in the order of their observations
    const hmp_event **const *sources;    // [group][factor], if the tracks keep them. NULL for a group that no row made
} hmp_track_part;

// part->model is then an hmp_track_part.
void hmp_build_track_part(const hmp_tracks *tracks, int32_t number, hmp_arena *arena, hmp_part *part);

// Puts all the axes of a state in its one variable.
void hmp_fold_axes(hmp_graph *graph, hmp_arena *arena);

static inline hmp_index hmp_agent_of(const hmp_tracks *tracks, const hmp_piece *piece) {
    return tracks->layout->stretches[piece->stretch].agent;
}

// With nothing to say where its group is, an agent's factors would make the evidence infinite, so it gets none.
static inline bool hmp_is_placed(const hmp_tracks *tracks, hmp_index agent) {
    return tracks->roster->agents[agent].placed_from != HMP_NO_TIME;
}

static inline bool hmp_states_velocity(const hmp_agent *agent) {
    return agent->prior && !isnan(agent->prior->velocity_sd);
}

static inline int hmp_components_of(hmp_motion motion) { return motion >= HMP_MOTION_CONSTANT_VELOCITY ? 2 : 1; }
