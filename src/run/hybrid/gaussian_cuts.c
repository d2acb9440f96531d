// Across a cut through several variables, each side hears only the other's stage. If that is in the wrong mode, a
// tangle either breaks away from it near the cut, or is held in that mode against its own evidence.

#include "run/hybrid/gaussian_cuts.h"

#include "solve/tangles/methods.h"

// In standard deviations: of the stage, and of a filter, whose last observation may have been an outlier.
static const double far_from_stage = 3, far_from_filter = 8;

static const char doubt[] = "agents that constrain each other have several modes where they are cut into parts, and "
                            "only one crosses such a cut; --parts 1 keeps them whole";

const hmp_index *hmp_find_gaussian_cuts(const hmp_staged *staged, hmp_arena *arena) {
    const hmp_graph *graph = &staged->sites.graph;
    hmp_index *near = hmp_filled(arena, (size_t)graph->variable_count, HMP_NONE);
    for (hmp_index i = 0; i < staged->part.shared_count; i++)
        near[staged->part.shared[i].variable] = staged->pieces.of[staged->part.shared[i].variable];
    for (hmp_index i = 0; i < staged->ports.count; i++)
        if (staged->ports.items[i].is_linked) near[staged->ports.items[i].variable] = HMP_NONE;
    if (staged->part.shared_count) hmp_dilate(graph, staged->pieces, near, HMP_REACH, arena);
    return near;
}

const char *hmp_doubt_what_was_said(const hmp_tangle_work *at, const hmp_cut *cut, const hmp_untangled *result) {
    for (hmp_index m = 0; m < cut->moments.count; m++) {
        const hmp_index variable = at->staged->sites.timeline.variable[cut->moments.variables[m]];
        if (at->by_gaussian_cut[variable] != HMP_NONE &&
            hmp_gap_at(&cut->tangle, m, &cut->tangle.guess, &result->beliefs) > far_from_stage)
            return doubt;
    }
    return NULL;
}

static bool comes_from_later_part(const hmp_tangle_work *at, const hmp_cut *cut, const hmp_joint *outlet) {
    for (const hmp_index *v = outlet->variables; v < outlet->variables + outlet->count; v++)
        if (at->by_gaussian_cut[*v] == HMP_NONE || !hmp_is_late(&cut->tangle.timeline, hmp_moment_in(at, cut, *v)))
            return false;
    return true;
}

const char *hmp_doubt_what_is_heard(hmp_tangle_work *at, const hmp_cut *cut) {
    if (!hmp_is_smooth(&cut->tangle.graph)) return NULL;
    hmp_tangle deaf = cut->tangle;
    hmp_graph *graph = &deaf.graph;
    graph->messages = hmp_copy(&at->scratch, graph->messages, (size_t)graph->message_count, sizeof(hmp_joint));
    hmp_index *ends = HMP_NEW(&at->scratch, hmp_index, cut->outlets.count), count = 0;
    for (hmp_index i = 0; i < cut->outlets.count; i++) {
        if (!comes_from_later_part(at, cut, &at->cutter.outlets[cut->outlets.variables[i]])) continue;
        const size_t length = hmp_joint_length(&hmp_gaussian_solver, graph, graph->messages[i]);
        graph->messages[i].values = HMP_ZEROED(&at->scratch, double, length);
        ends[count++] = cut->outlets.variables[i];
    }
    hmp_untangled filtered;
    hmp_message_type type = HMP_MIXTURE;
    if (count == 0 || !hmp_solve_tangle(&deaf, &type, false, &filtered, &at->scratch, &(hmp_error){0})) return NULL;
    for (hmp_index i = 0; i < count; i++) {
        const hmp_joint *end = &at->cutter.outlets[ends[i]];
        for (const hmp_index *v = end->variables; v < end->variables + end->count; v++)
            if (hmp_gap_at(&deaf, hmp_moment_in(at, cut, *v), &filtered.beliefs, &deaf.guess) > far_from_filter)
                return doubt;
    }
    return NULL;
}
