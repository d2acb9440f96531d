// A part that shares nothing is settled, untangled and reported at once, and the next is built in the same memory.
// Those that share variables are kept, and settled together.

#include "run/hybrid/hybrid.h"

#include "run/hybrid/exchange.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    const hmp_context *context;
    const hmp_hybrid_problem *problem;
    hmp_untangler untangler;
    int32_t first_part, own_count;
    hmp_staged **sharing;        // of this rank's parts, those that wait for the others
    double *log_evidence, *chi2; // of each of this rank's parts
    struct {
        bool shares, is_reported;
    } * progress; // likewise
    hmp_tally tally;
    int64_t rounds;
    hmp_round_log log;
    hmp_error doubt; // the untangler's, at a checkpoint
    hmp_arena parts, scratch;
} driver;

static hmp_stage new_stage(driver *drive, const hmp_team *team, int32_t part_count, hmp_staged **parts, int32_t count) {
    hmp_stage stage = {*drive->context,
                       part_count,
                       parts,
                       count,
                       drive->problem->filters,
                       drive->untangler.promotes,
                       &drive->parts,
                       &drive->scratch,
                       drive->untangler.share};
    stage.context.team = team;
    return stage;
}

static bool settle(driver *drive, hmp_stage *stage, hmp_error *error) {
    hmp_enter(drive->context->monitor, HMP_SOLVING);
    bool is_settled =
        hmp_settle(stage, error) && (stage->part_count == 1 || hmp_exchange_messages(&drive->untangler, stage, error));
    drive->tally.messages += stage->work.messages;
    drive->tally.bytes_sent += stage->work.bytes_sent;
    drive->rounds = HMP_MAX(drive->rounds, stage->rounds);
    hmp_merge_round_logs(&drive->log, &stage->course.log);
    return is_settled;
}

static bool finish_part(driver *drive, hmp_staged *staged, hmp_error *error) {
    hmp_posterior posterior;
    hmp_arena_reset(&drive->scratch);
    if (!hmp_untangle(&drive->untangler, staged, &posterior, &drive->scratch, error)) return false;
    drive->log_evidence[staged->number - drive->first_part] += staged->log_evidence;
    drive->progress[staged->number - drive->first_part].is_reported = true;
    hmp_enter(drive->context->monitor, HMP_WRITING);
    drive->problem->report(drive->problem->model, &staged->part, &posterior, &drive->scratch);
    hmp_enter(drive->context->monitor, HMP_SOLVING);
    return true;
}

static bool start_part(driver *drive, int32_t own, hmp_error *error) {
    const hmp_arena mark = drive->parts;
    hmp_staged *staged = HMP_ZEROED(&drive->parts, hmp_staged, 1);
    staged->number = drive->first_part + own;
    hmp_enter(drive->context->monitor, HMP_PLANNING);
    drive->problem->build(drive->problem->model, staged->number, &drive->parts, &staged->part);
    if (!drive->progress[own].shares) {
        hmp_tally_part(&drive->tally, &staged->part);
        drive->log_evidence[own] = staged->part.log_constant;
    }
    if (staged->part.shared_count > 0) {
        drive->progress[own].shares = true;
        drive->sharing[own] = staged;
        return true;
    }
    hmp_stage stage = new_stage(drive, &hmp_solo, 1, &staged, 1);
    bool is_done = settle(drive, &stage, error) && finish_part(drive, staged, error);
    drive->log_evidence[own] += stage.evidence.log_evidence;
    drive->chi2[own] = staged->is_overruled ? NAN : stage.evidence.chi2;
    hmp_arena_rewind(&drive->parts, mark);
    hmp_progress(drive->context->monitor, "solving", (own + 1.0) / drive->own_count);
    return is_done;
}

static hmp_step_outcome start_step(void *state, int32_t own, hmp_error *error) {
    driver *drive = state;
    if (drive->progress[own].is_reported && !drive->progress[own].shares) return HMP_STEP_SKIPPED;
    bool is_rebuilt = drive->progress[own].shares;
    start_part(drive, own, error);
    return is_rebuilt ? HMP_STEP_SKIPPED : HMP_STEP_DONE;
}

