// Each factor goes with one of its variables, its anchor, and a choice with the anchors of all that it gates. Connected
// components are dealt to parts in turn. A large one is cut in the order of its variables, which suits anything that
// runs along time. If that leaves much on the cuts, the partitioner decides instead.

#include "division.h"

#include "factor/kind.h"
#include "partition/labels.h"

#include <stdlib.h>

// Work is counted in components of linear factors.
enum { PART_WORK = 1 << 15, AWKWARD_WORK = 1 << 10, GATED_WORK = 1 << 4 };
enum { SHORTEST_STRETCH = 1 << 11 }; // of a cut component, in variables
enum { NARROW_CUT = 8 };             // borrowed variables
enum { ENUMERABLE_WORK = 1 << 21 };  // variables times assignments
enum { MOST_PARTS = 1 << 16 };

typedef struct {
    int32_t part;
    hmp_index variable;
} loan;

// A node is a variable or, after those, a choice. A bundle is a set of nodes that must be in one part.
typedef struct {
    hmp_division *result;
    const hmp_graph *graph;
    const hmp_team *team;
    hmp_index node_count, bundle_count, component_count;
    hmp_index *degree;             // of each variable
    hmp_index *bundle, *component; // of each node
    int64_t *work;                 // likewise
    HMP_LIST(loan) loans;
    hmp_arena scratch;
} divider;

// The latest of those with the fewest neighbours, so that a variable with very many is lent to them.
static hmp_index anchor_of(const divider *self, hmp_scope scope) {
    hmp_index anchor = scope.variables[0];
    for (const hmp_index *v = scope.variables + 1; v < scope.variables + scope.count; v++)
        if (self->degree[*v] != self->degree[anchor] ? self->degree[*v] < self->degree[anchor] : *v > anchor)
            anchor = *v;
    return anchor;
}

static void count_neighbours(divider *self) {
    const hmp_graph *graph = self->graph;
    self->degree = HMP_ZEROED(&self->scratch, hmp_index, graph->variable_count);
    for (const hmp_factors *group = graph->groups; group < graph->groups + graph->group_count; group++)
        for (size_t i = 0; group->arity > 1 && i < (size_t)group->count * (size_t)group->arity; i++)
            self->degree[group->variables[i]]++;
}

static void join_choices(divider *self) {
    const hmp_graph *choices = self->result->choices;
    const hmp_index first = self->graph->variable_count;
    for (hmp_factor_id id = {0}; id.group < choices->group_count; id.group++)
        for (id.index = 0; id.index < choices->groups[id.group].count; id.index++) {
            const hmp_scope scope = hmp_scope_of(choices, id);
            for (int i = 0; i < scope.count; i++) {
                hmp_sets_join(self->bundle, first + scope.variables[0], first + scope.variables[i]);
                self->work[first + scope.variables[i]] += choices->size[scope.variables[i]];
            }
        }
}

static void find_bundles(divider *self) {
    const hmp_graph *graph = self->graph;
    self->bundle = hmp_sets_new(self->node_count, &self->scratch);
    self->work = HMP_ZEROED(&self->scratch, int64_t, self->node_count);
    join_choices(self);
    self->component = hmp_copy(&self->scratch, self->bundle, (size_t)self->node_count, sizeof(hmp_index));
    for (hmp_factor_id id = {0}; id.group < graph->group_count; id.group++) {
        const hmp_factors *group = &graph->groups[id.group];
        const int64_t cost = !hmp_is_linear(group->kind) ? AWKWARD_WORK : group->gate ? GATED_WORK : 1;
        for (id.index = 0; id.index < group->count; id.index++) {
            const hmp_scope scope = hmp_scope_of(graph, id);
            const hmp_index anchor = anchor_of(self, scope);
            for (int i = 0; i < scope.count; i++) {
                if (scope.variables[i] != anchor) hmp_sets_join(self->component, anchor, scope.variables[i]);
                self->work[anchor] += cost * graph->size[scope.variables[i]];
            }
            if (!group->gate) continue;
            hmp_sets_join(self->bundle, anchor, graph->variable_count + group->gate[id.index].choice);
            hmp_sets_join(self->component, anchor, graph->variable_count + group->gate[id.index].choice);
        }
    }
    self->bundle_count = hmp_sets_number(self->bundle, self->node_count);
    self->component_count = hmp_sets_number(self->component, self->node_count);
}

