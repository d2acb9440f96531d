// A tangle is a set of promoted variables that factors, choices or messages join. Each has its own copy of any pinned
// variable that it reads.

#include "solve/tangles/cutting.h"

#include "graph/neighbours.h"
#include "solve/sites/site_space.h"

#include <stdlib.h>
#include <string.h>

hmp_index hmp_label_inside(const hmp_index *labels, const double *const *pinned, hmp_scope scope) {
    for (const hmp_index *v = scope.variables; v < scope.variables + scope.count; v++)
        if (labels[*v] == HMP_NONE && !pinned[*v]) return HMP_NONE;
    return hmp_first_label(labels, scope);
}

static hmp_index tangle_with(const void *context, hmp_scope scope) {
    const hmp_cutter *cutter = context;
    return hmp_label_inside(cutter->tangle_of, cutter->pinned, scope);
}

static hmp_index label_of_table(const void *labels, hmp_scope scope) { return hmp_first_label(labels, scope); }

static void join_promoted(const hmp_cutter *cutter, hmp_scope scope, hmp_index *sets) {
    const hmp_index *promoted = cutter->promotion->piece;
    if (hmp_label_inside(promoted, cutter->pinned, scope) == HMP_NONE) return;
    for (hmp_index i = 0, leader = HMP_NONE; i < scope.count; i++) {
        if (promoted[scope.variables[i]] == HMP_NONE) continue;
        if (leader == HMP_NONE) leader = scope.variables[i];
        hmp_sets_join(sets, leader, scope.variables[i]);
    }
}

static void number_tangles(hmp_cutter *cutter, hmp_arena *arena) {
    const hmp_graph *graph = &cutter->sites->graph;
    const hmp_index *promoted = cutter->promotion->piece;
    hmp_index *sets = cutter->tangle_of = hmp_sets_new(graph->variable_count, arena);
    for (int g = 0; g < graph->group_count; g++)
        for (hmp_index f = 0; f < graph->groups[g].count; f++)
            join_promoted(cutter, hmp_scope_of(graph, (hmp_factor_id){g, f}), sets);
    for (const hmp_joint *outlet = cutter->outlets; outlet < cutter->outlets + cutter->outlet_count; outlet++)
        join_promoted(cutter, (hmp_scope){outlet->count, outlet->variables}, sets);
    hmp_join_by_choices(cutter->sites, promoted, sets, arena);
    hmp_index *number = hmp_filled(arena, (size_t)hmp_sets_number(sets, graph->variable_count), HMP_NONE);
    for (hmp_index v = 0; v < graph->variable_count; v++) {
        if (promoted[v] != HMP_NONE && number[sets[v]] == HMP_NONE) number[sets[v]] = cutter->count++;
        sets[v] = number[sets[v]];
    }
}

// A choice goes with the factors that it gates, and so does every other that tables tie to it.
static void sort_sites_and_choices(hmp_cutter *cutter, hmp_arena *arena) {
    const hmp_sites *sites = cutter->sites;
    const hmp_graph *graph = &sites->part->graph, *choices = &sites->part->choices;
    hmp_index family_count = 0, *choice_key = hmp_find_components(choices, arena, &family_count);
    hmp_index *family_key = hmp_filled(arena, (size_t)family_count, HMP_NONE),
              *site_key = HMP_NEW(arena, hmp_index, sites->count);
    cutter->first_factor = HMP_ZEROED(arena, hmp_index, graph->group_count + 1);
    for (int g = 0; g < graph->group_count; g++)
        cutter->first_factor[g + 1] = cutter->first_factor[g] + graph->groups[g].count;
    cutter->site_of = HMP_NEW(arena, hmp_index, cutter->first_factor[graph->group_count]);
    for (hmp_index site = 0; site < sites->count; site++) {
        const hmp_factor_id first = hmp_first_member(sites, site);
        const hmp_index choice = hmp_choice_of(sites, site);
        cutter->site_of[cutter->first_factor[first.group] + first.index] = site;
        site_key[site] = tangle_with(cutter, hmp_site_scope(sites, site));
        if (choice != HMP_NONE && site_key[site] != HMP_NONE) family_key[choice_key[choice]] = site_key[site];
    }
    for (hmp_index c = 0; c < choices->variable_count; c++) choice_key[c] = family_key[choice_key[c]];
    cutter->own_sites = hmp_bucket(site_key, sites->count, cutter->count, arena);
    cutter->choices = hmp_bucket(choice_key, choices->variable_count, cutter->count, arena);
    cutter->tables = hmp_sort_factors(choices, label_of_table, choice_key, cutter->count, arena);
    cutter->local_choice = HMP_NEW(arena, hmp_index, choices->variable_count);
}

