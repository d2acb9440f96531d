// Moving the point of linearisation.

#include "solve/sites/descent.h"

#include "base/dense.h"
#include "solve/sites/site_space.h"
#include "solve/tangles/promotion.h"

#include <string.h>

hmp_beliefs hmp_list_means(const hmp_graph *graph, const hmp_beliefs *beliefs, hmp_arena *arena) {
    size_t *start = HMP_ZEROED(arena, size_t, graph->variable_count + 1);
    for (hmp_index v = 0; v < graph->variable_count; v++) start[v + 1] = start[v] + (size_t)graph->size[v];
    double *means = HMP_NEW(arena, double, start[graph->variable_count]), *mean = means;
    for (hmp_index v = 0; v < graph->variable_count; v++)
        for (int i = 0; i < graph->size[v]; i++)
            *mean++ = hmp_gaussian_mean(beliefs->values + beliefs->start[v], (hmp_triangle){graph->size[v], 1}, i, 0);
    return (hmp_beliefs){means, start};
}

bool hmp_start_point(hmp_sites *sites, const hmp_beliefs *beliefs) {
    const hmp_graph *graph = &sites->graph;
    sites->point = hmp_list_means(graph, beliefs, sites->arena);
    const size_t *start = sites->point.start;
    sites->last_point = HMP_ZEROED(sites->arena, double, start[graph->variable_count]);
    for (hmp_index v = 0; sites->part->start && v < graph->variable_count; v++)
        if (!sites->pinned[v])
            memcpy(sites->point.values + start[v], sites->part->start + start[v],
                   (size_t)graph->size[v] * sizeof(double));
    return sites->part->start != NULL;
}

void hmp_aim_point(hmp_sites *sites) {
    memcpy(sites->last_point, sites->point.values, sites->point.start[sites->graph.variable_count] * sizeof(double));
}

void hmp_move_point(hmp_sites *sites, const hmp_beliefs *beliefs, double share) {
    for (hmp_index v = 0; v < sites->graph.variable_count; v++) {
        const hmp_triangle shape = {sites->graph.size[v], 1};
        const double *last = sites->last_point + sites->point.start[v];
        for (int i = 0; i < shape.components; i++) {
            double mean = hmp_gaussian_mean(beliefs->values + beliefs->start[v], shape, i, 0);
            sites->point.values[sites->point.start[v] + (size_t)i] = mean + (1 - share) * (last[i] - mean);
        }
    }
}

// A row that pins is left out: every step keeps to it, and its weight would swamp the rest with rounding.
static double energy_of(const hmp_factor *factor, const double *point, hmp_arena *scratch) {
    const hmp_factor_kind *kind = factor->group->kind;
    if (!hmp_is_linear(kind)) {
        double *residuals = HMP_NEW(scratch, double, kind->residual.count), slope = 0;
        double log_peak = hmp_residuals(factor, point, residuals, NULL, scratch);
        return hmp_loss(factor, hmp_dot(residuals, residuals, kind->residual.count), &slope) / 2 - log_peak;
    }
    const int length = factor->terms + 2, count = hmp_row_count(factor);
    double *rows = HMP_NEW(scratch, double, count *length), energy = 0;
    hmp_write_rows_of(factor, rows);
    for (const double *row = rows; row < rows + count * length; row += length) {
        double error = hmp_dot(row + 1, point, factor->terms) - row[length - 1];
        if (row[0] < HMP_PINNED / 2) energy += row[0] * error * error / 2;
    }
    return energy;
}

void hmp_add_energies(const hmp_sites *sites, const hmp_index *labels, double *energies, hmp_arena *scratch) {
    const hmp_graph *graph = &sites->part->graph;
    const hmp_arena mark = *scratch;
    for (int g = 0; g < graph->group_count; g++) {
        const hmp_factors *group = &graph->groups[g];
        if (group->answers || group->gate || !(hmp_is_linear(group->kind) || group->kind->residual.count > 0)) continue;
        for (hmp_index f = 0; f < group->count; f++) {
            const hmp_factor factor = hmp_factor_at(graph, (hmp_factor_id){g, f});
            const hmp_scope scope = hmp_scope_of(graph, (hmp_factor_id){g, f});
            double *point = HMP_NEW(scratch, double, factor.terms);
            hmp_gather_point(sites, group->kind, scope, point);
            const hmp_index label = labels ? hmp_first_label(labels, scope) : 0;
            if (label != HMP_NONE) energies[label] += energy_of(&factor, point, scratch);
            hmp_arena_rewind(scratch, mark);
        }
    }
}
