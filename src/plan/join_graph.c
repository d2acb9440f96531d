// Eliminates symbolically, and deals whatever meets at a variable into as many clusters as the limit demands.
//
// Each cluster has its own copies of its variables. Links join the clusters that have a variable into one tree, so that
// nothing is counted twice. The links that share most make a forest, along which copies are made one again; the other
// links are the cuts.

#include "plan/join_graph.h"

#include <stdlib.h>
#include <string.h>

// A factor, or what a cluster passes on.
typedef struct {
    hmp_scope places;          // in the order, rising
    hmp_index factor, cluster; // one of them is HMP_NONE
    hmp_index next;            // that meets at the same variable
    double length;
} item;

typedef struct {
    const hmp_edges *edges;
    double limit;
    hmp_index *place, *size; // of each variable; and of the variable at each place
    hmp_index *first_item;   // at each place
    hmp_index *home;         // of each factor
    HMP_LIST(item) items, meeting;
    HMP_LIST(hmp_scope) clusters;
    HMP_LIST(hmp_relaxed_link) links;
    hmp_index *first_slot; // of each cluster. A slot is one variable of one cluster
    hmp_arena scratch;
} builder;

static void add_item(builder *build, item added) {
    if (added.places.count == 0) return;
    added.length = hmp_table_length(build->size, added.places.variables, added.places.count);
    added.next = build->first_item[added.places.variables[0]];
    build->first_item[added.places.variables[0]] = (hmp_index)build->items.count;
    HMP_PUSH(build->items, added);
}

static void add_link(builder *build, hmp_index a, hmp_index b) {
    HMP_PUSH(build->links, (hmp_relaxed_link){{a, b}, .number = (hmp_index)build->links.count});
}

// Where a scope has this place, or HMP_NONE.
static hmp_index position_in(hmp_scope scope, hmp_index place) {
    for (hmp_index i = 0; i < scope.count; i++)
        if (scope.variables[i] == place) return i;
    return HMP_NONE;
}

// The entries of a table on those places of `scope` that are, or are not, in `other`.
static double entries_by(const builder *build, hmp_scope scope, hmp_scope other, bool in_other) {
    double entries = 1;
    for (hmp_index i = 0; i < scope.count; i++)
        if ((position_in(other, scope.variables[i]) != HMP_NONE) == in_other)
            entries *= build->size[scope.variables[i]];
    return entries;
}

// Of the clusters from `first` on, the one that grows least by taking these places; or else a new one.
static hmp_index choose_cluster(builder *build, hmp_index first, hmp_scope places) {
    enum { MOST_TRIED = 64 };
    hmp_index count = (hmp_index)build->clusters.count, best = count;
    double least_growth = 0;
    for (hmp_index cluster = HMP_MAX(first, count - MOST_TRIED); cluster < count; cluster++) {
        hmp_scope scope = build->clusters.items[cluster];
        double growth = entries_by(build, places, scope, false);
        bool fits = growth == 1 || growth * hmp_table_length(build->size, scope.variables, scope.count) <= build->limit;
        if (!fits || (best < count && growth >= least_growth)) continue;
        best = cluster;
        least_growth = growth;
    }
    if (best == count) HMP_PUSH(build->clusters, places);
    return best;
}

static int compare_items(const void *left, const void *right) {
    const item *a = left, *b = right;
    return a->length != b->length ? HMP_COMPARE(b->length, a->length) : HMP_COMPARE(a->next, b->next);
}

static void eliminate(builder *build, hmp_index place) {
    enum { MOST_SIBLINGS_LINKED = 8 };
    build->meeting.count = 0;
    for (hmp_index i = build->first_item[place]; i != HMP_NONE; i = build->items.items[i].next)
        HMP_PUSH(build->meeting, build->items.items[i]);
    hmp_index first = (hmp_index)build->clusters.count;
    HMP_PUSH(build->clusters, (hmp_scope){1, hmp_copy(&build->scratch, &place, 1, sizeof place)});
    if (build->meeting.count > 1) qsort(build->meeting.items, build->meeting.count, sizeof(item), compare_items);
    for (size_t i = 0; i < build->meeting.count; i++) {
        item met = build->meeting.items[i];
        hmp_index cluster = i == 0 ? first : choose_cluster(build, first, met.places);
        build->clusters.items[cluster] = hmp_unite(build->clusters.items[cluster], met.places, &build->scratch);
        if (met.factor != HMP_NONE) build->home[met.factor] = cluster;
        if (met.cluster != HMP_NONE) add_link(build, met.cluster, cluster);
    }
    for (hmp_index cluster = first; cluster < (hmp_index)build->clusters.count; cluster++) {
        hmp_scope scope = build->clusters.items[cluster];
        add_item(build, (item){{scope.count - 1, scope.variables + 1}, HMP_NONE, cluster});
        for (hmp_index other = HMP_MAX(first, cluster - MOST_SIBLINGS_LINKED); other < cluster; other++)
            add_link(build, other, cluster);
    }
}

