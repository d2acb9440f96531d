// Deletes and restores edges. Whether an edge fits is found by adding it to a symbolic elimination, and undoing that
// if a cluster grows too large.

#include "plan/deletion.h"

#include "factor/kind.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The total variation between the table and the product of its two margins: on one variable, and on the rest.
static double dependence(const double *table, size_t length, size_t states, size_t inner, double *margin) {
    double scale = 1 / HMP_MAX(table[hmp_heaviest(table, length)], 1e-300), variation = 0;
    memset(margin, 0, states * sizeof *margin);
    for (size_t i = 0; i < length; i++) margin[i / inner % states] += table[i] * scale;
    double total = hmp_normalise(margin, states);
    for (size_t start = 0; start < length; start += states * inner)
        for (const double *first = table + start; first < table + start + inner; first++) {
            double rest = 0;
            for (size_t state = 0; state < states; state++) rest += first[state * inner] * scale;
            for (size_t state = 0; state < states; state++)
                variation += fabs(first[state * inner] * scale - rest * margin[state]);
        }
    return total > 0 ? variation / total / 2 : 0;
}

double *hmp_edge_strengths(const hmp_edges *edges, hmp_arena *arena) {
    const hmp_graph *graph = edges->graph;
    hmp_index most_states = 0;
    for (hmp_index v = 0; v < graph->variable_count; v++) most_states = HMP_MAX(most_states, graph->size[v]);
    double *strengths = HMP_NEW(arena, double, edges->count), *next = strengths;
    double *margin = HMP_NEW(arena, double, most_states);
    for (int group = 0; group < graph->group_count; group++)
        for (hmp_factor_id factor = {group, 0}; factor.index < graph->groups[group].count; factor.index++) {
            hmp_scope scope = hmp_scope_of(graph, factor);
            size_t length = (size_t)hmp_entries_in(graph, scope), inner = length;
            for (hmp_index i = 0; i < scope.count; i++) {
                size_t states = (size_t)graph->size[scope.variables[i]];
                *next++ = dependence(hmp_table_of(graph, factor), length, states, inner /= states, margin);
            }
        }
    return strengths;
}

// The nodes are the variables and then the factors.
static hmp_relaxed_link link_of(const hmp_edges *edges, hmp_index edge, const double *score) {
    return (hmp_relaxed_link){
        {edges->variable[edge], edges->graph->variable_count + edges->factor[edge]}, score[edge], edge};
}

hmp_deletion hmp_delete_to_forest(const hmp_edges *edges, const double *score, hmp_arena *arena) {
    hmp_index count = edges->graph->variable_count, *order = HMP_NEW(arena, hmp_index, count);
    hmp_deletion deletion = {edges, HMP_NEW(arena, bool, edges->count), order};
    hmp_arena mark = *arena;
    hmp_relaxed_link *links = HMP_NEW(arena, hmp_relaxed_link, edges->count);
    for (hmp_index edge = 0; edge < edges->count; edge++) links[edge] = link_of(edges, edge, score);
    const hmp_index *node = hmp_span_forest(links, edges->count, count + edges->factor_count, arena);
    for (hmp_index i = 0; i < edges->count; i++) deletion.is_kept[links[i].number] = links[i].is_in_forest;
    for (hmp_index place = count; place > 0; node++)
        if (*node < count) order[--place] = *node;
    hmp_arena_rewind(arena, mark);
    return deletion;
}

// The original variables, with a message on what each factor has kept. The copies go first and add nothing to that.
static hmp_graph kept_graph(const hmp_deletion *deletion, hmp_arena *arena) {
    const hmp_edges *edges = deletion->edges;
    hmp_graph graph = {edges->graph->variable_count, edges->graph->size,
                       .messages = HMP_NEW(arena, hmp_joint, edges->factor_count)};
    hmp_index *next = HMP_NEW(arena, hmp_index, edges->count);
    for (hmp_index factor = 0; factor < edges->factor_count; factor++) {
        const hmp_index *first = next;
        for (hmp_index edge = edges->start[factor]; edge < edges->start[factor + 1]; edge++)
            if (deletion->is_kept[edge]) *next++ = edges->variable[edge];
        if (next - first > 1) graph.messages[graph.message_count++] = (hmp_joint){(hmp_index)(next - first), first};
    }
    return graph;
}

enum { WIDEST = 64 }; // of a cluster that can be within any limit

// What a cluster passes on, as rising places in the order.
typedef struct {
    hmp_index cluster;
    hmp_scope places;
    double length; // of the cluster
} separator;

typedef struct {
    hmp_cost limits;
    double work;
    hmp_index *place, *size; // of each variable; and of the variable at each place
    separator *separators;
    HMP_LIST(separator) undo;
    hmp_arena arena;
} filling;

static void start_filling(filling *fill, const hmp_graph *graph, const hmp_ordering *ordering) {
    hmp_index count = graph->variable_count;
    fill->work = ordering->cost.work;
    fill->place = HMP_NEW(&fill->arena, hmp_index, count);
    fill->size = HMP_NEW(&fill->arena, hmp_index, count);
    fill->separators = HMP_NEW(&fill->arena, separator, count);
    for (hmp_index place = 0; place < count; place++) {
        fill->place[ordering->order[place]] = place;
        fill->size[place] = graph->size[ordering->order[place]];
    }
    for (hmp_index cluster = 0; cluster < count; cluster++) {
        hmp_scope scope = hmp_separator(&ordering->tree, cluster);
        hmp_index *places = HMP_NEW(&fill->arena, hmp_index, scope.count);
        for (hmp_index i = 0; i < scope.count; i++) places[i] = fill->place[scope.variables[i]];
        fill->separators[cluster] = (separator){
            cluster, {scope.count, places}, hmp_entries_in(graph, hmp_cluster_scope(&ordering->tree, cluster))};
    }
}

