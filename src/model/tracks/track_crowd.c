// Says when a scene is a crowd, and when silence bears on each of its agents.

#include "model/tracks/track_crowd.h"

#include "base/mail.h"

#include <stdlib.h>

// Gaussian sites suit ranges and offsets, so those keep their joint treatment for far longer than contacts do.
enum { USUAL_CONTACT_LIMIT = 256, USUAL_LIMIT = 16384 };
// Past this, joint hypotheses take a hundred times as long as a crowd does, and seldom settle.
enum { MOST_JOINT_SILENCES = 100 };

static int64_t width_of(const hmp_agent *agent) {
    return agent->motion == HMP_MOTION_STATIC ? 0 : 2 * hmp_components_of(agent->motion);
}

// In components, of the moving agents that observations tie together.
static int64_t widest_crew(const hmp_roster *roster) {
    hmp_arena arena = {0};
    hmp_index *crews = hmp_sets_new(roster->count, &arena);
    for (const hmp_link *link = roster->links; link < roster->links + roster->link_count; link++)
        if (width_of(&roster->agents[link->a]) && width_of(&roster->agents[link->b]))
            hmp_sets_join(crews, link->a, link->b);
    int64_t *width = HMP_ZEROED(&arena, int64_t, roster->count), widest = 0;
    for (hmp_index a = 0; a < roster->count; a++) {
        int64_t *own = &width[hmp_sets_leader(crews, a)];
        *own += width_of(&roster->agents[a]);
        widest = HMP_MAX(widest, *own);
    }
    hmp_arena_free(&arena);
    return widest;
}

static int64_t whole_width(const hmp_team *team, const hmp_roster *roster) {
    hmp_own_agents own = hmp_own_agents_of(team, roster);
    int64_t width = 0;
    for (hmp_index a = own.first; a < own.end; a++) width += width_of(&roster->agents[a]);
    return hmp_sum(team, width);
}

bool hmp_is_crowded(const hmp_team *team, const hmp_roster *roster, int64_t limit) {
    const hmp_scene *scene = roster->scene;
    if (hmp_has_wrong_identities(scene) || !hmp_is_hybrid(scene)) return false;
    bool has_contacts = false;
    for (int i = 0; i < scene->input_count; i++) has_contacts |= scene->inputs[i].kind == &hmp_proximity_input;
    if (limit == 0) limit = has_contacts ? USUAL_CONTACT_LIMIT : USUAL_LIMIT;
    double width = (double)(hmp_is_entangled(scene) ? whole_width(team, roster) : widest_crew(roster));
    return width * (width + 3) / 2 > (double)limit;
}

bool hmp_has_long_silence(const hmp_roster *roster) {
    const hmp_scene *scene = roster->scene;
    if (roster->spread || !hmp_is_entangled(scene) || hmp_has_wrong_identities(scene) || isnan(scene->noise))
        return false;
    for (const hmp_input *input = scene->inputs; input < scene->inputs + scene->input_count; input++)
        if (hmp_has_noise(input->kind) && isnan(input->sd) &&
            (input->kind != &hmp_position_input || hmp_makes_choices(input)))
            return false;
    double movers = 0, steps = 0;
    for (const hmp_agent *agent = roster->agents; agent < roster->agents + roster->count; agent++) {
        movers += agent->motion != HMP_MOTION_STATIC;
        steps += (double)hmp_grid_count(scene, agent, INT64_MAX);
    }
    return movers > 2 && steps * (movers - 1) / 2 > MOST_JOINT_SILENCES;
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
    return (interval){-hmp_largest_in_roster(roster, -busy.from), hmp_largest_in_roster(roster, busy.until)};
}

static hmp_crowd_chain chain_of(const hmp_tracks *tracks, const hmp_crowd *crowd, hmp_index number) {
    const hmp_agent *agent = &tracks->roster->agents[number];
    bool is_static = agent->motion == HMP_MOTION_STATIC;
    interval heard = within_span(tracks->scene, is_static ? (interval){crowd->busy_from, crowd->busy_until}
                                                          : (interval){agent->live_from, agent->live_until});
    if (agent->live_from == HMP_NO_TIME || !hmp_is_placed(tracks, number)) heard = (interval){1, 0};
    return (hmp_crowd_chain){hmp_agent_id(tracks->roster, number), .is_static = is_static, heard.from, heard.until,
                             agent->prior && agent->prior->has_detector};
}

// How many agents are heard: [is static][has a detector].
typedef struct {
    int64_t of[2][2];
} presence;

// Those who come and go after a step.
typedef struct {
    int64_t step;
    presence change;
} turn;

static int compare_turns(const void *a, const void *b) {
    return HMP_COMPARE(((const turn *)a)->step, ((const turn *)b)->step);
}

static void add_presence(presence *sum, const presence *change) {
    for (int i = 0; i < 4; i++) sum->of[i / 2][i % 2] += change->of[i / 2][i % 2];
}

