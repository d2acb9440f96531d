// Rivals are found by Gauss-Newton from other starts, and compared by their energies. One start is the piece's mirror
// image in the line of its beacons. Without beacons, the piece is moved rigidly from the first round's beliefs, which
// are broad and lie between the modes, the opposite way to the one that it took. A piece that has not settled may be
// torn between two modes, so it is moved both ways.
//
// A long track can be on the right side of its beacons here, and on the wrong side there. So the two solutions are
// compared span by span, and each span takes the better one.

#include "run/hybrid/rivals.h"

#include "base/dense.h"
#include "run/hybrid/piece_sums.h"
#include "run/hybrid/surroundings.h"
#include "solve/sites/beacons.h"
#include "solve/sites/descent.h"
#include "solve/sites/refits.h"
#include "solve/tangles/tangle.h"

#include <math.h>
#include <string.h>

static const double apart = 6; // standard deviations between two points
// Of a descent. In a piece of very many variables, later rounds would only move the ends of the spans.
enum { MOST_ROUNDS = 25, ROUNDS_IF_LONG = 6, VERY_LONG = 300 };

static bool can_linearise(hmp_site site) {
    const hmp_factor_kind *kind = site.sites->part->graph.groups[hmp_first_member(site.sites, site.number).group].kind;
    return site.bank->shape.role < HMP_WATCHED && !site.bank->shape.is_gated && kind->residual.count > 0 &&
           kind->residual.count <= site.bank->shape.rows;
}

// A small job is promoted whole on suspicion, which is surer. So are formulas, and the pieces that the stage only
// guides.
static bool is_wanted(const hmp_stage *stage, hmp_staged *staged) {
    if (!staged || staged->part.start) return false;
    if (hmp_is_small_job(stage, staged)) return false;
    const hmp_arena mark = *stage->scratch;
    const bool *is_guided = hmp_find_guided(stage, staged);
    bool is_found = false;
    for (hmp_index site = 0; site < staged->sites.count && !is_found; site++) {
        const hmp_index piece = hmp_first_label(staged->pieces.of, hmp_site_scope(&staged->sites, site));
        is_found = piece != HMP_NONE && !is_guided[piece] && hmp_is_suspect(&staged->sites, site) &&
                   !hmp_is_arbitrary_site(&staged->sites, site) &&
                   can_linearise(hmp_site_numbered(&staged->sites, site));
    }
    hmp_arena_rewind(stage->scratch, mark);
    return is_found;
}

// Replaces the means by those of the first round, plus `side` times a shift for each piece. That has the direction of
// the piece's average move since, and the length of a typical one.
static void shift_rigidly(const hmp_staged *staged, int side, const hmp_beliefs *means, hmp_arena *scratch) {
    const hmp_graph *graph = &staged->part.graph;
    const hmp_arena mark = *scratch;
    int widest = 0;
    for (hmp_index v = 0; v < graph->variable_count; v++) widest = HMP_MAX(widest, graph->size[v]);
    double *moves = HMP_ZEROED(scratch, double, staged->pieces.count *widest);
    double *squares = HMP_ZEROED(scratch, double, 2 * staged->pieces.count), *count = squares + staged->pieces.count;
    for (hmp_index v = 0; v < graph->variable_count; v++) {
        const hmp_index piece = staged->pieces.of[v];
        if (piece == HMP_NONE) continue;
        count[piece]++;
        for (size_t j = means->start[v], i = (size_t)piece * (size_t)widest; j < means->start[v + 1]; j++, i++) {
            moves[i] += means->values[j] - staged->first_means[j];
            squares[piece] += pow(means->values[j] - staged->first_means[j], 2);
        }
    }
    for (hmp_index v = 0; v < graph->variable_count; v++) {
        const hmp_index piece = staged->pieces.of[v];
        if (piece == HMP_NONE) continue;
        const double *move = moves + piece * widest, length = hmp_dot(move, move, widest);
        const double scale = length > 0 ? side * sqrt(squares[piece] / count[piece] / length) : 0;
        for (size_t j = means->start[v]; j < means->start[v + 1]; j++)
            means->values[j] = staged->first_means[j] + scale * *move++;
    }
    hmp_arena_rewind(scratch, mark);
}

// Of the pieces of all the parts.
typedef struct {
    bool have_line, lack_line; // some do
    bool are_long;             // most variables are in very long ones, and most sites are about Gaussian
} census;

