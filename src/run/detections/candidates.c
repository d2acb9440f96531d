// A link's odds are about its weight, times each end's chance of being real over that of its dying or being born there.
// Clutter's chance falls as it grows denser, and its links become negligible sooner. So a detection has few, however
// many others lie near it.

#include "run/detections/candidates.h"

#include <stdlib.h>

enum { LONGEST_LONE_GAP = 12 };
static const double occlusion_power = 0.6;
static const double phantom_births = 5e-4, phantom_survival = 0.98; // for each object and scan
static const double stray_share = 0.05, stray_spread = 3; // of steps that are so many times wilder than the model
static const double reach = 8;                            // the most sds within which successors are sought
static const double negligible_odds = 1e-4;
static const double most_clutter_met = 0.15; // by a lone detection's forecast
static const double faint_chance = 0.02;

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
static double continuation(hmp_channel_belief ahead, const hmp_channel_belief *later, double usual_rate) {
    double pp = ahead.pp + later->pp, pv = ahead.pv + later->pv, vv = ahead.vv + later->vv,
           determinant = pp * vv - pv * pv;
    double dp = later->p - ahead.p, dv = later->v - ahead.v;
    double gain_p = (ahead.pv * vv - ahead.vv * pv) / determinant,
           gain_v = (ahead.vv * pp - ahead.pv * pv) / determinant;
    double rate = ahead.v + gain_p * dp + gain_v * dv;
    double room = HMP_MAX(usual_rate - (ahead.vv - gain_p * ahead.pv - gain_v * ahead.vv), usual_rate / 4);
    double square = (dp * dp * vv - 2 * dp * dv * pv + dv * dv * pp) / determinant - rate * rate / room;
    double fit = hmp_exp(HMP_MIN(-square / 2, 100));
    if (square >= 0) fit += stray_share * (hmp_exp(-square / 2 / (stray_spread * stray_spread)) / stray_spread - fit);
    return fit * usual_rate / sqrt(2 * M_PI * determinant * room);
}

// A chain that is no object is either chance clutter, or a phantom: a false detection that lasts. Its links tell it
// from the first, and only its merit from the second. Successive merits are far from independent.
static double worth_of(const hmp_link_round *round, hmp_index chain) {
    const hmp_detection_chains *chains = &round->chains;
    double merit = 0, links = 0, count = chains->first_state[chain + 1] - chains->first_state[chain];
    for (hmp_index state = chains->first_state[chain]; state < chains->first_state[chain + 1]; state++) {
        merit += round->detections->items[chains->detection[state]].merit;
        links += round->linking->link_weight[chains->detection[state]];
    }
    if (!round->detections->has_merits) return links;
    merit /= sqrt(count);
    double phantom =
        log(round->model->objects / round->model->clutter * phantom_births) + (count - 1) * log(phantom_survival);
    return merit - (fmax(-links, phantom) + log1p(exp(-fabs(links + phantom))));
}

static bool is_lone(const hmp_link_round *round, hmp_index chain) {
    return round->chains.first_state[chain + 1] - round->chains.first_state[chain] == 1;
}

// A lone detection has no velocity, and is most often clutter. So it looks ahead only while its forecast is unlikely to
// meet more clutter by chance. That is judged for a usual detection.
static hmp_index lone_gap(const hmp_link_round *round) {
    const hmp_detections *detections = round->detections;
    hmp_index scans = 1;
    for (; scans < LONGEST_LONE_GAP; scans++) {
        double met = round->model->clutter * detections->usual_density;
        for (int c = 0; c < detections->channels; c++) {
            const hmp_channel_model *model = &round->channels[c];
            const hmp_channel_belief seen = {model->noise, .vv = hmp_usual_rate(model, 1)};
            met *= sqrt(2 * M_PI *
                        (predict(&seen, hmp_channel_step(model, 1, scans + 1, &(hmp_last_step){0})).pp + model->noise));
        }
        if (met > most_clutter_met) break;
    }
    return scans;
}

// How many scans ahead a chain's successor is sought.
static hmp_index horizon_of(const hmp_link_round *round, hmp_index chain, hmp_index if_lone) {
    const hmp_index *states = &round->chains.first_state[chain];
    const hmp_index after = round->detections->scan_count - 1 - round->chains.scan[states[1] - 1];
    const hmp_index most = is_lone(round, chain) ? if_lone : HMP_LONGEST_GAP;
    return HMP_MIN(HMP_MIN(round->longest_gap, most), after);
}

