// Keeps a beam narrow, in both directions. Merging is undone on the way back, where the evidence that came later is
// applied to each of the merged versions again. That is why early choices do not collapse onto one history.

#include "base/grouping.h"
#include "message/gaussian_kernels.h"
#include "message/log_weights.h"
#include "message/table.h"
#include "solve/mixtures/beam_search.h"

#include <float.h>

enum { TASKS_OF_CREDIT = 16 }; // no one task may spend more than this part of it
static const double loosest_tolerance = 1e-2;
// A light hypothesis that is like no other is worth more than its weight, since the evidence may yet turn to it.
static const double lightest_kept = 1e-4; // times the tolerance
static const double bearable_loss = 1e-3; // of probability at one task. Beyond it the beam widens, if it can
static const double fading_doubt = 0.98;  // at each task that might drop something
// Later evidence cannot widen a belief. If it seems to by this much, it was read from merged futures that disagree.
static const double most_widening = 4;

// Hypotheses fall into classes that are never merged with each other.
typedef struct {
    const hmp_index *class;
    hmp_index class_count;
    const double *importance;  // in proportion to their probabilities within a class
    const double *probability; // for a version that several classes share
    const double *claim;
} standing;

// Drops the versions that no hypothesis has, and gives the others their weights and classes.
static hmp_terms survey_versions(hmp_slot *block, hmp_index count, const standing *rows, hmp_arena *arena) {
    const hmp_index versions = block->pool.count, shared = rows->class_count;
    hmp_index *class = hmp_filled(arena, (size_t)versions, HMP_NONE);
    double *weights = HMP_ZEROED(arena, double, versions);
    bool is_any_shared = false;
    for (hmp_index h = 0; h < count; h++) {
        hmp_index *own = &class[block->column[h]];
        *own = *own == HMP_NONE || *own == rows->class[h] ? rows->class[h] : shared;
        is_any_shared |= *own == shared;
        weights[block->column[h]] += rows->importance[h];
    }
    const double *totals = is_any_shared ? hmp_totals(block->column, rows->probability, count, versions, arena) : NULL;
    hmp_index *used = HMP_NEW(arena, hmp_index, versions), *renamed = HMP_NEW(arena, hmp_index, versions), kept = 0;
    for (hmp_index k = 0; k < versions; k++) {
        if (class[k] == HMP_NONE) continue;
        weights[kept] = totals && class[k] == shared ? totals[k] : weights[k];
        class[kept] = class[k];
        renamed[k] = kept;
        used[kept++] = k;
    }
    if (kept < versions) {
        block->pool = hmp_pick(&block->pool, used, kept, arena);
        block->column = hmp_look_up(renamed, block->column, count, arena);
    }
    return (hmp_terms){block->pool, block->pool, weights, class, shared + 1};
}

// A version that is not a distribution cannot be compared, so it gets a class to itself.
static hmp_groups group_versions(hmp_terms *terms, hmp_likeness likeness, hmp_arena *arena) {
    hmp_index *class = hmp_copy(arena, terms->class, (size_t)terms->messages.count, sizeof(hmp_index));
    for (hmp_index k = 0; k < terms->messages.count; k++)
        if (!(hmp_least_weight(&terms->messages, k) > 0)) class[k] = terms->class_count++;
    terms->class = class;
    return hmp_group_alike(terms, likeness, arena);
}

static bool *find_lone_groups(const hmp_groups *groups, hmp_index terms, hmp_arena *arena) {
    bool *is_lone = HMP_NEW(arena, bool, groups->count);
    for (hmp_index group = 0; group < groups->count; group++) is_lone[group] = true;
    for (hmp_index k = 0; k < terms; k++) is_lone[groups->of[k]] &= groups->leader[groups->of[k]] == k;
    return is_lone;
}

