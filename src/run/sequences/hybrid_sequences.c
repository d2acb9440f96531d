// Each sequence is a part, so that one with a second mode costs the others nothing.

#include "run/sequences/hybrid_sequences.h"

#include "model/laws/noiseless.h"
#include "run/hybrid/hybrid.h"
#include "solve/tangles/tangle.h"

#include <string.h>

enum { LONGEST_HYBRID_LAG = 8 }; // that many steps are solved jointly
static const char nothing_near[] =
    "nothing was found at which the formulas come near the data, which may be impossible";

typedef struct {
    const hmp_series *series;
    hmp_series_tables *tables;
    double *log_shares; // of each sequence's decoded choices
    hmp_error fault;    // that building or reporting a part has met
} job;

static void build_part(void *model, int32_t number, hmp_arena *arena, hmp_part *part) {
    job *work = model;
    const int64_t lag = work->tables->request.lag, delay = HMP_MAX(lag, 0);
    const hmp_unrolled steps = {work->series,       .first = number, .end = number + 1,    .tables = work->tables,
                                .lag = lag - delay, .delay = delay,  .end_step = INT64_MAX};
    hmp_unroll(steps, arena, part, &work->fault);
}

static void report_part(void *model, const hmp_part *part, const hmp_posterior *posterior, hmp_arena *scratch) {
    (void)scratch;
    job *work = model;
    const hmp_beliefs *choices = &posterior->choices;
    for (size_t i = 0; work->tables->request.decodes && i < choices->start[part->choices.variable_count]; i++)
        if (choices->values[i] != 0 && choices->values[i] != 1)
            hmp_fail(&work->fault, HMP_BAD_INPUT,
                     "%s: --task map needs every continuous variable to have a proper belief",
                     work->series->model->path);
    work->log_shares[((const hmp_unrolled *)part->model)->first] = posterior->log_share;
    hmp_report_unrolled(part, &posterior->beliefs, choices);
}

static void keep_reports(void *model, hmp_loop *loop) {
    job *work = model;
    const hmp_team *team = loop->team;
    hmp_flush_series_tables(work->tables);
    hmp_agree(team, &work->fault);
    HMP_KEEP(loop, "fault", HMP_NONE, &work->fault, 1);
    const int64_t end = hmp_own_end(team, work->series->count);
    for (int64_t sequence = hmp_own_start(team, work->series->count); sequence < end; sequence++)
        HMP_KEEP(loop, "share", sequence, &work->log_shares[sequence], 1);
}

// The Gaussian stage can neither decode choices nor revise them after their step, so those requests go to tangles.
static bool choose_messages(const hmp_request *request, hmp_model_traits traits, hmp_settings *settings,
                            hmp_error *error) {
    const bool delays_choices = traits.has_choices && request->lag > 0,
               is_open = settings->messages == HMP_AUTO_MESSAGES;
    if (is_open && delays_choices) settings->messages = traits.is_curved ? HMP_PARTICLE_MESSAGES : HMP_MIXTURE_MESSAGES;
    if (is_open && (request->decodes || (traits.has_choices && !traits.is_curved && settings->refit == HMP_AUTO_REFIT)))
        settings->messages = HMP_MIXTURE_MESSAGES;
    if (request->decodes && (!traits.has_choices || settings->messages != HMP_MIXTURE_MESSAGES))
        return hmp_fail(error, HMP_BAD_INPUT,
                        "--task map on a model that is not linear and Gaussian needs hidden "
                        "discrete variables, and mixture messages");
    if (delays_choices && settings->messages == HMP_GAUSSIAN_MESSAGES)
        return hmp_fail(error, HMP_BAD_INPUT, "--lag on a switching model needs mixture or particle messages");
    return request->lag <= LONGEST_HYBRID_LAG ||
           hmp_fail(error, HMP_BAD_INPUT, "a switching or nonlinear model may have a --lag of at most %d",
                    LONGEST_HYBRID_LAG);
}

static bool has_constraints(const hmp_model *model) {
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++) {
        if (!hmp_has_subject(law)) return true;
        for (size_t i = 0; i < hmp_entry_count(model, law); i++)
            if (law->table[i] == 0) return true;
    }
    return false;
}

// These solvers take a law with no noise for one with very little. Where all is linear, a vast misfit then proves a
// contradiction. With a curve it may only be that the search has failed.
static void judge_fit(const job *work, hmp_model_traits traits, double log_evidence, hmp_error *error) {
    const hmp_series *series = work->series;
    const bool has_answer = error->status == HMP_OK || error->status == HMP_INCOMPLETE;
    const bool has_found_nothing =
        error->status == HMP_IMPOSSIBLE && work->fault.status == HMP_OK && !has_constraints(series->model);
    hmp_error verdict = {0};
    if (!traits.is_curved && (has_answer ? log_evidence < HMP_LOG_OF_CONFLICT : has_found_nothing))
        hmp_blame_noiseless_law(series->model, &verdict);
    else if (traits.is_curved && has_found_nothing)
        hmp_fail(&verdict, HMP_BAD_INPUT, "%s: %s; start the priors nearer to it, or give the laws more noise",
                 series->model->path, nothing_near);
    else if (traits.is_curved && error->status == HMP_OK &&
             log_evidence < -HMP_ABSURD_COST * (double)hmp_flag_count(series))
        hmp_fail(&verdict, HMP_INCOMPLETE, "%s: %s", series->model->path, nothing_near);
    if (verdict.status != HMP_OK) *error = verdict;
}

static void record_run(const hmp_context *context, const job *work, const hmp_facts *solved, double log_evidence) {
    for (size_t i = 0; i < solved->keys.count; i++)
        if (strcmp(solved->keys.items[i], "log_evidence") == 0)
            hmp_record_log_weight(context->run, "log_evidence", work->series, log_evidence);
        else
            hmp_fact_text(context->run, solved->keys.items[i], solved->values.items[i]);
    if (!work->tables->request.decodes) return;
    const hmp_team *team = context->team;
    const double *own_shares = work->log_shares + hmp_own_start(team, work->series->count);
    const double log_share = hmp_sum_reals(team, own_shares, (size_t)hmp_own_count(team, work->series->count));
    hmp_record_log_weight(context->run, "log_map", work->series, log_evidence + log_share);
}

static bool solve(const hmp_context *context, job *work, hmp_model_traits traits, hmp_error *error) {
    const hmp_request *request = &work->tables->request;
    const hmp_hybrid_problem problem = {
        (int32_t)work->series->count, request->lag != HMP_NONE, work, build_part, report_part, keep_reports,
        .decodes = request->decodes};
    hmp_facts solved = {0};
    hmp_context own = *context;
    own.run = &solved;
    hmp_hybrid_outcome outcome = {0};
    hmp_solve_hybrid(&own, &problem, &outcome, error);
    if (!hmp_agree(context->team, &work->fault)) *error = work->fault;
    judge_fit(work, traits, outcome.log_evidence, error);
    record_run(context, work, &solved, outcome.log_evidence);
    hmp_facts_free(&solved);
    return error->status == HMP_OK;
}

bool hmp_infer_hybrid_series(const hmp_context *context, hmp_series_tables *tables, hmp_model_traits traits,
                             hmp_error *error) {
    const hmp_series *series = tables->series;
    hmp_context chosen = *context;
    if (!choose_messages(&tables->request, traits, &chosen.settings, error)) return false;
    hmp_arena arena = {0};
    const bool is_solved =
        solve(&chosen, &(job){series, tables, HMP_ZEROED(&arena, double, series->count)}, traits, error);
    hmp_arena_free(&arena);
    return is_solved;
}
