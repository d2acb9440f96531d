// Variables that determine each other are joined into sets, and those with a prior are joined to the ground.

#include "anchors.h"

#include "base/dense.h"
#include "base/grouping.h"
#include "factor/evaluate.h"

static const double least_independence = 1e-4; // of a column from those before it, as a share of its length

// Whether the factor would determine the `size` terms from `first` on, if the others were known.
static bool determines(const hmp_graph *graph, hmp_factor_id id, int first, int size, hmp_arena *scratch) {
    const hmp_factors *group = &graph->groups[id.group];
    const int terms = hmp_factor_at(graph, id).terms, rows = group->kind->linear.rows;
    if (rows < size) return false;
    hmp_arena_reset(scratch);
    double *squares = HMP_ZEROED(scratch, double, size *size);
    const double *row = hmp_stored_rows(group, hmp_entry_of(group, id.index), terms);
    for (int r = 0; r < rows; r++, row += terms + 2) hmp_add_outer(squares, row[0] > 0, row + 1 + first, size);
    double *root = hmp_copy(scratch, squares, (size_t)size * (size_t)size, sizeof *root);
    hmp_cholesky(root, size);
    for (int i = 0; i < size * size; i += size + 1)
        if (!(squares[i] > 0 && root[i] > least_independence * sqrt(squares[i]))) return false;
    return true;
}

bool hmp_is_anchored(const hmp_graph *graph) {
    hmp_arena arena = {0}, scratch = {0};
    const hmp_index ground = graph->variable_count;
    hmp_index *sets = hmp_sets_new(ground + 1, &arena), joins = 0;
    for (hmp_factor_id id = {0}; id.group < graph->group_count; id.group++) {
        const hmp_factors *group = &graph->groups[id.group];
        for (id.index = 0; group->arity <= 2 && id.index < group->count && joins < ground; id.index++) {
            const hmp_index *scope = hmp_scope_of(graph, id).variables, a = scope[0];
            const hmp_index b = group->arity == 2 ? scope[1] : ground;
            if (determines(graph, id, 0, graph->size[a], &scratch) &&
                (b == ground || determines(graph, id, graph->size[a], graph->size[b], &scratch)))
                joins += hmp_sets_join(sets, a, b);
        }
    }
    hmp_arena_free(&scratch);
    hmp_arena_free(&arena);
    return joins == ground;
}
