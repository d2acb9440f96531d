// The tangent's arrays, laid end to end.

#include "run/poses/tangent_tables.h"

#include "base/rows.h"

static int64_t *nowhere(hmp_index count, hmp_arena *arena) {
    int64_t *rows = HMP_NEW(arena, int64_t, count);
    for (hmp_index i = 0; i < count; i++) rows[i] = HMP_NONE;
    return rows;
}

hmp_tangent_rows hmp_new_tangent_rows(const hmp_least_squares *fit) {
    return (hmp_tangent_rows){nowhere(fit->graph->variable_count, fit->arena),
                              nowhere(hmp_factor_count(fit->graph), fit->arena)};
}

static hmp_column integers(const char *name, const char *description) {
    return (hmp_column){name, HMP_COLUMN_INTEGER, .description = description};
}

static void write_variables(const hmp_context *context, const hmp_least_squares *fit, const int64_t *states) {
    const hmp_table_form form = {
        "tangent_variables",
        {integers("size", "its components"), integers("state", "its row of tracks or poses, or -1")}};
    const hmp_rows rows = hmp_new_rows(&form, (size_t)fit->graph->variable_count, fit->arena);
    for (hmp_index v = 0; v < fit->graph->variable_count; v++) {
        rows.cells[0].integer[v] = fit->graph->size[v];
        rows.cells[1].integer[v] = states[v];
    }
    hmp_write_whole(context->sink, context->team, &rows, (size_t)fit->graph->variable_count);
}

static size_t numbers_in(const hmp_graph *tangent, int g) {
    const hmp_factors *group = &tangent->groups[g];
    if (group->count == 0) return 0;
    return (size_t)group->count *
           (size_t)(group->kind->linear.rows * (hmp_factor_at(tangent, (hmp_factor_id){g, 0}).terms + 2));
}

static void write_numbers(const hmp_context *context, const hmp_graph *tangent) {
    const hmp_table_form form = {"tangent_rows",
                                 {{"value", .description = "each row's weight, coefficients and target"}}};
    int64_t total = 0, first = 0;
    for (int g = 0; g < tangent->group_count; g++) total += (int64_t)numbers_in(tangent, g);
    hmp_declare_form(context->sink, &form, total);
    for (int g = 0; g < tangent->group_count && context->team->rank == 0; first += (int64_t)numbers_in(tangent, g++))
        hmp_write_rows(context->sink, &(hmp_rows){&form, {{tangent->groups[g].column[0]}}}, first,
                       numbers_in(tangent, g));
}

static void write_groups(const hmp_context *context, const hmp_graph *tangent, hmp_arena *arena) {
    const hmp_table_form form = {"tangent_groups",
                                 {integers("factors", "how many it has"), integers("arity", "the variables of each"),
                                  integers("rows", "of each")}};
    const hmp_rows rows = hmp_new_rows(&form, (size_t)tangent->group_count, arena);
    size_t length = 0;
    for (int g = 0; g < tangent->group_count; g++) {
        const hmp_factors *group = &tangent->groups[g];
        const int64_t values[] = {group->count, group->arity, group->kind->linear.rows};
        for (size_t c = 0; c < HMP_COUNT(values); c++) rows.cells[c].integer[g] = values[c];
        length += (size_t)group->count * (size_t)group->arity;
    }
    hmp_write_whole(context->sink, context->team, &rows, (size_t)tangent->group_count);
    int64_t *scopes = HMP_NEW(arena, int64_t, length), *next = scopes;
    for (const hmp_factors *group = tangent->groups; group < tangent->groups + tangent->group_count; group++)
        for (size_t i = 0; i < (size_t)group->count * (size_t)group->arity; i++) *next++ = group->variables[i];
    hmp_write_column(context->sink, context->team, "tangent_scopes", integers("variable", "of each factor in turn"),
                     scopes, length);
}

void hmp_write_tangent(const hmp_context *context, const hmp_least_squares *fit, hmp_tangent_rows places) {
    hmp_renew_tangent(fit);
    write_variables(context, fit, places.state);
    write_groups(context, &fit->tangent, fit->arena);
    write_numbers(context, &fit->tangent);
    hmp_write_column(context->sink, context->team, "tangent_factors",
                     integers("observation", "its row of residuals or edges, or -1"), places.observation,
                     (size_t)hmp_factor_count(fit->graph));
}
