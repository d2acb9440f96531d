// Picks the way to solve a model from what its data hides: stretches of tables, the Gaussian solver, or hybrid
// messages.

#include "run/sequences/sequences.h"

#include "model/laws/noiseless.h"
#include "model/laws/stretch.h"
#include "run/sequences/ascent.h"
#include "run/sequences/hybrid_sequences.h"
#include "run/sequences/linear_sweep.h"
#include "run/sequences/table_sweep.h"

#include <string.h>

enum { STEPS_IN_A_BUNDLE = 2048, MOST_BLOCKS = 1024, USUAL_ROUNDS = 5000, BYTES_FOR_EACH_VARIABLE = 500 };
_Static_assert((int)STEPS_IN_A_BUNDLE <= HMP_LINEAR_STRETCH, "a bundle of several sequences is one stretch");

// How far a block has got.
typedef struct {
    int64_t finished; // sequences if they are discrete, and otherwise bundles
    hmp_trail trail;  // along the next
} progress;

// A bundle of sequences is one part. A block of bundles has one set of sums.
typedef struct {
    const hmp_context *context;
    hmp_series *series;
    hmp_series_tables *tables;  // NULL in learning
    hmp_statistics *statistics; // NULL in inference
    hmp_ascent *ascent;         // likewise

    bool is_discrete;
    hmp_table_sweep table_sweep;
    hmp_sweep linear_sweep, *sweep; // the second is one of the two
    const int64_t *first_sequence;  // of each bundle
    int32_t bundle_count, block_count;
    size_t sum_count;                // of each block: its statistics, and then its log weight
    int32_t first_block, own_blocks; // this rank's
    double *sums;
    progress *progress;
    hmp_loop loop;
    double log_weight;
    hmp_arena arena;
} job;

static hmp_step_outcome solve_block(void *state, int32_t own, hmp_error *error) {
    job *work = state;
    int64_t first = hmp_share_start(work->bundle_count, work->first_block + own, work->block_count);
    int64_t end = hmp_share_start(work->bundle_count, work->first_block + own + 1, work->block_count);
    if (work->is_discrete) first = work->first_sequence[first], end = work->first_sequence[end];
    progress *at = &work->progress[own];
    if (first + at->finished == end) return HMP_STEP_SKIPPED;
    double *sums = work->sums + (size_t)own * work->sum_count;
    if (work->statistics) work->statistics->sums = sums;
    do {
        const int64_t next = first + at->finished;
        const int64_t *bounds = work->is_discrete ? (int64_t[]){next, next + 1} : work->first_sequence + next;
        if (!hmp_sweep_along(work->sweep, bounds[0], bounds[1], &at->trail, error)) return HMP_STEP_BROKEN_OFF;
        sums[work->sum_count - 1] += at->trail.evidence.log_evidence;
        hmp_trail_reset(&at->trail);
    } while (first + ++at->finished < end && !hmp_is_meeting_due(&work->loop));
    if (first + at->finished < end) return HMP_STEP_BROKEN_OFF;
    hmp_trail_free(&at->trail);
    if (work->tables) hmp_progress(work->context->monitor, "solving", (own + 1.0) / work->own_blocks);
    return HMP_STEP_DONE;
}

static void keep_blocks(void *state, hmp_loop *loop) {
    job *work = state;
    hmp_keep_sums(loop, "tally", &work->sweep->engine.tally, sizeof(hmp_tally));
    for (int32_t i = 0, number = work->first_block; i < work->own_blocks; i++, number++) {
        HMP_KEEP(loop, "block", number, &work->progress[i].finished, 1);
        HMP_KEEP(loop, "block", number, work->sums + (size_t)i * work->sum_count, work->sum_count);
        hmp_keep_trail(loop, number, &work->progress[i].trail);
    }
    if (work->tables) hmp_flush_series_tables(work->tables);
    if (work->ascent) hmp_keep_ascent(work->ascent, loop);
}

