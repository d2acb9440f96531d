// Every detection starts as a chain of its own. Each round smooths the chains, weighs the links between their ends, and
// passes messages about which follows which. Links that come out likely are kept. The gaps that a link may span grow
// from round to round, so a long one is judged by two chains whose velocities are well known.

#include "run/detections/linking.h"

#include "solve/matching.h"

#include <stdlib.h>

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

enum { LONGEST_NEAR_GAP = 2, LONGEST_LONE_GAP = 12 };
static const double occlusion_power = 0.6;
static const double phantom_births = 5e-4, phantom_survival = 0.98; // for each object and scan
static const double stray_share = 0.05, stray_spread = 3; // of steps that are so many times wilder than the model
static const double reach = 8;                            // sds, within which successors are sought
static const double negligible_odds = -9;                 // of a link against a death and a birth, as a logarithm

// Where a chain starts. These are in the order of the chains: by scan, and then along x.
typedef struct {
    double x, y;
} head;

typedef struct {
    const hmp_team *team;
    const hmp_detections *detections;
    const hmp_detector_model *model;
    hmp_linking *linking;
    hmp_index longest_gap;
    const hmp_channel_model *channels; // near or far

    hmp_detection_chains chains;
    head *heads;
    hmp_index *first_chain; // that starts in each scan or later
    hmp_match_piece *pieces;
    HMP_LIST(hmp_match_link) own_links;
    hmp_matching matching;
} linker;

// Occlusions have no usual length, so the chance that an object stays unseen falls as a power.
static double unseen_for(const hmp_detector_model *model, hmp_index scans) {
    return scans == 0 ? 1 : (1 - model->detected) * pow(scans, -occlusion_power);
}

static hmp_channel_belief predict(const hmp_channel_belief *from, hmp_step step) {
    hmp_step joined = hmp_join_steps((hmp_step){0, 1, from->pp, from->pv, from->vv}, step);
    return (hmp_channel_belief){joined.pp, joined.pv, from->p + step.reach * from->v, joined.vv, step.keep * from->v};
}

// The density of a later chain given an earlier one, over its density given its own first position. That is the
// integral of the prediction times the later belief, with the prior on its rate taken out.
static double log_continuation(hmp_channel_belief ahead, const hmp_channel_belief *later, double usual_rate) {
    double pp = ahead.pp + later->pp, pv = ahead.pv + later->pv, vv = ahead.vv + later->vv,
           determinant = pp * vv - pv * pv;
    double dp = later->p - ahead.p, dv = later->v - ahead.v;
    double gain_p = (ahead.pv * vv - ahead.vv * pv) / determinant,
           gain_v = (ahead.vv * pp - ahead.pv * pv) / determinant;
    double rate = ahead.v + gain_p * dp + gain_v * dv;
    double room = HMP_MAX(usual_rate - (ahead.vv - gain_p * ahead.pv - gain_v * ahead.vv), usual_rate / 4);
    double square = (dp * dp * vv - 2 * dp * dv * pv + dv * dv * pp) / determinant - rate * rate / room;
    double fit = square < 0 ? -square / 2
                            : log((1 - stray_share) * exp(-square / 2) +
                                  stray_share / stray_spread * exp(-square / 2 / (stray_spread * stray_spread)));
    return fit + log(usual_rate * usual_rate / (2 * M_PI * determinant * room)) / 2;
}

// A chain that is no object is either chance clutter, or a phantom: a false detection that lasts. Its links tell it
// from the first, and only its merit from the second. Successive merits are far from independent.
static double worth_of(const linker *link, hmp_index chain) {
    const hmp_detection_chains *chains = &link->chains;
    double merit = 0, links = 0, count = chains->first_state[chain + 1] - chains->first_state[chain];
    for (hmp_index state = chains->first_state[chain]; state < chains->first_state[chain + 1]; state++) {
        merit += link->detections->items[chains->detection[state]].merit;
        links += link->linking->link_weight[chains->detection[state]];
    }
    if (!link->detections->has_merits) return links;
    merit /= sqrt(count);
    double phantom =
        log(link->model->objects / link->model->clutter * phantom_births) + (count - 1) * log(phantom_survival);
    return merit - (fmax(-links, phantom) + log1p(exp(-fabs(links + phantom))));
}

// How many scans ahead a chain's successor is sought. A lone detection has no velocity, and is most often clutter, so
// further on it would fit nearly anything.
static hmp_index horizon_of(const linker *link, hmp_index chain) {
    const hmp_index *states = &link->chains.first_state[chain];
    const hmp_index after = link->detections->scan_count - 1 - link->chains.scan[states[1] - 1];
    const hmp_index most = states[1] - states[0] > 1 ? HMP_LONGEST_GAP : LONGEST_LONE_GAP;
    return HMP_MIN(HMP_MIN(link->longest_gap, most), after);
}

