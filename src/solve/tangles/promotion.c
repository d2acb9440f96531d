// A Gaussian stage goes wrong in two ways. A site may fit badly, which shows; then its surroundings are promoted. Or
// the stage may have settled on one mode, where every site fits well. That can only follow an early round in which some
// site fitted badly, so such a piece is promoted whole where that is cheap, or where choices could hide a mode. A
// user's formula is only ever linearised, which shows nothing of other modes, so its piece is always promoted whole.

#include "solve/tangles/promotion.h"

#include "solve/tangles/tangle.h"

#include "graph/subgraph.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double tolerable_misfit = 0.01; // nats
enum {
    FOCAL_REACH = 32,        // how far from a focus choices still matter
    MOST_BORDER = 8,         // tangled variables next to one region of the rest, whose message is on them all
    MOST_SAMPLED_WIDTH = 12, // variables that matter at once, beyond which a solver does no better than the stage
    MOST_MIXED_WIDTH = 40,
    MOST_ENUMERATED_BITS = 16,
};

static double tolerance_at(const hmp_sites *sites, hmp_index site) {
    const hmp_scope scope = hmp_site_scope(sites, site);
    double priority = 0;
    for (hmp_index i = 0; sites->part->priority && i < scope.count; i++)
        priority = fmax(priority, sites->part->priority[scope.variables[i]]);
    return tolerable_misfit / (1 + 3 * priority);
}

bool hmp_fits_badly(const hmp_sites *sites, hmp_index site) {
    return sites->state[site].change >= 1 || !(sites->state[site].misfit < tolerance_at(sites, site));
}

bool hmp_is_arbitrary_site(const hmp_sites *sites, hmp_index site) {
    const hmp_factor_kind *kind = sites->part->graph.groups[hmp_first_member(sites, site).group].kind;
    return kind->is_arbitrary && kind->residual.count > 0;
}

bool hmp_is_suspect(const hmp_sites *sites, hmp_index site) {
    return sites->state[site].change >= 1 || !(sites->state[site].worst_misfit < tolerance_at(sites, site)) ||
           hmp_is_arbitrary_site(sites, site);
}

bool hmp_is_gated_linear(const hmp_sites *sites, hmp_index site) {
    for (hmp_index m = sites->first_member[site]; m < sites->first_member[site + 1]; m++) {
        const hmp_factors *group = &sites->part->graph.groups[sites->members[m].group];
        if (!group->gate || !hmp_is_linear(group->kind)) return false;
    }
    return true;
}

bool hmp_is_smooth_site(const hmp_sites *sites, hmp_index site) {
    for (hmp_index m = sites->first_member[site]; m < sites->first_member[site + 1]; m++)
        if (!hmp_is_smooth_kind(sites->part->graph.groups[sites->members[m].group].kind)) return false;
    return true;
}

typedef struct {
    hmp_index size;
    bool is_bad, is_suspect, needs_particles, has_priority, has_formula;
    bool has_awkward, has_spread_choice; // a site that is no choice among linear factors; a choice with several sites
    double bits;                         // in an assignment of all the choices that gate it
    bool hides_modes; // a search for rivals is no use: it has formulas, or choices among agents or curved factors, or
                      // it is long and its curved factors were once no fit at all
} verdict;

typedef struct {
    const hmp_candidates *candidates;
    const hmp_sites *sites;
    const hmp_index *piece_of;
    verdict *verdicts;
    hmp_promotion result;
    hmp_arena scratch;
} promoter;

static void weigh_up_choices(promoter *promote) {
    const hmp_sites *sites = promote->sites;
    for (hmp_index site = 0; site < sites->count; site++) {
        const hmp_index number = hmp_first_label(promote->piece_of, hmp_site_scope(sites, site));
        if (number == HMP_NONE || sites->part->graph.groups[hmp_first_member(sites, site).group].answers) continue;
        verdict *piece = &promote->verdicts[number];
        const hmp_index choice = hmp_choice_of(sites, site);
        piece->has_awkward |= !hmp_is_gated_linear(sites, site);
        if (choice == HMP_NONE) continue;
        piece->has_spread_choice |= sites->sites_of_choice[choice] > 1;
        piece->bits += log2(sites->part->choices.size[choice]) / sites->sites_of_choice[choice];
    }
}

