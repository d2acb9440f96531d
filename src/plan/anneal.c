// A move swaps a cluster with its parent, so that the parent's variable is eliminated first. That changes those two
// clusters and no others, so a move is cheap to weigh; and every cluster tree can be reached by such moves.

#include "plan/anneal.h"

#include "base/random.h"
#include "graph/neighbours.h"
#include "message/table.h"

#include <math.h>
#include <string.h>

enum { WIDEST = 80, STEPS_TO_WEIGH = 40, DRAWS = 4093 };

// The cluster that eliminates the variable of the same number.
typedef struct {
    hmp_index parent, first_child, next_sibling;
    hmp_index count;
    double message; // its length
    hmp_index separator[WIDEST];
} node;

typedef struct {
    const hmp_index *size;
    hmp_buckets neighbours;
    node *nodes;
    int64_t *mark, stamp; // a variable is above the move at hand if its mark is `stamp`, and drafted if one more
    node draft;
    double ceiling, steps;
} annealer;

static bool has_variable(const node *at, hmp_index variable) {
    int found = 0;
    for (hmp_index i = 0; i < at->count; i++) found |= at->separator[i] == variable;
    return found;
}

// Adds those of the variables that are above the move to the draft. It has no branch to guess wrongly.
static void draft_variables(annealer *search, const hmp_index *variables, hmp_index count) {
    node *draft = &search->draft;
    hmp_index drafted = draft->count;
    for (hmp_index i = 0; i < count; i++) {
        bool is_new = search->mark[variables[i]] == search->stamp;
        search->mark[variables[i]] += is_new;
        draft->separator[drafted] = variables[i];
        drafted += is_new;
    }
    draft->count = drafted;
    search->steps += 2 * count;
}

// Drafts the separator that `upper` would have below its child `lower`.
static void draft_move(annealer *search, hmp_index lower, hmp_index upper) {
    const node *nodes = search->nodes;
    search->stamp += 2;
    for (hmp_index i = 0; i < nodes[upper].count; i++) search->mark[nodes[upper].separator[i]] = search->stamp;
    search->draft.count = 1;
    search->draft.separator[0] = lower;
    const hmp_index *start = &search->neighbours.start[upper];
    draft_variables(search, search->neighbours.items + start[0], start[1] - start[0]);
    for (hmp_index child = nodes[upper].first_child; child != HMP_NONE; child = nodes[child].next_sibling)
        if (child != lower) draft_variables(search, nodes[child].separator, nodes[child].count);
    for (hmp_index child = nodes[lower].first_child; child != HMP_NONE; child = nodes[child].next_sibling) {
        if (has_variable(&nodes[child], upper)) draft_variables(search, nodes[child].separator, nodes[child].count);
        search->steps += 4;
    }
    search->draft.message = hmp_table_length(search->size, search->draft.separator, search->draft.count);
    search->steps += STEPS_TO_WEIGH + nodes[upper].count;
}

static void attach(node *nodes, hmp_index child, hmp_index parent) {
    nodes[child].parent = parent;
    if (parent == HMP_NONE) return;
    nodes[child].next_sibling = nodes[parent].first_child;
    nodes[parent].first_child = child;
}

static void detach(node *nodes, hmp_index child) {
    if (nodes[child].parent == HMP_NONE) return;
    hmp_index *link = &nodes[nodes[child].parent].first_child;
    while (*link != child) link = &nodes[*link].next_sibling;
    *link = nodes[child].next_sibling;
}

static void copy_separator(node *to, const node *from) {
    to->count = from->count;
    to->message = from->message;
    memcpy(to->separator, from->separator, (size_t)from->count * sizeof *to->separator);
}

static void make_move(annealer *search, hmp_index lower, hmp_index upper) {
    node *nodes = search->nodes;
    detach(nodes, lower);
    detach(nodes, upper);
    hmp_index child = nodes[lower].first_child;
    nodes[lower].first_child = HMP_NONE;
    for (hmp_index next = 0; child != HMP_NONE; child = next) {
        next = nodes[child].next_sibling;
        attach(nodes, child, has_variable(&nodes[child], upper) ? upper : lower);
    }
    attach(nodes, lower, nodes[upper].parent);
    attach(nodes, upper, lower);
    copy_separator(&nodes[lower], &nodes[upper]);
    copy_separator(&nodes[upper], &search->draft);
    search->steps += STEPS_TO_WEIGH;
}

