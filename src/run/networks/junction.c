// The junction tree of a whole network, solved in parts.

#include "run/networks/junction.h"

#include "base/rows.h"
#include "message/table.h"
#include "plan/branches.h"
#include "run/exact.h"
#include "solve/tables/tables.h"

#include <math.h>
#include <string.h>

static int64_t cluster_limit(const hmp_settings *settings) {
    return settings->cluster_limit ? settings->cluster_limit : INT64_C(1) << 29;
}

bool hmp_is_affordable(hmp_cost cost, const hmp_settings *settings) {
    double limit = (double)cluster_limit(settings), total = HMP_MAX(limit, 0x1p29);
    return cost.largest <= limit && cost.stored <= total && cost.work <= 16 * total;
}

// What the queries are not connected to bears only on the log weight, so it must not cost them their exact answer.
static void try_queries_alone(hmp_inquiry *inquiry) {
    const hmp_settings *settings = &inquiry->context->settings;
    hmp_conditioned model = hmp_isolate_queries(inquiry->model.network, inquiry->question, &inquiry->arena);
    if (model.graph.variable_count == inquiry->model.graph.variable_count) return;
    hmp_ordering ordering = hmp_search_order(&model.graph, (double)cluster_limit(settings), &inquiry->arena);
    if (!hmp_is_affordable(ordering.cost, settings)) return;
    inquiry->model = model;
    inquiry->ordering = ordering;
    hmp_note(inquiry->context->monitor,
             "The part of the network that the query is not connected to is too large to solve exactly, and is left "
             "out. So there is no %s, and the evidence there is taken to be possible.",
             inquiry->question->task == HMP_TASK_MAP ? "log_map" : "log_evidence");
}

bool hmp_open_inquiry(const hmp_context *context, const hmp_network *network, const hmp_question *question,
                      hmp_inquiry *inquiry, hmp_error *error) {
    hmp_enter(context->monitor, HMP_PLANNING);
    *inquiry = (hmp_inquiry){context, question};
    if (!hmp_condition(network, question, &inquiry->arena, &inquiry->model, error)) return false;
    inquiry->ordering =
        hmp_search_order(&inquiry->model.graph, (double)cluster_limit(&context->settings), &inquiry->arena);
    if (question->query_count && !hmp_is_affordable(inquiry->ordering.cost, &context->settings))
        try_queries_alone(inquiry);
    return true;
}

bool hmp_conclude(const hmp_inquiry *inquiry, const hmp_beliefs *beliefs, double log_weight, hmp_answer *answer,
                  hmp_error *error) {
    const hmp_conditioned *model = &inquiry->model;
    if (log_weight == -INFINITY) return hmp_blame_variable(model, hmp_stateless(&model->graph, beliefs), error);
    for (hmp_index v = 0; v < model->graph.variable_count; v++)
        hmp_normalise(beliefs->values + beliefs->start[v], (size_t)model->graph.size[v]);
    answer->probability = hmp_restore_states(model, beliefs->values, 1, &answer->arena);
    answer->log_weight = model->log_weight + log_weight;
    return true;
}

typedef struct {
    hmp_branches branches;
    hmp_beliefs beliefs; // of the whole graph; zero where another rank has them
    size_t length;
} forest;

static void build(void *model, int32_t number, hmp_arena *arena, hmp_part *part) {
    *part = hmp_branch_part(&((forest *)model)->branches, number, arena);
    part->model = hmp_copy(arena, &number, 1, sizeof number);
}

static void report(void *model, const hmp_part *part, const hmp_beliefs *beliefs, hmp_arena *scratch) {
    (void)scratch;
    const forest *whole = model;
    int32_t number = *(const int32_t *)part->model;
    const hmp_index *members = whole->branches.members.items + whole->branches.members.start[number];
    for (hmp_index v = 0; v < part->graph.variable_count; v++)
        if (whole->branches.last_part[members[v]] == number)
            memcpy(whole->beliefs.values + whole->beliefs.start[whole->branches.ordering->order[members[v]]],
                   beliefs->values + beliefs->start[v], (size_t)part->graph.size[v] * sizeof(double));
}

static void keep(void *model, hmp_loop *loop) {
    const forest *whole = model;
    loop->team->reduce(loop->team, whole->beliefs.values, whole->length, HMP_MAX_DOUBLE);
    HMP_KEEP(loop, "beliefs", HMP_NONE, whole->beliefs.values, whole->length);
}

static void write_parts(const hmp_context *context, const hmp_branches *branches, hmp_arena *arena) {
    if (!context->sink || branches->part_count < 2) return;
    int64_t *sizes = HMP_NEW(arena, int64_t, branches->part_count);
    for (int32_t p = 0; p < branches->part_count; p++)
        sizes[p] = branches->members.start[p + 1] - branches->members.start[p];
    const hmp_column column = {"variables", HMP_COLUMN_INTEGER, .description = "with its copies of shared ones"};
    hmp_write_column(context->sink, context->team, "parts", column, sizes, (size_t)branches->part_count);
}

bool hmp_solve_junction_tree(hmp_inquiry *inquiry, hmp_answer *answer, hmp_error *error) {
    const hmp_context *context = inquiry->context;
    const hmp_graph *graph = &inquiry->model.graph;
    hmp_table_solver tables = hmp_tables(inquiry->question->task == HMP_TASK_MAP ? HMP_MAX_DECODED : HMP_SUM_PRODUCT);
    tables.is_ordered = true;
    tables.cluster_limit = context->settings.cluster_limit;
    int32_t parts = hmp_parts_asked(&context->settings, graph->variable_count);
    // Each part's plan is checked again. This keeps a hopeless one from being cut up at all.
    int64_t memory = (int64_t)HMP_MIN((double)hmp_memory_limit(&context->settings) * HMP_MAX(parts, 1), 0x1p62);
    if (!hmp_check_cost(inquiry->ordering.cost, tables.cluster_limit, memory, error)) return false;

    forest whole = {hmp_cut_branches(graph, &inquiry->ordering, parts, &inquiry->arena),
                    hmp_new_beliefs(&tables.solver, graph, &inquiry->arena)};
    size_t length = whole.length = whole.beliefs.start[graph->variable_count];
    memset(whole.beliefs.values, 0, length * sizeof(double));
    hmp_problem problem = {&tables.solver, whole.branches.part_count, &whole, build, report, .keep = keep};
    hmp_exact *exact = hmp_exact_new(context, &problem, &inquiry->arena);
    hmp_evidence evidence;
    bool is_solved = hmp_exact_solve(exact, &evidence, error);
    if (is_solved) hmp_exact_record(exact);
    hmp_exact_free(exact);
    if (!is_solved) return false;

    write_parts(context, &whole.branches, &inquiry->arena);
    hmp_fact_real(context->run, "largest_cluster", inquiry->ordering.cost.largest);
    context->team->reduce(context->team, whole.beliefs.values, length, HMP_MAX_DOUBLE);
    answer->is_exact = true;
    answer->method = "exact";
    return hmp_conclude(inquiry, &whole.beliefs, evidence.log_evidence, answer, error);
}
