// The graph as one of the engine's problems: it builds each part on demand, and notes that part's beliefs.

#include "continuous.h"

#include "anchors.h"
#include "division.h"
#include "factor/evaluate.h"
#include "factor/pinned.h"
#include "flat_states.h"
#include "run/exact.h"
#include "run/hybrid/hybrid.h"
#include "solve/gaussian/gaussian.h"
#include "solve/tables/tables.h"

#include <math.h>

typedef struct {
    hmp_factor_graph *graph;
    const hmp_reduced_graph *reduced;
    hmp_division division;
    bool is_hybrid;
    hmp_index *local_variable, *local_choice; // in the part that is being built
    hmp_beliefs choices;                      // zero where another rank has them
    int64_t contradicted; // the last variable of the caller's on which a row with no noise fails, or HMP_NONE
    hmp_arena arena;
} job;

// A part's `model`: the whole graph's numbers for its variables and its choices.
typedef struct {
    int32_t number;
    hmp_index *variables, *choices;
} origins;

static void take_variables(job *work, origins *from, hmp_part *part, hmp_arena *arena) {
    const hmp_division *division = &work->division;
    const hmp_index first_choice = division->graph->variable_count;
    const hmp_scope own = hmp_bucket_of(division->members, from->number),
                    borrowed = hmp_bucket_of(division->borrowed, from->number);
    hmp_index *nodes = from->variables = HMP_NEW(arena, hmp_index, own.count + borrowed.count);
    hmp_index *size = HMP_NEW(arena, hmp_index, own.count + borrowed.count), count = 0;
    for (hmp_index i = 0, j = 0; i < own.count || j < borrowed.count; count++) {
        const bool is_own = j == borrowed.count || (i < own.count && own.variables[i] < borrowed.variables[j]);
        const hmp_index node = is_own ? own.variables[i++] : borrowed.variables[j++];
        if (node < first_choice) {
            work->local_variable[nodes[count] = node] = part->graph.variable_count++;
            size[count] = division->graph->size[node];
        } else {
            work->local_choice[nodes[count] = node - first_choice] = part->choices.variable_count++;
            size[count] = division->choices->size[nodes[count]];
        }
    }
    from->choices = nodes + part->graph.variable_count;
    part->graph.size = size;
    part->choices.size = size + part->graph.variable_count;
}

static void mark_shared(const hmp_division *division, const origins *from, hmp_part *part, hmp_arena *arena) {
    hmp_index count = 0;
    for (hmp_index v = 0; v < part->graph.variable_count; v++) count += division->claims[from->variables[v]] > 0;
    if (count == 0) return;
    hmp_shared *shared = HMP_NEW(arena, hmp_shared, count);
    uint8_t *turn = HMP_ZEROED(arena, uint8_t, part->graph.variable_count);
    for (hmp_index v = 0; v < part->graph.variable_count; v++) {
        const hmp_index whole = from->variables[v], home = division->home[whole], claims = division->claims[whole];
        if (claims == 0) continue;
        shared[part->shared_count++] = (hmp_shared){{0, whole}, v, home == from->number ? claims : -1, home};
        turn[v] = HMP_TURN_NEVER;
    }
    part->shared = shared;
    part->graph.turn = turn;
}

static void renumber_gates(const job *work, hmp_factors *group, hmp_arena *arena) {
    hmp_gate *gates = HMP_NEW(arena, hmp_gate, group->count);
    for (hmp_index f = 0; f < group->count; f++) {
        const hmp_gate whole = group->gate[group->entry[f]];
        gates[f] = (hmp_gate){work->local_choice[whole.choice], whole.state};
    }
    group->gate = gates;
}