// A cut can lose what a choice does to the variables on it, so none is made where one solver can do all the work.
static bool stays_whole(const divider *self, hmp_scope component) {
    const hmp_index first_choice = self->graph->variable_count;
    double assignments = 1;
    for (const hmp_index *node = component.variables; node < component.variables + component.count; node++)
        if (*node >= first_choice) assignments *= self->result->choices->size[*node - first_choice];
    return assignments > 1 && (component.count < SHORTEST_STRETCH || assignments * component.count <= ENUMERABLE_WORK);
}

static void deal_in_order(divider *self, int32_t wanted) {
    hmp_division *result = self->result;
    int64_t *work = HMP_ZEROED(&self->scratch, int64_t, self->bundle_count), total = 0;
    for (hmp_index n = 0; n < self->node_count; n++) {
        self->work[n]++; // even a node with no factor is some work
        work[self->bundle[n]] += self->work[n];
        total += self->work[n];
    }
    const hmp_buckets order = hmp_bucket(self->component, self->node_count, self->component_count, &self->scratch);
    int32_t *part_of = hmp_filled(&self->scratch, (size_t)self->bundle_count, HMP_NONE), part = 0;
    const int64_t enough = wanted ? (total + wanted - 1) / wanted : HMP_MAX(PART_WORK, total / MOST_PARTS);
    int64_t held = 0;
    for (hmp_index c = 0; c < self->component_count; c++) {
        const bool is_whole = stays_whole(self, hmp_bucket_of(order, c));
        for (hmp_index i = order.start[c], stretch = i; i < order.start[c + 1]; i++) {
            const hmp_index node = order.items[i], bundle = self->bundle[node];
            const bool is_long = HMP_MIN(i - stretch, 2 * (order.start[c + 1] - i)) >= SHORTEST_STRETCH;
            const bool may_cut = i == order.start[c] || (!is_whole && (wanted || is_long));
            if (part_of[bundle] == HMP_NONE) {
                if (held >= enough && may_cut) part++, held = 0, stretch = i;
                part_of[bundle] = part;
                held += work[bundle];
            }
            result->home[node] = part_of[bundle];
        }
    }
    result->part_count = part + 1;
}

static int compare_loans(const void *left, const void *right) {
    const loan *a = left, *b = right;
    return a->part != b->part ? HMP_COMPARE(a->part, b->part) : HMP_COMPARE(a->variable, b->variable);
}

static void find_loans(divider *self) {
    const hmp_graph *graph = self->graph;
    const int32_t *home = self->result->home;
    self->loans.count = 0;
    for (hmp_factor_id id = {0}; id.group < graph->group_count; id.group++)
        for (id.index = 0; graph->groups[id.group].arity > 1 && id.index < graph->groups[id.group].count; id.index++) {
            const hmp_scope scope = hmp_scope_of(graph, id);
            const int32_t part = home[anchor_of(self, scope)];
            for (const hmp_index *v = scope.variables; v < scope.variables + scope.count; v++)
                if (home[*v] != part) HMP_PUSH(self->loans, (loan){part, *v});
        }
    loan *loans = self->loans.items;
    if (loans) qsort(loans, self->loans.count, sizeof *loans, compare_loans);
    size_t distinct = 0;
    for (size_t i = 0; i < self->loans.count; i++)
        if (i == 0 || compare_loans(&loans[i], &loans[distinct - 1]) != 0) loans[distinct++] = loans[i];
    self->loans.count = distinct;
}

// A component that no cut went through stays whole.
static void bundle_uncut_components(divider *self) {
    bool *is_cut = HMP_ZEROED(&self->scratch, bool, self->component_count);
    for (size_t i = 0; i < self->loans.count; i++) is_cut[self->component[self->loans.items[i].variable]] = true;
    hmp_index *number =
        hmp_filled(&self->scratch, (size_t)self->bundle_count + (size_t)self->component_count, HMP_NONE);
    hmp_index count = 0;
    for (hmp_index n = 0; n < self->node_count; n++) {
        hmp_index *own =
            &number[is_cut[self->component[n]] ? self->bundle[n] : self->bundle_count + self->component[n]];
        if (*own == HMP_NONE) *own = count++;
        self->bundle[n] = *own;
    }
    self->bundle_count = count;
}

