// Silence as evidence: at each step, a detector was out of range of every live agent with whom it lists no contact.
// Such a scene lies in one part, unless it is a crowd, whose silence is not listed.

#include "model/tracks/track_drafts.h"

static bool has_detector(const hmp_agent *agent) { return agent->prior && agent->prior->has_detector; }

static bool lists_contact(const hmp_scene *scene, hmp_events events, hmp_index other, double range) {
    for (const hmp_event *event = events.first; event < events.end; event++)
        if (event->other == other && hmp_is_contact(scene, event, range)) return true;
    return false;
}

// The pairs that this piece's agent holds, at one of its states. `events` are the agent's at that time.
static void listen(hmp_track_builder *build, hmp_group_draft *draft, hmp_index agent, hmp_index state,
                   hmp_events events, double range) {
    const hmp_roster *roster = build->tracks->roster;
    hmp_time time = build->variables.kept->time[state];
    for (hmp_index other = 0; other < roster->count; other++) {
        if (other == agent || !hmp_holds_pair(roster->agents, agent, other)) continue;
        if (!has_detector(&roster->agents[agent]) && !has_detector(&roster->agents[other])) continue;
        if (!hmp_is_live(&roster->agents[other], time) || !hmp_is_placed(build->tracks, other)) continue;
        if (lists_contact(roster->scene, events, other, range)) continue;
        hmp_draft_factor(build, draft, (hmp_index[]){state, hmp_state_at(&build->variables, other, time)},
                         range * hmp_scale_toward(build, state, other), (double[]){0});
    }
}

static void listen_along(hmp_track_builder *build, hmp_group_draft *draft, const hmp_piece *piece, double range) {
    const hmp_scene *scene = build->tracks->scene;
    hmp_index number = hmp_agent_of(build->tracks, piece);
    const hmp_agent *agent = &build->tracks->roster->agents[number];
    if (!hmp_is_placed(build->tracks, number) || piece->first_state == piece->end_state) return;
    if (agent->motion == HMP_MOTION_STATIC) { // its pairs are with others that never move, so once is enough
        listen(build, draft, number, piece->first_state, piece->events, range);
        return;
    }
    for (hmp_index state = piece->first_state; state < piece->end_state; state++) {
        hmp_time time = build->variables.kept->time[state];
        bool is_in_span = scene->span[0] == HMP_NO_TIME || (time >= scene->span[0] && time <= scene->span[1]);
        if (time % scene->step != 0 || !is_in_span || !hmp_is_live(agent, time)) continue;
        listen(build, draft, number, state,
               (hmp_events){hmp_first_after(piece->events, time - 1), hmp_first_after(piece->events, time)}, range);
    }
}

void hmp_add_track_silence(hmp_track_builder *build) {
    const hmp_scene *scene = build->tracks->scene;
    const hmp_track_part *kept = build->variables.kept;
    hmp_group_draft *draft =
        hmp_new_draft(build, (hmp_group_draft){{&hmp_proximity, .arity = 2, .shared = &hmp_unscaled}, 2}, 0);
    for (int i = 0; i < scene->input_count; i++)
        for (hmp_index p = 0; hmp_adds_silence(scene, i) && p < kept->piece_count; p++)
            listen_along(build, draft, &kept->pieces[p], scene->inputs[i].range);
}