// Few choices can be enumerated, which is exact. And the sites of one choice can talk each other into a state, at which
// each of them then fits well. A large job can afford mixtures only where both hold.
static bool is_worth_mixing(const verdict *piece, bool is_small_job) {
    if (piece->has_awkward || piece->bits == 0) return false;
    const bool is_enumerable = piece->bits <= MOST_ENUMERATED_BITS;
    return piece->has_spread_choice ? is_enumerable || is_small_job : is_enumerable && is_small_job;
}

static void judge_pieces(promoter *promote) {
    const hmp_sites *sites = promote->sites;
    for (hmp_index v = 0; v < sites->graph.variable_count; v++) {
        if (promote->piece_of[v] == HMP_NONE) continue;
        verdict *piece = &promote->verdicts[promote->piece_of[v]];
        piece->size++;
        piece->has_priority |= sites->part->priority && sites->part->priority[v] > 0;
    }
    const hmp_scope unsure = promote->candidates->unsure;
    for (hmp_index i = 0; i < unsure.count; i++)
        promote->verdicts[promote->piece_of[unsure.variables[i]]].is_bad = true;
    for (hmp_index site = 0; site < sites->count; site++) {
        const hmp_index number = hmp_first_label(promote->piece_of, hmp_site_scope(sites, site));
        if (number == HMP_NONE || !hmp_is_suspect(sites, site)) continue;
        verdict *piece = &promote->verdicts[number];
        const hmp_index choice = hmp_choice_of(sites, site);
        piece->is_suspect = true;
        piece->is_bad |= hmp_fits_badly(sites, site);
        piece->needs_particles |= !hmp_is_gated_linear(sites, site);
        piece->has_formula |= sites->part->graph.groups[hmp_first_member(sites, site).group].kind->is_arbitrary;
        piece->hides_modes |= hmp_is_arbitrary_site(sites, site);
        piece->hides_modes |= isinf(sites->state[site].worst_misfit) && piece->size >= HMP_LONG_PIECE &&
                              !hmp_is_gated_linear(sites, site) && hmp_is_smooth_site(sites, site);
        piece->hides_modes |=
            choice != HMP_NONE && (sites->sites_of_choice[choice] > 1 || !hmp_is_gated_linear(sites, site));
    }
}

// Returns whether any piece is to be promoted.
static bool choose_whole_pieces(promoter *promote) {
    const hmp_candidates *candidates = promote->candidates;
    double suspects[2] = {0};
    for (const verdict *piece = promote->verdicts; piece < promote->verdicts + candidates->pieces.count; piece++)
        suspects[piece->needs_particles] += piece->is_suspect ? piece->size : 0;
    const bool *is_tree = hmp_find_trees(promote->sites, candidates->pieces, &promote->scratch);
    const bool is_small_job = promote->sites->graph.variable_count <= HMP_CHEAP_TO_MIX * candidates->share;
    weigh_up_choices(promote);
    bool any = false;
    for (hmp_index p = 0; p < candidates->pieces.count; p++) {
        const verdict *piece = &promote->verdicts[p];
        if (candidates->is_barred[p] || piece->size == 0) continue;
        if (candidates->focus && p != promote->piece_of[*candidates->focus]) continue;
        const double cheap = piece->needs_particles ? HMP_CHEAP_TO_SAMPLE : HMP_CHEAP_TO_MIX;
        bool is_cheap = piece->has_priority ? piece->size <= 10 * cheap
                                            : suspects[piece->needs_particles] <= cheap * candidates->share;
        is_cheap |= !piece->needs_particles && is_tree[p]; // a lone track mixes as fast as the stage ran
        is_cheap |= piece->has_formula && is_tree[p];      // and grids are as quick on a chain
        promote->result.is_whole[p] = candidates->is_forced || (candidates->has_rival && candidates->has_rival[p]) ||
                                      (piece->is_suspect && (is_cheap || piece->hides_modes)) ||
                                      (piece->is_bad && candidates->needs_whole) ||
                                      is_worth_mixing(piece, is_small_job);
        any |= promote->result.is_touched[p] = promote->result.is_whole[p] || piece->is_bad;
    }
    return any;
}

static void take(promoter *promote, hmp_scope scope) {
    for (const hmp_index *v = scope.variables; v < scope.variables + scope.count; v++)
        promote->result.piece[*v] = promote->piece_of[*v];
}

