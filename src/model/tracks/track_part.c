// Builds a part of a tracking scene: its states, and then each sort of factor.

#include "model/tracks/adaptive_part.h"
#include "model/tracks/track_drafts.h"

// Hybrid messages need not be round, so both axes go in one variable.
static void fold_axes(hmp_track_builder *build) {
    hmp_part *part = build->variables.part;
    const hmp_track_part *kept = build->variables.kept;
    part->graph.folded_axes = build->axes;
    part->graph.freedom = part->graph.axes = 1;
    for (hmp_index v = 0; v < part->graph.variable_count; v++) build->variables.size[v] *= build->axes;
    float *priority = HMP_ZEROED(build->arena, float, part->graph.variable_count);
    for (const hmp_piece *piece = kept->pieces; piece < kept->pieces + kept->piece_count; piece++) {
        const hmp_prior *prior = build->tracks->roster->agents[hmp_agent_of(build->tracks, piece)].prior;
        if (!prior || prior->priority == 0) continue;
        for (hmp_index state = piece->first_state; state < piece->end_state; state++)
            priority[kept->variable[state]] = prior->priority;
        part->priority = priority;
    }
}

void hmp_build_track_part(const hmp_tracks *tracks, int32_t number, hmp_arena *arena, hmp_part *part) {
    hmp_track_builder build = {{tracks, number, part},
                               tracks,
                               arena,
                               hmp_axes_of(&tracks->roster->space),
                               tracks->scene->filter || tracks->hybrid};
    *part = (hmp_part){.graph = {.axes = build.axes, .freedom = 2}};
    hmp_make_states(&build.variables, arena);
    if (tracks->roster->charts) hmp_find_track_scales(&build);
    hmp_add_track_motion(&build);
    hmp_add_track_observations(&build);
    if (tracks->carry) hmp_add_track_carry(&build);
    if (tracks->hybrid) {
        if (!tracks->hybrid->is_crowd) hmp_add_track_silence(&build);
        hmp_add_track_questions(&build);
        fold_axes(&build);
    }
    hmp_finish_variables(&build.variables, arena);
    hmp_adopt_drafts(&build);
    if (tracks->adaptation) hmp_add_adaptive_factors(tracks, part, arena);
}
