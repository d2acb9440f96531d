// Says when a scene is a crowd, and when silence bears on each of its agents.

#include "model/tracks/track_crowd.h"

#include <stdlib.h>

// Gaussian sites suit ranges and offsets, so those keep their joint treatment for far longer than contacts do.
enum { USUAL_CONTACT_LIMIT = 256, USUAL_LIMIT = 16384 };

bool hmp_is_crowded(const hmp_roster *roster, int64_t limit) {
    const hmp_scene *scene = roster->scene;
    if (hmp_has_wrong_identities(scene) || !hmp_is_hybrid(scene)) return false;
    bool has_contacts = false, has_silence = hmp_is_entangled(scene);
    for (int i = 0; i < scene->input_count; i++) has_contacts |= scene->inputs[i].kind == &hmp_proximity_input;
    if (limit == 0) limit = has_contacts ? USUAL_CONTACT_LIMIT : USUAL_LIMIT;

    hmp_arena arena = {0};
    hmp_index *crews = hmp_sets_new(roster->count, &arena);
    for (const hmp_link *link = roster->links; link < roster->links + roster->link_count; link++)
        if (roster->agents[link->a].motion != HMP_MOTION_STATIC && roster->agents[link->b].motion != HMP_MOTION_STATIC)
            hmp_sets_join(crews, link->a, link->b);
    int64_t *width = HMP_ZEROED(&arena, int64_t, roster->count), widest = 0;
    for (hmp_index a = 0; a < roster->count; a++) {
        if (roster->agents[a].motion == HMP_MOTION_STATIC) continue;
        int64_t *own = &width[has_silence ? 0 : hmp_sets_leader(crews, a)];
        *own += (int64_t)2 * hmp_components_of(roster->agents[a].motion);
        widest = HMP_MAX(widest, *own);
    }
    hmp_arena_free(&arena);
    return widest * (widest + 3) / 2 > limit;
}

typedef struct {
    hmp_time from, until;
} interval;

static interval within_span(const hmp_scene *scene, interval times) {
    if (scene->span[0] == HMP_NO_TIME) return times;
    return (interval){HMP_MAX(times.from, scene->span[0]), HMP_MIN(times.until, scene->span[1])};
}

// While any agent moves.
static interval busy_times(const hmp_roster *roster) {
    interval busy = {HMP_TIME_LIMIT, -HMP_TIME_LIMIT};
    for (const hmp_agent *agent = roster->agents; agent < roster->agents + roster->count; agent++)
        if (agent->live_from != HMP_NO_TIME && agent->motion != HMP_MOTION_STATIC)
            busy = (interval){HMP_MIN(busy.from, agent->live_from), HMP_MAX(busy.until, agent->live_until)};
    return busy;
}

static hmp_crowd_chain chain_of(const hmp_tracks *tracks, hmp_index number, interval *busy) {
    const hmp_agent *agent = &tracks->roster->agents[number];
    bool is_static = agent->motion == HMP_MOTION_STATIC;
    if (is_static && busy->from > busy->until) *busy = busy_times(tracks->roster);
    interval heard = within_span(tracks->scene, is_static ? *busy : (interval){agent->live_from, agent->live_until});
    if (agent->live_from == HMP_NO_TIME || !hmp_is_placed(tracks, number)) heard = (interval){1, 0};
    return (hmp_crowd_chain){number, .is_static = is_static, heard.from, heard.until,
                             agent->prior && agent->prior->has_detector};
}

// An agent's coming or going, at a step.
typedef struct {
    int64_t step;
    int change;
    bool has_detector, is_static;
} turn;

static int compare_turns(const void *a, const void *b) {
    return HMP_COMPARE(((const turn *)a)->step, ((const turn *)b)->step);
}

// `present` is of those without a detector, and those with one.
static int64_t heard_pairs(const int64_t present[2]) {
    return present[1] * present[0] + present[1] * (present[1] - 1) / 2;
}

static int64_t count_pairs(const hmp_tracks *tracks, hmp_arena *arena) {
    hmp_arena mark = *arena;
    turn *turns = HMP_NEW(arena, turn, 2 * tracks->roster->count), *end = turns;
    interval busy = {1, 0};
    for (hmp_index a = 0; a < tracks->roster->count; a++) {
        hmp_crowd_chain chain = chain_of(tracks, a, &busy);
        if (chain.heard_from > chain.heard_until) continue;
        *end++ =
            (turn){hmp_divide_down(chain.heard_from - 1, tracks->scene->step), 1, chain.has_detector, chain.is_static};
        *end++ =
            (turn){hmp_divide_down(chain.heard_until, tracks->scene->step), -1, chain.has_detector, chain.is_static};
    }
    qsort(turns, (size_t)(end - turns), sizeof *turns, compare_turns);
    int64_t all[2] = {0}, still[2] = {0}, pairs = 0, still_pairs = 0; // two that are static count once
    for (const turn *next = turns; next + 1 < end; next++) {
        all[next->has_detector] += next->change;
        still[next->has_detector] += next->is_static ? next->change : 0;
        pairs += (heard_pairs(all) - heard_pairs(still)) * (next[1].step - next->step);
        still_pairs = HMP_MAX(still_pairs, heard_pairs(still));
    }
    hmp_arena_rewind(arena, mark);
    return pairs + still_pairs;
}

hmp_crowd hmp_crowd_of(const hmp_tracks *tracks, hmp_arena *arena) {
    const hmp_scene *scene = tracks->scene;
    int32_t *part_of = HMP_NEW(arena, int32_t, tracks->roster->count);
    for (hmp_index a = 0; a < tracks->roster->count; a++) part_of[a] = tracks->layout->stretches[a].part;
    double *ranges = HMP_NEW(arena, double, scene->input_count);
    hmp_crowd crowd = {tracks->layout->part_count, part_of, scene->query_count > 0, scene->step, .ranges = ranges};
    for (int i = 0; i < scene->input_count; i++)
        if (hmp_adds_silence(scene, i)) ranges[crowd.range_count++] = scene->inputs[i].range;
    if (crowd.range_count) crowd.pair_count = count_pairs(tracks, arena);
    return crowd;
}

void hmp_build_crowd_part(const hmp_tracks *tracks, int32_t number, hmp_arena *arena, hmp_crowd_part *part) {
    hmp_build_track_part(tracks, number, arena, &part->part);
    const hmp_track_part *kept = part->part.model;
    hmp_crowd_chain *chains = HMP_NEW(arena, hmp_crowd_chain, kept->piece_count), *next = chains;
    interval busy = {1, 0};
    for (const hmp_piece *piece = kept->pieces; piece < kept->pieces + kept->piece_count; piece++) {
        if (piece->first_state == piece->end_state) continue;
        *next = chain_of(tracks, hmp_agent_of(tracks, piece), &busy);
        next->first_moment = piece->first_state;
        next++->end_moment = piece->end_state;
    }
    part->chains = chains;
    part->chain_count = (hmp_index)(next - chains);
}