static void surround_bad_sites(promoter *promote) {
    const hmp_sites *sites = promote->sites;
    take(promote, promote->candidates->unsure);
    for (hmp_index site = 0; site < sites->count; site++)
        if (hmp_fits_badly(sites, site)) take(promote, hmp_site_scope(sites, site));
    hmp_dilate(&sites->graph, promote->candidates->pieces, promote->result.piece, HMP_REACH, &promote->scratch);
}

// A focus that no tangle reaches needs none. One among mere choices needs only those nearby.
static void narrow_to_focus(promoter *promote, hmp_index focus) {
    const hmp_candidates *candidates = promote->candidates;
    hmp_promotion *result = &promote->result;
    const hmp_index piece = promote->piece_of[focus];
    const verdict *judged = &promote->verdicts[piece];
    result->is_touched[piece] &= result->is_whole[piece] || result->piece[focus] != HMP_NONE;
    const bool has_rival = candidates->has_rival && candidates->has_rival[piece];
    if (!candidates->reach && (judged->needs_particles || judged->hides_modes || has_rival)) return;
    result->is_whole[piece] = false;
    for (hmp_index v = 0; v < promote->sites->graph.variable_count; v++)
        result->piece[v] = v == focus ? piece : HMP_NONE;
    hmp_dilate(&promote->sites->graph, candidates->pieces, result->piece,
               candidates->reach ? candidates->reach : FOCAL_REACH, &promote->scratch);
}

// A choice is in a tangle with all that it gates, and a question with all its variables, or not at all.
static void close_over_choices(promoter *promote) {
    const hmp_sites *sites = promote->sites;
    const hmp_index count = sites->graph.variable_count;
    hmp_index *sets = hmp_sets_new(count, &promote->scratch);
    hmp_join_by_choices(sites, promote->piece_of, sets, &promote->scratch);
    for (const hmp_bank *bank = sites->banks; bank < sites->banks + sites->bank_count; bank++)
        for (hmp_index i = 0; bank->shape.role == HMP_ASKED && i < bank->factors->count; i++)
            hmp_join_labelled(sets, promote->piece_of, hmp_site_scope(sites, bank->first + i));
    bool *is_taken = HMP_ZEROED(&promote->scratch, bool, hmp_sets_number(sets, count));
    for (hmp_index v = 0; v < count; v++) is_taken[sets[v]] |= promote->result.piece[v] != HMP_NONE;
    for (hmp_index v = 0; v < count; v++)
        if (is_taken[sets[v]]) take(promote, (hmp_scope){1, &v});
}

// What is left out sends one message on all the promoted variables that it touches. Where those would be many, the
// piece is taken whole.
static void absorb_wide_borders(promoter *promote) {
    const hmp_graph *graph = &promote->sites->graph;
    const hmp_index count = graph->variable_count, *taken = promote->result.piece;
    hmp_index *left = HMP_NEW(&promote->scratch, hmp_index, count), *sets = hmp_sets_new(count, &promote->scratch);
    for (hmp_index v = 0; v < count; v++) left[v] = taken[v] == HMP_NONE ? 0 : HMP_NONE;
    hmp_join_by_factors(graph, left, sets);
    hmp_index *border = HMP_ZEROED(&promote->scratch, hmp_index, hmp_sets_number(sets, count));
    hmp_index *counted_by = hmp_filled(&promote->scratch, (size_t)count, HMP_NONE);
    for (int pass = 0; pass < 2; pass++)
        for (int g = 0; g < graph->group_count; g++)
            for (hmp_index f = 0; f < graph->groups[g].count && graph->groups[g].arity > 1; f++) {
                const hmp_scope scope = hmp_scope_of(graph, (hmp_factor_id){g, f});
                hmp_index outside = HMP_NONE;
                for (const hmp_index *v = scope.variables; v < scope.variables + scope.count; v++)
                    if (taken[*v] == HMP_NONE && promote->piece_of[*v] != HMP_NONE) outside = sets[*v];
                for (const hmp_index *v = scope.variables; outside != HMP_NONE && v < scope.variables + scope.count;
                     v++) {
                    if (taken[*v] == HMP_NONE) continue;
                    if (pass == 1) promote->result.is_whole[taken[*v]] |= border[outside] > MOST_BORDER;
                    border[outside] += pass == 0 && counted_by[*v] != outside;
                    counted_by[*v] = outside;
                }
            }
}

