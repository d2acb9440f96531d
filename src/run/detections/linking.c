// Every detection starts as a chain of its own. Each round smooths the chains, weighs the links between their ends, and
// passes messages about which follows which. Links that come out likely are kept. The gaps that a link may span grow
// from round to round, so a long one is judged by two chains whose velocities are well known.

#include "run/detections/linking.h"

#include "run/detections/candidates.h"

static const struct {
    hmp_index longest_gap;
    double least_probability;
} rounds[] = {{1, 0.99},
              {1, 0.97},
              {1, 0.9},
              {1, 0.8},
              {2, 0.8},
              {4, 0.8},
              {8, 0.8},
              {16, 0.8},
              {32, 0.8},
              {HMP_LONGEST_GAP, 0.8},
              {HMP_LONGEST_GAP, 0.6},
              {HMP_LONGEST_GAP, 0.5},
              {HMP_LONGEST_GAP, 0.5}};

enum { LONGEST_NEAR_GAP = 2 };

// The two heaviest links at one end of a chain.
typedef struct {
    double best, second;
} contest;

static void enter(contest *at, double weight) {
    at->second = HMP_MAX(at->second, HMP_MIN(at->best, weight));
    at->best = HMP_MAX(at->best, weight);
}

static double lead_in(const contest *at, double weight) {
    return weight - (weight == at->best ? at->second : at->best);
}

// Where two objects could swap, belief propagation is far too sure which way they went. So an early round also wants
// a link to lead its rivals by a margin, and leaves close calls until the velocities are known.
static void keep_links(const hmp_detection_chains *chains, const hmp_matching *matching, double least_probability,
                       hmp_linking *linking, hmp_arena *scratch) {
    const hmp_match_link *first = matching->links, *end = first + matching->link_count;
    contest *out = HMP_NEW(scratch, contest, 2 * chains->count), *in = out + chains->count;
    for (hmp_index i = 0; i < 2 * chains->count; i++) out[i] = (contest){-INFINITY, -INFINITY};
    for (const hmp_match_link *at = first; at < end; at++) {
        if (matching->pieces[at->to].probability > 0.5) enter(&out[at->from], at->weight);
        if (matching->pieces[at->from].probability > 0.5) enter(&in[at->to], at->weight);
    }
    double margin = least_probability > 0.5 ? log(least_probability / (1 - least_probability)) / 2 : -INFINITY;
    for (const hmp_match_link *at = first; at < end; at++) {
        hmp_index from = chains->detection[chains->first_state[at->from + 1] - 1],
                  to = chains->detection[chains->first_state[at->to]];
        if (at->probability <= least_probability || linking->next[from] != HMP_NONE ||
            linking->previous[to] != HMP_NONE)
            continue;
        if (fmin(lead_in(&out[at->from], at->weight), lead_in(&in[at->to], at->weight)) < margin) continue;
        linking->next[from] = to;
        linking->previous[to] = from;
        linking->link_weight[from] = at->weight;
    }
}

hmp_detection_chains hmp_lay_likely_chains(const hmp_detections *detections, const hmp_linking *linking, double least,
                                           bool fills_gaps, hmp_arena *arena) {
    hmp_index *heads = HMP_NEW(arena, hmp_index, detections->count), count = 0;
    for (hmp_index i = 0; i < detections->count; i++)
        if (linking->previous[i] == HMP_NONE && linking->real[i] >= least) heads[count++] = i;
    return hmp_lay_chains(detections, heads, count, linking->next, fills_gaps, arena);
}

// After the last round, one more judges the chains with the links as they are.
static bool take_round(const hmp_team *team, hmp_link_round round, hmp_linking *linking, hmp_arena *scratch,
                       hmp_error *error) {
    const bool is_judging = linking->rounds == HMP_COUNT(rounds);
    round.longest_gap = is_judging ? HMP_LONGEST_GAP : rounds[linking->rounds].longest_gap;
    round.channels = round.longest_gap <= LONGEST_NEAR_GAP ? round.model->near : round.model->far;
    hmp_detection_chains *chains = &round.chains;
    *chains = hmp_lay_likely_chains(round.detections, linking, 0, false, scratch);
    hmp_smooth_chains(round.detections, round.channels, chains, scratch, error);
    if (!hmp_agree(team, error)) return false;
    hmp_matching matching = hmp_weigh_pieces(&round, scratch);
    if (!is_judging) hmp_find_links(team, &round, &matching, scratch);
    linking->messages += hmp_match(&matching, scratch);
    for (hmp_index chain = 0; chain < chains->count; chain++)
        for (hmp_index state = chains->first_state[chain]; state < chains->first_state[chain + 1]; state++)
            linking->real[chains->detection[state]] = matching.pieces[chain].probability;
    if (!is_judging) keep_links(chains, &matching, rounds[linking->rounds++].least_probability, linking, scratch);
    return true;
}

hmp_linking hmp_new_linking(const hmp_detections *detections, hmp_arena *arena) {
    size_t count = (size_t)detections->count;
    hmp_linking linking = {hmp_filled(arena, count, HMP_NONE), hmp_filled(arena, count, HMP_NONE),
                           HMP_ZEROED(arena, double, count), HMP_NEW(arena, double, count)};
    for (size_t i = 0; i < count; i++) linking.real[i] = 1;
    return linking;
}

void hmp_keep_linking(const hmp_detections *detections, hmp_linking *linking, hmp_loop *loop) {
    HMP_KEEP(loop, "linking", HMP_NONE, &linking->rounds, 1);
    HMP_KEEP(loop, "linking", HMP_NONE, &linking->messages, 1);
    HMP_KEEP(loop, "linking", HMP_NONE, linking->next, detections->count);
    HMP_KEEP(loop, "linking", HMP_NONE, linking->previous, detections->count);
    HMP_KEEP(loop, "linking", HMP_NONE, linking->link_weight, detections->count);
    HMP_KEEP(loop, "linking", HMP_NONE, linking->real, detections->count);
}

bool hmp_link_detections(const hmp_detections *detections, const hmp_detector_model *model, hmp_linking *linking,
                         hmp_loop *loop, hmp_error *error) {
    const hmp_link_round round = {detections, model, .linking = linking};
    hmp_arena scratch = {0};
    bool is_linked = true;
    for (; is_linked && linking->rounds < HMP_COUNT(rounds); hmp_arena_reset(&scratch))
        is_linked = take_round(loop->team, round, linking, &scratch, error) && hmp_checkpoint(loop, error);
    is_linked = is_linked && take_round(loop->team, round, linking, &scratch, error);
    hmp_arena_free(&scratch);
    return is_linked;
}