static census count_pieces(hmp_stage *stage) {
    enum { WITHOUT_LINE, WITH_LINE, IN_LONG_PIECE, FITTING_SURPLUS, COUNTS };
    int64_t counts[COUNTS] = {0};
    for (int32_t i = 0; i < stage->own_count; i++) {
        hmp_staged *staged = stage->parts[i];
        if (!staged) continue;
        const int *beacons = hmp_count_beacons(&staged->sites, staged->pieces, stage->arena);
        const hmp_index *sizes = hmp_piece_sizes(staged->pieces, staged->part.graph.variable_count, stage->arena);
        for (hmp_index piece = 0; piece < staged->pieces.count; piece++) {
            counts[beacons[piece] > 1 ? WITH_LINE : WITHOUT_LINE] += sizes[piece];
            counts[IN_LONG_PIECE] += sizes[piece] >= VERY_LONG ? sizes[piece] : 0;
        }
        for (hmp_index site = 0; site < staged->sites.count; site++)
            counts[FITTING_SURPLUS] += staged->sites.state[site].misfit < HMP_GRAVE_MISFIT ? 1 : -1;
    }
    stage->context.team->reduce(stage->context.team, counts, COUNTS, HMP_SUM_INT64);
    return (census){counts[WITH_LINE] > 0, counts[WITHOUT_LINE] > 0,
                    2 * counts[IN_LONG_PIECE] > counts[WITH_LINE] + counts[WITHOUT_LINE] &&
                        counts[FITTING_SURPLUS] > 0};
}

typedef enum { AS_SOLVED, SHIFTED_BACK, SHIFTED_ON, MIRRORED } start;

typedef struct {
    hmp_stage *stage;
    int32_t rounds;     // of each descent
    hmp_sites *best;    // of each of this rank's parts: a copy of its sites, with the best point so far
    bool **is_rivalled; // [own part][variable]
    int64_t moved;      // sites
} search;

// A copy of the sites that serves to find energies, at the means of these beliefs.
static hmp_sites at_means(const hmp_staged *staged, const hmp_beliefs *beliefs, hmp_arena *arena) {
    hmp_sites sites = staged->sites;
    sites.point = hmp_list_means(&staged->part.graph, beliefs, arena);
    return sites;
}

static search start_search(hmp_stage *stage) {
    const search at = {stage, MOST_ROUNDS, HMP_ZEROED(stage->arena, hmp_sites, stage->own_count),
                       HMP_ZEROED(stage->arena, bool *, stage->own_count)};
    for (int32_t i = 0; i < stage->own_count; i++) {
        const hmp_staged *staged = stage->parts[i];
        if (!staged) continue;
        at.best[i] = at_means(staged, &staged->beliefs, stage->arena);
        at.is_rivalled[i] = HMP_ZEROED(stage->arena, bool, staged->part.graph.variable_count);
    }
    return at;
}

static hmp_beliefs starting_point(const search *at, int32_t own, start from, hmp_arena *arena) {
    hmp_staged *staged = at->stage->parts[own];
    const hmp_beliefs point = hmp_list_means(&staged->part.graph, &staged->beliefs, arena);
    if (from == SHIFTED_BACK || from == SHIFTED_ON) shift_rigidly(staged, from == SHIFTED_ON ? 1 : -1, &point, arena);
    if (from != MIRRORED) return point;
    memcpy(point.values, at->best[own].point.values, point.start[staged->part.graph.variable_count] * sizeof(double));
    hmp_reflect(&staged->sites, staged->pieces, &point, arena);
    return point;
}

// Sets the point that each part comes to from a start.
static bool descend(const search *at, start from, hmp_sites *found, hmp_error *error) {
    hmp_stage *stage = at->stage, trial = *stage;
    hmp_arena memory = {0};
    trial.arena = &memory;
    trial.parts = HMP_ZEROED(&memory, hmp_staged *, stage->own_count);
    trial.judges = false;
    trial.context.settings.refit = HMP_LINEARISE;
    trial.context.settings.rounds = from == AS_SOLVED && stage->is_settled ? 2 : at->rounds;
    for (int32_t i = 0; i < stage->own_count; i++) {
        if (!stage->parts[i]) continue;
        trial.parts[i] = HMP_ZEROED(&memory, hmp_staged, 1);
        trial.parts[i]->part = stage->parts[i]->part;
        trial.parts[i]->part.start = starting_point(at, i, from, &memory).values;
    }
    const bool is_done = hmp_settle(&trial, error);
    stage->work = trial.work;
    for (int32_t i = 0; is_done && i < stage->own_count; i++)
        if (stage->parts[i]) found[i] = at_means(stage->parts[i], &trial.parts[i]->beliefs, stage->arena);
    hmp_arena_free(&memory);
    return is_done;
}

