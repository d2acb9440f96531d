// Numbers a part's states along each track, so that a track is a chain to the planner.

#include "model/tracks/track_variables.h"

#include <stdlib.h>

enum {
    SEGMENT = 1024,     // a long stretch is solved as segments of about this many states, side by side
    TIGHT_RATIO = 1000, // a step is very short if it is under a millisecond, and this much under the stretch's mean
};

static hmp_key key_of(const hmp_track_variables *variables, hmp_index agent, hmp_time time) {
    return (hmp_key){agent, variables->tracks->roster->agents[agent].motion == HMP_MOTION_STATIC ? 0 : time};
}

static inline hmp_index add_state(hmp_track_variables *variables, hmp_time time, int size, bool is_new_variable) {
    hmp_track_part *kept = variables->kept;
    hmp_graph *graph = &variables->part->graph;
    if (is_new_variable) variables->size[graph->variable_count++] = size;
    kept->time[kept->state_count] = time;
    kept->variable[kept->state_count] = graph->variable_count - 1;
    return kept->state_count++;
}

static int compare_to_piece(const void *stretch, const void *piece) {
    return HMP_COMPARE(*(const hmp_index *)stretch, ((const hmp_piece *)piece)->stretch);
}

hmp_index hmp_state_at(hmp_track_variables *variables, hmp_index agent, hmp_time time) {
    const hmp_track_part *kept = variables->kept;
    const hmp_layout *layout = variables->tracks->layout;
    hmp_index stretch = hmp_stretch_at(layout, agent, time);
    if (layout->stretches[stretch].part != variables->number) {
        hmp_key key = key_of(variables, agent, time);
        hmp_index number = hmp_names_add(&variables->borrowed, &key, sizeof key);
        if ((size_t)number < variables->borrowed_state.count) return variables->borrowed_state.items[number];
        hmp_index state =
            add_state(variables, time, hmp_components_of(variables->tracks->roster->agents[agent].motion), true);
        HMP_PUSH(variables->borrowed_state, state);
        HMP_PUSH(variables->claims, (hmp_shared){key, kept->variable[state], -1});
        return state;
    }
    const hmp_piece *piece =
        bsearch(&stretch, kept->pieces, (size_t)kept->piece_count, sizeof *piece, compare_to_piece);
    hmp_index low = piece->first_state; // the last that is no later
    HMP_BISECT(low, piece->end_state - 1, state, kept->time[state + 1] <= time);
    return low;
}

void hmp_lend_state(hmp_track_variables *variables, hmp_index agent, hmp_index state, hmp_index borrower,
                    hmp_time time) {
    const hmp_layout *layout = variables->tracks->layout;
    hmp_index variable = variables->kept->variable[state];
    int32_t loan[] = {variable, layout->stretches[hmp_stretch_at(layout, borrower, time)].part};
    hmp_index known = variables->loans.count;
    if (loan[1] != variables->number && hmp_names_add(&variables->loans, loan, sizeof loan) == known)
        HMP_PUSH(variables->claims, (hmp_shared){key_of(variables, agent, variables->kept->time[state]), variable, 1});
}

static void choose_turns(hmp_track_variables *variables, const hmp_piece *piece) {
    const hmp_time *time = variables->kept->time;
    const hmp_index *variable = variables->kept->variable;
    hmp_index first = piece->first_state, end = piece->end_state;
    if (end - first < 2) return;
    hmp_time tight = HMP_MIN(HMP_SECOND, (time[end - 1] - time[first]) / (end - first - 1)) / TIGHT_RATIO;
    for (hmp_index state = first; state + 1 < end; state++)
        if (time[state + 1] - time[state] < tight) variables->turn[variable[state]] = HMP_TURN_EARLY;
    for (hmp_index state = first + SEGMENT; state + SEGMENT / 2 < end; state += SEGMENT)
        variables->turn[variable[state + hmp_choose_cut(time + state, HMP_CUT_CANDIDATES)]] = HMP_TURN_LATE;
}

