// Moving the point of linearisation.

#include "solve/sites/descent.h"

#include "base/dense.h"
#include "base/weights.h"
#include "solve/sites/refits.h"
#include "solve/sites/site_space.h"
#include "solve/solver.h"
#include "solve/tangles/tangle.h"

#include <string.h>

hmp_beliefs hmp_list_means(const hmp_graph *graph, const hmp_beliefs *beliefs, hmp_arena *arena) {
    const hmp_beliefs means = hmp_new_point(graph, arena);
    double *mean = means.values;
    for (hmp_index v = 0; v < graph->variable_count; v++)
        for (int i = 0; i < graph->size[v]; i++)
            *mean++ = hmp_gaussian_mean(beliefs->values + beliefs->start[v], (hmp_triangle){graph->size[v], 1}, i, 0);
    return means;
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

// What a linear factor on two variables would cost beyond its energy at either point, if each took another's side.
static double cost_of_switching(const hmp_sites *sites, const hmp_beliefs *other, hmp_factor_id id,
                                hmp_arena *scratch) {
    const hmp_graph *graph = &sites->part->graph;
    const hmp_arena mark = *scratch;
    const hmp_factor factor = hmp_factor_at(graph, id);
    const hmp_index *pair = hmp_scope_of(graph, id).variables;
    double *point = HMP_NEW(scratch, double, factor.terms), energies[4];
    for (int sides = 0; sides < 4; sides++) {
        double *next = point;
        for (int slot = 0; slot < 2; slot++) {
            const hmp_beliefs *from = sides >> slot & 1 ? other : &sites->point;
            const int count = hmp_terms_read(graph, factor.group->kind, slot, graph->size[pair[slot]]);
            next = mempcpy(next, from->values + from->start[pair[slot]], (size_t)count * sizeof *next);
        }
        energies[sides] = energy_of(&factor, point, scratch);
    }
    hmp_arena_rewind(scratch, mark);
    return fmax(energies[1], energies[2]) - fmax(energies[0], energies[3]);
}

hmp_pieces hmp_find_spans(const hmp_sites *sites, const hmp_beliefs *other, const hmp_index *piece_of,
                          hmp_arena *arena) {
    const hmp_graph *graph = &sites->part->graph;
    hmp_index *sets = hmp_sets_new(graph->variable_count, arena);
    for (hmp_factor_id id = {0}; id.group < graph->group_count; id.group++) {
        const hmp_factors *group = &graph->groups[id.group];
        const bool may_break = group->arity == 2 && hmp_is_plain(group);
        for (id.index = 0; id.index < group->count && group->arity > 1 && !group->kind->has_no_site; id.index++)
            if (!may_break || !(cost_of_switching(sites, other, id, arena) < HMP_DECISIVE))
                hmp_join_labelled(sets, piece_of, hmp_scope_of(graph, id));
    }
    return hmp_number_pieces(sites, piece_of, sets, arena);
}

static double energy_at_point(const hmp_sites *sites, hmp_factor_id id, hmp_arena *scratch) {
    const hmp_graph *graph = &sites->part->graph;
    const hmp_arena mark = *scratch;
    const hmp_factor factor = hmp_factor_at(graph, id);
    double *point = HMP_NEW(scratch, double, factor.terms);
    hmp_gather_point(sites, factor.group->kind, hmp_scope_of(graph, id), point);
    double energy = 0;
    if (factor.group->gate) {
        double **terms = HMP_NEW(scratch, double *, factor.terms);
        for (int t = 0; t < factor.terms; t++) terms[t] = &point[t];
        hmp_log_density(&factor, &(hmp_points){1, terms}, &energy, scratch);
        energy = -energy;
    } else {
        energy = energy_of(&factor, point, scratch);
    }
    hmp_arena_rewind(scratch, mark);
    return energy;
}

// Each choice is summed out, by its prior given the others.
static void add_choice_energies(const hmp_sites *sites, const hmp_index *labels, double *energies, hmp_arena *scratch) {
    const hmp_choices *choices = &sites->choices;
    const hmp_index count = choices->graph->variable_count;
    if (count == 0) return;
    const hmp_arena mark = *scratch;
    double *logs = hmp_copy(scratch, choices->log_prior, choices->start[count], sizeof *logs);
    hmp_index *label = hmp_filled(scratch, (size_t)count, labels ? HMP_NONE : 0);
    for (hmp_index m = 0; m < sites->first_member[sites->count]; m++) {
        const hmp_gate gate = hmp_gate_of(&sites->part->graph, sites->members[m]);
        if (gate.choice == HMP_NONE) continue;
        logs[choices->start[gate.choice] + (size_t)gate.state] -= energy_at_point(sites, sites->members[m], scratch);
        if (label[gate.choice] == HMP_NONE)
            label[gate.choice] = hmp_first_label(labels, hmp_scope_of(&sites->part->graph, sites->members[m]));
    }
    for (hmp_index c = 0; c < count; c++) {
        double log_sum = HMP_LEAST_LOG_MASS;
        for (size_t i = choices->start[c]; i < choices->start[c + 1]; i++) log_sum = hmp_log_add(log_sum, logs[i]);
        if (label[c] != HMP_NONE) energies[label[c]] -= log_sum;
    }
    hmp_arena_rewind(scratch, mark);
}

void hmp_add_energies(const hmp_sites *sites, const hmp_index *labels, double *energies, hmp_arena *scratch) {
    const hmp_graph *graph = &sites->part->graph;
    for (hmp_factor_id id = {0}; id.group < graph->group_count; id.group++) {
        const hmp_factors *group = &graph->groups[id.group];
        if (group->answers || group->gate || !hmp_is_smooth_kind(group->kind)) continue;
        for (id.index = 0; id.index < group->count; id.index++) {
            const hmp_index label = labels ? hmp_first_label(labels, hmp_scope_of(graph, id)) : 0;
            if (label != HMP_NONE) energies[label] += energy_at_point(sites, id, scratch);
        }
    }
    add_choice_energies(sites, labels, energies, scratch);
}