static hmp_step_outcome finish_step(void *state, int32_t own, hmp_error *error) {
    driver *drive = state;
    if (drive->progress[own].is_reported) return HMP_STEP_SKIPPED;
    finish_part(drive, drive->sharing[own], error);
    return HMP_STEP_DONE;
}

static void keep_parts(void *state, hmp_loop *loop) {
    driver *drive = state;
    if (!drive->problem->keep) return;
    loop->team->reduce(loop->team, &drive->rounds, 1, HMP_MAX_INT64);
    HMP_KEEP(loop, "rounds", HMP_NONE, &drive->rounds, 1);
    hmp_pool_round_logs(&drive->log, loop->team);
    HMP_KEEP(loop, "rounds", HMP_NONE, &drive->log, 1);
    hmp_keep_sums(loop, "tally", &drive->tally, sizeof drive->tally);
    hmp_keep_sums(loop, "account", &drive->untangler.account, sizeof(hmp_account));
    if (drive->untangler.doubt) hmp_fail(&drive->doubt, HMP_INCOMPLETE, "%s", drive->untangler.doubt);
    hmp_agree(loop->team, &drive->doubt);
    HMP_KEEP(loop, "doubt", HMP_NONE, &drive->doubt, 1);
    if (drive->doubt.status != HMP_OK) drive->untangler.doubt = drive->doubt.message;
    for (int32_t i = 0; i < drive->own_count; i++) {
        HMP_KEEP(loop, "part", drive->first_part + i, &drive->progress[i], 1);
        HMP_KEEP(loop, "part", drive->first_part + i, &drive->log_evidence[i], 1);
        HMP_KEEP(loop, "part", drive->first_part + i, &drive->chi2[i], 1);
    }
    drive->problem->keep(drive->problem->model, loop);
}

static bool work_through_parts(driver *drive, hmp_loop *loop, hmp_stage *stage, hmp_error *error) {
    if (!hmp_work_through(loop, drive->own_count, start_step, error)) return false;
    int64_t sharing = 0;
    for (int32_t i = 0; i < drive->own_count; i++) sharing += drive->sharing[i] != NULL;
    loop->is_steady = true;
    if (hmp_sum(loop->team, sharing) > 0 && !settle(drive, stage, error)) return false;
    // Untangling changes a part's sites, so they can be saved only if it need not be done again.
    if (!drive->problem->keep) hmp_end_loop(&stage->loop);
    return hmp_work_through(loop, drive->own_count, finish_step, error);
}

static bool solve_parts(driver *drive, hmp_hybrid_outcome *outcome, hmp_error *error) {
    const hmp_team *team = drive->context->team;
    hmp_stage stage = new_stage(drive, team, drive->problem->part_count, drive->sharing, drive->own_count);
    hmp_loop loop = {"hybrid", team, keep_parts, drive, drive->problem->keep ? drive->context->sink : NULL};
    bool is_done =
        hmp_begin_loop(&loop, drive->context->monitor, error) && work_through_parts(drive, &loop, &stage, error);
    hmp_end_loop(&stage.loop);
    hmp_end_loop(&loop);
    if (!is_done) return false;
    const size_t count = (size_t)drive->own_count;
    outcome->log_evidence = stage.evidence.log_evidence + hmp_sum_reals(team, drive->log_evidence, count);
    outcome->chi2 = stage.evidence.chi2 + hmp_sum_reals(team, drive->chi2, count);
    return isfinite(outcome->log_evidence) ||
           hmp_fail(error, HMP_BAD_INPUT, "the values or noises are so large or small that the arithmetic overflows");
}