static bool begin_blocks(job *work, hmp_error *error) {
    const hmp_team *team = work->context->team;
    work->first_block = (int32_t)hmp_own_start(team, work->block_count);
    work->own_blocks = (int32_t)hmp_own_count(team, work->block_count);
    work->sums = HMP_ZEROED(&work->arena, double, (size_t)work->own_blocks * work->sum_count);
    work->progress = HMP_ZEROED(&work->arena, progress, work->own_blocks);
    work->loop = (hmp_loop){"sequences", team, keep_blocks, work, work->context->sink};
    return hmp_begin_loop(&work->loop, work->context->monitor, error);
}

// Leaves the sums over all blocks in the statistics, and in log_weight. The blocks are then ready for another round.
static bool solve_exactly(job *work, hmp_arena *scratch, hmp_error *error) {
    const hmp_team *team = work->context->team;
    hmp_enter(work->context->monitor, HMP_SOLVING);
    if (work->is_discrete) hmp_prepare_table_sweep(&work->table_sweep, error);
    if (!hmp_work_through(&work->loop, work->own_blocks, solve_block, error)) return false;
    const size_t count = work->sum_count, bytes = (size_t)work->own_blocks * count * sizeof(double);
    double *sums = team->gather(team, work->sums, bytes, scratch, &(size_t){0});
    memset(work->sums, 0, bytes);
    for (int32_t i = 0; i < work->own_blocks; i++) work->progress[i].finished = 0;
    if (work->statistics) work->statistics->sums = sums;
    work->log_weight = sums[count - 1];
    for (size_t block = 1; block < (size_t)work->block_count; block++) {
        if (work->statistics) hmp_add_sums(work->statistics, sums + block * count);
        work->log_weight += sums[(block + 1) * count - 1];
    }
    if (work->ascent && hmp_is_trial(work->ascent)) return true;
    if (work->log_weight < HMP_LOG_OF_CONFLICT && !hmp_blame_noiseless_law(work->series->model, error)) return false;
    return isfinite(work->log_weight) ||
           hmp_fail(error, HMP_BAD_INPUT,
                    "the values or variances are so large or small that the arithmetic overflows");
}

// Whether the hidden numbers are only gaps in the data. Learning also takes any that no later step uses. A lag goes a
// step at a time, so it cannot cross a longer bridge.
static bool hides_only_gaps(const job *work) {
    const hmp_series *series = work->series;
    const hmp_model *model = series->model;
    for (hmp_index v = 0; v < (hmp_index)model->variables.count; v++) {
        const hmp_model_variable *variable = &model->variables.items[v];
        if (variable->is_discrete || !series->observed[v].is_hidden) continue;
        if (model->has_steps && !variable->recurs) return false;
        if (!hmp_is_in_data(series, v) && variable->reach >= (work->tables ? 0 : 1)) return false;
        if (work->tables && work->tables->request.lag != HMP_NONE && variable->reach > 0) return false;
    }
    return !hmp_has_kind_laws(model);
}

// Whether this many steps can be unrolled at once. It is collective, since the ranks' memories may differ.
static bool check_unrolling(const job *work, int64_t steps, hmp_error *error) {
    const double bytes = (double)steps * (double)work->series->model->variables.count * BYTES_FOR_EACH_VARIABLE;
    const int64_t memory = HMP_MIN(hmp_memory_limit(&work->context->settings), INT64_C(1) << 36);
    if (bytes > (double)memory) hmp_refuse_plan(bytes, memory, error);
    return hmp_agree(work->context->team, error);
}