// False if nothing was merged. A version that stays alone keeps its rows, which hold more digits than its moments.
static bool merge_messages(hmp_search *search, hmp_beam *beam, const standing *rows, hmp_merger *merger) {
    hmp_slot *block = &beam->slots[merger->slot];
    hmp_terms *terms = &merger->before;
    *terms = survey_versions(block, beam->count, rows, search->tape);
    if (block->pool.count == 1) return false;
    terms->beliefs = hmp_pool_beliefs(&block->pool, search->tape);
    hmp_terms claimed = *terms;
    if (rows->claim != rows->importance)
        claimed.weights = hmp_totals(block->column, rows->claim, beam->count, block->pool.count, &search->scratch);
    hmp_groups groups =
        group_versions(&claimed, (hmp_likeness){search->front.tolerance, search->limits.versions}, &search->scratch);
    if (groups.count == block->pool.count) return false;
    const hmp_pool beliefs = hmp_merge_groups(&terms->beliefs, terms->weights, &groups, &search->scratch);
    merger->merged = hmp_pool_messages(&beliefs, search->tape);
    merger->is_lone = find_lone_groups(&groups, block->pool.count, search->tape);
    for (hmp_index group = 0; group < groups.count; group++)
        if (merger->is_lone[group]) hmp_copy_member(&merger->merged, group, &block->pool, groups.leader[group]);
    merger->group_of = hmp_copy(search->tape, groups.of, (size_t)block->pool.count, sizeof(hmp_index));
    merger->column = block->column;
    block->column = hmp_look_up(groups.of, block->column, beam->count, &search->scratch);
    block->pool = hmp_pick(&merger->merged, NULL, groups.count, search->tape);
    return true;
}

// The importance of each of the front's hypotheses, and the log of the weight that an importance of 1 has in each
// class. The classes are the states of the open choices. If they are few they all count alike, however unlikely.
static standing stand_front(hmp_search *search, double **log_units) {
    hmp_beam *beam = &search->front.beam;
    hmp_arena *scratch = &search->scratch;
    const hmp_groups classes = hmp_distinct_hypotheses(beam, false, scratch);
    double *units = *log_units = HMP_NEW(scratch, double, classes.count);
    const double peak = hmp_log_peak(beam->weights, beam->count);
    const bool are_few = classes.count <= search->limits.width / 4;
    for (hmp_index c = 0; c < classes.count; c++) units[c] = are_few ? -INFINITY : peak;
    for (hmp_index h = 0; h < beam->count; h++) units[classes.of[h]] = HMP_MAX(units[classes.of[h]], beam->weights[h]);
    double *logs = HMP_NEW(scratch, double, beam->count), log_total = 0;
    for (hmp_index h = 0; h < beam->count; h++) logs[h] = beam->weights[h] - units[classes.of[h]];
    const double *importance = hmp_shares_of(logs, beam->count, &log_total, scratch), *probability = importance;
    for (hmp_index c = 0; c < classes.count; c++) units[c] += log_total - peak;
    if (classes.count > 1) probability = hmp_shares_of(beam->weights, beam->count, &log_total, scratch);
    search->front.log_scale += peak;
    return (standing){classes.of, classes.count, importance, probability,
                      hmp_claims_of(importance, logs, beam->favour, beam->count, scratch)};
}

const double *hmp_claims_of(const double *shares, const double *log_weights, const double *favour, hmp_index count,
                            hmp_arena *arena) {
    if (!favour) return shares;
    double *logs = HMP_NEW(arena, double, count), log_total = 0;
    for (hmp_index i = 0; i < count; i++) logs[i] = log_weights[i] + favour[i];
    double *claims = hmp_shares_of(logs, count, &log_total, arena);
    for (hmp_index i = 0; i < count; i++) claims[i] = shares[i] > 0 ? (claims[i] + shares[i]) / 2 : 0;
    return claims;
}

static double left_out(const double *values, const hmp_index *places, hmp_index count) {
    double rest = 1;
    for (hmp_index i = 0; i < count; i++) rest -= values[places[i]];
    return rest;
}

hmp_index *hmp_admit(hmp_search *search, const hmp_rivals *rivals, hmp_index *kept) {
    hmp_front *front = &search->front;
    const hmp_beam_limits *limits = &search->limits;
    const double floor = rivals->keeps_light ? 0 : lightest_kept * front->tolerance;
    const hmp_index widest = (hmp_index)fmin(limits->widest, limits->width + front->credit / TASKS_OF_CREDIT);
    for (hmp_index width = limits->width;; width = HMP_MIN(2 * width, widest)) {
        hmp_index *places =
            hmp_greatest(rivals->claim, rivals->count, floor, rivals->slack * width, kept, &search->scratch);
        const bool is_full = *kept == rivals->slack * width;
        if (is_full && width < widest && left_out(rivals->claim, places, *kept) > bearable_loss) continue;
        front->credit += (limits->width - width) + limits->width / 4.0;
        front->doubt = fading_doubt * front->doubt + (is_full ? left_out(rivals->probability, places, *kept) : 0);
        front->most_doubt = fmax(front->most_doubt, front->doubt);
        return places;
    }
}