void hmp_find_tangles(hmp_cutter *cutter, hmp_arena *arena) {
    const hmp_sites *sites = cutter->sites;
    const hmp_timeline *timeline = &sites->timeline;
    const hmp_index variable_count = sites->graph.variable_count;
    number_tangles(cutter, arena);
    cutter->variables = hmp_bucket(cutter->tangle_of, variable_count, cutter->count, arena);
    cutter->factors = hmp_sort_factors(&sites->part->graph, tangle_with, cutter, cutter->count, arena);
    cutter->stand_in = hmp_sort_factors(&sites->graph, tangle_with, cutter, cutter->count, arena);
    sort_sites_and_choices(cutter, arena);

    hmp_index *keys = HMP_NEW(arena, hmp_index, HMP_MAX(timeline->moment_count, cutter->outlet_count));
    cutter->first_moment = hmp_first_moments(&sites->graph, timeline, arena);
    for (hmp_index m = 0; m < timeline->moment_count; m++) keys[m] = cutter->tangle_of[timeline->variable[m]];
    cutter->moments = hmp_bucket(keys, timeline->moment_count, cutter->count, arena);
    for (hmp_index i = 0; i < cutter->outlet_count; i++) keys[i] = cutter->tangle_of[cutter->outlets[i].variables[0]];
    cutter->messages = hmp_bucket(keys, cutter->outlet_count, cutter->count, arena);
    cutter->local_variable = hmp_filled(arena, (size_t)variable_count, HMP_NONE);
    cutter->local_moment = hmp_filled(arena, (size_t)timeline->moment_count, HMP_NONE);
}

typedef HMP_LIST(hmp_index) index_list;

static void enlist(index_list *list, hmp_index *local, hmp_index item) {
    if (local[item] != HMP_NONE) return;
    local[item] = 0;
    HMP_PUSH(*list, item);
}

static hmp_scope number_in_order(index_list *list, hmp_index *local, hmp_arena *arena) {
    hmp_sort_indices(list->items, list->count);
    for (size_t i = 0; i < list->count; i++) local[list->items[i]] = (hmp_index)i;
    hmp_scope sorted = {(hmp_index)list->count, hmp_copy(arena, list->items, list->count, sizeof(hmp_index))};
    free(list->items);
    return sorted;
}

// Numbers the tangle's own variables and moments, and the pinned ones that its factors need. Returns the variables.
static hmp_scope renumber(hmp_cutter *cutter, hmp_index number, hmp_cut *cut, hmp_arena *arena) {
    const hmp_part *part = cutter->sites->part;
    index_list variables = {0}, moments = {0};
    const hmp_scope own = hmp_bucket_of(cutter->variables, number),
                    own_moments = hmp_bucket_of(cutter->moments, number);
    for (hmp_index i = 0; i < own.count; i++) enlist(&variables, cutter->local_variable, own.variables[i]);
    for (hmp_index i = 0; i < own_moments.count; i++) enlist(&moments, cutter->local_moment, own_moments.variables[i]);
    for (int g = 0; g < part->graph.group_count; g++) {
        const hmp_scope factors = hmp_factors_in(&cutter->factors, g, number);
        for (const hmp_index *f = factors.variables; f < factors.variables + factors.count; f++) {
            const hmp_scope scope = hmp_scope_of(&part->graph, (hmp_factor_id){g, *f});
            enlist(&moments, cutter->local_moment, part->timeline->moment_of[g][*f]);
            for (const hmp_index *v = scope.variables; v < scope.variables + scope.count; v++) {
                enlist(&variables, cutter->local_variable, *v);
                enlist(&moments, cutter->local_moment, cutter->first_moment[*v]);
            }
        }
    }
    cut->moments = number_in_order(&moments, cutter->local_moment, arena);
    return number_in_order(&variables, cutter->local_variable, arena);
}

double *hmp_pinning_message(const double *mean, int size, hmp_arena *arena) {
    const hmp_triangle shape = {size, 1};
    double *message = HMP_ZEROED(arena, double, hmp_triangle_length(shape));
    for (int i = 0; i < size; i++) {
        message[hmp_triangle_at(shape, i, i)] = HMP_PINNED;
        message[hmp_triangle_at(shape, i, size)] = mean[i];
    }
    return message;
}

