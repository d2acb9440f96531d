// Each query as a group of questions, one at each state of its agent.

#include "model/tracks/track_drafts.h"

static hmp_group_draft *ask(hmp_track_builder *build, int q) {
    const hmp_tracks *tracks = build->tracks;
    const hmp_track_part *kept = build->variables.kept;
    hmp_link asked = tracks->roster->asked[q];
    bool is_of_pair = asked.b != HMP_NONE;
    hmp_factors factors = {is_of_pair ? &hmp_proximity : &hmp_inside, .arity = 1 + is_of_pair, .shared = &hmp_unscaled,
                           .context = &tracks->hybrid->polygons[q]};
    hmp_group_draft *draft = hmp_new_draft(build, (hmp_group_draft){factors, 2, .is_question = true}, 0);
    if (!hmp_is_placed(tracks, asked.a) || (is_of_pair && !hmp_is_placed(tracks, asked.b))) return draft;
    for (const hmp_piece *piece = kept->pieces; piece < kept->pieces + kept->piece_count; piece++)
        for (hmp_index state = piece->first_state; state < piece->end_state && hmp_agent_of(tracks, piece) == asked.a;
             state++) {
            hmp_index states[] = {state,
                                  is_of_pair ? hmp_state_at(&build->variables, asked.b, kept->time[state]) : HMP_NONE};
            const double scale = is_of_pair ? hmp_scale_toward(build, state, asked.b) : 1;
            hmp_draft_factor(build, draft, states, scale * tracks->scene->queries[q].within, (double[]){1});
        }
    return draft;
}

void hmp_add_track_questions(hmp_track_builder *build) {
    const hmp_factors **questions = HMP_NEW(build->arena, const hmp_factors *, build->tracks->scene->query_count);
    for (int q = 0; q < build->tracks->scene->query_count; q++) questions[q] = &ask(build, q)->factors;
    build->variables.kept->questions = questions;
}
