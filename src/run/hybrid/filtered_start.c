// Where the linear factors say little of a long track, its variables are all unsure in the same way. Each site that is
// fitted to such a belief pulls the whole track a little, and a thousand of them fling it far past any solution. A
// filter fits each site to a belief that has heard the ones before it, so their pulls do not add up.
// It takes sides, since a Gaussian that straddles two mirror images is no place to start from.

#include "run/hybrid/filtered_start.h"

#include "solve/sites/beacons.h"
#include "solve/sites/descent.h"
#include "solve/sites/refits.h"
#include "solve/sites/site_space.h"
#include "solve/tangles/grafting.h"

#include <math.h>

enum { ROUNDS_FOR_LAWS = 12, ROUNDS_IF_LONG = 3 }; // at each time
enum { PROBES = 64 };

// A variable whose law is curved, or a spread that many sites bear on.
static bool has_curved_law(const hmp_graph *graph) {
    for (const hmp_factors *group = graph->groups; group < graph->groups + graph->group_count; group++) {
        const hmp_residual_form *form = &group->kind->residual;
        if (group->kind->is_arbitrary && !group->gate && (form->subject_terms > 0 || form->count == 0)) return true;
    }
    return false;
}

// Whether a fair share of the sites are on long pieces, and have beliefs too wide to fit them to.
static bool is_lost(hmp_staged *staged, hmp_arena *scratch) {
    hmp_sites *sites = &staged->sites;
    if (sites->graph.variable_count < HMP_LONG_PIECE || hmp_has_arbitrary(&staged->part.graph)) return false;
    const hmp_arena mark = *scratch;
    const hmp_pieces pieces = hmp_find_pieces(sites, staged->pinned, scratch);
    const hmp_index *sizes = hmp_piece_sizes(pieces, sites->graph.variable_count, scratch);
    int lost = 0;
    for (hmp_index number = 0; number < sites->count; number += 1 + sites->count / PROBES) {
        const hmp_site site = hmp_site_numbered(sites, number);
        const hmp_index piece = hmp_first_label(pieces.of, hmp_site_scope(sites, number));
        if (piece == HMP_NONE || sizes[piece] < HMP_LONG_PIECE || site.bank->shape.role != HMP_BY_MOMENTS) continue;
        lost += hmp_is_smooth_site(sites, number) && hmp_is_too_vague(site, scratch);
    }
    hmp_arena_rewind(scratch, mark);
    return lost > PROBES / 8;
}

// A copy that shares nothing. The belief of each shared variable stands for what the other parts say of it.
static hmp_part cut_loose(const hmp_staged *staged, hmp_arena *arena) {
    hmp_part part = staged->part;
    const hmp_index *first_moment = hmp_first_moments(&part.graph, part.timeline, arena);
    hmp_timeline *timeline = hmp_copy(arena, part.timeline, 1, sizeof *timeline);
    const size_t groups = (size_t)part.graph.group_count, room = groups + (size_t)part.shared_count;
    const hmp_index **moment_of = HMP_NEW(arena, const hmp_index *, room);
    part.graph.groups = HMP_NEW(arena, hmp_factors, room);
    for (size_t g = 0; g < groups; g++) {
        moment_of[g] = timeline->moment_of[g];
        part.graph.groups[g] = staged->part.graph.groups[g];
    }
    for (hmp_index i = 0; i < part.shared_count; i++) {
        const hmp_index v = part.shared[i].variable;
        const double *belief = staged->beliefs.values + staged->beliefs.start[v];
        if (hmp_is_vague(belief, part.graph.size[v])) continue;
        const hmp_density density = hmp_gaussian_density(belief, part.graph.size[v]);
        moment_of[part.graph.group_count] = &first_moment[v];
        hmp_factors *prior = &part.graph.groups[part.graph.group_count++];
        *prior = hmp_terms_as_factors(&density, v, arena);
    }
    timeline->moment_of = (hmp_index *const *)moment_of;
    part.timeline = timeline;
    part.graph.turn = NULL;
    part.shared_count = 0;
    return part;
}

static bool start_from_filter(const hmp_stage *stage, hmp_staged *staged, bool is_long) {
    hmp_arena memory = {0};
    hmp_staged filtered = {.part = cut_loose(staged, &memory), .pinned = staged->pinned};
    hmp_stage trial = {stage->context, 1, (hmp_staged *[]){&filtered}, 1, true, false, &memory, stage->scratch};
    trial.context.team = &hmp_solo;
    trial.context.settings.rounds = is_long ? ROUNDS_IF_LONG : ROUNDS_FOR_LAWS;
    trial.takes_sides = is_long;
    trial.context.monitor = &(hmp_monitor){0};
    const bool is_filtered = hmp_settle(&trial, &(hmp_error){0}) && isfinite(trial.evidence.log_evidence);
    if (is_filtered) hmp_adopt_sites(&staged->sites, &filtered.sites);
    hmp_arena_free(&memory);
    return is_filtered;
}

// A long track may pass many places at which it could have gone another way, and no search from a few starts finds them
// all. So unless its beacons rule that out, its sites are marked as having been no fit at all, and mixtures take it.
static void cast_suspicion(hmp_staged *staged, hmp_arena *scratch) {
    hmp_sites *sites = &staged->sites;
    const hmp_arena mark = *scratch;
    const hmp_index *sizes = hmp_piece_sizes(staged->pieces, sites->graph.variable_count, scratch);
    const bool *is_trilaterated = hmp_find_trilaterated(sites, staged->pieces, scratch);
    for (hmp_index site = 0; site < sites->count; site++) {
        const hmp_index piece = hmp_first_label(staged->pieces.of, hmp_site_scope(sites, site));
        if (piece != HMP_NONE && sizes[piece] >= HMP_LONG_PIECE && !is_trilaterated[piece] &&
            hmp_site_numbered(sites, site).bank->shape.role == HMP_BY_MOMENTS)
            sites->state[site].worst_misfit = INFINITY;
    }
    hmp_arena_rewind(scratch, mark);
}

static hmp_filter_use start_part(const hmp_stage *stage, hmp_staged *staged) {
    if (staged->part.start) return HMP_UNFILTERED;
    if (stage->part_count == 1 && has_curved_law(&staged->part.graph))
        return start_from_filter(stage, staged, false) ? HMP_FILTERED_LAWS : HMP_UNFILTERED;
    if (!is_lost(staged, stage->scratch) || !start_from_filter(stage, staged, true)) return HMP_UNFILTERED;
    if (stage->judges) staged->first_means = hmp_list_means(&staged->part.graph, &staged->beliefs, stage->arena).values;
    if (stage->judges && hmp_is_smooth(&staged->part.graph)) cast_suspicion(staged, stage->scratch);
    return HMP_FILTERED_LONG;
}

hmp_filter_use hmp_start_from_filters(const hmp_stage *stage) {
    int64_t use = HMP_UNFILTERED;
    for (int32_t i = 0; i < stage->own_count; i++) {
        const int64_t own = stage->parts[i] ? start_part(stage, stage->parts[i]) : HMP_UNFILTERED;
        use = HMP_MAX(use, own);
    }
    stage->context.team->reduce(stage->context.team, &use, 1, HMP_MAX_INT64);
    return (hmp_filter_use)use;
}