// A beam that is too narrow for all that matters merges more readily next time.
static double next_tolerance(const hmp_search *search, double tolerance, double lost) {
    return lost > 10 * tolerance ? fmin(2 * tolerance, loosest_tolerance)
                                 : fmax(0.8 * tolerance, search->limits.tolerance);
}

// Keeps the sum of weight times favour in each new hypothesis, against the greatest favour of all.
static void join_favour(hmp_search *search, const hmp_beam *old, const hmp_index *became, const double *share) {
    const hmp_beam *beam = &search->front.beam;
    double log_total = 0;
    const double *favour = hmp_shares_of(old->favour, old->count, &log_total, &search->scratch);
    for (hmp_index i = 0; i < beam->count; i++) beam->favour[i] = DBL_MIN;
    for (hmp_index h = 0; h < old->count; h++)
        if (became[h] != HMP_NONE) beam->favour[became[h]] += share[h] * favour[h];
    for (hmp_index i = 0; i < beam->count; i++) beam->favour[i] = log(beam->favour[i]);
}

static void join_hypotheses(hmp_search *search, const standing *rows, const double *log_units, hmp_beam_trace *trace) {
    hmp_front *front = &search->front;
    const hmp_beam old = front->beam;
    hmp_groups equal = hmp_distinct_hypotheses(&old, true, &search->scratch);
    equal.weights = hmp_totals(equal.of, rows->importance, old.count, equal.count, &search->scratch);
    hmp_index count = 0;
    const hmp_rivals rivals = {equal.count,
                               hmp_totals(equal.of, rows->probability, old.count, equal.count, &search->scratch),
                               hmp_totals(equal.of, rows->claim, old.count, equal.count, &search->scratch), .slack = 1};
    const hmp_index *kept = hmp_admit(search, &rivals, &count);
    front->tolerance = next_tolerance(search, front->tolerance, left_out(rivals.claim, kept, count));
    hmp_index *renamed = hmp_filled(&search->scratch, (size_t)equal.count, HMP_NONE);
    for (hmp_index i = 0; i < count; i++) renamed[kept[i]] = i;
    hmp_index *became = hmp_look_up(renamed, equal.of, old.count, search->tape);
    hmp_index *likeliest = hmp_look_up(equal.leader, kept, count, search->tape);
    double *share = HMP_NEW(search->tape, double, old.count);
    for (hmp_index h = 0; h < old.count; h++) {
        if (became[h] == HMP_NONE) continue;
        hmp_index *best = &likeliest[became[h]];
        if (old.weights[h] + old.best[h] > old.weights[*best] + old.best[*best]) *best = h;
        share[h] = rows->importance[h] / equal.weights[equal.of[h]];
    }
    front->beam = hmp_pick_rows(&old, likeliest, count, search->tape);
    for (hmp_index i = 0; i < count; i++) {
        front->beam.weights[i] = log(equal.weights[kept[i]]) + log_units[rows->class[likeliest[i]]];
        if (share[likeliest[i]] < 1) front->beam.best[i] += log(share[likeliest[i]]);
    }
    front->has_dropped |= count < equal.count;
    if (old.favour) join_favour(search, &old, became, share);
    trace->thinned.kept = count;
    trace->thinned.became = became;
    trace->thinned.share = share;
    trace->thinned.likeliest = likeliest;
}