hmp_matching hmp_weigh_pieces(const hmp_link_round *round, hmp_arena *arena) {
    const hmp_detector_model *model = round->model;
    const hmp_detection_chains *chains = &round->chains;
    const hmp_matching matching = {chains->count, HMP_NEW(arena, hmp_match_piece, chains->count)};
    const hmp_index if_lone = lone_gap(round);
    double unseen[HMP_LONGEST_GAP + 1]; // for so many scans, but not for ever
    for (hmp_index scans = 0; scans <= HMP_LONGEST_GAP; scans++)
        unseen[scans] = unseen_for(model, scans) - unseen_for(model, HMP_LONGEST_GAP);
    for (hmp_index chain = 0; chain < chains->count; chain++) {
        hmp_match_piece *piece = &matching.pieces[chain];
        piece->worth = worth_of(round, chain);
        // A link that this round cannot see, or that would leave the sequence, counts as a birth or a death.
        const hmp_detection *first = &round->detections->items[chains->detection[chains->first_state[chain]]];
        const hmp_detection *last = &round->detections->items[chains->detection[chains->first_state[chain + 1] - 1]];
        const double earlier = unseen[HMP_MIN(first->scan, round->longest_gap)];
        piece->birth = log((model->births[first->is_at_edge] + earlier * model->objects) / model->clutter);
        piece->death = log(model->deaths[last->is_at_edge] + unseen[horizon_of(round, chain, if_lone)]);
    }
    return matching;
}

// That a chain is an object, as the last round had it.
static double chance_of(const hmp_link_round *round, hmp_index chain) {
    return round->linking->real[round->chains.detection[round->chains.first_state[chain]]];
}

// A lone detection that the last round took for clutter. It may join a likelier chain, but not another of its sort.
static bool is_faint(const hmp_link_round *round, hmp_index chain) {
    return is_lone(round, chain) && chance_of(round, chain) < faint_chance;
}

// Where a chain starts.
typedef struct {
    double x, y;
    double rarity; // the reciprocal of the density of all detections there
    double pull;   // its end's factor in a link's odds
    double appeal; // the log of those two's product. A velocity may add to it, so for all but the lone it is infinite
    hmp_index chain;
} head;

// Some chains' heads, by scan and then along x.
typedef struct {
    head *items;
    hmp_index *start;    // of each scan
    double *most_appeal; // in each scan
} head_index;

// What all the links over one gap have in common.
typedef struct {
    double prior;
    hmp_last_step steps[HMP_CHANNELS];
} gap;

typedef struct {
    const hmp_link_round *round;
    const hmp_match_piece *pieces;
    head_index likely, faint;
    gap gaps[HMP_LONGEST_GAP];
    HMP_LIST(hmp_match_link) links;
} finder;

static head_index index_heads(const finder *find, bool wants_faint, hmp_arena *arena) {
    const hmp_link_round *round = find->round;
    const hmp_detection_chains *chains = &round->chains;
    const hmp_index scan_count = round->detections->scan_count;
    head_index heads = {HMP_NEW(arena, head, chains->count), HMP_ZEROED(arena, hmp_index, scan_count + 1),
                        HMP_NEW(arena, double, scan_count)};
    for (hmp_index scan = 0, chain = 0, count = 0; scan < scan_count; heads.start[++scan] = count) {
        heads.most_appeal[scan] = -INFINITY;
        for (; chain < chains->count && chains->scan[chains->first_state[chain]] == scan; chain++) {
            if (is_faint(round, chain) != wants_faint) continue;
            const hmp_detection *first = &round->detections->items[chains->detection[chains->first_state[chain]]];
            const double rarity = exp(-first->log_density),
                         pull = chance_of(round, chain) * exp(-find->pieces[chain].birth);
            const double appeal = is_lone(round, chain) ? log(rarity * pull) : INFINITY;
            heads.items[count++] =
                (head){first->value[HMP_CENTRE_X], first->value[HMP_CENTRE_Y], rarity, pull, appeal, chain};
            heads.most_appeal[scan] = fmax(heads.most_appeal[scan], appeal);
        }
    }
    return heads;
}

// Where a chain is expected after a gap.
typedef struct {
    hmp_index chain, scan;
    hmp_channel_belief ahead[HMP_CHANNELS];
    double sd[HMP_CHANNELS]; // of a detection there
    double prior;
    double least_weight; // of a link that matters, for a pull of 1
    double room;         // the log of the weight at its very centre over that, for a rarity of 1
} forecast;

