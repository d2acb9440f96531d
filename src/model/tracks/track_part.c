// Builds a part of a tracking scene: its states, and then each sort of factor.

#include "model/tracks/adaptive_part.h"
#include "model/tracks/track_drafts.h"

void hmp_fold_axes(hmp_graph *graph, hmp_arena *arena) {
    hmp_index *size = HMP_NEW(arena, hmp_index, graph->variable_count);
    for (hmp_index v = 0; v < graph->variable_count; v++) size[v] = graph->size[v] * graph->axes;
    graph->size = size;
    graph->folded_axes = graph->axes;
    graph->freedom = graph->axes = 1;
}

static void give_priorities(hmp_track_builder *build) {
    hmp_part *part = build->variables.part;
    const hmp_track_part *kept = build->variables.kept;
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
        hmp_fold_axes(&part->graph, arena); // hybrid messages need not be round
        give_priorities(&build);
    }
    hmp_finish_variables(&build.variables, arena);
    hmp_adopt_drafts(&build);
    if (tracks->adaptation) hmp_add_adaptive_factors(tracks, part, arena);
}