static void make_clusters(builder *build, const hmp_index *order) {
    const hmp_edges *edges = build->edges;
    hmp_index count = edges->graph->variable_count;
    for (hmp_index place = 0; place < count; place++) {
        build->place[order[place]] = place;
        build->size[place] = edges->graph->size[order[place]];
    }
    hmp_index *places = HMP_NEW(&build->scratch, hmp_index, edges->count);
    for (hmp_index edge = 0; edge < edges->count; edge++) places[edge] = build->place[edges->variable[edge]];
    for (hmp_index factor = 0; factor < edges->factor_count; factor++) {
        hmp_index arity = edges->start[factor + 1] - edges->start[factor];
        hmp_sort_indices(places + edges->start[factor], (size_t)arity);
        add_item(build, (item){{arity, places + edges->start[factor]}, factor, HMP_NONE});
    }
    for (hmp_index place = 0; place < count; place++) eliminate(build, place);

    build->first_slot = HMP_ZEROED(&build->scratch, hmp_index, build->clusters.count + 1);
    for (size_t i = 0; i < build->clusters.count; i++)
        build->first_slot[i + 1] = build->first_slot[i] + build->clusters.items[i].count;
    for (size_t i = 0; i < build->links.count; i++) {
        hmp_relaxed_link *link = &build->links.items[i];
        link->weight =
            entries_by(build, build->clusters.items[link->ends[0]], build->clusters.items[link->ends[1]], true);
    }
}

// Joins the slots of each variable that the link's clusters share, and lists those that were apart, for each end.
static void join_slots(const builder *build, const hmp_relaxed_link *link, hmp_index *sets, hmp_joint *ends,
                       hmp_arena *arena) {
    hmp_scope a = build->clusters.items[link->ends[0]], b = build->clusters.items[link->ends[1]];
    hmp_index *slots_a = HMP_NEW(arena, hmp_index, 2 * a.count), *slots_b = slots_a + a.count, count = 0;
    for (hmp_index i = 0; i < a.count; i++) {
        hmp_index j = position_in(b, a.variables[i]);
        if (j == HMP_NONE) continue;
        slots_a[count] = build->first_slot[link->ends[0]] + i;
        slots_b[count] = build->first_slot[link->ends[1]] + j;
        count += hmp_sets_join(sets, slots_a[count], slots_b[count]);
    }
    ends[0] = (hmp_joint){count, slots_a};
    ends[1] = (hmp_joint){count, slots_b};
}

// A copy is eliminated in the cluster nearest the root that has it. Returns the copy in each slot.
static hmp_index *number_copies(builder *build, const hmp_index *sequence, hmp_index *sets, const hmp_index *order,
                                hmp_splitting *splitting, hmp_arena *arena) {
    hmp_index slot_count = build->first_slot[build->clusters.count];
    hmp_index next = splitting->copy_count = hmp_sets_number(sets, slot_count);
    hmp_index *number = hmp_filled(&build->scratch, (size_t)next, HMP_NONE), *origin = HMP_NEW(arena, hmp_index, next);
    for (const hmp_index *cluster = sequence; cluster < sequence + build->clusters.count; cluster++)
        for (hmp_index i = build->clusters.items[*cluster].count - 1; i >= 0; i--) {
            hmp_index *slot = &sets[build->first_slot[*cluster] + i];
            if (number[*slot] == HMP_NONE)
                origin[number[*slot] = --next] = order[build->clusters.items[*cluster].variables[i]];
            *slot = number[*slot];
        }
    splitting->origin = origin;
    return sets;
}

static hmp_splitting split(builder *build, const hmp_index *order, hmp_arena *arena) {
    hmp_relaxed_link *links = build->links.items;
    hmp_index count = (hmp_index)build->links.count, slot_count = build->first_slot[build->clusters.count];
    const hmp_index *sequence = hmp_span_forest(links, count, (hmp_index)build->clusters.count, &build->scratch);
    hmp_index *sets = hmp_sets_new(slot_count, &build->scratch);
    hmp_splitting splitting = {.ends = HMP_NEW(arena, hmp_joint, 2 * count)};
    for (hmp_index i = 0; i < count; i++)
        if (links[i].is_in_forest) join_slots(build, &links[i], sets, splitting.ends, &build->scratch);
    hmp_index *linked = hmp_copy(&build->scratch, sets, (size_t)slot_count, sizeof *sets);
    for (hmp_index i = 0; i < count; i++) {
        hmp_joint *ends = splitting.ends + 2 * (size_t)splitting.cut_count;
        if (links[i].is_in_forest) continue;
        join_slots(build, &links[i], linked, ends, arena);
        splitting.cut_count += ends->count > 0;
    }

    const hmp_index *copy_in = number_copies(build, sequence, sets, order, &splitting, arena);
    for (const hmp_joint *end = splitting.ends; end < splitting.ends + 2 * (size_t)splitting.cut_count; end++)
        for (hmp_index i = 0; i < end->count; i++) ((hmp_index *)end->variables)[i] = copy_in[end->variables[i]];
    hmp_index *copy_on = HMP_NEW(&build->scratch, hmp_index, build->edges->count);
    for (hmp_index edge = 0; edge < build->edges->count; edge++) {
        hmp_index home = build->home[build->edges->factor[edge]], place = build->place[build->edges->variable[edge]];
        copy_on[edge] = copy_in[build->first_slot[home] + position_in(build->clusters.items[home], place)];
    }
    splitting.copy_on = copy_on;
    return splitting;
}

hmp_relaxed hmp_relax_to_join_graph(const hmp_edges *edges, const hmp_index *order, double limit, hmp_arena *arena) {
    size_t count = (size_t)edges->graph->variable_count;
    builder build = {edges, limit};
    build.place = HMP_NEW(&build.scratch, hmp_index, count);
    build.size = HMP_NEW(&build.scratch, hmp_index, count);
    build.first_item = hmp_filled(&build.scratch, count, HMP_NONE);
    build.home = HMP_NEW(&build.scratch, hmp_index, edges->factor_count);
    HMP_RESERVE(build.links, count + 1);
    make_clusters(&build, order);
    hmp_relaxed relaxed = hmp_relax(edges, split(&build, order, arena), arena);
    free(build.items.items);
    free(build.meeting.items);
    free(build.clusters.items);
    free(build.links.items);
    hmp_arena_free(&build.scratch);
    return relaxed;
}