// The square of the sds at which the density of a step has surely fallen by a factor of exp(room).
static double square_at(double room) {
    return 2 * HMP_MAX(room + M_LN2, stray_spread * stray_spread * (room + log(2 * stray_share / stray_spread)));
}

static void weigh_heads(finder *find, const forecast *from, const head_index *heads) {
    const hmp_link_round *round = find->round;
    const hmp_channel_belief *ahead = from->ahead;
    const double most = square_at(from->room + heads->most_appeal[from->scan]);
    if (!(most > 0)) return;
    const double sds = sqrt(HMP_MIN(most, reach * reach)), width[] = {sds * from->sd[0], sds * from->sd[1]};
    const head *at = heads->items + heads->start[from->scan], *end = heads->items + heads->start[from->scan + 1];
    HMP_BISECT(at, end, other, other->x < ahead[0].p - width[0]);
    for (; at < end && at->x < ahead[0].p + width[0]; at++) {
        if (fabs(at->y - ahead[1].p) > width[1]) continue;
        const double dx = (at->x - ahead[0].p) / from->sd[0], dy = (at->y - ahead[1].p) / from->sd[1];
        if (dx * dx + dy * dy > square_at(from->room + at->appeal)) continue;
        const hmp_index first = round->chains.first_state[at->chain];
        const hmp_detection *start = &round->detections->items[round->chains.detection[first]];
        double weight = from->prior * at->rarity;
        for (int c = 0; c < round->detections->channels; c++)
            weight *= continuation(ahead[c], &round->chains.beliefs[c][first],
                                   hmp_usual_rate(&round->channels[c], hmp_scale_in(start, c)));
        if (weight * at->pull > from->least_weight)
            HMP_PUSH(find->links, (hmp_match_link){from->chain, at->chain, log(weight)});
    }
}

static void weigh_successors(finder *find, hmp_index chain, hmp_index horizon) {
    const hmp_link_round *round = find->round;
    const hmp_index last = round->chains.first_state[chain + 1] - 1;
    const hmp_detection *end = &round->detections->items[round->chains.detection[last]];
    forecast from = {chain, end->scan,
                     .least_weight = negligible_odds * exp(find->pieces[chain].death) / chance_of(round, chain)};
    for (gap *over = find->gaps; over < find->gaps + horizon; over++) {
        const double scans = hmp_scans_apart(round->detections, end->scan, ++from.scan);
        double volume = 1;
        for (int c = 0; c < round->detections->channels; c++) {
            const hmp_channel_model *model = &round->channels[c];
            const double scale = hmp_scale_in(end, c);
            from.ahead[c] =
                predict(&round->chains.beliefs[c][last], hmp_channel_step(model, scale, scans, &over->steps[c]));
            from.sd[c] = sqrt(from.ahead[c].pp + model->noise * scale * scale);
            volume *= sqrt(2 * M_PI) * from.sd[c];
        }
        from.prior = over->prior;
        from.room = log(from.prior / volume / from.least_weight);
        weigh_heads(find, &from, &find->likely);
        if (!is_faint(round, chain)) weigh_heads(find, &from, &find->faint);
    }
}

// The chains are dealt to the ranks, and the links come back in their order.
void hmp_find_links(const hmp_team *team, const hmp_link_round *round, hmp_matching *matching, hmp_arena *arena) {
    finder find = {round, matching->pieces};
    find.likely = index_heads(&find, false, arena);
    find.faint = index_heads(&find, true, arena);
    for (hmp_index i = 0; i < round->longest_gap; i++)
        find.gaps[i].prior = (unseen_for(round->model, i) - unseen_for(round->model, i + 1)) / round->model->clutter;
    const hmp_index end = (hmp_index)hmp_own_end(team, round->chains.count), if_lone = lone_gap(round);
    for (hmp_index chain = (hmp_index)hmp_own_start(team, round->chains.count); chain < end; chain++)
        weigh_successors(&find, chain, horizon_of(round, chain, if_lone));
    size_t bytes = find.links.count * sizeof *find.links.items;
    matching->links = team->gather(team, find.links.items, bytes, arena, &bytes);
    matching->link_count = bytes / sizeof *matching->links;
    free(find.links.items);
}