static bool start_job(job *work, hmp_error *error) {
    const hmp_settings *settings = &work->context->settings;
    if (!hmp_check_spreads(work->series, error) || !hmp_compare_noiseless_laws(work->series, error)) return false;
    work->is_discrete = hmp_hides_only_states(work->series);
    const bool has_bridges = !work->is_discrete && settings->messages == HMP_AUTO_MESSAGES &&
                             settings->refit == HMP_AUTO_REFIT && hmp_traits_of(work->series, NULL).has_choices &&
                             hides_only_gaps(work) && hmp_can_bridge(work->series, &(hmp_error){0});
    work->is_discrete |= has_bridges;
    const hmp_engine engine = {.memory = hmp_memory_limit(settings), work->context->monitor};
    const hmp_sweep sweep = {work->series, work->tables, work->statistics, &work->loop, engine};
    work->table_sweep = (hmp_table_sweep){sweep, settings->cluster_limit, has_bridges};
    work->linear_sweep = hmp_linear_sweep(sweep);
    work->sweep = work->is_discrete ? &work->table_sweep.sweep : &work->linear_sweep;
    work->first_sequence = hmp_bundle_sequences(work->series, STEPS_IN_A_BUNDLE, &work->bundle_count, &work->arena);
    work->sum_count = 1 + (work->statistics ? work->statistics->start[work->series->model->laws.count] : 0);
    const size_t affordable = HMP_MAX((1 << 22) / work->sum_count, 8);
    work->block_count = (int32_t)HMP_MIN(affordable, (size_t)HMP_MIN(work->bundle_count, MOST_BLOCKS));
    const int64_t longest = hmp_longest_sequence(work->series), lag = work->tables ? work->tables->request.lag : 0;
    if (work->series->model->has_steps && longest == 0)
        return hmp_fail(error, HMP_BAD_INPUT, "%s has no steps to solve: give it data, or steps to predict by --ahead",
                        work->series->model->path);
    return work->is_discrete || check_unrolling(work, HMP_MIN(longest, lag), error);
}

static void end_job(job *work) {
    hmp_end_loop(&work->loop);
    for (int32_t i = 0; i < work->own_blocks; i++) hmp_trail_free(&work->progress[i].trail);
    hmp_table_sweep_free(&work->table_sweep);
    hmp_sweep_free(&work->linear_sweep);
    hmp_arena_free(&work->arena);
}

static bool infer_exactly(job *work, hmp_error *error) {
    hmp_arena scratch = {0};
    const bool is_solved = begin_blocks(work, error) && solve_exactly(work, &scratch, error);
    hmp_arena_free(&scratch);
    if (!is_solved) return false;
    hmp_facts *run = work->context->run;
    const bool is_sound = hmp_sum(work->context->team, work->tables->has_lost_digits) == 0;
    hmp_fact_text(run, "exact", is_sound ? "true" : "false");
    hmp_record_log_weight(run, work->is_discrete && work->tables->request.decodes ? "log_map" : "log_evidence",
                          work->series, work->log_weight);
    hmp_record_tally(work->context, work->sweep->engine.tally, work->bundle_count, 1);
    return is_sound || hmp_fail(error, HMP_INCOMPLETE,
                                "%s: rounding has spoilt the variances, since the data decides a combination of "
                                "variables far better than any one of them; give all but one a narrower prior",
                                work->series->model->path);
}

bool hmp_infer_series(const hmp_context *context, hmp_series *series, hmp_request request, hmp_error *error) {
    hmp_series_tables tables = {series, request, context->sink, context->monitor};
    job work = {context, series, &tables};
    if (start_job(&work, error)) {
        const hmp_model_traits traits = hmp_traits_of(series, request.is_wanted);
        const hmp_messages messages = context->settings.messages;
        const bool is_linear = !traits.has_choices && !traits.is_curved && messages <= HMP_GAUSSIAN_MESSAGES;
        hmp_open_series_tables(&tables, context->team);
        hmp_fact_integer(context->run, "sequences", series->count);
        if (work.is_discrete || is_linear)
            infer_exactly(&work, error);
        else if (check_unrolling(&work, hmp_longest_sequence(series), error))
            hmp_infer_hybrid_series(context, &tables, traits, error);
        hmp_close_series_tables(&tables);
        if (series->noiseless.doubted && error->status == HMP_OK)
            hmp_note(context->monitor,
                     "%s: with no noise, this may only repeat what is already known. The data then has no density, so "
                     "the result has no log_evidence",
                     series->noiseless.doubted->origin);
    }
    end_job(&work);
    return error->status == HMP_OK;
}

