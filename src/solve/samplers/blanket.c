// Lists each variable's tables, and takes their logarithms.

#include "solve/samplers/blanket.h"

#include "factor/kind.h"
#include "message/table.h"

#include <math.h>

static hmp_log_table log_table_of(const hmp_graph *graph, hmp_factor_id factor, hmp_arena *arena) {
    hmp_scope scope = hmp_scope_of(graph, factor);
    size_t length = (size_t)hmp_table_length(graph->size, scope.variables, scope.count);
    const double *weights = hmp_table_of(graph, factor);
    double *logs = HMP_NEW(arena, double, length);
    bool has_zeros = false;
    for (size_t i = 0; i < length; i++) {
        logs[i] = log(weights[i]);
        has_zeros |= weights[i] == 0;
    }
    return (hmp_log_table){scope, logs, has_zeros};
}

static hmp_buckets list_tables(const hmp_blankets *blankets, hmp_index edges, hmp_arena *arena) {
    hmp_index *variable = HMP_NEW(arena, hmp_index, edges), *table = HMP_NEW(arena, hmp_index, edges);
    for (hmp_index t = 0, edge = 0; t < blankets->table_count; t++)
        for (hmp_index i = 0; i < blankets->tables[t].scope.count; i++, edge++) {
            variable[edge] = blankets->tables[t].scope.variables[i];
            table[edge] = t;
        }
    hmp_buckets lists = hmp_bucket(variable, edges, blankets->variable_count, arena);
    for (hmp_index i = 0; i < edges; i++) lists.items[i] = table[lists.items[i]];
    return lists;
}

hmp_blankets hmp_find_blankets(const hmp_graph *graph, hmp_arena *arena) {
    hmp_blankets blankets = {.variable_count = graph->variable_count,
                             .states = graph->size,
                             .first_state = hmp_run_starts(graph->size, graph->variable_count, arena),
                             .tables = HMP_NEW(arena, hmp_log_table, hmp_factor_count(graph))};
    for (hmp_index variable = 0; variable < graph->variable_count; variable++)
        blankets.most_states = HMP_MAX(blankets.most_states, graph->size[variable]);
    hmp_index edges = 0;
    for (int group = 0; group < graph->group_count; group++) {
        blankets.widest_scope = HMP_MAX(blankets.widest_scope, graph->groups[group].arity);
        edges += graph->groups[group].count * graph->groups[group].arity;
        for (hmp_index i = 0; i < graph->groups[group].count; i++)
            blankets.tables[blankets.table_count++] = log_table_of(graph, (hmp_factor_id){group, i}, arena);
    }
    blankets.tables_of = list_tables(&blankets, edges, arena);
    return blankets;
}