// The move is made if it makes the two clusters no more than `tolerance` times as large.
static void try_move(annealer *search, hmp_index lower, double tolerance) {
    const node *nodes = search->nodes;
    hmp_index upper = nodes[lower].parent;
    search->steps++;
    if (upper == HMP_NONE || nodes[upper].count + 2 > WIDEST) return;
    draft_move(search, lower, upper);
    double before = nodes[lower].message * search->size[lower] + nodes[upper].message * search->size[upper];
    double below = search->draft.message * search->size[upper], above = nodes[upper].message * search->size[lower];
    if (below + above <= before * tolerance && HMP_MAX(below, above) <= search->ceiling)
        make_move(search, lower, upper);
}

// False if a cluster is too wide to hold.
static bool plant(annealer *search, const hmp_ordering *start) {
    const hmp_tree *tree = &start->tree;
    for (hmp_index cluster = tree->first_outlet - 1; cluster >= 0; cluster--) {
        hmp_scope separator = hmp_separator(tree, cluster);
        if (separator.count > WIDEST) return false;
        node *at = &search->nodes[start->order[cluster]];
        at->first_child = HMP_NONE;
        at->count = separator.count;
        at->message = hmp_table_length(search->size, separator.variables, separator.count);
        memcpy(at->separator, separator.variables, (size_t)separator.count * sizeof *at->separator);
        hmp_index parent = tree->parent[cluster];
        attach(search->nodes, start->order[cluster],
               parent == HMP_NONE || parent >= tree->first_outlet ? HMP_NONE : start->order[parent]);
    }
    return true;
}

// Fills the order from its end, breadth first from the roots.
static void read_order(const node *nodes, const hmp_ordering *start, hmp_index *order) {
    hmp_index count = start->tree.first_outlet, next = count;
    for (hmp_index i = 0; i < count; i++)
        if (nodes[start->order[i]].parent == HMP_NONE) order[--next] = start->order[i];
    for (hmp_index i = count - 1; i >= 0; i--)
        for (hmp_index child = nodes[order[i]].first_child; child != HMP_NONE; child = nodes[child].next_sibling)
            order[--next] = child;
}

const hmp_index *hmp_anneal(const hmp_graph *graph, const hmp_ordering *start, hmp_annealing schedule,
                            hmp_arena *arena) {
    size_t count = (size_t)graph->variable_count;
    hmp_index *order = hmp_copy(arena, start->order, count, sizeof *order);
    hmp_arena mark = *arena;
    annealer search = {graph->size, .nodes = HMP_NEW(arena, node, count), .mark = HMP_ZEROED(arena, int64_t, count),
                       .ceiling = schedule.ceiling};
    if (start->tree.first_outlet > 0 && hmp_find_neighbours(graph, arena, &search.neighbours) &&
        plant(&search, start)) {
        // Drawing a number would cost as much as the move that it decides, so a few are used over and over.
        hmp_random random = hmp_random_stream(schedule.seed, 0, 0);
        double *draws = HMP_NEW(arena, double, DRAWS);
        for (int i = 0; i < DRAWS; i++) draws[i] = -log(hmp_random_uniform(&random));
        while (search.steps < schedule.steps) {
            double heat = schedule.heat * (1 - search.steps / schedule.steps);
            uint64_t draw = hmp_random_bits(&random) % DRAWS;
            for (hmp_index i = 0; i < start->tree.first_outlet; i++, draw = draw + 1 == DRAWS ? 0 : draw + 1)
                try_move(&search, start->order[i], exp(heat * draws[draw]));
        }
        read_order(search.nodes, start, order);
    }
    hmp_arena_rewind(arena, mark);
    return order;
}
