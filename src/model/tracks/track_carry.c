// The carry, into a track part and out of one.

#include "model/tracks/track_drafts.h"
#include "model/tracks/track_reading.h"

// A hybrid graph takes no messages, and its carry is of one agent at a time, so each row becomes a factor.
static void add_rows(hmp_track_builder *build, hmp_group_draft *drafts[2], hmp_index state, const double *message) {
    int size = build->variables.size[build->variables.kept->variable[state]];
    hmp_triangle shape = {size * build->axes, 1};
    hmp_group_draft **draft = &drafts[size - 1];
    if (!*draft)
        *draft = hmp_new_draft(
            build,
            (hmp_group_draft){{size == 1 ? &hmp_row_of_two : &hmp_row_of_four, .arity = 1, .shared = &hmp_unscaled},
                              2 + shape.components},
            0);
    for (int i = 0; i < shape.components; i++) {
        double columns[HMP_MAX_COLUMNS] = {message[hmp_triangle_at(shape, i, shape.components)]};
        for (int j = i; j < shape.components; j++) columns[1 + j] = j == i ? 1 : message[hmp_triangle_at(shape, i, j)];
        hmp_draft_factor(build, *draft, &state, message[hmp_triangle_row(shape, i)], columns);
    }
}

static hmp_joint joint_of(hmp_track_builder *build, const hmp_carried_message *message) {
    const hmp_carry *carry = build->tracks->carry;
    hmp_index *variables = HMP_NEW(build->arena, hmp_index, message->count);
    hmp_triangle shape = {0, build->axes};
    for (hmp_index i = 0; i < message->count; i++) {
        hmp_index agent = message->agents[i];
        variables[i] = build->variables.kept->variable[hmp_state_at(&build->variables, agent, carry->time[agent])];
        shape.components += build->variables.size[variables[i]];
    }
    return (hmp_joint){message->count, variables,
                       hmp_copy(build->arena, message->values, hmp_triangle_length(shape), sizeof(double))};
}

void hmp_add_track_carry(hmp_track_builder *build) {
    const hmp_tracks *tracks = build->tracks;
    const hmp_track_part *kept = build->variables.kept;
    hmp_buckets led_by = tracks->carry->led_by;
    hmp_graph *graph = &build->variables.part->graph;
    hmp_group_draft *drafts[2] = {0};
    if (!tracks->hybrid) graph->messages = HMP_NEW(build->arena, hmp_joint, led_by.start[tracks->roster->count]);
    for (const hmp_piece *piece = kept->pieces; piece < kept->pieces + kept->piece_count; piece++) {
        hmp_index agent = hmp_agent_of(tracks, piece);
        for (hmp_index i = led_by.start[agent]; i < led_by.start[agent + 1] && piece->previous == HMP_NONE; i++) {
            const hmp_carried_message *message = &tracks->carry->messages[led_by.items[i]];
            if (tracks->hybrid)
                add_rows(build, drafts, piece->first_state, message->values);
            else
                graph->messages[graph->message_count++] = joint_of(build, message);
        }
    }
}

hmp_index hmp_state_to_carry(const hmp_tracks *tracks, const hmp_piece *piece) {
    const hmp_stretch *stretch = &tracks->layout->stretches[piece->stretch];
    bool is_last = stretch->until == INT64_MAX && piece->end_state > piece->first_state;
    return is_last && hmp_goes_on(tracks->whole_roster, stretch->agent, tracks->luggage->cut) ? piece->end_state - 1
                                                                                              : HMP_NONE;
}

void hmp_pack_beliefs(const hmp_solved_part *solved) {
    const hmp_track_part *kept = solved->kept;
    for (const hmp_piece *piece = kept->pieces; piece < kept->pieces + kept->piece_count; piece++) {
        hmp_index state = hmp_state_to_carry(solved->tracks, piece), agent = hmp_agent_of(solved->tracks, piece);
        if (state == HMP_NONE) continue;
        hmp_state_belief belief = hmp_belief_at(solved, state);
        double message[HMP_MAX_COLUMNS * HMP_MAX_COLUMNS];
        hmp_message_of_belief(belief.values, belief.shape.components, message);
        hmp_pack_message(solved->tracks->luggage, 1, &agent, &kept->time[state], message,
                         hmp_triangle_length(belief.shape));
    }
}