static void weigh_pieces(linker *link) {
    const hmp_detector_model *model = link->model;
    const hmp_detection_chains *chains = &link->chains;
    for (hmp_index chain = 0; chain < chains->count; chain++) {
        hmp_match_piece *piece = &link->pieces[chain];
        piece->worth = worth_of(link, chain);
        // A link that this round cannot see, or that would leave the sequence, counts as a birth or a death.
        const hmp_detection *first = &link->detections->items[chains->detection[chains->first_state[chain]]];
        const hmp_detection *last = &link->detections->items[chains->detection[chains->first_state[chain + 1] - 1]];
        double beyond = unseen_for(model, HMP_LONGEST_GAP);
        double earlier = unseen_for(model, HMP_MIN(first->scan, link->longest_gap)) - beyond;
        double later = unseen_for(model, horizon_of(link, chain)) - beyond;
        piece->birth = log((model->births[first->is_at_edge] + earlier * model->objects) / model->clutter);
        piece->death = log(model->deaths[last->is_at_edge] + later);
    }
}

// What all the links over one gap have in common.
typedef struct {
    hmp_index scans;
    double log_prior;
    hmp_last_step steps[HMP_CHANNELS];
} gap;

static hmp_index first_head_from(const linker *link, hmp_index scan, double x) {
    hmp_index low = link->first_chain[scan], high = link->first_chain[scan + 1];
    HMP_BISECT(low, high, i, link->heads[i].x < x);
    return low;
}

static void weigh_successors(linker *link, hmp_index chain, gap *over) {
    const hmp_detections *detections = link->detections;
    const hmp_detection_chains *chains = &link->chains;
    hmp_index last = chains->first_state[chain + 1] - 1;
    const hmp_detection *end = &detections->items[chains->detection[last]];
    const hmp_index scan = end->scan + over->scans;
    const double scans = hmp_scans_apart(detections, end->scan, scan);
    hmp_channel_belief ahead[HMP_CHANNELS];
    double width[2];
    for (int c = 0; c < detections->channels; c++)
        ahead[c] = predict(&chains->beliefs[c][last],
                           hmp_channel_step(&link->channels[c], hmp_scale_in(end, c), scans, &over->steps[c]));
    for (int c = 0; c < 2; c++)
        width[c] = reach * sqrt(ahead[c].pp + link->channels[c].noise * end->scale * end->scale);

    for (hmp_index later = first_head_from(link, scan, ahead[0].p - width[0]);
         later < link->first_chain[scan + 1] && link->heads[later].x < ahead[0].p + width[0]; later++) {
        if (fabs(link->heads[later].y - ahead[1].p) > width[1]) continue;
        const hmp_index first = chains->first_state[later];
        const hmp_detection *start = &detections->items[chains->detection[first]];
        double weight = over->log_prior - start->log_density;
        for (int c = 0; c < detections->channels; c++)
            weight += log_continuation(ahead[c], &chains->beliefs[c][first],
                                       hmp_usual_rate(&link->channels[c], hmp_scale_in(start, c)));
        if (weight - link->pieces[chain].death - link->pieces[later].birth > negligible_odds)
            HMP_PUSH(link->own_links, (hmp_match_link){chain, later, weight});
    }
}