void hmp_thin(hmp_search *search) {
    hmp_beam *beam = &search->front.beam;
    double *log_units = NULL;
    const standing rows = stand_front(search, &log_units);
    hmp_merger *mergers = HMP_NEW(&search->scratch, hmp_merger, beam->slot_count);
    int merger_count = 0;
    for (int slot = 0; slot < beam->slot_count; slot++) {
        hmp_slot *block = &beam->slots[slot];
        mergers[merger_count].slot = slot;
        if (block->is_changed && block->pool.count > 1)
            merger_count += merge_messages(search, beam, &rows, &mergers[merger_count]);
        block->is_changed = false;
    }
    hmp_beam_trace trace = {HMP_THINNED, .thinned = {beam->count, .merger_count = merger_count}};
    join_hypotheses(search, &rows, log_units, &trace);
    trace.thinned.mergers = hmp_copy(search->tape, mergers, (size_t)merger_count, sizeof *mergers);
    trace.thinned.slots = hmp_copy(search->tape, beam->slots, (size_t)beam->slot_count, sizeof(hmp_slot));
    HMP_PUSH(search->trail, trace);
    search->front.has_merged |= merger_count > 0;
    search->front.has_branched = false;
}

// Only futures of one version of the front can be merged, since they go back through the same conditionals.
static void merge_beliefs(hmp_search *search, hmp_slot *block, const hmp_slot *forward) {
    const hmp_hindsight *back = &search->back;
    const hmp_index count = back->beam.count;
    const standing rows = {hmp_look_up(forward->column, hmp_sources_of(back)->column, count, &search->scratch),
                           forward->pool.count, back->beam.weights, back->beam.weights};
    hmp_terms terms = survey_versions(block, count, &rows, search->behind);
    terms.messages = hmp_pool_messages(&block->pool, &search->scratch);
    const hmp_likeness likeness = {back->tolerance, forward->pool.count + search->limits.versions};
    const hmp_groups groups = group_versions(&terms, likeness, &search->scratch);
    if (groups.count == block->pool.count) return;
    block->pool = hmp_merge_groups(&terms.beliefs, terms.weights, &groups, search->behind);
    block->column = hmp_look_up(groups.of, block->column, count, &search->scratch);
    search->is_hindsight_rough = true;
}

static void narrow_hindsight(hmp_search *search, const hmp_slot *forward, hmp_index front_count) {
    hmp_hindsight *back = &search->back;
    for (int slot = 0; slot < back->beam.slot_count; slot++) {
        hmp_slot *block = &back->beam.slots[slot];
        if (block->is_changed && block->pool.count > 1) merge_beliefs(search, block, &forward[slot]);
        block->is_changed = false;
    }
    hmp_groups equal = hmp_distinct_hypotheses(&back->beam, true, &search->scratch);
    equal.weights = hmp_totals(equal.of, back->beam.weights, back->beam.count, equal.count, &search->scratch);
    hmp_index count = 0;
    const hmp_index width = 2 * HMP_MAX(search->limits.width, front_count);
    const hmp_index *kept = hmp_greatest(equal.weights, equal.count, lightest_kept * search->limits.tolerance, width,
                                         &count, &search->scratch);
    back->tolerance = next_tolerance(search, back->tolerance, left_out(equal.weights, kept, count));
    back->beam =
        hmp_pick_rows(&back->beam, hmp_look_up(equal.leader, kept, count, &search->scratch), count, &search->scratch);
    for (hmp_index i = 0; i < count; i++) back->beam.weights[i] = equal.weights[kept[i]];
    hmp_normalise(back->beam.weights, (size_t)count);
    search->is_hindsight_rough |= count < equal.count;
}

static bool is_wider(const hmp_pool *beliefs, hmp_index member, const hmp_pool *others, hmp_index other) {
    const double *own = hmp_pool_member(beliefs, member), *theirs = hmp_pool_member(others, other);
    for (int i = 0; i < beliefs->size; i++) {
        size_t variance = hmp_triangle_row((hmp_triangle){beliefs->size, 1}, i) * HMP_LANES;
        size_t mean = variance + (size_t)(beliefs->size - i) * HMP_LANES;
        if (!(own[variance] <= most_widening * (theirs[variance] + hmp_resolution(theirs[mean])))) return true;
    }
    return false;
}