// Joins these places to each other and passes the fill up the tree, unless that breaks the limits.
static bool try_clique(filling *fill, hmp_scope places) {
    enum { LONGEST_CLIMB = 256 }; // an edge that widens more clusters than this is not worth their work
    hmp_arena mark = fill->arena;
    double work = fill->work;
    bool fits = true;
    for (fill->undo.count = 0; fits && places.count > 1;) {
        separator *at = &fill->separators[places.variables[0]];
        places = hmp_unite(at->places, (hmp_scope){places.count - 1, places.variables + 1}, &fill->arena);
        if (places.count == at->places.count) break;
        HMP_PUSH(fill->undo, *at);
        double length = fill->size[at->cluster] * hmp_table_length(fill->size, places.variables, places.count);
        work += length - at->length;
        *at = (separator){at->cluster, places, length};
        fits = length <= fill->limits.largest && work <= fill->limits.work && fill->undo.count < LONGEST_CLIMB;
    }
    if (fits) {
        fill->work = work;
        return true;
    }
    for (size_t i = 0; i < fill->undo.count; i++) fill->separators[fill->undo.items[i].cluster] = fill->undo.items[i];
    hmp_arena_rewind(&fill->arena, mark);
    return false;
}

static bool try_edge(filling *fill, hmp_deletion *deletion, hmp_index edge) {
    const hmp_edges *edges = deletion->edges;
    hmp_index places[WIDEST], count = 0; // each variable has two states or more, so no factor has this many
    for (hmp_index other = edges->start[edges->factor[edge]]; other < edges->start[edges->factor[edge] + 1]; other++)
        if (other == edge || deletion->is_kept[other]) places[count++] = fill->place[edges->variable[other]];
    if (hmp_table_length(fill->size, places, count) > fill->limits.largest) return false;
    hmp_sort_indices(places, (size_t)count);
    return deletion->is_kept[edge] = try_clique(fill, (hmp_scope){count, places});
}

hmp_index hmp_restore_edges(hmp_deletion *deletion, const double *score, hmp_cost limits, hmp_arena *arena) {
    enum { TRIES = 8 };
    const hmp_edges *edges = deletion->edges;
    hmp_index count = 0, restored = 0;
    hmp_relaxed_link *deleted = HMP_NEW(arena, hmp_relaxed_link, edges->count);
    for (hmp_index edge = 0; edge < edges->count; edge++)
        if (!deletion->is_kept[edge]) deleted[count++] = link_of(edges, edge, score);
    hmp_sort_links(deleted, count);

    filling fill = {limits};
    for (int try = 1; try <= TRIES && restored < count; try++) {
        hmp_arena_reset(&fill.arena);
        hmp_graph graph = kept_graph(deletion, &fill.arena);
        hmp_search_effort effort = {HMP_MIN(5e4 * graph.variable_count, 1e8), limits.largest, (uint64_t)try};
        hmp_ordering ordering = hmp_improve_order(&graph, deletion->order, effort, &fill.arena);
        deletion->order = hmp_copy(arena, ordering.order, (size_t)graph.variable_count, sizeof(hmp_index));
        start_filling(&fill, &graph, &ordering);
        // The edges that matter most get a few tries before the others can take up the room.
        hmp_index offered = (hmp_index)HMP_MIN(count, 1 + (int64_t)count * try / (TRIES - 2));
        for (const hmp_relaxed_link *link = deleted; link < deleted + offered; link++)
            restored += !deletion->is_kept[link->number] && try_edge(&fill, deletion, link->number);
    }
    free(fill.undo.items);
    hmp_arena_free(&fill.arena);
    return restored;
}

hmp_relaxed hmp_relax_deleted(const hmp_deletion *deletion, hmp_arena *arena) {
    const hmp_edges *edges = deletion->edges;
    hmp_index count = edges->graph->variable_count, cut_count = 0;
    for (hmp_index edge = 0; edge < edges->count; edge++) cut_count += !deletion->is_kept[edge];
    hmp_index *origin = HMP_NEW(arena, hmp_index, cut_count + count), *number = HMP_NEW(arena, hmp_index, count);
    for (hmp_index place = 0; place < count; place++) {
        origin[cut_count + place] = deletion->order[place];
        number[deletion->order[place]] = cut_count + place;
    }
    hmp_index *copy_on = HMP_NEW(arena, hmp_index, edges->count);
    hmp_joint *ends = HMP_NEW(arena, hmp_joint, 2 * cut_count), *end = ends;
    for (hmp_index edge = 0, cut = 0; edge < edges->count; edge++) {
        hmp_index variable = edges->variable[edge];
        copy_on[edge] = deletion->is_kept[edge] ? number[variable] : cut;
        if (deletion->is_kept[edge]) continue;
        origin[cut++] = variable;
        *end++ = (hmp_joint){1, &number[variable]};
        *end++ = (hmp_joint){1, &copy_on[edge]};
    }
    return hmp_relax(edges, (hmp_splitting){cut_count + count, origin, copy_on, cut_count, ends}, arena);
}