// The steps at which any agent moves are dealt to the ranks. Returns the turns at this rank's, in order.
static turn *deal_turns(const hmp_team *team, const hmp_tracks *tracks, const hmp_crowd *crowd, hmp_arena *arena,
                        size_t *count) {
    hmp_own_agents own = hmp_own_agents_of(team, tracks->roster);
    turn *turns = HMP_ZEROED(arena, turn, 2 * (size_t)(own.end - own.first)), *end = turns;
    for (hmp_index a = own.first; a < own.end; a++) {
        hmp_crowd_chain chain = chain_of(tracks, crowd, a);
        for (int change = 1; change >= -1 && chain.heard_from <= chain.heard_until; change -= 2, end++) {
            end->step = hmp_divide_down(change > 0 ? chain.heard_from - 1 : chain.heard_until, crowd->step);
            end->change.of[chain.is_static][chain.has_detector] = change;
        }
    }
    qsort(turns, (size_t)(end - turns), sizeof *turns, compare_turns);
    int64_t first = hmp_divide_down(crowd->busy_from - 1, crowd->step),
            last = hmp_divide_down(crowd->busy_until, crowd->step);
    hmp_mail mail = {0};
    for (turn *at = turns; at < end; at++)
        if (at + 1 < end && at[1].step == at->step)
            add_presence(&at[1].change, &at->change);
        else
            HMP_POST(&mail, hmp_share_owner(last + 1 - first, at->step - first, team->size), turn, at->step,
                     at->change);
    turns = hmp_mail_collect(&mail, team, sizeof *turns, arena, count);
    qsort(turns, *count, sizeof *turns, compare_turns);
    return turns;
}

// Of so many without a detector, and so many with one.
static int64_t heard_pairs(int64_t deaf, int64_t hearing) { return hearing * deaf + hearing * (hearing - 1) / 2; }

static int64_t moving_pairs(const presence *present) {
    return heard_pairs(present->of[0][0] + present->of[1][0], present->of[0][1] + present->of[1][1]) -
           heard_pairs(present->of[1][0], present->of[1][1]);
}

// The pairs that a turn makes last to the end, unless a later one undoes them. Two that are static count once.
static int64_t count_pairs(const hmp_team *team, const hmp_tracks *tracks, const hmp_crowd *crowd) {
    hmp_arena arena = {0};
    size_t count = 0;
    const turn *turns = deal_turns(team, tracks, crowd, &arena, &count);
    presence present = {0};
    for (size_t i = 0; i < count; i++) add_presence(&present, &turns[i].change);
    for (int i = 0; i < 4; i++) present.of[i / 2][i % 2] = hmp_sum_below(team, present.of[i / 2][i % 2]);
    int64_t last = hmp_divide_down(crowd->busy_until, crowd->step), pairs = 0, still_pairs = 0;
    for (const turn *at = turns; at < turns + count; at++) {
        int64_t before = moving_pairs(&present);
        add_presence(&present, &at->change);
        pairs += (moving_pairs(&present) - before) * (last - at->step);
        still_pairs = HMP_MAX(still_pairs, heard_pairs(present.of[1][0], present.of[1][1]));
    }
    hmp_arena_free(&arena);
    team->reduce(team, &still_pairs, 1, HMP_MAX_INT64);
    return hmp_sum(team, pairs) + still_pairs;
}

hmp_crowd hmp_crowd_of(const hmp_team *team, const hmp_tracks *tracks, hmp_arena *arena) {
    const hmp_scene *scene = tracks->scene;
    interval busy = busy_times(tracks->roster);
    double *ranges = HMP_NEW(arena, double, scene->input_count);
    hmp_crowd crowd = {
        tracks->layout->part_count, scene->query_count > 0, scene->step, .ranges = ranges, busy.from, busy.until};
    for (int i = 0; i < scene->input_count; i++)
        if (hmp_adds_silence(scene, i)) ranges[crowd.range_count++] = scene->inputs[i].range;
    if (crowd.range_count && busy.from <= busy.until) crowd.pair_count = count_pairs(team, tracks, &crowd);
    return crowd;
}

// Other ranks know an agent only by its id.
static void address_shared(const hmp_tracks *tracks, hmp_part *part) {
    for (hmp_shared *shared = (hmp_shared *)part->shared; shared < part->shared + part->shared_count; shared++) {
        shared->home = tracks->layout->stretches[shared->key.major].part;
        shared->key.major = hmp_agent_id(tracks->roster, (hmp_index)shared->key.major);
    }
}

void hmp_build_crowd_part(const hmp_tracks *tracks, const hmp_crowd *crowd, int32_t number, hmp_arena *arena,
                          hmp_crowd_part *part) {
    hmp_build_track_part(tracks, number, arena, &part->part);
    address_shared(tracks, &part->part);
    const hmp_track_part *kept = part->part.model;
    hmp_crowd_chain *chains = HMP_NEW(arena, hmp_crowd_chain, kept->piece_count), *next = chains;
    for (const hmp_piece *piece = kept->pieces; piece < kept->pieces + kept->piece_count; piece++) {
        if (piece->first_state == piece->end_state) continue;
        *next = chain_of(tracks, crowd, hmp_agent_of(tracks, piece));
        next->first_moment = piece->first_state;
        next++->end_moment = piece->end_state;
    }
    part->chains = chains;
    part->chain_count = (hmp_index)(next - chains);
}
