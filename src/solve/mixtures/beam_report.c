// Reads beliefs, modes and the answers to questions from the hindsight.

#include "factor/evaluate.h"
#include "message/table.h"
#include "solve/mixtures/beam_search.h"
#include "solve/mixtures/splitting.h"

#include <math.h>
#include <string.h>

static const hmp_likeness for_modes = {HMP_LIGHTEST_MODE / 2, 16}, for_sending = {1e-8, 32}, for_asking = {1e-9, 256},
                          for_checking = {1e-4, 64};
// One Gaussian that is fitted to a disc has 0.135 outside it, and its moments are still right.
static const double most_forbidden = 0.2;
// What gets through a wall goes on to places that it should not reach, so far less will do.
static const double most_crossing = 0.02;

// A belief in which each row of the hindsight has one term.
typedef struct {
    hmp_slot block;
    const double *weights;
} mixture;

// The blocks of all these variables, side by side.
static mixture mixture_on(hmp_search *search, hmp_scope scope) {
    const hmp_beam *beam = &search->back.beam;
    hmp_slot whole = {0};
    for (const hmp_slot *block = beam->slots; block < beam->slots + beam->slot_count; block++) {
        bool is_wanted = false;
        for (hmp_index i = 0; i < block->scope.count; i++)
            for (hmp_index k = 0; k < scope.count; k++) is_wanted |= block->scope.variables[i] == scope.variables[k];
        if (!is_wanted) continue;
        if (!whole.column) {
            whole = *block;
            continue;
        }
        const hmp_scope both = hmp_interleave(search, whole.scope, block->scope, &search->scratch);
        whole =
            hmp_join_blocks(&search->tangle->graph, (hmp_slot[]){whole, *block}, both, beam->count, &search->scratch);
    }
    double *weights = hmp_totals(whole.column, beam->weights, beam->count, whole.pool.count, &search->scratch);
    hmp_normalise(weights, (size_t)whole.pool.count);
    return (mixture){whole, weights};
}

static hmp_pool marginal_on(hmp_search *search, const hmp_slot *block, hmp_scope scope) {
    int *components = NULL;
    const int size = hmp_find_components_in(&search->tangle->graph, block->scope, scope, &components, &search->scratch);
    return hmp_pool_marginal(&block->pool, components, size, &search->scratch);
}

static hmp_density shortened(const hmp_pool *beliefs, const double *weights, hmp_likeness likeness, hmp_arena *arena) {
    const hmp_pool terms = hmp_shorten(beliefs, &weights, likeness, arena);
    return (hmp_density){HMP_MIXTURE, terms.size, terms.count, weights, hmp_pool_terms(&terms, arena)};
}

static void report_moment(hmp_search *search, hmp_index moment) {
    const hmp_untangled *result = search->result;
    const hmp_scope scope = {1, &search->tangle->timeline.variable[moment]};
    const mixture all = mixture_on(search, scope);
    const hmp_pool beliefs = marginal_on(search, &all.block, scope);
    const hmp_density rough = shortened(&beliefs, all.weights, for_modes, &search->scratch);
    hmp_moments(&rough, result->beliefs.values + result->beliefs.start[moment]);
    result->modes[moment] = hmp_modes_of(&rough, search->lasting, &search->scratch);
    if (!search->agenda.is_sent || !search->agenda.is_sent[moment]) return;
    hmp_density sent = shortened(&beliefs, all.weights, for_sending, &search->scratch);
    sent = hmp_copy_density(&sent, search->lasting);
    result->sent[moment] = hmp_copy(search->lasting, &sent, 1, sizeof sent);
}

static void report_joint(hmp_search *search, hmp_index message) {
    const hmp_graph *graph = &search->tangle->graph;
    const hmp_scope scope = hmp_scope_of(graph, (hmp_factor_id){graph->group_count, message});
    const mixture all = mixture_on(search, scope);
    const hmp_pool beliefs = marginal_on(search, &all.block, scope);
    const hmp_density whole = {HMP_MIXTURE, beliefs.size, beliefs.count, all.weights,
                               hmp_pool_terms(&beliefs, &search->scratch)};
    hmp_moments(&whole, search->result->joints[message]);
}

static hmp_density beliefs_on_terms(hmp_search *search, const mixture *all, hmp_factor_id factor,
                                    hmp_likeness likeness) {
    int *components = NULL;
    const int terms = hmp_find_terms(&search->tangle->graph, factor, all->block.scope, &components, &search->scratch);
    const hmp_pool read = hmp_pool_marginal(&all->block.pool, components, terms, &search->scratch);
    return shortened(&read, all->weights, likeness, &search->scratch);
}

