// Each sequence is a part, so that one with a second mode costs the others nothing.

#include "run/sequences/hybrid_sequences.h"

#include "run/hybrid/hybrid.h"
#include "run/sequences/linear_sweep.h"

enum { LONGEST_HYBRID_LAG = 8 }; // that many steps are solved jointly

typedef struct {
    const hmp_series *series;
    hmp_series_tables *tables;
    double *log_shares; // of each sequence's decoded choices
    hmp_error fault;    // that building or reporting a part has met
} job;

static void build_part(void *model, int32_t number, hmp_arena *arena, hmp_part *part) {
    job *work = model;
    const int64_t lag = work->tables->request.lag, delay = HMP_MAX(lag, 0);
    const hmp_unrolled run = {work->series,       .first = number, .end = number + 1,    .tables = work->tables,
                              .lag = lag - delay, .delay = delay,  .end_step = INT64_MAX};
    hmp_unroll(run, arena, part, &work->fault);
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

// Whether the way that a run ended points to a law with no noise that the data contradicts.
static bool suggests_conflict(const job *work, hmp_model_traits traits, double log_evidence, hmp_status status) {
    if (status == HMP_IMPOSSIBLE) return work->fault.status == HMP_OK && !has_constraints(work->series->model);
    if (status != HMP_OK && status != HMP_INCOMPLETE) return false;
    // A curve with no noise is given a trace of it, so to contradict one costs less.
    return log_evidence < (traits.is_curved && status == HMP_INCOMPLETE ? -1e9 : HMP_LOG_OF_CONFLICT);
}

// These solvers take a law with no noise for one with very little, so they cannot say which one is contradicted.
static void refuse_conflict(const hmp_model *model, hmp_error *error) {
    for (const hmp_law *law = model->laws.items + model->laws.count; law-- > model->laws.items;)
        for (int i = 0; law->spreads && i < law->case_count * law->normals->size; i++) {
            const hmp_formula spread = law->spreads[i];
            if (!spread.count || hmp_formula_degree(spread, UINT64_MAX) != HMP_STEADY ||
                hmp_formula_value(spread, NULL, NULL) != 0)
                continue;
            *error = (hmp_error){0};
            hmp_fail(error, HMP_IMPOSSIBLE,
                     "%s: the evidence is impossible: this or an earlier law with no noise rules it out", law->origin);
            return;
        }
}

static bool solve(const hmp_context *context, job *work, hmp_model_traits traits, hmp_error *error) {
    const hmp_request *request = &work->tables->request;
    const int64_t count = work->series->count;
    const hmp_hybrid_problem problem = {(int32_t)count, request->lag != HMP_NONE,   work, build_part, report_part,
                                        keep_reports,   .decodes = request->decodes};
    hmp_hybrid_outcome outcome = {0};
    hmp_solve_hybrid(context, &problem, &outcome, error);
    const hmp_team *team = context->team;
    if (!hmp_agree(team, &work->fault)) *error = work->fault;
    if (suggests_conflict(work, traits, outcome.log_evidence, error->status))
        refuse_conflict(work->series->model, error);
    const int64_t first = hmp_own_start(team, count);
    const size_t own = (size_t)hmp_own_count(team, count);
    if (request->decodes)
        hmp_fact_real(context->run, "log_map",
                      outcome.log_evidence + hmp_sum_reals(team, work->log_shares + first, own));
    return error->status == HMP_OK;
}

bool hmp_infer_hybrid_series(const hmp_context *context, hmp_series_tables *tables, hmp_model_traits traits,
                             hmp_error *error) {
    const hmp_series *series = tables->series;
    hmp_context chosen = *context;
    if (!choose_messages(&tables->request, traits, &chosen.settings, error) ||
        !hmp_check_unrolling(context, series, hmp_longest_sequence(series), error))
        return false;
    hmp_arena arena = {0};
    const bool is_solved =
        solve(&chosen, &(job){series, tables, HMP_ZEROED(&arena, double, series->count)}, traits, error);
    hmp_arena_free(&arena);
    return is_solved;
}