// What came later is a belief over the merged version that it came from. Each version that went into that one takes
// this on, and is weighed by how well it foresaw it.
static void part_versions(hmp_search *search, const hmp_merger *merger, double *log_gains) {
    hmp_arena *scratch = &search->scratch;
    const hmp_index count = search->back.beam.count;
    hmp_slot *block = &search->back.beam.slots[merger->slot];
    const hmp_index *origins = hmp_look_up(merger->column, hmp_sources_of(&search->back)->column, count, scratch);
    const hmp_groups pairs = hmp_distinct_rows((const hmp_index *[]){block->column, origins}, 2, count, search->behind);
    const hmp_index *future = hmp_look_up(block->column, pairs.leader, pairs.count, scratch);
    const hmp_index *own = hmp_look_up(origins, pairs.leader, pairs.count, scratch);
    const hmp_index *group = hmp_look_up(merger->group_of, own, pairs.count, scratch);

    const hmp_pool futures = hmp_pool_messages(&block->pool, scratch);
    const hmp_pool messages = hmp_pick(&futures, future, pairs.count, scratch);
    const hmp_pool gained = hmp_pick(&merger->before.messages, own, pairs.count, scratch);
    const hmp_pool lost = hmp_pick(&merger->merged, group, pairs.count, scratch);
    double *gains = HMP_ZEROED(scratch, double, pairs.count);
    hmp_pool_exchange(&messages, &gained, &lost, gains, scratch);
    const hmp_pool beliefs = hmp_pool_beliefs(&messages, search->behind);
    const double *log_gained = hmp_pool_log_integrals(&merger->before.messages, scratch);
    const double *log_lost = hmp_pool_log_integrals(&merger->merged, scratch);
    for (hmp_index k = 0; k < pairs.count; k++) {
        gains[k] += log_lost[group[k]] - log_gained[own[k]];
        if (!merger->is_lone[group[k]] && hmp_least_weight(&messages, k) > 0 && isfinite(gains[k]) &&
            !is_wider(&beliefs, k, &merger->before.beliefs, own[k]))
            continue;
        hmp_copy_member(&beliefs, k, &block->pool, future[k]);
        gains[k] = 0;
    }
    for (hmp_index h = 0; h < count; h++) log_gains[h] += gains[pairs.of[h]];
    *block = (hmp_slot){pairs.of, block->scope, beliefs, HMP_NONE, true};
}

// Deals each row's probability out among the `count` rows from `first` on, which it has become.
static void deal(const hmp_search *search, const double *share, hmp_index first, hmp_index count, double *log_gains) {
    const hmp_index *sources = hmp_sources_of(&search->back)->column + first;
    double *weights = search->back.beam.weights + first;
    const double whole = weights[0], peak = hmp_log_peak(log_gains + first, count);
    for (hmp_index i = 0; i < count; i++) weights[i] = share[sources[i]] * exp(log_gains[first + i] - peak);
    hmp_normalise(weights, (size_t)count);
    for (hmp_index i = 0; i < count; i++) weights[i] *= whole;
}

void hmp_thin_back(hmp_search *search, const hmp_beam_trace *trace) {
    narrow_hindsight(search, trace->thinned.slots, trace->thinned.kept);
    hmp_hindsight *back = &search->back;
    const hmp_index rows = back->beam.count, *sources = hmp_sources_of(back)->column;
    const hmp_buckets parts =
        hmp_bucket(trace->thinned.became, trace->thinned.count, trace->thinned.kept, &search->scratch);
    hmp_index *start = HMP_ZEROED(&search->scratch, hmp_index, rows + 1);
    for (hmp_index h = 0; h < rows; h++)
        start[h + 1] = start[h] + parts.start[sources[h] + 1] - parts.start[sources[h]];
    const hmp_index count = start[rows];
    hmp_index *row = HMP_NEW(&search->scratch, hmp_index, count), *earlier = HMP_NEW(search->behind, hmp_index, count);
    for (hmp_index h = 0; h < rows; h++)
        for (hmp_index i = start[h]; i < start[h + 1]; i++) {
            row[i] = h;
            earlier[i] = parts.items[parts.start[sources[h]] + i - start[h]];
        }
    back->beam = hmp_pick_rows(&back->beam, row, count, search->behind);
    hmp_set_sources(back, earlier, trace->thinned.count);
    back->likeliest = trace->thinned.likeliest[back->likeliest];
    double *log_gains = HMP_ZEROED(&search->scratch, double, count);
    for (int i = 0; i < trace->thinned.merger_count; i++) part_versions(search, &trace->thinned.mergers[i], log_gains);
    for (hmp_index h = 0; h < rows; h++)
        if (start[h + 1] - start[h] > 1)
            deal(search, trace->thinned.share, start[h], start[h + 1] - start[h], log_gains);
}