// A table's posterior is Dirichlet only if what it is given is always observed.
static bool check_conjugate(const hmp_series *series, const hmp_law *law, hmp_error *error) {
    if (!law->counts)
        return hmp_fail(error, HMP_BAD_INPUT,
                        "%s: --posterior needs a table with `counts`, its prior; for a mean, "
                        "make it a variable and use hmp infer",
                        law->origin);
    for (int slot = 0; slot < law->slot_count; slot++) {
        const hmp_model_variable *variable = hmp_variable_in(series->model, law, slot);
        if (series->observed[law->slots[slot].variable].has_gaps && variable->reach != HMP_NONE)
            return hmp_fail(error, HMP_BAD_INPUT, "%s: --posterior needs every value of %s, and some are missing",
                            law->origin, variable->name);
    }
    return true;
}

static bool check_learnable(const job *work, const hmp_learning *learning, hmp_error *error) {
    const hmp_model *model = work->series->model;
    const hmp_model_traits traits = hmp_traits_of(work->series, NULL);
    if (work->sum_count == 1)
        return hmp_fail(error, HMP_BAD_INPUT,
                        "%s has nothing to learn; mark a variable, as in `learn: table` or "
                        "`learn: [mean, variance]`",
                        model->path);
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++) {
        if (law->form == HMP_WEIGHT_LAW)
            return hmp_fail(error, HMP_BAD_INPUT,
                            "%s: a model with constraints or weights cannot be learnt, since "
                            "they change what the laws mean",
                            law->origin);
        if (learning->is_bayesian && law->learns && !check_conjugate(work->series, law, error)) return false;
    }
    if (work->is_discrete || (!traits.has_choices && !traits.is_curved)) return true;
    if (hides_only_gaps(work)) hmp_can_bridge(work->series, error);
    return hmp_fail(error, HMP_BAD_INPUT,
                    "%s: learning needs the hidden variables to be all discrete, or all linear and Gaussian",
                    model->path);
}

static bool expect_and_maximise(job *work, hmp_learning *learning, hmp_arena *scratch, hmp_error *error) {
    const int32_t most = work->context->settings.rounds ? work->context->settings.rounds : USUAL_ROUNDS;
    hmp_ascent *ascent = work->ascent;
    while (ascent->state.rounds < most) {
        hmp_arena_reset(scratch);
        if (!solve_exactly(work, scratch, error)) return false;
        if (learning->is_bayesian) {
            hmp_update_priors(work->statistics);
            return true;
        }
        if (!hmp_ascend(ascent, work->statistics, work->log_weight, error)) return false;
        if (ascent->state.move == HMP_AT_TOP) return hmp_check_top(ascent, work->context->monitor, error);
        hmp_progress(work->context->monitor, "learning", (double)ascent->state.rounds / most);
    }
    hmp_break_off_ascent(ascent);
    return hmp_fail(error, HMP_INCOMPLETE, "EM had not settled after %d rounds; learn from the fitted model to go on",
                    most);
}

bool hmp_learn_series(const hmp_context *context, hmp_model *model, hmp_series *series, hmp_learning *learning,
                      hmp_error *error) {
    hmp_arena scratch = {0};
    job work = {context, series};
    hmp_statistics statistics = hmp_new_statistics(model, &work.arena);
    work.statistics = &statistics;
    hmp_ascent ascent = hmp_begin_ascent(model, !hmp_hides_only_states(series), &work.arena);
    work.ascent = &ascent;
    const bool is_learnt = start_job(&work, error) && check_learnable(&work, learning, error) &&
                           begin_blocks(&work, error) && expect_and_maximise(&work, learning, &scratch, error);
    learning->rounds = ascent.state.rounds;
    learning->log_likelihood = hmp_true_log_weight(series, ascent.state.log_likelihood);
    hmp_arena_free(&scratch);
    end_job(&work);
    return is_learnt;
}
