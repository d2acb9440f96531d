// Rivals are found by Gauss-Newton from other starts, and compared by their energies. One start is the piece's mirror
// image in the line of its beacons. Without beacons, the piece is moved rigidly from the first round's beliefs, which
// are broad and lie between the modes, the opposite way to the one that it took. A piece that has not settled may be
// torn between two modes, so it is moved both ways.

#include "run/hybrid/rivals.h"

#include "base/dense.h"
#include "run/hybrid/piece_sums.h"
#include "solve/sites/descent.h"
#include "solve/sites/refits.h"
#include "solve/tangles/tangle.h"

#include <math.h>
#include <string.h>

static const double apart = 6; // standard deviations between two points
enum { MOST_ROUNDS = 25 };

static bool can_linearise(hmp_site site) {
    const hmp_factor_kind *kind = site.sites->part->graph.groups[hmp_first_member(site.sites, site.number).group].kind;
    return site.bank->shape.role < HMP_WATCHED && !site.bank->shape.is_gated && kind->residual.count > 0 &&
           kind->residual.count <= site.bank->shape.rows;
}

// A small job is promoted whole on suspicion, which is surer. So are formulas.
static bool is_wanted(const hmp_stage *stage, hmp_staged *staged) {
    if (!staged || staged->part.start) return false;
    if (staged->part.graph.variable_count <= HMP_CHEAP_TO_SAMPLE * stage->share) return false;
    for (hmp_index site = 0; site < staged->sites.count; site++)
        if (hmp_is_suspect(&staged->sites, site) && !hmp_is_arbitrary_site(&staged->sites, site) &&
            can_linearise(hmp_site_numbered(&staged->sites, site)))
            return true;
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

// Sums over the pinned points in the plane that a piece's sites measure from.
typedef struct {
    double count, origin[2], sum[2], squares[4];
} beacons;

static beacons *find_beacons(hmp_staged *staged, hmp_arena *arena) {
    beacons *all = HMP_ZEROED(arena, beacons, staged->pieces.count);
    for (hmp_index number = 0; number < staged->sites.count && staged->part.graph.folded_axes == 2; number++) {
        const hmp_index slot = hmp_site_numbered(&staged->sites, number).bank->shape.pinned_slot;
        const hmp_scope scope = hmp_site_scope(&staged->sites, number);
        const hmp_index piece = hmp_first_label(staged->pieces.of, scope);
        if (slot == HMP_NONE || piece == HMP_NONE) continue;
        const double *point = staged->pinned[scope.variables[slot]];
        beacons *own = &all[piece];
        if (own->count++ == 0) memcpy(own->origin, point, sizeof own->origin);
        const double offset[] = {point[0] - own->origin[0], point[1] - own->origin[1]};
        for (int i = 0; i < 2; i++) own->sum[i] += offset[i];
        hmp_add_outer(own->squares, 1, offset, 2);
    }
    return all;
}

static bool has_line(const beacons *own) { return own->squares[0] + own->squares[3] > 0; }

// Reflects each piece that has two beacons or more in the line that fits them best.
static void reflect(hmp_staged *staged, const hmp_beliefs *means, hmp_arena *arena) {
    const beacons *all = find_beacons(staged, arena);
    for (hmp_index v = 0; v < staged->part.graph.variable_count; v++) {
        if (staged->pieces.of[v] == HMP_NONE) continue;
        beacons own = all[staged->pieces.of[v]];
        if (!has_line(&own)) continue;
        hmp_add_outer(own.squares, -1 / own.count, own.sum, 2);
        const double angle = atan2(2 * own.squares[1], own.squares[0] - own.squares[3]) / 2;
        const double normal[] = {-sin(angle), cos(angle)};
        double level = hmp_dot(normal, own.origin, 2) + hmp_dot(normal, own.sum, 2) / own.count;
        for (double *pair = means->values + means->start[v]; pair < means->values + means->start[v + 1]; pair += 2) {
            const double height = hmp_dot(normal, pair, 2) - level;
            for (int i = 0; i < 2; i++) pair[i] -= 2 * height * normal[i];
            level = 0; // what follows the position is its rates
        }
    }
}

// Sets `with` and `without` if some piece has, or lacks, such a line.
static void count_lines(hmp_stage *stage, int64_t *with, int64_t *without) {
    int64_t has[2] = {0};
    for (int32_t i = 0; i < stage->own_count; i++) {
        hmp_staged *staged = stage->parts[i];
        const beacons *all = staged ? find_beacons(staged, stage->arena) : NULL;
        for (hmp_index v = 0; staged && v < staged->part.graph.variable_count; v++)
            if (staged->pieces.of[v] != HMP_NONE) has[has_line(&all[staged->pieces.of[v]])] = 1;
    }
    stage->context.team->reduce(stage->context.team, has, HMP_COUNT(has), HMP_MAX_INT64);
    *without = has[0];
    *with = has[1];
}

typedef enum { AS_SOLVED, SHIFTED_BACK, SHIFTED_ON, AS_FOUND, MIRRORED } start;

// `found` gets a copy of each part, solved from a start. The last two starts are made from the points of `best`.
static bool descend(hmp_stage *stage, start from, hmp_staged **best, hmp_staged **found, hmp_error *error) {
    for (int32_t i = 0; i < stage->own_count; i++) {
        hmp_staged *staged = stage->parts[i];
        if (!staged) continue;
        const hmp_beliefs means = hmp_list_means(&staged->part.graph, &staged->beliefs, stage->arena);
        if (from >= AS_FOUND)
            memcpy(means.values, best[i]->sites.point.values,
                   means.start[staged->part.graph.variable_count] * sizeof(double));
        if (from == MIRRORED) reflect(staged, &means, stage->arena);
        if (from == SHIFTED_BACK || from == SHIFTED_ON)
            shift_rigidly(staged, from == SHIFTED_ON ? 1 : -1, &means, stage->scratch);
        found[i] = HMP_ZEROED(stage->arena, hmp_staged, 1);
        found[i]->part = staged->part;
        found[i]->part.start = means.values;
    }
    hmp_stage trial = *stage;
    trial.parts = found;
    trial.judges = false;
    trial.context.settings.refit = HMP_LINEARISE;
    trial.context.settings.rounds = from == AS_SOLVED ? 2 : MOST_ROUNDS;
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

// `lead` is how much less energy each piece has in `far`. Leaves `near` with the better point for each piece. Returns
// whether any site was moved.
static bool compare(hmp_stage *stage, hmp_staged *staged, hmp_staged *near, hmp_staged *far, const double *lead) {
    const hmp_pieces pieces = staged->pieces;
    bool *is_apart = find_apart(staged, near->sites.point.values, &far->sites.point, stage->arena), has_moved = false;

    hmp_sites *sites = &staged->sites;
    const hmp_beliefs point = sites->point;
    const hmp_arena mark = *stage->scratch;
    sites->point = far->sites.point;
    for (hmp_index number = 0; number < sites->count; number++) {
        const hmp_site site = hmp_site_numbered(sites, number);
        const hmp_index piece = hmp_first_label(pieces.of, hmp_site_scope(sites, number));
        if (piece == HMP_NONE || !is_apart[piece] || !(lead[piece] > HMP_DECISIVE) || !can_linearise(site)) continue;
        hmp_linearise_site(site, stage->scratch);
        hmp_arena_rewind(stage->scratch, mark);
        hmp_site_state *state = &sites->state[number];
        *state = (hmp_site_state){state->log_scale, INFINITY, 1, HMP_FIRST_LEEWAY, 0, state->worst_misfit, 1};
        has_moved = true;
    }
    sites->point = point;
    for (hmp_index v = 0; v < sites->graph.variable_count; v++)
        if (pieces.of[v] != HMP_NONE && lead[pieces.of[v]] > HMP_DECISIVE)
            hmp_copy_belief(&near->sites.point, v, &far->sites.point, v);
    for (hmp_index piece = 0; piece < pieces.count; piece++) {
        bool had_rival = staged->has_rival && staged->has_rival[piece] && !(lead[piece] > HMP_DECISIVE);
        is_apart[piece] = had_rival || (is_apart[piece] && fabs(lead[piece]) <= HMP_DECISIVE);
    }
    staged->has_rival = is_apart;
    return has_moved;
}

// A piece that spans parts is judged by the energy of all of it, so that it moves as one.
static bool try_start(hmp_stage *stage, start from, hmp_staged **near, int64_t *moved, hmp_error *error) {
    hmp_staged **far = HMP_ZEROED(stage->arena, hmp_staged *, stage->own_count);
    if (!descend(stage, from, near, far, error)) return false;
    double **leads = HMP_ZEROED(stage->arena, double *, stage->own_count);
    for (int32_t i = 0; i < stage->own_count; i++) {
        if (!stage->parts[i]) continue;
        const hmp_pieces pieces = stage->parts[i]->pieces;
        leads[i] = HMP_ZEROED(stage->arena, double, pieces.count);
        hmp_add_energies(&far[i]->sites, pieces.of, leads[i], stage->scratch);
        for (hmp_index piece = 0; piece < pieces.count; piece++) leads[i][piece] *= -1;
        hmp_add_energies(&near[i]->sites, pieces.of, leads[i], stage->scratch);
    }
    hmp_sum_over_pieces(stage, leads);
    for (int32_t i = 0; i < stage->own_count; i++)
        *moved += stage->parts[i] && compare(stage, stage->parts[i], near[i], far[i], leads[i]);
    return true;
}

static bool is_wanted_anywhere(const hmp_stage *stage) {
    int64_t wanted = 0;
    for (int32_t i = 0; i < stage->own_count; i++) wanted += is_wanted(stage, stage->parts[i]);
    return hmp_sum(stage->context.team, wanted) > 0;
}

bool hmp_seek_rivals(hmp_stage *stage, bool *has_moved, hmp_error *error) {
    int64_t moved = 0, with_line = 0, without_line = 0;
    if (!is_wanted_anywhere(stage)) return true;
    count_lines(stage, &with_line, &without_line);
    hmp_staged **near = HMP_ZEROED(stage->arena, hmp_staged *, stage->own_count);
    if (!descend(stage, AS_SOLVED, NULL, near, error)) return false;
    if ((without_line || !stage->is_settled) && !try_start(stage, SHIFTED_BACK, near, &moved, error)) return false;
    if (!stage->is_settled && !try_start(stage, SHIFTED_ON, near, &moved, error)) return false;
    if (with_line && !stage->is_settled && !descend(stage, AS_FOUND, near, near, error)) return false;
    if (with_line && !try_start(stage, MIRRORED, near, &moved, error)) return false;
    *has_moved = hmp_sum(stage->context.team, moved) > 0;
    return true;
}

// Sets how much less energy each piece has in its mirror image, and returns whether that lies apart from it.
static bool *weigh_reflection(hmp_stage *stage, hmp_staged *staged, double *lead) {
    const hmp_beliefs means = hmp_list_means(&staged->part.graph, &staged->beliefs, stage->arena);
    hmp_sites sites = staged->sites;
    sites.point = hmp_list_means(&staged->part.graph, &staged->beliefs, stage->arena);
    reflect(staged, &sites.point, stage->arena);
    bool *is_apart = find_apart(staged, means.values, &sites.point, stage->arena);
    hmp_add_energies(&sites, staged->pieces.of, lead, stage->scratch);
    for (hmp_index piece = 0; piece < staged->pieces.count; piece++) lead[piece] *= -1;
    sites.point = means;
    hmp_add_energies(&sites, staged->pieces.of, lead, stage->scratch);
    return is_apart;
}

void hmp_weigh_reflections(hmp_stage *stage) {
    if (!is_wanted_anywhere(stage)) return;
    double **leads = HMP_ZEROED(stage->arena, double *, stage->own_count);
    bool **is_rival = HMP_ZEROED(stage->arena, bool *, stage->own_count);
    for (int32_t i = 0; i < stage->own_count; i++) {
        if (!stage->parts[i]) continue;
        leads[i] = HMP_ZEROED(stage->arena, double, stage->parts[i]->pieces.count);
        is_rival[i] = weigh_reflection(stage, stage->parts[i], leads[i]);
    }
    hmp_sum_over_pieces(stage, leads);
    for (int32_t i = 0; i < stage->own_count; i++) {
        hmp_staged *staged = stage->parts[i];
        if (!staged) continue;
        for (hmp_index piece = 0; piece < staged->pieces.count; piece++)
            is_rival[i][piece] = (is_rival[i][piece] && leads[i][piece] >= -HMP_DECISIVE) ||
                                 (staged->has_rival && staged->has_rival[piece]);
        staged->has_rival = is_rival[i];
    }
}
