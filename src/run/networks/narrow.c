// Runs the table solver over the parts of a sliced graph, as a tree reduction.

#include "run/networks/narrow.h"

#include "plan/postpone.h"
#include "run/exact.h"
#include "solve/tables/tables.h"

#include <math.h>

typedef struct {
    const hmp_iterative_problem *parts;
    double cluster_limit;
    hmp_error blame;
} reduction;

static void build(void *model, int32_t number, hmp_arena *arena, hmp_part *part) {
    const hmp_iterative_problem *parts = ((reduction *)model)->parts;
    parts->build(parts->model, number, arena, part);
    part->model = hmp_copy(arena, &number, 1, sizeof number);
}

static void report(void *model, const hmp_part *part, const hmp_beliefs *beliefs, hmp_arena *scratch) {
    (void)scratch;
    reduction *self = model;
    int32_t number = *(const int32_t *)part->model;
    hmp_index stateless = hmp_stateless(&part->graph, beliefs);
    hmp_error found = {0};
    if (stateless != HMP_NONE && self->parts->blame(self->parts->model, number, stateless, &found))
        hmp_fail_as(&self->blame, &found);
    for (hmp_index v = 0; v < part->graph.variable_count; v++)
        hmp_normalise(beliefs->values + beliefs->start[v], (size_t)part->graph.size[v]);
    self->parts->report(self->parts->model, number, beliefs);
}

// The variables' own keys are not negative.
static void prepare(void *model, hmp_id node, hmp_arena *arena, hmp_part *part) {
    hmp_postpone_junctions(part, -1 - node, ((reduction *)model)->cluster_limit, arena);
}

bool hmp_solve_narrow(const hmp_context *context, const hmp_iterative_problem *parts, hmp_narrow_request request,
                      double *log_weight, hmp_error *error) {
    hmp_table_solver tables = hmp_tables(request.task == HMP_TASK_MAP ? HMP_MAX_DECODED : HMP_SUM_PRODUCT);
    tables.cluster_limit = context->settings.cluster_limit;
    tables.is_thrifty = request.is_optional;
    reduction self = {parts, tables.cluster_limit ? (double)tables.cluster_limit : 0x1p26};
    hmp_problem problem = {&tables.solver, parts->part_count, &self, build, report, prepare};
    hmp_arena arena = {0};
    hmp_exact *exact = hmp_exact_new(context, &problem, &arena);
    hmp_evidence evidence = {0};
    if (hmp_exact_solve(exact, &evidence, error)) hmp_exact_record(exact);
    hmp_exact_free(exact);
    hmp_arena_free(&arena);
    *log_weight = evidence.log_evidence;
    if (*log_weight != -INFINITY) return error->status == HMP_OK;
    *error = self.blame;
    return hmp_agree(context->team, error) &&
           hmp_fail(error, HMP_IMPOSSIBLE, "the evidence is impossible: the factors allow no assignment");
}
