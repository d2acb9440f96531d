// Edge-deletion BP (Choi and Darwiche) and generalised BP: how each chooses its relaxed graph, and what is reported.

#include "run/networks/approximate.h"

#include "plan/deletion.h"
#include "plan/join_graph.h"
#include "solve/tables/assignment.h"
#include "solve/tables/cases.h"

#include <math.h>
#include <string.h>

typedef struct {
    hmp_inquiry *inquiry;
    const char *name;
    hmp_edges edges;
    hmp_cost limits;
    bool takes_cases;
    hmp_compensation plan; // of the latest relaxed graph
    hmp_arena plan_arena;
    int64_t messages; // on the earlier ones
} approximation;

// The tree is solved dozens of times, so it has to be far smaller than one that is solved once.
static hmp_cost limits_for(const hmp_inquiry *inquiry) {
    int64_t given = inquiry->context->settings.cluster_limit;
    double largest = given ? (double)given : 0x1p20;
    return (hmp_cost){largest, HMP_MAX(16 * largest, 0x1p24) + 8 * hmp_table_entries(&inquiry->model.graph)};
}

static bool fits(const hmp_inquiry *inquiry) {
    const hmp_settings *settings = &inquiry->context->settings;
    return inquiry->ordering.cost.largest <= limits_for(inquiry).largest &&
           hmp_is_affordable(inquiry->ordering.cost, settings);
}

static approximation begin(hmp_inquiry *inquiry, const char *name) {
    return (approximation){inquiry, name, hmp_list_edges(&inquiry->model.graph, &inquiry->arena), limits_for(inquiry)};
}

static void drop_plan(approximation *at) {
    at->messages += at->plan.region ? 2 * at->plan.passes * at->plan.region->message_count : 0;
    hmp_arena_free(&at->plan.scratch);
    hmp_arena_free(&at->plan_arena);
    at->plan = (hmp_compensation){0};
}

static bool make_plan(approximation *at, hmp_relaxed relaxed, hmp_error *error) {
    const hmp_context *context = at->inquiry->context;
    hmp_plan_compensation(relaxed, hmp_memory_limit(&context->settings), &at->plan_arena, &at->plan, error);
    at->plan.team = context->team;
    at->plan.monitor = context->monitor;
    at->plan.error = error;
    hmp_enter(context->monitor, HMP_SOLVING);
    return hmp_agree(context->team, error);
}

// How many passes over the planned graph take about so many nanoseconds.
static double passes_within(const approximation *at, double steps) {
    const hmp_graph *graph = &at->plan.relaxed.graph;
    double sent = (double)at->plan.start[graph->message_count];
    return steps / (2 * at->plan.cost.work + 200.0 * graph->variable_count + 30 * sent + 1);
}

static hmp_compensation_run iteration_for(const approximation *at) {
    int32_t rounds = at->inquiry->context->settings.rounds;
    if (rounds == 0) rounds = (int32_t)HMP_MIN(HMP_MAX(passes_within(at, 1e10), 300), 10000);
    return (hmp_compensation_run){HMP_SUM_PRODUCT, rounds, at->inquiry->question->damping, 1e-8};
}

static hmp_beliefs beliefs_of_speakers(approximation *at) {
    const hmp_graph *graph = at->edges.graph;
    hmp_beliefs beliefs = hmp_new_beliefs(&at->plan.tables.solver, graph, &at->inquiry->arena);
    for (hmp_index v = 0; v < graph->variable_count; v++)
        memcpy(beliefs.values + beliefs.start[v],
               at->plan.beliefs.values + at->plan.beliefs.start[at->plan.relaxed.speaker[v]],
               (size_t)graph->size[v] * sizeof(double));
    return beliefs;
}

// If the relaxed graph allows nothing, nor does the original.
static bool blame_copy(const approximation *at, hmp_error *error) {
    const hmp_graph *graph = &at->plan.relaxed.graph;
    return hmp_blame_variable(&at->inquiry->model, at->plan.relaxed.origin[hmp_stateless(graph, &at->plan.beliefs)],
                              error);
}

static bool find_marginals(approximation *at, hmp_answer *answer, hmp_error *error) {
    hmp_compensation_run iteration = iteration_for(at);
    hmp_cases cases = hmp_solve_by_cases(&at->plan, iteration, at->takes_cases ? passes_within(at, 2e9) : 0);
    double residual = cases.residual;
    if (error->status != HMP_OK) return false;
    if (cases.log_weight == -INFINITY) return blame_copy(at, error);
    hmp_fact_integer(at->inquiry->context->run, "cases", cases.count);
    hmp_fact_real(at->inquiry->context->run, "residual", residual);
    if (residual > 100 * iteration.tolerance) // it aims lower than it needs to
        answer->unsettled = hmp_format(&answer->arena, "%s did not converge in %d rounds: beliefs still differ by %.2g",
                                       at->name, iteration.rounds, residual);
    hmp_beliefs beliefs = beliefs_of_speakers(at);
    return hmp_conclude(at->inquiry, &beliefs, cases.log_weight, answer, error);
}

static bool find_assignment(approximation *at, hmp_answer *answer, hmp_error *error) {
    const hmp_graph *graph = at->edges.graph;
    hmp_compensation_run iteration = iteration_for(at);
    hmp_assignment found = hmp_find_assignment(&at->edges, &at->plan, iteration, &at->inquiry->arena);
    if (error->status != HMP_OK) return false;
    if (at->plan.log_weight == -INFINITY) return blame_copy(at, error);
    hmp_beliefs beliefs = beliefs_of_speakers(at);
    for (hmp_index v = 0; v < graph->variable_count; v++)
        for (hmp_index state = 0; state < graph->size[v]; state++)
            beliefs.values[beliefs.start[v] + (size_t)state] = state == found.state[v];
    hmp_conclude(at->inquiry, &beliefs, 0, answer, error);
    answer->log_weight += found.log_weight;
    if (found.log_weight == -INFINITY)
        answer->unsettled = hmp_format(&answer->arena, "%s found no assignment that every factor allows", at->name);
    else if (!found.is_settled)
        answer->unsettled = hmp_format(&answer->arena, "%s did not converge in %d rounds", at->name, iteration.rounds);
    return true;
}