static bool record(driver *drive, hmp_hybrid_outcome *outcome, hmp_error *error) {
    const hmp_context *context = drive->context;
    hmp_account *account = &drive->untangler.account;
    context->team->reduce(context->team, account, sizeof *account / sizeof(int64_t), HMP_SUM_INT64);
    context->team->reduce(context->team, &drive->rounds, 1, HMP_MAX_INT64);
    hmp_pool_round_logs(&drive->log, context->team);
    hmp_write_rounds(context->sink, context->team, "largest change (1 is settled)", drive->log.change,
                     drive->log.count);
    if (account->unsettled > 0)
        hmp_fail(error, HMP_INCOMPLETE,
                 "the Gaussian fits to %" PRId64 " factors had not settled after %" PRId64 " rounds",
                 account->unsettled, drive->rounds);
    if (account->grave_misfits > 0)
        hmp_fail(error, HMP_INCOMPLETE,
                 "%" PRId64 " factors are far from Gaussian, and too entangled for mixtures or particles, so beliefs "
                 "near them may be too sure; --messages gaussian accepts that",
                 account->grave_misfits);
    if (drive->untangler.doubt) hmp_fail(error, HMP_INCOMPLETE, "%s", drive->untangler.doubt);
    const bool is_settled = hmp_agree(context->team, error);
    outcome->is_exact = account->inexact == 0;

    hmp_facts *run = context->run;
    hmp_fact_text(run, "exact", outcome->is_exact ? "true" : "false");
    hmp_fact_text(run, "converged", is_settled ? "true" : "false");
    hmp_fact_real(run, "log_evidence", outcome->log_evidence);
    if (!isnan(outcome->chi2)) hmp_fact_real(run, "chi2", outcome->chi2);
    hmp_record_tally(context, drive->tally, drive->problem->part_count, HMP_MAX(drive->rounds, 1));
    hmp_fact_integer(run, "tangles", account->tangles);
    for (hmp_message_type type = 0; type < HMP_TYPE_COUNT; type++)
        if (hmp_key_of_type(type)) hmp_fact_integer(run, hmp_key_of_type(type), account->variables[type]);
    if (!drive->untangler.promotes) return is_settled;
    if (account->handed_over > 0 && context->settings.messages != HMP_AUTO_MESSAGES)
        hmp_note(context->monitor,
                 "the type of message that was asked for could not hold %" PRId64 " of the %" PRId64
                 " tangles, so they were solved with %s",
                 account->handed_over, account->tangles,
                 context->settings.messages == HMP_MIXTURE_MESSAGES ? "particles" : "mixtures");
    hmp_fact_integer(run, "misfits", account->misfits);
    if (account->misfits > 0 && account->grave_misfits == 0)
        hmp_note(context->monitor,
                 "%" PRId64 " factors that a Gaussian fits badly are too entangled for mixtures or particles, so "
                 "beliefs near them may be too sure",
                 account->misfits);
    return is_settled;
}

// To ask for the EKF or the UKF is to ask for Gaussian messages, unless others are named.
bool hmp_promotes(const hmp_settings *settings) {
    if (settings->messages != HMP_AUTO_MESSAGES) return settings->messages != HMP_GAUSSIAN_MESSAGES;
    return settings->refit != HMP_LINEARISE && settings->refit != HMP_SIGMA_POINTS;
}

bool hmp_solve_hybrid(const hmp_context *context, const hmp_hybrid_problem *problem, hmp_hybrid_outcome *outcome,
                      hmp_error *error) {
    const hmp_team *team = context->team;
    driver drive = {context,
                    problem,
                    {context, 1.0 / HMP_MAX(problem->part_count, 1), problem->filters, hmp_promotes(&context->settings),
                     problem->decodes},
                    (int32_t)hmp_own_start(team, problem->part_count)};
    drive.own_count = (int32_t)hmp_own_count(team, problem->part_count);
    drive.sharing = HMP_ZEROED(&drive.parts, hmp_staged *, drive.own_count);
    drive.log_evidence = HMP_ZEROED(&drive.parts, double, drive.own_count);
    drive.chi2 = HMP_ZEROED(&drive.parts, double, drive.own_count);
    drive.progress = hmp_allocate_zeroed(&drive.parts, (size_t)drive.own_count, sizeof *drive.progress);
    bool is_solved = solve_parts(&drive, outcome, error) && record(&drive, outcome, error);
    hmp_arena_free(&drive.parts);
    hmp_arena_free(&drive.scratch);
    return is_solved;
}
