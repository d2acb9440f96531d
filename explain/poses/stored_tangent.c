// Cuts the tangent's long columns into groups of factors again.

#include "explain/poses/stored_tangent.h"

#include "explain/explanation.h"
#include "factor/evaluate.h"

#include <math.h>

enum { MOST_GROUPS = 64 };

// What is still to be taken of each column.
typedef struct {
    const int64_t *scopes, *observations;
    double *numbers;
    int64_t scope_count, factor_count, number_count;
} supply;

// Its variables must be distinct, and of the same sizes as those of the group's first factor.
static bool take_scope(const hmp_graph *graph, hmp_factors *group, hmp_index factor, supply *left) {
    hmp_index *scope = group->variables + (size_t)factor * (size_t)group->arity;
    for (int slot = 0; slot < group->arity; slot++, left->scope_count--) {
        const int64_t variable = *left->scopes++;
        if (variable < 0 || variable >= graph->variable_count) return false;
        scope[slot] = (hmp_index)variable;
        if (graph->size[variable] != graph->size[group->variables[slot]]) return false;
        for (int before = 0; before < slot; before++)
            if (scope[before] == variable) return false;
    }
    return true;
}

static bool take_rows(const hmp_graph *graph, int g, supply *left) {
    hmp_factors *group = &graph->groups[g];
    const int terms = group->count ? hmp_factor_at(graph, (hmp_factor_id){g, 0}).terms : 0;
    const int64_t length = (int64_t)group->count * group->kind->linear.rows * (terms + 2);
    if (terms > HMP_MAX_TERMS || length > left->number_count) return false;
    for (int64_t i = 0; i < length; i++)
        if (!isfinite(left->numbers[i]) || (i % (terms + 2) == 0 && left->numbers[i] < 0)) return false;
    group->column[0] = left->numbers;
    left->numbers += length;
    left->number_count -= length;
    return true;
}

// Returns the clue of each factor, or NULL.
static hmp_index *take_group(const hmp_browser *browser, const hmp_clued_graph *clued, int g, supply *left) {
    int64_t shape[3];
    for (int c = 0; c < 3; c++) {
        const hmp_paged column = hmp_browse_needed(browser, "tangent_groups",
                                                   (const char *[]){"factors", "arity", "rows"}[c], HMP_COLUMN_INTEGER);
        shape[c] = hmp_integer_in(&column, g);
    }
    const int64_t count = shape[0], arity = shape[1], rows = shape[2];
    if (count < 0 || count > left->factor_count || arity < 1 || arity > HMP_MAX_LINEAR_ARITY || rows < 1 ||
        rows > HMP_MAX_ROWS || count * arity > left->scope_count)
        return NULL;
    const hmp_factor_kind kind = {"tangent", {(int)rows}};
    hmp_factors *group = &clued->graph->groups[g];
    *group = (hmp_factors){hmp_copy(browser->arena, &kind, 1, sizeof kind), (hmp_index)count, (int)arity,
                           HMP_NEW(browser->arena, hmp_index, count * arity)};
    hmp_index *clues = HMP_NEW(browser->arena, hmp_index, count);
    for (hmp_index f = 0; f < count; f++, left->factor_count--) {
        const int64_t clue = *left->observations++;
        if (clue < HMP_NONE || clue >= clued->clue_count || !take_scope(clued->graph, group, f, left)) return NULL;
        clues[f] = (hmp_index)clue;
    }
    return take_rows(clued->graph, g, left) ? clues : NULL;
}

static bool take_graph(const hmp_browser *browser, const char *observations, hmp_stored_tangent *tangent) {
    int64_t count = 0;
    supply left = {0};
    const int64_t *sizes = hmp_whole_column(browser, "tangent_variables", "size", HMP_COLUMN_INTEGER, &count);
    tangent->state = hmp_whole_column(browser, "tangent_variables", "state", HMP_COLUMN_INTEGER, &count);
    left.scopes = hmp_whole_column(browser, "tangent_scopes", "variable", HMP_COLUMN_INTEGER, &left.scope_count);
    left.observations =
        hmp_whole_column(browser, "tangent_factors", "observation", HMP_COLUMN_INTEGER, &left.factor_count);
    left.numbers = hmp_whole_column(browser, "tangent_rows", "value", HMP_COLUMN_REAL, &left.number_count);
    const int64_t groups = hmp_rows_in(browser->result, "tangent_groups"),
                  clues = hmp_rows_in(browser->result, observations);
    if (browser->error->status != HMP_OK || groups > MOST_GROUPS ||
        HMP_MAX(count, HMP_MAX(clues, left.scope_count)) >= INT32_MAX / 2)
        return false;
    hmp_index *size = HMP_NEW(browser->arena, hmp_index, count),
              **clue_of = HMP_NEW(browser->arena, hmp_index *, groups);
    for (int64_t v = 0; v < count; v++) {
        if (sizes[v] < (tangent->state[v] == HMP_NONE ? 1 : 2) || sizes[v] > HMP_MAX_TERMS) return false;
        size[v] = (hmp_index)sizes[v];
    }
    const hmp_graph graph = {
        (hmp_index)count, size, .axes = 1, .freedom = 1, HMP_NEW(browser->arena, hmp_factors, groups), (int)groups};
    tangent->clued = (hmp_clued_graph){hmp_copy(browser->arena, &graph, 1, sizeof graph), clue_of, (hmp_index)clues};
    for (int g = 0; g < groups; g++)
        if (!(clue_of[g] = take_group(browser, &tangent->clued, g, &left))) return false;
    return true;
}

bool hmp_read_tangent(const hmp_browser *browser, const char *observations, hmp_stored_tangent *tangent) {
    if (!hmp_find_table(browser->result, "tangent_rows"))
        return hmp_cannot_explain(browser, "the hmp that wrote it did not keep its measurements; run the job again");
    return take_graph(browser, observations, tangent) ||
           hmp_fail_as_damaged(browser->result, "tangent_rows", browser->error);
}