void hmp_check_shards(hmp_search *search, hmp_factor_id factor) {
    const hmp_graph *graph = &search->tangle->graph;
    if (search->result->breaks_constraint || hmp_is_smooth_kind(graph->groups[factor.group].kind)) return;
    const mixture all = mixture_on(search, hmp_scope_of(graph, factor));
    const hmp_density beliefs = beliefs_on_terms(search, &all, factor, for_checking);
    double forbidden = 0;
    for (hmp_index k = 0; k < beliefs.count; k++) {
        const hmp_encounter encounter = {hmp_factor_at(graph, factor), hmp_term_of(&beliefs, k)};
        forbidden += beliefs.weights[k] * hmp_forbidden_share(&encounter, &search->scratch);
    }
    const bool is_walled_path = graph->groups[factor.group].kind->has_no_site && graph->groups[factor.group].count > 1;
    if (forbidden <= (is_walled_path ? most_crossing : most_forbidden)) return;
    search->result->breaks_constraint = true;
    search->result->unsettled = "a mixture could not keep to a hard constraint";
}

// The mean answer over beliefs on a block. One whose product with the real factor was not found has no say.
static double mean_answer(hmp_search *search, const mixture *cavities, hmp_factor_id question,
                          const hmp_factor_id *real) {
    const hmp_graph *graph = &search->tangle->graph;
    hmp_likeness likeness = for_asking;
    likeness.tolerance = fmax(likeness.tolerance, search->limits.tolerance);
    const hmp_density beliefs = beliefs_on_terms(search, cavities, real ? *real : question, likeness);
    const hmp_factor asked = hmp_factor_at(graph, question);
    hmp_encounter encounter = {real ? hmp_factor_at(graph, *real) : (hmp_factor){0}};
    const bool is_reversed = real && *hmp_scope_of(graph, *real).variables != *hmp_scope_of(graph, question).variables;
    double sum = 0, total = 0;
    for (hmp_index k = 0; k < beliefs.count; k++) {
        const hmp_arena mark = search->scratch;
        encounter.belief = hmp_term_of(&beliefs, k);
        encounter.importance = beliefs.weights[k] * search->limits.refit_effort;
        const double answer = hmp_expected_value(&encounter, &asked, is_reversed, &search->scratch);
        hmp_arena_rewind(&search->scratch, mark);
        if (isnan(answer)) continue;
        sum += beliefs.weights[k] * answer;
        total += beliefs.weights[k];
    }
    return sum / total;
}

// Takes the sites of the real factor out of each belief again, so that the factor itself can take their place.
static mixture without_sites(hmp_search *search, mixture all, const hmp_stand_ins *real) {
    hmp_arena *scratch = &search->scratch;
    const hmp_index count = all.block.pool.count, *sources = hmp_sources_of(&search->back)->column;
    const int size = all.block.pool.size;
    hmp_quadratic *sites = HMP_ZEROED(scratch, hmp_quadratic, count);
    for (hmp_index h = 0; h < search->back.beam.count; h++) {
        hmp_quadratic *site = &sites[all.block.column[h]];
        if (site->count) continue;
        const hmp_quadratic *rows = &real->sites[real->column[sources[h]]];
        *site = (hmp_quadratic){rows->count, HMP_NEW(scratch, double, rows->count *(size + 2))};
        for (int r = 0; r < rows->count; r++) {
            double *row = site->values + (rows->count - 1 - r) * (size + 2);
            memcpy(row, rows->values + r * (size + 2), (size_t)(size + 2) * sizeof *row);
            row[0] = -row[0];
        }
    }
    const hmp_pool messages = hmp_pool_messages(&all.block.pool, scratch);
    hmp_pool_absorb_each(&messages, sites, HMP_ZEROED(scratch, double, count), scratch);
    const hmp_pool cavities = hmp_pool_beliefs(&messages, scratch);
    for (hmp_index k = 0; k < count; k++)
        if (!(hmp_least_weight(&messages, k) > 0)) hmp_copy_member(&cavities, k, &all.block.pool, k);
    all.block.pool = cavities;
    return all;
}

static void answer(hmp_search *search, hmp_factor_id question, const hmp_stand_ins *real) {
    const hmp_graph *graph = &search->tangle->graph;
    mixture all = mixture_on(search, hmp_scope_of(graph, question));
    const hmp_factor_id *factor = real->sites ? &search->agenda.tasks[real->task].factor : NULL;
    if (factor) all = without_sites(search, all, real);
    graph->groups[question.group].answers[question.index] = mean_answer(search, &all, question, factor);
}

void hmp_report_noted(hmp_search *search, const hmp_beam_trace *trace) {
    const hmp_agenda_task *task = &search->agenda.tasks[trace->noted.task];
    if (task->kind == HMP_TASK_REPORT) report_moment(search, task->subject);
    if (task->kind == HMP_TASK_ABSORB) report_joint(search, task->factor.index);
    if (task->kind == HMP_TASK_ASK) answer(search, task->factor, &trace->noted.real);
}