// How much less energy each span has at `far` than at the best point. One that goes on in other parts is judged by the
// energy of all of it, so that it moves as one.
static hmp_piece_values *find_leads(const search *at, const hmp_sites *far) {
    const hmp_stage *stage = at->stage;
    hmp_piece_values *leads = HMP_ZEROED(stage->arena, hmp_piece_values, stage->own_count);
    for (int32_t i = 0; i < stage->own_count; i++) {
        if (!stage->parts[i]) continue;
        const hmp_pieces spans = hmp_find_spans(&at->best[i], &far[i].point, stage->parts[i]->pieces.of, stage->arena);
        double *lead = HMP_ZEROED(stage->arena, double, spans.count);
        hmp_add_energies(&far[i], spans.of, lead, stage->scratch);
        for (hmp_index span = 0; span < spans.count; span++) lead[span] *= -1;
        hmp_add_energies(&at->best[i], spans.of, lead, stage->scratch);
        leads[i] = (hmp_piece_values){spans, lead};
    }
    hmp_sum_over_pieces(stage, leads);
    return leads;
}

// Of each span: somewhere the two points are far apart.
static bool *find_apart(const search *at, int32_t own, hmp_pieces spans, const hmp_beliefs *rival) {
    const hmp_staged *staged = at->stage->parts[own];
    const hmp_graph *graph = &staged->part.graph;
    const double *best = at->best[own].point.values;
    bool *is_apart = HMP_ZEROED(at->stage->arena, bool, spans.count);
    for (hmp_index v = 0; v < graph->variable_count; v++) {
        const hmp_triangle shape = {graph->size[v], 1};
        const double *belief = staged->beliefs.values + staged->beliefs.start[v];
        for (int i = 0; i < shape.components && spans.of[v] != HMP_NONE; i++) {
            double gap = rival->values[rival->start[v] + (size_t)i] - best[rival->start[v] + (size_t)i];
            is_apart[spans.of[v]] |= gap * gap > apart * apart * hmp_gaussian_covariance(belief, shape, i, i);
        }
    }
    return is_apart;
}

// Takes the spans that are plainly better at `far`, and notes those that are about as good.
static void compare(search *at, int32_t own, const hmp_beliefs *far, const hmp_piece_values *leads) {
    const hmp_index *span_of = leads->pieces.of;
    const double *lead = leads->values;
    const bool *is_apart = find_apart(at, own, leads->pieces, far);
    hmp_sites *sites = &at->stage->parts[own]->sites;
    hmp_arena *scratch = at->stage->scratch;
    const hmp_beliefs point = sites->point;
    const hmp_arena mark = *scratch;
    sites->point = *far;
    for (hmp_index number = 0; number < sites->count; number++) {
        const hmp_site site = hmp_site_numbered(sites, number);
        const hmp_index span = hmp_first_label(span_of, hmp_site_scope(sites, number));
        if (span == HMP_NONE || !is_apart[span] || !(lead[span] > HMP_DECISIVE) || !can_linearise(site)) continue;
        hmp_linearise_site(site, scratch);
        hmp_arena_rewind(scratch, mark);
        hmp_site_state *state = &sites->state[number];
        *state = (hmp_site_state){state->log_scale, INFINITY, 1, HMP_FIRST_LEEWAY, 0, state->worst_misfit, 1};
        at->moved++;
    }
    sites->point = point;
    for (hmp_index v = 0; v < sites->graph.variable_count; v++) {
        const hmp_index span = span_of[v];
        if (span == HMP_NONE || !(lead[span] >= -HMP_DECISIVE)) continue;
        if (lead[span] > HMP_DECISIVE) hmp_copy_belief(&at->best[own].point, v, far, v);
        at->is_rivalled[own][v] = lead[span] <= HMP_DECISIVE && (at->is_rivalled[own][v] || is_apart[span]);
    }
}

