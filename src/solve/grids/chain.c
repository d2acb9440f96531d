// Sorts a tangle's factors into laws and readings, and follows the laws from parent to child.

#include "solve/grids/chain.h"

#include "factor/evaluate.h"
#include "factor/normal.h"
#include "solve/grids/bells.h"

static bool has_only_numbers(const hmp_tangle *tangle) {
    const hmp_graph *graph = &tangle->graph;
    for (hmp_index v = 0; v < graph->variable_count; v++)
        if (graph->size[v] != 1) return false;
    for (const hmp_factors *group = graph->groups; group < graph->groups + graph->group_count; group++)
        if (group->arity > 2) return false;
    return true;
}

// Makes a factor the law of its last variable, if it can be that.
static bool take_as_law(const hmp_chain *chain, hmp_factor_id id) {
    const hmp_scope scope = hmp_scope_of(chain->graph, id);
    const hmp_index own = scope.variables[scope.count - 1], parent = scope.count > 1 ? scope.variables[0] : HMP_NONE;
    hmp_chain_link *link = &chain->links[own];
    if (link->law.group != HMP_NONE || (scope.count > 1 ? parent > own : own > 0)) return false;
    const hmp_factor factor = hmp_factor_at(chain->graph, id);
    if (!hmp_is_one_row(&factor) && !hmp_is_formula_law(factor.group)) return false;
    link->law = id;
    link->parent = parent;
    return true;
}

static bool sort_factors(const hmp_tangle *tangle, hmp_chain *chain, hmp_arena *arena) {
    const hmp_graph *graph = chain->graph;
    hmp_factor_id *factors = HMP_NEW(arena, hmp_factor_id, hmp_factor_count(graph));
    hmp_index *read = HMP_NEW(arena, hmp_index, hmp_factor_count(graph)), count = 0;
    for (int g = 0; g < graph->group_count; g++)
        for (hmp_index f = 0; f < graph->groups[g].count; f++, count++) {
            const hmp_scope scope = hmp_scope_of(graph, factors[count] = (hmp_factor_id){g, f});
            const hmp_index own = scope.variables[scope.count - 1];
            read[count] = take_as_law(chain, factors[count]) ? HMP_NONE : own;
            if (read[count] != HMP_NONE && scope.count > 1) return false;
            const hmp_time time = tangle->timeline.time[tangle->timeline.moment_of[g][f]];
            if (tangle->filters && time != chain->links[own].time) return false;
        }
    chain->factors = factors;
    chain->readings = hmp_bucket(read, count, graph->variable_count, arena);
    return true;
}

static bool bypass_relays(const hmp_chain *chain, bool filters, hmp_arena *arena) {
    for (hmp_chain_link *link = chain->links + 1; link < chain->links + chain->graph->variable_count; link++) {
        if (link->parent == HMP_NONE) return false;
        const hmp_chain_link *read = &chain->links[link->parent];
        if (read->is_relay) {
            link->relay = link->parent;
            link->relay_count = read->relay_count + 1;
            link->parent = read->parent;
        }
        const hmp_factor law = hmp_factor_at(chain->graph, link->law);
        link->is_relay = hmp_laws_given(&law, &read->guess, 1, arena).precisions[0] > HMP_NOISELESS &&
                         link->relay_count < HMP_MOST_RELAYS &&
                         (!filters || link->time == chain->links[link->parent].time);
    }
    return true;
}

static bool join_links(const hmp_chain *chain) {
    for (hmp_index v = chain->graph->variable_count - 1; v > 0; v--) {
        hmp_chain_link *link = &chain->links[v];
        hmp_chain_link *parent = &chain->links[link->parent];
        link->is_leaf &= link->is_relay || hmp_bucket_of(chain->readings, v).count == 0;
        parent->is_leaf = false;
        if (link->is_leaf) {
            link->next_leaf = parent->next_leaf;
            parent->next_leaf = v;
            continue;
        }
        if (parent->child != HMP_NONE) return false;
        parent->child = v;
    }
    return chain->links[0].law.group != HMP_NONE;
}

bool hmp_find_chain(const hmp_tangle *tangle, hmp_chain *chain, hmp_arena *arena) {
    if (!has_only_numbers(tangle)) return false;
    const hmp_timeline *timeline = &tangle->timeline;
    *chain = (hmp_chain){&tangle->graph, HMP_NEW(arena, hmp_chain_link, tangle->graph.variable_count)};
    for (hmp_index v = 0; v < tangle->graph.variable_count; v++)
        chain->links[v] =
            (hmp_chain_link){{HMP_NONE}, HMP_NONE, HMP_NONE, 0, HMP_NONE, HMP_NONE, INT64_MAX, .is_leaf = v > 0};
    for (hmp_index m = 0; m < timeline->moment_count; m++) {
        hmp_chain_link *link = &chain->links[timeline->variable[m]];
        link->time = HMP_MIN(link->time, timeline->time[m]);
        link->guess = hmp_gaussian_mean(tangle->guess.values + tangle->guess.start[m], (hmp_triangle){1, 1}, 0, 0);
    }
    return sort_factors(tangle, chain, arena) && bypass_relays(chain, tangle->filters, arena) && join_links(chain);
}