static void add_bundles(const void *context, hmp_graph_builder *builder) {
    const divider *self = context;
    const hmp_graph *graph = self->graph;
    const int rank = self->team->rank, ranks = self->team->size;
    int64_t end = hmp_share_start(self->node_count, rank + 1, ranks);
    for (int64_t n = hmp_share_start(self->node_count, rank, ranks); n < end; n++)
        hmp_add_work(builder, self->bundle[n], self->work[n]);
    for (int g = 0; g < graph->group_count; g++) {
        end = hmp_share_start(graph->groups[g].count, rank + 1, ranks);
        for (int64_t f = hmp_share_start(graph->groups[g].count, rank, ranks); f < end; f++) {
            const hmp_scope scope = hmp_scope_of(graph, (hmp_factor_id){g, (hmp_index)f});
            const hmp_index anchor = self->bundle[anchor_of(self, scope)];
            for (const hmp_index *v = scope.variables; v < scope.variables + scope.count; v++) {
                if (self->bundle[*v] == anchor) continue;
                hmp_add_edge(builder, anchor, self->bundle[*v], 1, 0);
                hmp_add_edge(builder, self->bundle[*v], anchor, 1, 0);
            }
        }
    }
}

static bool deal_by_partitioner(divider *self, hmp_error *error) {
    bundle_uncut_components(self);
    hmp_sliced_graph sliced = hmp_build_sliced_graph(self->team, self->bundle_count, add_bundles, self, &self->scratch);
    size_t bytes = (size_t)sliced.vertices.count * sizeof(int32_t);
    hmp_label_cut cut;
    if (!hmp_cut_sliced_graph(&sliced, self->result->part_count, &self->scratch, &cut, error)) return false;
    const int32_t *part_of = self->team->gather(self->team, cut.part, bytes, &self->scratch, &bytes);
    for (hmp_index n = 0; n < self->node_count; n++) self->result->home[n] = part_of[self->bundle[n]];
    find_loans(self);
    return true;
}

static hmp_index part_of_factor(const void *context, hmp_scope scope) {
    const divider *self = context;
    return self->result->home[anchor_of(self, scope)];
}

static hmp_index part_of_table(const void *context, hmp_scope scope) {
    const divider *self = context;
    return self->result->home[self->graph->variable_count + scope.variables[0]];
}

static void sort_by_part(const divider *self, hmp_arena *arena) {
    hmp_division *result = self->result;
    const int32_t count = result->part_count;
    result->members = hmp_bucket(result->home, self->node_count, count, arena);
    result->factors = hmp_sort_factors(self->graph, part_of_factor, self, count, arena);
    result->tables = hmp_sort_factors(result->choices, part_of_table, self, count, arena);
    result->claims = HMP_ZEROED(arena, int32_t, self->graph->variable_count);
    result->borrowed =
        (hmp_buckets){HMP_ZEROED(arena, hmp_index, count + 1), HMP_NEW(arena, hmp_index, self->loans.count)};
    for (size_t i = 0; i < self->loans.count; i++) {
        result->claims[result->borrowed.items[i] = self->loans.items[i].variable]++;
        result->borrowed.start[self->loans.items[i].part + 1]++;
    }
    for (int32_t p = 0; p < count; p++) result->borrowed.start[p + 1] += result->borrowed.start[p];
}

bool hmp_divide_graph(hmp_division *division, int32_t parts, const hmp_team *team, hmp_arena *arena, hmp_error *error) {
    divider self = {division, division->graph, team,
                    division->graph->variable_count + division->choices->variable_count};
    division->home = HMP_NEW(arena, int32_t, self.node_count);
    count_neighbours(&self);
    find_bundles(&self);
    deal_in_order(&self, HMP_MIN(parts, MOST_PARTS));
    find_loans(&self);
    const bool is_divided =
        self.loans.count <= (size_t)NARROW_CUT * (size_t)division->part_count || deal_by_partitioner(&self, error);
    if (is_divided) sort_by_part(&self, arena);
    free(self.loans.items);
    hmp_arena_free(&self.scratch);
    return is_divided;
}