static bool try_start(search *at, start from, hmp_error *error) {
    hmp_sites *far = HMP_ZEROED(at->stage->arena, hmp_sites, at->stage->own_count);
    if (!descend(at, from, far, error)) return false;
    const hmp_piece_values *leads = find_leads(at, far);
    for (int32_t i = 0; i < at->stage->own_count; i++)
        if (at->stage->parts[i]) compare(at, i, &far[i].point, &leads[i]);
    return true;
}

static void mark_rivalled_pieces(const search *at) {
    for (int32_t i = 0; i < at->stage->own_count; i++) {
        hmp_staged *staged = at->stage->parts[i];
        if (!staged) continue;
        if (!staged->has_rival) staged->has_rival = HMP_ZEROED(at->stage->arena, bool, staged->pieces.count);
        for (hmp_index v = 0; v < staged->part.graph.variable_count; v++)
            if (at->is_rivalled[i][v]) staged->has_rival[staged->pieces.of[v]] = true;
    }
}

static bool is_wanted_anywhere(const hmp_stage *stage) {
    int64_t wanted = 0;
    for (int32_t i = 0; i < stage->own_count; i++) wanted += is_wanted(stage, stage->parts[i]);
    return hmp_sum(stage->context.team, wanted) > 0;
}

bool hmp_seek_rivals(hmp_stage *stage, bool *has_moved, hmp_error *error) {
    if (!is_wanted_anywhere(stage)) return true;
    const census pieces = count_pieces(stage);
    search at = start_search(stage);
    if (pieces.are_long) at.rounds = ROUNDS_IF_LONG;
    const bool may_be_torn = !stage->is_settled && (pieces.lack_line || !pieces.are_long);
    if (!descend(&at, AS_SOLVED, at.best, error)) return false;
    if ((pieces.lack_line || may_be_torn) && !try_start(&at, SHIFTED_BACK, error)) return false;
    if (may_be_torn && !try_start(&at, SHIFTED_ON, error)) return false;
    if (pieces.have_line && !try_start(&at, MIRRORED, error)) return false;
    mark_rivalled_pieces(&at);
    *has_moved = hmp_sum(stage->context.team, at.moved) > 0;
    return true;
}

// A lone track round a lone beacon fits as well when it is turned, and the stage shrinks that ring to one arc.
static void mark_rings(const hmp_stage *stage, hmp_staged *staged) {
    hmp_sites *sites = &staged->sites;
    const hmp_arena mark = *stage->scratch;
    const int *beacons = hmp_count_beacons(sites, staged->pieces, stage->scratch);
    const bool *is_tree = hmp_find_trees(sites, staged->pieces, stage->scratch);
    for (hmp_index site = 0; site < sites->count; site++) {
        const hmp_index piece = hmp_first_label(staged->pieces.of, hmp_site_scope(sites, site));
        if (piece == HMP_NONE || beacons[piece] != 1 || !is_tree[piece]) continue;
        staged->has_rival[piece] |=
            sites->state[site].worst_misfit > HMP_GRAVE_MISFIT && can_linearise(hmp_site_numbered(sites, site));
    }
    hmp_arena_rewind(stage->scratch, mark);
}

void hmp_weigh_reflections(hmp_stage *stage) {
    if (!is_wanted_anywhere(stage)) return;
    const search at = start_search(stage);
    hmp_sites *images = hmp_copy(stage->arena, at.best, (size_t)stage->own_count, sizeof *images);
    for (int32_t i = 0; i < stage->own_count; i++)
        if (stage->parts[i]) images[i].point = starting_point(&at, i, MIRRORED, stage->arena);
    const hmp_piece_values *leads = find_leads(&at, images);
    for (int32_t i = 0; i < stage->own_count; i++) {
        if (!stage->parts[i]) continue;
        const bool *is_apart = find_apart(&at, i, leads[i].pieces, &images[i].point);
        for (hmp_index v = 0; v < images[i].graph.variable_count; v++) {
            const hmp_index span = leads[i].pieces.of[v];
            at.is_rivalled[i][v] = span != HMP_NONE && is_apart[span] && leads[i].values[span] >= -HMP_DECISIVE;
        }
    }
    mark_rivalled_pieces(&at);
    for (int32_t i = 0; i < stage->own_count; i++)
        if (stage->parts[i]) mark_rings(stage, stage->parts[i]);
}
