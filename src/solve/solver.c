// What every solver shares.

#include "solve/solver.h"

#include "base/grouping.h"

hmp_beliefs hmp_new_beliefs(const hmp_solver *solver, const hmp_graph *graph, hmp_arena *arena) {
    size_t *start = HMP_NEW(arena, size_t, graph->variable_count + 1), length = 0;
    start[0] = 0;
    for (hmp_index v = 0; v < graph->variable_count; v++) {
        if (v == 0 || graph->size[v] != graph->size[v - 1]) length = solver->length(graph, (hmp_scope){1, &v});
        start[v + 1] = start[v] + length;
    }
    return (hmp_beliefs){HMP_NEW(arena, double, start[graph->variable_count]), start};
}

hmp_beliefs hmp_new_moment_beliefs(const hmp_solver *solver, const hmp_graph *graph, const hmp_timeline *timeline,
                                   hmp_arena *arena) {
    hmp_index count = timeline->moment_count, *size = HMP_NEW(arena, hmp_index, count);
    for (hmp_index m = 0; m < count; m++) size[m] = graph->size[timeline->variable[m]];
    return hmp_new_beliefs(solver, &(hmp_graph){count, size, .axes = graph->axes}, arena);
}

hmp_beliefs hmp_new_point(const hmp_graph *graph, hmp_arena *arena) {
    size_t *start = hmp_run_starts(graph->size, graph->variable_count, arena);
    return (hmp_beliefs){HMP_ZEROED(arena, double, start[graph->variable_count]), start};
}

bool hmp_refuse_plan(double bytes, int64_t memory, hmp_error *error) {
    return hmp_fail(error, HMP_BAD_INPUT,
                    "the exact solution needs %s %.3g MB on one rank, and the limit is %.3g MB (--memory)",
                    bytes > (double)memory ? "at least" : "more than", bytes / 1e6, (double)memory / 1e6);
}