// Negative sites outside can leave a message a trace of negative precision, which no solver of tangles could draw from.
static void copy_messages(const hmp_cutter *cutter, hmp_scope variables, hmp_cut *cut, hmp_arena *arena) {
    hmp_graph *graph = &cut->tangle.graph;
    graph->messages = HMP_NEW(arena, hmp_joint, cut->outlets.count + variables.count);
    for (hmp_index i = 0; i < cut->outlets.count; i++) {
        const hmp_joint *outlet = &cutter->outlets[cut->outlets.variables[i]];
        hmp_index *scope = HMP_NEW(arena, hmp_index, outlet->count);
        hmp_triangle shape = {0, 1};
        for (hmp_index j = 0; j < outlet->count; j++)
            shape.components += graph->size[scope[j] = cutter->local_variable[outlet->variables[j]]];
        double *values = hmp_copy(arena, outlet->values, hmp_triangle_length(shape), sizeof *values);
        for (int row = 0; row < shape.components; row++)
            if (values[hmp_triangle_row(shape, row)] < 0) values[hmp_triangle_row(shape, row)] = 0;
        graph->messages[graph->message_count++] = (hmp_joint){outlet->count, scope, values};
    }
    for (hmp_index v = 0; v < variables.count; v++) {
        const double *mean = cutter->pinned[variables.variables[v]];
        if (!mean) continue;
        graph->messages[graph->message_count++] =
            (hmp_joint){1, hmp_copy(arena, &v, 1, sizeof v), hmp_pinning_message(mean, graph->size[v], arena)};
    }
}

static void copy_choices(hmp_cutter *cutter, hmp_index number, hmp_cut *cut, hmp_arena *arena) {
    const hmp_choices *choices = &cutter->sites->choices;
    hmp_index *size = HMP_NEW(arena, hmp_index, cut->choices.count), states = 0;
    for (hmp_index c = 0; c < cut->choices.count; c++) {
        cutter->local_choice[cut->choices.variables[c]] = c;
        states += size[c] = choices->graph->size[cut->choices.variables[c]];
    }
    cut->tangle.choices = (hmp_graph){cut->choices.count, size};
    hmp_take_factors(&cut->tangle.choices, &cutter->tables, number, cutter->local_choice, 0, arena);
    double *guess = HMP_NEW(arena, double, states);
    cut->tangle.choice_guess = guess;
    for (hmp_index c = 0; c < cut->choices.count; guess += size[c++])
        hmp_choice_marginal(choices, cut->choices.variables[c], guess);
}

// The sites of some factors of one awkward group, on all their terms.
static hmp_factors copy_sites(const hmp_cutter *cutter, int g, hmp_scope factors, const hmp_factors *taken,
                              hmp_arena *arena) {
    const hmp_index *site_of = cutter->site_of + cutter->first_factor[g];
    const hmp_site_shape *shape = &hmp_site_numbered(cutter->sites, site_of[factors.variables[0]]).bank->shape;
    hmp_factor_kind *kind = HMP_ZEROED(arena, hmp_factor_kind, 1);
    kind->name = "site";
    memcpy(kind->linear.components, shape->reads, sizeof shape->reads);
    for (hmp_index i = 0; i < factors.count; i++) {
        int rows = hmp_site_numbered(cutter->sites, site_of[factors.variables[i]]).bank->shape.rows;
        kind->linear.rows = HMP_MAX(kind->linear.rows, rows);
    }
    const size_t length = (size_t)factors.count * (size_t)(kind->linear.rows * (shape->terms + 2));
    hmp_factors copy = {kind, factors.count, taken->arity, taken->variables, {HMP_ZEROED(arena, double, length)}};
    for (hmp_index i = 0; i < factors.count; i++) {
        const hmp_site site = hmp_site_numbered(cutter->sites, site_of[factors.variables[i]]);
        for (int row = 0; row < site.bank->shape.rows; row++)
            hmp_widen_site_row(site, row, hmp_stored_rows(&copy, i, shape->terms) + row * (shape->terms + 2));
    }
    return copy;
}