// Solves the planned graph, unless planning failed, and frees it.
static bool finish(approximation *at, hmp_answer *answer, hmp_error *error) {
    bool is_map = at->inquiry->question->task == HMP_TASK_MAP;
    bool is_solved = error->status == HMP_OK && (is_map ? find_assignment : find_marginals)(at, answer, error);
    hmp_index cut_edges = at->plan.relaxed.cut_edges;
    int64_t rounds = at->plan.rounds;
    double largest = at->plan.cost.largest;
    const hmp_context *context = at->inquiry->context;
    if (is_solved)
        hmp_write_rounds(context->sink, context->team, "largest difference across a cut", at->plan.log.change,
                         at->plan.log.count);
    drop_plan(at);
    if (!is_solved) return false;
    answer->is_exact = cut_edges == 0;
    hmp_facts *run = context->run;
    hmp_fact_integer(run, "parts", 1);
    hmp_fact_integer(run, "rounds", rounds);
    hmp_fact_integer(run, "variables", at->edges.graph->variable_count);
    hmp_fact_integer(run, "factors", at->edges.factor_count);
    hmp_fact_integer(run, "edges_kept", HMP_MAX(0, at->edges.count - cut_edges));
    hmp_fact_integer(run, "edges_relaxed", cut_edges);
    hmp_fact_integer(run, "edges_deleted", 0);
    hmp_fact_integer(run, "messages", at->messages);
    hmp_fact_integer(run, "bytes_sent", 0);
    hmp_fact_real(run, "largest_cluster", largest);
    return true;
}

// Rescores the deleted edges by what they cost the present approximation, if there is time to.
static bool rescore(approximation *at, const hmp_deletion *deletion, double *score) {
    const double steps = 1e9, fewest_passes = 16;
    double passes = HMP_MIN(passes_within(at, steps), 1e6);
    if (passes < fewest_passes) return true;
    hmp_compensate(&at->plan, (hmp_compensation_run){HMP_SUM_PRODUCT, (int32_t)HMP_MIN(passes, 100), NAN, 1e-3});
    if (at->plan.error->status != HMP_OK) return false;
    const double *cut_score = hmp_score_cuts(&at->plan, (hmp_index)passes, &at->plan_arena);
    for (hmp_index edge = 0; edge < at->edges.count; edge++)
        if (!deletion->is_kept[edge]) score[edge] = *cut_score++;
    return true;
}

bool hmp_solve_by_deletion(hmp_inquiry *inquiry, hmp_answer *answer, hmp_error *error) {
    if (fits(inquiry)) return hmp_solve_junction_tree(inquiry, answer, error);
    approximation at = begin(inquiry, "edge-deletion BP");
    answer->method = "edbp";
    double *score = hmp_edge_strengths(&at.edges, &inquiry->arena);
    hmp_deletion deletion = hmp_delete_to_forest(&at.edges, score, &inquiry->arena);
    // Beliefs on a bare forest are too poor to judge by, so the first edges come back on their strength alone.
    hmp_cost first_limits = {at.limits.largest / 8, at.limits.work / 8};
    hmp_index restored = hmp_restore_edges(&deletion, score, first_limits, &inquiry->arena);
    if (make_plan(&at, hmp_relax_deleted(&deletion, &at.plan_arena), error) && rescore(&at, &deletion, score)) {
        drop_plan(&at);
        hmp_enter(inquiry->context->monitor, HMP_PLANNING);
        restored += hmp_restore_edges(&deletion, score, at.limits, &inquiry->arena);
        // Cases would make it more than loopy BP, or take more rounds than were asked for.
        at.takes_cases = restored > 0 && inquiry->context->settings.rounds == 0;
        make_plan(&at, hmp_relax_deleted(&deletion, &at.plan_arena), error);
    }
    return finish(&at, answer, error);
}

// How many clusters a join graph has is not known until it is made, so they grow for as long as the work allows.
static hmp_relaxed widest_join_graph(approximation *at, const hmp_index *order) {
    double limit = HMP_MIN(at->limits.largest, at->limits.work / HMP_MAX(1, at->edges.count));
    for (;; hmp_arena_reset(&at->plan_arena)) {
        hmp_relaxed relaxed = hmp_relax_to_join_graph(&at->edges, order, limit, &at->plan_arena);
        const hmp_graph *graph = &relaxed.graph;
        double work = hmp_cost_order(graph, hmp_numbered_order(graph, &at->plan_arena), &at->plan_arena).cost.work;
        double room = at->limits.work / (work + 8 * hmp_table_entries(graph)); // an entry of a cut costs a logarithm
        if (room < 2 || limit == at->limits.largest) return relaxed;
        limit = HMP_MIN(limit * HMP_MIN(room, 4), at->limits.largest);
    }
}

bool hmp_solve_by_join_graph(hmp_inquiry *inquiry, hmp_answer *answer, hmp_error *error) {
    if (fits(inquiry)) return hmp_solve_junction_tree(inquiry, answer, error);
    approximation at = begin(inquiry, "generalised BP");
    const hmp_index *order = inquiry->ordering.order;
    make_plan(&at, widest_join_graph(&at, order ? order : hmp_numbered_order(at.edges.graph, &inquiry->arena)), error);
    return finish(&at, answer, error);
}
