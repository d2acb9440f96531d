// The first round's beliefs are broad and smooth, and lie between the modes. So each piece is moved rigidly from there,
// the opposite way to the one that it took, and Gauss-Newton is run from that. A piece that has not settled may be torn
// between two modes, so it is moved the same way too. The energies are compared with that at its own nearest optimum.

#include "run/rivals.h"

#include "base/dense.h"
#include "solve/descent.h"
#include "solve/refits.h"

#include <math.h>

static const double decisive = 5; // nats between two energies
static const double apart = 6;    // standard deviations between two points
enum { MOST_ROUNDS = 25 };

static bool can_linearise(hmp_site site) {
    const hmp_factor_kind *kind = site.sites->part->graph.groups[hmp_first_member(site.sites, site.number).group].kind;
    return site.bank->shape.role < HMP_WATCHED && !site.bank->shape.is_gated && kind->residual.count > 0 &&
           kind->residual.count <= site.bank->shape.rows;
}

// A small job is promoted whole on suspicion, which is surer.
static bool is_wanted(const hmp_stage *stage, hmp_staged *staged) {
    if (!staged || staged->part.start) return false;
    if (staged->part.graph.variable_count <= HMP_CHEAP_TO_SAMPLE * stage->share) return false;
    for (hmp_index site = 0; site < staged->sites.count; site++)
        if (hmp_is_suspect(&staged->sites, site) && can_linearise(hmp_site_numbered(&staged->sites, site))) return true;
    return false;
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

// `found` gets a copy of each part, solved from its means if `side` is 0, and otherwise from a shift to that side.
static bool descend(hmp_stage *stage, int side, hmp_staged **found, hmp_error *error) {
    for (int32_t i = 0; i < stage->own_count; i++) {
        const hmp_staged *staged = stage->parts[i];
        if (!staged) continue;
        found[i] = HMP_ZEROED(stage->arena, hmp_staged, 1);
        found[i]->part = staged->part;

        const hmp_beliefs start = hmp_list_means(&staged->part.graph, &staged->beliefs, stage->arena);
        if (side) shift_rigidly(staged, side, &start, stage->scratch);
        found[i]->part.start = start.values;
    }
    hmp_stage trial = *stage;
    trial.parts = found;
    trial.judges = false;
    trial.context.settings.refit = HMP_LINEARISE;
    trial.context.settings.rounds = side ? MOST_ROUNDS : 2;
    bool is_done = hmp_settle(&trial, error);
    stage->work = trial.work;
    for (int32_t i = 0; is_done && i < stage->own_count; i++)
        if (found[i]) found[i]->sites.point = hmp_list_means(&found[i]->part.graph, &found[i]->beliefs, stage->arena);
    return is_done;
}

static bool *find_apart(const hmp_staged *staged, const double *best, const hmp_beliefs *rival, hmp_arena *arena) {
    const hmp_graph *graph = &staged->part.graph;
    bool *is_apart = HMP_ZEROED(arena, bool, staged->pieces.count);
    for (hmp_index v = 0; v < graph->variable_count; v++) {
        const hmp_triangle shape = {graph->size[v], 1};
        const double *belief = staged->beliefs.values + staged->beliefs.start[v];
        for (int i = 0; i < shape.components && staged->pieces.of[v] != HMP_NONE; i++) {
            double gap = rival->values[rival->start[v] + (size_t)i] - best[rival->start[v] + (size_t)i];
            is_apart[staged->pieces.of[v]] |= gap * gap > apart * apart * hmp_gaussian_covariance(belief, shape, i, i);
        }
    }
    return is_apart;
}

// Leaves `near` with the better point for each piece. Returns whether any site was moved.
static bool compare(hmp_stage *stage, hmp_staged *staged, hmp_staged *near, hmp_staged *far) {
    const hmp_pieces pieces = staged->pieces;
    double *own = HMP_ZEROED(stage->arena, double, 2 * pieces.count), *rival = own + pieces.count;
    hmp_add_energies(&near->sites, pieces.of, own, stage->scratch);
    hmp_add_energies(&far->sites, pieces.of, rival, stage->scratch);
    bool *is_apart = find_apart(staged, near->sites.point.values, &far->sites.point, stage->arena), has_moved = false;

    hmp_sites *sites = &staged->sites;
    const hmp_beliefs point = sites->point;
    const hmp_arena mark = *stage->scratch;
    sites->point = far->sites.point;
    for (hmp_index number = 0; number < sites->count; number++) {
        const hmp_site site = hmp_site_numbered(sites, number);
        const hmp_index piece = hmp_first_label(pieces.of, hmp_site_scope(sites, number));
        if (piece == HMP_NONE || !is_apart[piece] || !(rival[piece] < own[piece] - decisive) || !can_linearise(site))
            continue;
        hmp_linearise_site(site, stage->scratch);
        hmp_arena_rewind(stage->scratch, mark);
        hmp_site_state *state = &sites->state[number];
        *state = (hmp_site_state){state->log_scale, INFINITY, 1, HMP_FIRST_LEEWAY, 0, state->worst_misfit, 1};
        has_moved = true;
    }
    sites->point = point;
    for (hmp_index v = 0; v < sites->graph.variable_count; v++)
        if (pieces.of[v] != HMP_NONE && rival[pieces.of[v]] < own[pieces.of[v]] - decisive)
            hmp_copy_belief(&near->sites.point, v, &far->sites.point, v);
    for (hmp_index piece = 0; piece < pieces.count; piece++) {
        bool had_rival = staged->has_rival && staged->has_rival[piece] && !(rival[piece] < own[piece] - decisive);
        is_apart[piece] = had_rival || (is_apart[piece] && fabs(rival[piece] - own[piece]) <= decisive);
    }
    staged->has_rival = is_apart;
    return has_moved;
}

bool hmp_seek_rivals(hmp_stage *stage, bool *has_moved, hmp_error *error) {
    int64_t wanted = 0, moved = 0;
    for (int32_t i = 0; i < stage->own_count; i++) wanted += is_wanted(stage, stage->parts[i]);
    if (hmp_sum(stage->context.team, wanted) == 0) return true;
    hmp_staged **near = HMP_ZEROED(stage->arena, hmp_staged *, 2 * stage->own_count), **far = near + stage->own_count;
    if (!descend(stage, 0, near, error)) return false;
    for (int side = -1; side <= (stage->is_settled ? -1 : 1); side += 2) {
        if (!descend(stage, side, far, error)) return false;
        for (int32_t i = 0; i < stage->own_count; i++)
            moved += stage->parts[i] && compare(stage, stage->parts[i], near[i], far[i]);
    }
    *has_moved = hmp_sum(stage->context.team, moved) > 0;
    return true;
}