static void copy_factors(const hmp_cutter *cutter, hmp_index number, hmp_tangle *tangle, hmp_arena *arena) {
    const hmp_part *part = cutter->sites->part;
    hmp_take_factors(&tangle->graph, &cutter->factors, number, cutter->local_variable, 0, arena);
    hmp_index **moment_of = HMP_NEW(arena, hmp_index *, tangle->graph.group_count);
    hmp_factors *sites = HMP_ZEROED(arena, hmp_factors, tangle->graph.group_count), *group = tangle->graph.groups;
    tangle->timeline.moment_of = moment_of;
    tangle->sites = sites;
    for (int g = 0; g < part->graph.group_count; g++) {
        const hmp_scope factors = hmp_factors_in(&cutter->factors, g, number);
        if (factors.count == 0) continue;
        hmp_index *moments = *moment_of++ = HMP_NEW(arena, hmp_index, factors.count);
        hmp_gate *gates = group->gate ? HMP_NEW(arena, hmp_gate, factors.count) : NULL;
        for (hmp_index i = 0; i < factors.count; i++) {
            const hmp_index f = factors.variables[i];
            moments[i] = cutter->local_moment[part->timeline->moment_of[g][f]];
            if (gates) gates[i] = (hmp_gate){cutter->local_choice[group->gate[f].choice], group->gate[f].state};
        }
        group->gate = gates;
        group->beliefs = NULL;
        if (group->answers) group->answers = HMP_ZEROED(arena, double, factors.count);
        if (!gates && !group->answers && !hmp_is_linear(group->kind) && !group->kind->has_no_site)
            *sites = copy_sites(cutter, g, factors, group, arena);
        group++;
        sites++;
    }
}

static void copy_moments(const hmp_cutter *cutter, hmp_cut *cut, hmp_arena *arena) {
    const hmp_timeline *whole = &cutter->sites->timeline;
    const hmp_index count = cut->moments.count, *moments = cut->moments.variables;
    hmp_index *variable = HMP_NEW(arena, hmp_index, count);
    hmp_time *time = HMP_NEW(arena, hmp_time, count);
    for (hmp_index m = 0; m < count; m++) {
        variable[m] = cutter->local_variable[whole->variable[moments[m]]];
        time[m] = whole->time[moments[m]];
    }
    hmp_tangle *tangle = &cut->tangle;
    tangle->timeline = (hmp_timeline){count, variable, time, tangle->timeline.moment_of};
    tangle->guess = hmp_new_moment_beliefs(&hmp_gaussian_solver, &tangle->graph, &tangle->timeline, arena);
    for (hmp_index m = 0; m < count; m++) hmp_copy_belief(&tangle->guess, m, cutter->guess, moments[m]);
}

hmp_cut hmp_cut_tangle(hmp_cutter *cutter, hmp_index number, hmp_arena *arena) {
    const hmp_graph *whole = &cutter->sites->part->graph;
    hmp_cut cut = {.choices = hmp_bucket_of(cutter->choices, number),
                   .outlets = hmp_bucket_of(cutter->messages, number),
                   .sites = hmp_bucket_of(cutter->own_sites, number)};
    const hmp_scope variables = renumber(cutter, number, &cut, arena);
    hmp_index *size = HMP_NEW(arena, hmp_index, variables.count);
    for (hmp_index v = 0; v < variables.count; v++) size[v] = whole->size[variables.variables[v]];
    cut.tangle.graph = (hmp_graph){variables.count, size, NULL, 1, 1, .folded_axes = whole->folded_axes};
    copy_messages(cutter, variables, &cut, arena);
    cut.stand_in = cut.tangle.graph;
    hmp_take_factors(&cut.stand_in, &cutter->stand_in, number, cutter->local_variable, 0, arena);
    copy_choices(cutter, number, &cut, arena);
    copy_factors(cutter, number, &cut.tangle, arena);
    copy_moments(cutter, &cut, arena);
    for (hmp_index v = 0; v < variables.count; v++) cutter->local_variable[variables.variables[v]] = HMP_NONE;
    for (hmp_index m = 0; m < cut.moments.count; m++) cutter->local_moment[cut.moments.variables[m]] = HMP_NONE;
    return cut;
}

void hmp_return_answers(const hmp_cutter *cutter, hmp_index number, const hmp_tangle *tangle) {
    const hmp_graph *whole = cutter->factors.graph;
    const hmp_factors *group = tangle->graph.groups;
    for (int g = 0; g < whole->group_count; g++) {
        const hmp_scope factors = hmp_factors_in(&cutter->factors, g, number);
        for (hmp_index i = 0; whole->groups[g].answers && i < factors.count; i++)
            whole->groups[g].answers[factors.variables[i]] = group->answers[i];
        group += factors.count > 0;
    }
}