static void make_piece(hmp_track_variables *variables, hmp_piece *piece) {
    const hmp_tracks *tracks = variables->tracks;
    const hmp_stretch *stretch = &tracks->layout->stretches[piece->stretch];
    hmp_motion motion = tracks->roster->agents[stretch->agent].motion;
    piece->previous =
        stretch->after == HMP_NO_TIME ? HMP_NONE : hmp_state_at(variables, stretch->agent, stretch->after);
    piece->first_state = variables->kept->state_count;
    bool is_new_variable = true;
    for (hmp_walk walk = hmp_walk_stretch(tracks, piece->stretch, piece->events); hmp_walk_on(&walk);) {
        add_state(variables, walk.time, hmp_components_of(motion), is_new_variable);
        is_new_variable = motion != HMP_MOTION_STATIC;
    }
    piece->end_state = variables->kept->state_count;
    if (motion != HMP_MOTION_STATIC) choose_turns(variables, piece);
    if (stretch->until != INT64_MAX)
        hmp_lend_state(variables, stretch->agent, piece->end_state - 1, stretch->agent, stretch->until + 1);
}

void hmp_make_states(hmp_track_variables *variables, hmp_arena *arena) {
    const hmp_tracks *tracks = variables->tracks;
    const hmp_index *start = tracks->stretches_of.start + variables->number;
    hmp_track_part *kept = variables->part->model = variables->kept = HMP_ZEROED(arena, hmp_track_part, 1);
    kept->piece_count = start[1] - start[0];
    kept->pieces = HMP_NEW(arena, hmp_piece, kept->piece_count);
    int64_t most = 0;
    for (hmp_index i = 0; i < kept->piece_count; i++) {
        hmp_index stretch = tracks->stretches_of.items[start[0] + i];
        kept->pieces[i] = (hmp_piece){stretch, .events = hmp_stretch_events(tracks, stretch, arena)};
        int64_t states = tracks->first_rows[stretch + 1].state - tracks->first_rows[stretch].state;
        most += states + 1;
        for (int q = 0; q < tracks->scene->query_count; q++) // each may borrow a state of its other agent
            if (tracks->roster->asked[q].a == tracks->layout->stretches[stretch].agent) most += states;
        if (!hmp_has_only_fixes(tracks->scene)) most += kept->pieces[i].events.end - kept->pieces[i].events.first;
    }
    kept->time = HMP_NEW(arena, hmp_time, most);
    kept->variable = HMP_NEW(arena, hmp_index, most);
    variables->part->graph.size = variables->size = HMP_NEW(arena, hmp_index, most);
    variables->part->graph.turn = variables->turn = HMP_ZEROED(arena, uint8_t, most);
    for (hmp_index i = 0; i < kept->piece_count; i++) make_piece(variables, &kept->pieces[i]);
}

static int compare_variables(const void *a, const void *b) {
    return HMP_COMPARE(((const hmp_shared *)a)->variable, ((const hmp_shared *)b)->variable);
}

void hmp_finish_variables(hmp_track_variables *variables, hmp_arena *arena) {
    size_t count = variables->claims.count;
    hmp_shared *shared = hmp_copy(arena, variables->claims.items, count, sizeof *shared);
    qsort(shared, count, sizeof *shared, compare_variables);
    hmp_index distinct = 0;
    for (size_t i = 0; i < count; i++) {
        variables->turn[shared[i].variable] = HMP_TURN_NEVER;
        if (distinct > 0 && shared[distinct - 1].variable == shared[i].variable)
            shared[distinct - 1].claims++;
        else
            shared[distinct++] = shared[i];
    }
    variables->part->shared = shared;
    variables->part->shared_count = distinct;
    hmp_names_free(&variables->borrowed);
    hmp_names_free(&variables->loans);
    free(variables->borrowed_state.items);
    free(variables->claims.items);
}