// Collective. The chains are dealt to the ranks, and the links come back in their order.
static void find_links(linker *link, hmp_arena *scratch) {
    const hmp_team *team = link->team;
    const hmp_detection_chains *chains = &link->chains;
    gap gaps[HMP_LONGEST_GAP];
    for (hmp_index i = 0; i < link->longest_gap; i++)
        gaps[i] =
            (gap){i + 1, log((unseen_for(link->model, i) - unseen_for(link->model, i + 1)) / link->model->clutter)};
    link->own_links.count = 0;
    const hmp_index end = (hmp_index)hmp_own_end(team, chains->count);
    for (hmp_index chain = (hmp_index)hmp_own_start(team, chains->count); chain < end; chain++)
        for (hmp_index i = 0; i < horizon_of(link, chain); i++) weigh_successors(link, chain, &gaps[i]);
    hmp_match_link *links = link->own_links.items;
    size_t bytes = link->own_links.count * sizeof *links;
    if (team->size > 1) links = team->gather(team, links, bytes, scratch, &bytes);
    link->matching = (hmp_matching){chains->count, link->pieces, bytes / sizeof *links, links};
}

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
static void keep_links(linker *link, double least_probability, hmp_arena *scratch) {
    const hmp_detection_chains *chains = &link->chains;
    hmp_linking *linking = link->linking;
    const hmp_match_link *first = link->matching.links, *end = first + link->matching.link_count;
    contest *out = HMP_NEW(scratch, contest, 2 * chains->count), *in = out + chains->count;
    for (hmp_index i = 0; i < 2 * chains->count; i++) out[i] = (contest){-INFINITY, -INFINITY};
    for (const hmp_match_link *at = first; at < end; at++) {
        if (link->pieces[at->to].probability > 0.5) enter(&out[at->from], at->weight);
        if (link->pieces[at->from].probability > 0.5) enter(&in[at->to], at->weight);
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

hmp_index *hmp_chain_heads(const hmp_detections *detections, const hmp_linking *linking, double least, hmp_arena *arena,
                           hmp_index *count) {
    hmp_index *heads = HMP_NEW(arena, hmp_index, detections->count);
    *count = 0;
    for (hmp_index i = 0; i < detections->count; i++)
        if (linking->previous[i] == HMP_NONE && linking->real[i] >= least) heads[(*count)++] = i;
    return heads;
}

static bool weigh_chains(linker *link, hmp_arena *scratch, hmp_error *error) {
    const hmp_detections *detections = link->detections;
    hmp_index count = 0;
    const hmp_index *heads = hmp_chain_heads(detections, link->linking, 0, scratch, &count);
    link->chains = hmp_lay_chains(detections, heads, count, link->linking->next, false, scratch);
    hmp_smooth_chains(detections, link->channels, &link->chains, scratch, error);
    if (!hmp_agree(link->team, error)) return false;
    link->heads = HMP_NEW(scratch, head, count);
    link->first_chain = HMP_ZEROED(scratch, hmp_index, detections->scan_count + 1);
    for (hmp_index chain = 0; chain < count; chain++) {
        const hmp_detection *first = &detections->items[heads[chain]];
        link->heads[chain] = (head){first->value[HMP_CENTRE_X], first->value[HMP_CENTRE_Y]};
        link->first_chain[first->scan + 1]++;
    }
    for (hmp_index scan = 0; scan < detections->scan_count; scan++)
        link->first_chain[scan + 1] += link->first_chain[scan];
    link->pieces = HMP_NEW(scratch, hmp_match_piece, count);
    weigh_pieces(link);
    return true;
}

static bool link_round(linker *link, double least_probability, hmp_arena *scratch, hmp_error *error) {
    if (!weigh_chains(link, scratch, error)) return false;
    find_links(link, scratch);
    link->linking->messages += hmp_match(&link->matching, scratch);
    keep_links(link, least_probability, scratch);
    return true;
}

// With the links as they are.
static bool judge_chains(linker *link, hmp_arena *scratch, hmp_error *error) {
    if (!weigh_chains(link, scratch, error)) return false;
    hmp_match(&(hmp_matching){link->chains.count, link->pieces}, scratch);
    for (hmp_index chain = 0; chain < link->chains.count; chain++)
        for (hmp_index state = link->chains.first_state[chain]; state < link->chains.first_state[chain + 1]; state++)
            link->linking->real[link->chains.detection[state]] = link->pieces[chain].probability;
    return true;
}

hmp_linking hmp_new_linking(const hmp_detections *detections, hmp_arena *arena) {
    size_t count = (size_t)detections->count;
    return (hmp_linking){hmp_filled(arena, count, HMP_NONE), hmp_filled(arena, count, HMP_NONE),
                         HMP_ZEROED(arena, double, count), HMP_ZEROED(arena, double, count)};
}

void hmp_keep_linking(const hmp_detections *detections, hmp_linking *linking, hmp_loop *loop) {
    HMP_KEEP(loop, "linking", HMP_NONE, &linking->rounds, 1);
    HMP_KEEP(loop, "linking", HMP_NONE, &linking->messages, 1);
    HMP_KEEP(loop, "linking", HMP_NONE, linking->next, detections->count);
    HMP_KEEP(loop, "linking", HMP_NONE, linking->previous, detections->count);
    HMP_KEEP(loop, "linking", HMP_NONE, linking->link_weight, detections->count);
}

bool hmp_link_detections(const hmp_detections *detections, const hmp_detector_model *model, hmp_linking *linking,
                         hmp_loop *loop, hmp_error *error) {
    linker link = {loop->team, detections, model, linking};
    hmp_arena scratch = {0};
    bool is_linked = true;
    while (is_linked && linking->rounds < HMP_COUNT(rounds)) {
        const size_t round = linking->rounds++;
        link.longest_gap = rounds[round].longest_gap;
        link.channels = link.longest_gap <= LONGEST_NEAR_GAP ? model->near : model->far;
        is_linked = link_round(&link, rounds[round].least_probability, &scratch, error);
        is_linked = is_linked && hmp_checkpoint(loop, error);
        hmp_arena_reset(&scratch);
    }
    link.longest_gap = HMP_LONGEST_GAP;
    link.channels = model->far;
    is_linked = is_linked && judge_chains(&link, &scratch, error);
    hmp_arena_free(&scratch);
    free(link.own_links.items);
    return is_linked;
}
