// A graph of tables as a method that moves one variable at a time sees it: from each variable to its tables.
#pragma once

#include "base/grouping.h"
#include "graph/graph.h"

typedef struct {
    hmp_scope scope;
    const double *log_weights;
    bool has_zeros;
} hmp_log_table;

typedef struct {
    hmp_index variable_count, table_count;
    const hmp_index *states;
    const size_t *first_state; // [variable_count + 1]
    hmp_index most_states, widest_scope;
    hmp_log_table *tables;
    hmp_buckets tables_of; // each variable
} hmp_blankets;

hmp_blankets hmp_find_blankets(const hmp_graph *graph, hmp_arena *arena);
