// Choices that share no table are weighed one by one, and the others by the table solver.

#include "solve/sites/choices.h"

#include "base/grouping.h"
#include "factor/kind.h"
#include "message/table.h"

#include <math.h>
#include <string.h>

// The least likelihood, relative to a choice's best, so that a marginal can be divided by it again.
static const double least_log_likelihood = -300;

static void list_tables(hmp_choices *choices, hmp_arena *arena) {
    const hmp_graph *graph = choices->graph;
    hmp_index count = 0, *last = HMP_ZEROED(arena, hmp_index, hmp_factor_count(graph));
    choices->tables = HMP_NEW(arena, hmp_factor_id, hmp_factor_count(graph));
    for (int g = 0; g < graph->group_count; g++)
        for (hmp_index f = 0; f < graph->groups[g].count; f++, count++) {
            hmp_scope scope = hmp_scope_of(graph, choices->tables[count] = (hmp_factor_id){g, f});
            for (hmp_index i = 0; i < scope.count; i++) last[count] = HMP_MAX(last[count], scope.variables[i]);
            choices->is_coupled |= scope.count > 1;
        }
    choices->ending = hmp_bucket(last, count, graph->variable_count, arena);
}

static bool plan_coupled(hmp_choices *choices, int64_t memory, hmp_arena *arena, hmp_error *error) {
    const hmp_graph *graph = choices->graph;
    const hmp_index count = graph->variable_count;
    hmp_index *entry = HMP_NEW(arena, hmp_index, count);
    for (hmp_index c = 0; c < count; c++) entry[c] = (hmp_index)choices->start[c];
    choices->weighted = *graph;
    hmp_factors *groups = choices->weighted.groups = HMP_NEW(arena, hmp_factors, ++choices->weighted.group_count);
    memcpy(groups, graph->groups, (size_t)graph->group_count * sizeof *groups);
    groups[graph->group_count] = (hmp_factors){
        &hmp_table_factor, count, 1, hmp_sets_new(count, arena), {HMP_ZEROED(arena, double, choices->start[count])},
        .entry = entry};
    choices->solver = hmp_tables(HMP_SUM_PRODUCT);
    hmp_arena scratch = {0};
    const hmp_solver *solver = &choices->solver.solver;
    choices->region = solver->plan(solver, &choices->weighted, memory, arena, &scratch, error);
    hmp_arena_free(&scratch);
    return choices->region != NULL;
}

bool hmp_start_choices(hmp_choices *choices, const hmp_graph *graph, int64_t memory, hmp_arena *arena,
                       hmp_error *error) {
    const hmp_index count = graph->variable_count;
    *choices = (hmp_choices){graph, hmp_run_starts(graph->size, count, arena)};
    choices->log_prior = HMP_ZEROED(arena, double, choices->start[count]);
    choices->log_likelihood = HMP_ZEROED(arena, double, choices->start[count]);
    list_tables(choices, arena);
    for (hmp_index c = 0; c < count; c++) hmp_predict_choice(choices, c, arena);
    return !choices->is_coupled || plan_coupled(choices, memory, arena, error);
}

double hmp_choice_marginal(const hmp_choices *choices, hmp_index choice, double *probabilities) {
    const size_t first = choices->start[choice], count = choices->start[choice + 1] - first;
    for (size_t s = 0; s < count; s++)
        probabilities[s] = choices->log_prior[first + s] + choices->log_likelihood[first + s];
    double best = probabilities[hmp_heaviest(probabilities, count)];
    for (size_t s = 0; s < count; s++) probabilities[s] = best > -INFINITY ? exp(probabilities[s] - best) : 0;
    return best + log(hmp_normalise(probabilities, count));
}

// Sums a table over the marginals of its other choices.
static void add_prediction(hmp_choices *choices, hmp_index choice, hmp_factor_id id, hmp_arena *scratch) {
    const hmp_graph *graph = choices->graph;
    const hmp_scope scope = hmp_scope_of(graph, id);
    const double *table = hmp_table_of(graph, id);
    if (scope.count > 1) {
        hmp_index *state = HMP_ZEROED(scratch, hmp_index, scope.count),
                  *size = HMP_NEW(scratch, hmp_index, scope.count);
        double **marginal = HMP_NEW(scratch, double *, scope.count);
        hmp_index own = 0;
        for (hmp_index i = 0; i < scope.count; i++) {
            size[i] = graph->size[scope.variables[i]];
            hmp_choice_marginal(choices, scope.variables[i], marginal[i] = HMP_NEW(scratch, double, size[i]));
            if (scope.variables[i] == choice) own = i;
        }
        double *sum = HMP_ZEROED(scratch, double, size[own]);
        do {
            double weight = *table++;
            for (hmp_index i = 0; i < scope.count; i++) weight *= i == own ? 1 : marginal[i][state[i]];
            sum[state[own]] += weight;
        } while (hmp_next_state(state, size, scope.count));
        table = sum;
    }
    for (hmp_index s = 0; s < graph->size[choice]; s++) choices->log_prior[choices->start[choice] + s] += log(table[s]);
}

void hmp_predict_choice(hmp_choices *choices, hmp_index choice, hmp_arena *scratch) {
    const hmp_arena mark = *scratch;
    for (size_t s = choices->start[choice]; s < choices->start[choice + 1]; s++) choices->log_prior[s] = 0;
    for (hmp_index i = choices->ending.start[choice]; i < choices->ending.start[choice + 1]; i++)
        add_prediction(choices, choice, choices->tables[choices->ending.items[i]], scratch);
    hmp_arena_rewind(scratch, mark);
}

double hmp_predicted_evidence(const hmp_choices *choices, hmp_arena *scratch) {
    const hmp_arena mark = *scratch;
    double *probabilities = HMP_NEW(scratch, double, choices->start[choices->graph->variable_count]), sum = 0;
    for (hmp_index c = 0; c < choices->graph->variable_count; c++)
        sum += hmp_choice_marginal(choices, c, probabilities);
    hmp_arena_rewind(scratch, mark);
    return sum;
}

void hmp_weigh_choices(hmp_choices *choices, hmp_arena *scratch) {
    if (!choices->is_coupled) {
        choices->log_evidence = hmp_predicted_evidence(choices, scratch);
        return;
    }
    const hmp_graph *graph = choices->graph;
    double *likelihood = choices->weighted.groups[graph->group_count].column[0], log_scale = 0;
    for (hmp_index c = 0; c < graph->variable_count; c++) {
        const double *logs = choices->log_likelihood + choices->start[c];
        double best = logs[hmp_heaviest(logs, (size_t)graph->size[c])];
        for (hmp_index s = 0; s < graph->size[c]; s++)
            likelihood[choices->start[c] + s] = exp(fmax(logs[s] - best, least_log_likelihood));
        log_scale += best;
    }
    const hmp_arena mark = *scratch;
    const hmp_solver *solver = &choices->solver.solver;
    hmp_pass pass = {&choices->weighted, choices->region};
    solver->collect(&pass, scratch);
    hmp_beliefs marginals = hmp_new_beliefs(solver, &choices->weighted, scratch);
    solver->distribute(&pass, &marginals);
    for (size_t s = 0; s < choices->start[graph->variable_count]; s++)
        choices->log_prior[s] = log(marginals.values[s] / likelihood[s]);
    choices->log_evidence = pass.evidence.log_evidence + log_scale;
    hmp_arena_rewind(scratch, mark);
}