// Mixtures and particles sweep through time. Each variable has a time of its own, and a factor that of its last.
static const hmp_timeline *timeline_of(const hmp_graph *graph, hmp_arena *arena) {
    hmp_time *time = HMP_NEW(arena, hmp_time, graph->variable_count);
    for (hmp_index v = 0; v < graph->variable_count; v++) time[v] = v * HMP_SECOND;
    hmp_index **moment_of = HMP_NEW(arena, hmp_index *, graph->group_count);
    for (int g = 0; g < graph->group_count; g++) {
        const hmp_factors *group = &graph->groups[g];
        hmp_index *moments = moment_of[g] = HMP_ZEROED(arena, hmp_index, group->count);
        const hmp_index *variable = group->variables;
        for (hmp_index f = 0; f < group->count; f++)
            for (int slot = 0; slot < group->arity; slot++, variable++) moments[f] = HMP_MAX(moments[f], *variable);
    }
    const hmp_timeline timeline = {graph->variable_count, hmp_sets_new(graph->variable_count, arena), time, moment_of};
    return hmp_copy(arena, &timeline, 1, sizeof timeline);
}

static void build(void *model, int32_t number, hmp_arena *arena, hmp_part *part) {
    job *work = model;
    origins *from = hmp_copy(arena, &(origins){number}, 1, sizeof *from);
    *part = (hmp_part){{.axes = 1, .freedom = 1}, .model = from, .choices = {.axes = 1}};
    take_variables(work, from, part, arena);
    mark_shared(&work->division, from, part, arena);
    hmp_take_factors(&part->graph, &work->division.factors, number, work->local_variable, 0, arena);
    hmp_take_factors(&part->choices, &work->division.tables, number, work->local_choice, 0, arena);
    for (int g = 0; g < part->graph.group_count; g++)
        if (part->graph.groups[g].gate) renumber_gates(work, &part->graph.groups[g], arena);
    if (work->is_hybrid) part->timeline = timeline_of(&part->graph, arena);
}

static void seek_contradiction(job *work, const hmp_part *part, const hmp_beliefs *beliefs) {
    const hmp_graph *graph = &part->graph;
    const origins *from = part->model;
    for (hmp_factor_id id = {0}; id.group < graph->group_count; id.group++) {
        const hmp_factors *group = &graph->groups[id.group];
        if (!hmp_is_plain(group) || group->count == 0) continue;
        const int rows = group->kind->linear.rows, length = hmp_factor_at(graph, (hmp_factor_id){id.group}).terms + 2;
        for (id.index = 0; id.index < group->count; id.index++) {
            const hmp_scope scope = hmp_scope_of(graph, id);
            const double *row =
                group->column[0] + (size_t)hmp_entry_of(group, id.index) * (size_t)rows * (size_t)length;
            for (int r = 0; r < rows; r++, row += length)
                if (hmp_pinned_miss(graph, beliefs, scope, row) > 0)
                    work->contradicted =
                        HMP_MAX(work->contradicted, work->reduced->origin[from->variables[*scope.variables]]);
        }
    }
}

// Collective.
static bool check_misfit(const hmp_team *team, job *work, double chi2, hmp_error *error) {
    if (chi2 < HMP_SUSPECT_CHI2) return true;
    team->reduce(team, &work->contradicted, 1, HMP_MAX_INT64);
    return work->contradicted == HMP_NONE ||
           hmp_fail(error, HMP_IMPOSSIBLE,
                    "the evidence is impossible: a row with an sd of 0, on variable %d, cannot hold with the rest",
                    (int)work->contradicted);
}

static void report_posterior(void *model, const hmp_part *part, const hmp_posterior *posterior, hmp_arena *scratch) {
    (void)scratch;
    job *work = model;
    seek_contradiction(work, part, &posterior->beliefs);
    const origins *from = part->model;
    for (hmp_index v = 0; v < part->graph.variable_count; v++)
        if (work->division.home[from->variables[v]] == from->number)
            hmp_note_belief(work->graph, work->reduced->origin[from->variables[v]],
                            posterior->beliefs.values + posterior->beliefs.start[v],
                            posterior->modes ? &posterior->modes[v] : NULL);
    for (hmp_index c = 0; c < part->choices.variable_count; c++)
        hmp_copy_belief(&work->choices, from->choices[c], &posterior->choices, c);
}