static void apply_verdicts(promoter *promote) {
    hmp_promotion *result = &promote->result;
    result->count = 0;
    for (hmp_index v = 0; v < promote->sites->graph.variable_count; v++) {
        const hmp_index piece = promote->piece_of[v];
        if (piece != HMP_NONE && result->is_whole[piece]) result->piece[v] = piece;
        if (piece != HMP_NONE && !result->is_touched[piece]) result->piece[v] = HMP_NONE;
        result->count += result->piece[v] != HMP_NONE;
    }
}

static int compare_first_times(const void *left, const void *right, void *times) {
    const hmp_index a = *(const hmp_index *)left, b = *(const hmp_index *)right;
    const hmp_time *time = times;
    return time[a] != time[b] ? HMP_COMPARE(time[a], time[b]) : HMP_COMPARE(a, b);
}

// A piece's width is the most promoted variables that a sweep through time has met and must still remember.
static void refuse_wide_pieces(promoter *promote) {
    const hmp_graph *graph = &promote->sites->graph;
    const hmp_timeline *timeline = &promote->sites->timeline;
    hmp_arena *scratch = &promote->scratch;
    const hmp_index *taken = promote->result.piece, piece_count = promote->candidates->pieces.count;
    hmp_time *first_time = HMP_NEW(scratch, hmp_time, graph->variable_count);
    const hmp_index *first_moment = hmp_first_moments(graph, timeline, scratch);
    for (hmp_index v = 0; v < graph->variable_count; v++) first_time[v] = timeline->time[first_moment[v]];
    const hmp_buckets order = hmp_bucket(taken, graph->variable_count, piece_count, scratch);
    for (hmp_index p = 0; p < piece_count; p++)
        qsort_r(order.items + order.start[p], (size_t)(order.start[p + 1] - order.start[p]), sizeof(hmp_index),
                compare_first_times, first_time);
    hmp_index *place = hmp_filled(scratch, (size_t)graph->variable_count, HMP_NONE);
    hmp_index *last_use = hmp_sets_new(promote->result.count, scratch),
              *leaving = HMP_ZEROED(scratch, hmp_index, promote->result.count);
    for (hmp_index i = 0; i < promote->result.count; i++) place[order.items[i]] = i;
    for (int g = 0; g < graph->group_count; g++)
        for (hmp_index f = 0; f < graph->groups[g].count; f++) {
            const hmp_scope scope = hmp_scope_of(graph, (hmp_factor_id){g, f});
            for (hmp_index i = 0; i < scope.count * scope.count; i++) {
                const hmp_index own = place[scope.variables[i / scope.count]],
                                other = place[scope.variables[i % scope.count]];
                if (own != HMP_NONE) last_use[own] = HMP_MAX(last_use[own], other);
            }
        }
    for (hmp_index i = 0, width = 0; i < promote->result.count; i++) {
        const hmp_index piece = taken[order.items[i]];
        leaving[last_use[i]]++;
        width += 1 - leaving[i];
        if (width > (promote->verdicts[piece].needs_particles ? MOST_SAMPLED_WIDTH : MOST_MIXED_WIDTH))
            promote->result.is_touched[piece] = promote->result.is_whole[piece] = false;
    }
}

hmp_promotion hmp_promote(const hmp_candidates *candidates, hmp_arena *arena) {
    const hmp_index piece_count = candidates->pieces.count;
    promoter promote = {candidates, candidates->sites, candidates->pieces.of,
                        .result = {hmp_filled(arena, (size_t)candidates->sites->graph.variable_count, HMP_NONE), 0,
                                   HMP_ZEROED(arena, bool, piece_count), HMP_ZEROED(arena, bool, piece_count),
                                   candidates->focus ? *candidates->focus : HMP_NONE}};
    promote.verdicts = HMP_ZEROED(&promote.scratch, verdict, piece_count);
    judge_pieces(&promote);
    if (choose_whole_pieces(&promote)) {
        surround_bad_sites(&promote);
        if (candidates->focus) narrow_to_focus(&promote, *candidates->focus);
        close_over_choices(&promote);
        apply_verdicts(&promote);
        absorb_wide_borders(&promote);
        apply_verdicts(&promote);
        if (!candidates->is_forced) refuse_wide_pieces(&promote);
        apply_verdicts(&promote);
    }
    hmp_arena_free(&promote.scratch);
    return promote.result;
}
