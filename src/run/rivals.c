// The first round's beliefs are broad, and lie between the modes. So Gauss-Newton is run from the settled means, and
// from their reflection through that round's, and each piece's two energies are compared.

#include "run/rivals.h"

#include "solve/descent.h"
#include "solve/refits.h"

#include <math.h>

static const double decisive = 5; // nats between two energies
static const double apart = 6;    // standard deviations between two points
enum { MOST_ROUNDS = 12 };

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

// `found` gets a copy of each part, solved from the settled means or their reflection.
static bool descend(hmp_stage *stage, bool reflects, hmp_staged **found, hmp_error *error) {
    for (int32_t i = 0; i < stage->own_count; i++) {
        const hmp_staged *staged = stage->parts[i];
        if (!staged) continue;
        found[i] = HMP_ZEROED(stage->arena, hmp_staged, 1);
        found[i]->part = staged->part;

        const hmp_beliefs start = hmp_list_means(&staged->part.graph, &staged->beliefs, stage->arena);
        for (size_t j = 0; reflects && j < start.start[staged->part.graph.variable_count]; j++)
            start.values[j] = 2 * staged->first_means[j] - start.values[j];
        found[i]->part.start = start.values;
    }
    hmp_stage trial = *stage;
    trial.parts = found;
    trial.judges = false;
    trial.context.settings.refit = HMP_LINEARISE;
    trial.context.settings.rounds = reflects ? MOST_ROUNDS : 2;
    bool is_done = hmp_settle(&trial, error);
    stage->work = trial.work;
    return is_done;
}

static bool *find_apart(const hmp_staged *staged, const hmp_beliefs *rival, hmp_arena *arena) {
    const hmp_graph *graph = &staged->part.graph;
    bool *is_apart = HMP_ZEROED(arena, bool, staged->pieces.count);
    for (hmp_index v = 0; v < graph->variable_count; v++) {
        const hmp_triangle shape = {graph->size[v], 1};
        const double *belief = staged->beliefs.values + staged->beliefs.start[v];
        for (int i = 0; i < shape.components && staged->pieces.of[v] != HMP_NONE; i++) {
            double gap = rival->values[rival->start[v] + (size_t)i] - hmp_gaussian_mean(belief, shape, i, 0);
            is_apart[staged->pieces.of[v]] |= gap * gap > apart * apart * hmp_gaussian_covariance(belief, shape, i, i);
        }
    }
    return is_apart;
}

// Returns whether any site was moved.
static bool compare(hmp_stage *stage, hmp_staged *staged, hmp_staged *near, hmp_staged *far) {
    const hmp_pieces pieces = staged->pieces;
    near->sites.point = hmp_list_means(&staged->part.graph, &near->beliefs, stage->arena);
    far->sites.point = hmp_list_means(&staged->part.graph, &far->beliefs, stage->arena);
    double *own = HMP_ZEROED(stage->arena, double, 2 * pieces.count), *rival = own + pieces.count;
    hmp_add_energies(&near->sites, pieces.of, own, stage->scratch);
    hmp_add_energies(&far->sites, pieces.of, rival, stage->scratch);
    bool *is_apart = find_apart(staged, &far->sites.point, stage->arena), has_moved = false;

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
        sites->state[number].refits = 1;
        sites->state[number].change = INFINITY;
        has_moved = true;
    }
    sites->point = point;
    for (hmp_index piece = 0; piece < pieces.count; piece++)
        is_apart[piece] &= fabs(rival[piece] - own[piece]) <= decisive;
    staged->has_rival = is_apart;
    return has_moved;
}

bool hmp_seek_rivals(hmp_stage *stage, bool *has_moved, hmp_error *error) {
    int64_t wanted = 0, moved = 0;
    for (int32_t i = 0; i < stage->own_count; i++) wanted += is_wanted(stage, stage->parts[i]);
    if (hmp_sum(stage->context.team, wanted) == 0) return true;
    hmp_staged **near = HMP_ZEROED(stage->arena, hmp_staged *, 2 * stage->own_count), **far = near + stage->own_count;
    if (!descend(stage, false, near, error) || !descend(stage, true, far, error)) return false;
    for (int32_t i = 0; i < stage->own_count; i++)
        moved += stage->parts[i] && compare(stage, stage->parts[i], near[i], far[i]);
    *has_moved = hmp_sum(stage->context.team, moved) > 0;
    return true;
}