static void report_beliefs(void *model, const hmp_part *part, const hmp_beliefs *beliefs, hmp_arena *scratch) {
    report_posterior(model, part, &(hmp_posterior){*beliefs}, scratch);
}

static bool solve_exactly(const hmp_context *context, job *work, hmp_outcome *outcome, hmp_error *error) {
    const hmp_solver *solver =
        hmp_is_anchored(&work->reduced->continuous) ? &hmp_gaussian_solver : &hmp_improper_gaussian_solver;
    const hmp_problem problem = {solver, work->division.part_count, work, build, report_beliefs};
    hmp_exact *exact = hmp_exact_new(context, &problem, &work->arena);
    hmp_evidence evidence = {0};
    const bool is_solved = hmp_exact_solve(exact, &evidence, error);
    if (is_solved) hmp_exact_record(exact);
    hmp_exact_free(exact);
    *outcome = (hmp_outcome){evidence.log_evidence, .is_exact = true};
    return is_solved && check_misfit(context->team, work, evidence.chi2, error) &&
           (isfinite(evidence.log_evidence) ||
            hmp_fail(error, HMP_BAD_INPUT, "the numbers are so large or small that the arithmetic overflows"));
}

static bool solve_by_hybrid(const hmp_context *context, job *work, hmp_outcome *outcome, hmp_error *error) {
    hmp_check_flat_states(work->reduced, hmp_memory_limit(&context->settings), error);
    if (!hmp_agree(context->team, error)) return false;
    const hmp_hybrid_problem problem = {work->division.part_count, false, work, build, report_posterior};
    hmp_hybrid_outcome found = {0};
    const bool is_solved = hmp_solve_hybrid(context, &problem, &found, error);
    *outcome = (hmp_outcome){found.log_evidence, found.is_exact};
    if (!is_solved && error->status != HMP_INCOMPLETE) return false;
    hmp_error conflict = {0};
    if (check_misfit(context->team, work, -2 * found.log_evidence, &conflict)) return true;
    *error = conflict;
    return false;
}

bool hmp_solve_continuous(const hmp_context *context, const hmp_reduced_graph *reduced, hmp_factor_graph *graph,
                          hmp_error *error) {
    const hmp_graph *whole = &reduced->continuous, *choices = &reduced->cases.graph;
    job work = {graph, reduced, {whole, choices}, .contradicted = HMP_NONE};
    work.is_hybrid = choices->variable_count > 0 || context->settings.messages > HMP_GAUSSIAN_MESSAGES;
    for (int g = 0; g < whole->group_count; g++) work.is_hybrid |= !hmp_is_plain(&whole->groups[g]);
    work.local_variable = HMP_NEW(&work.arena, hmp_index, whole->variable_count);
    work.local_choice = HMP_NEW(&work.arena, hmp_index, choices->variable_count);
    const hmp_table_solver tables = hmp_tables(HMP_SUM_PRODUCT);
    work.choices = hmp_new_beliefs(&tables.solver, choices, &work.arena);
    const size_t states = work.choices.start[choices->variable_count];
    memset(work.choices.values, 0, states * sizeof(double));

    if (hmp_divide_graph(&work.division, context->settings.parts, context->team, &work.arena, error) &&
        (work.is_hybrid ? solve_by_hybrid : solve_exactly)(context, &work, &graph->answer.outcome, error)) {
        context->team->reduce(context->team, work.choices.values, states, HMP_MAX_DOUBLE);
        hmp_gather_beliefs(graph, hmp_restore_states(&reduced->cases, work.choices.values, 1, &graph->answer.arena),
                           context->team);
    }
    hmp_arena_free(&work.arena);
    return error->status == HMP_OK;
}
