// hmp batch: a result for each of many files, once or as a standing service.

#include "batch.h"

#include "io/batch/batch_index.h"
#include "io/files/draft.h"
#include "signals.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { USUAL_LARGE = 32 << 20, MOST_REASONS = 20, CLAIM_TRIES = 30 };

static bool parse_share(const char *text, void *value) {
    char *end = NULL;
    hmp_batch_share *share = value;
    long number = strtol(text, &end, 10);
    share->number = (int32_t)number;
    return *end == '/' && hmp_count_value.parse(end + 1, &share->count) && number >= 1 && number <= share->count;
}

static const hmp_value_type share_value = {"a share and their number, such as 3/8", parse_share};

static const hmp_option options[] = {
    {"output", "DIR", &hmp_text_value, "the folder for the results and their index", 'o'},
    {"list", "FILE", &hmp_text_value, "also take the inputs that this file names, one on each line"},
    {"watch", .help = "keep running, and take files as they land"},
    {"settle", "S", &hmp_duration_value,
     "with --watch, how long a file must be left alone first (default: 0.4 if its writers can be seen, or else 10)"},
    {"large", "SIZE", &hmp_size_value, "a job with this much input gets all the ranks (default: 32M)"},
    {"share", "I/N", &share_value, "do only every Nth job, as task I of an array"},
    {"no-joined-tracks", .help = "leave the table of all the tracks, which is a copy, out of the index"},
    {0},
};

static bool make_folder(const char *path, hmp_arena *arena, hmp_error *error) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        (void)mkdir(hmp_format(arena, "%.*s", (int)(slash - path), path), 0777);
    if (mkdir(path, 0777) != 0 && errno != EEXIST) return hmp_cannot_write(path, errno, error);
    return access(path, W_OK) == 0 || hmp_cannot_write(path, errno, error);
}

// The ranks of a run that has just been killed may take a moment to go.
static bool claim_share(const hmp_file_batch *batch, hmp_error *error) {
    for (int tries = 0; tries < CLAIM_TRIES; tries++, hmp_sleep(0.1, -1))
        if (hmp_ledger_claim(&batch->ledger, batch->share.number)) return true;
    return hmp_fail(error, HMP_BAD_INPUT, "%s: another batch is at work in this folder", batch->ledger.folder);
}

// Collective.
static bool open_folder(hmp_file_batch *batch, const char *folder, hmp_error *error) {
    const hmp_team *team = batch->call->team;
    if (team->rank == 0 && make_folder(folder, batch->call->arena, error) &&
        hmp_may_write_index(folder, batch->call->arena, error) && hmp_ledger_open(&batch->ledger, folder, true, error))
        claim_share(batch, error);
    if (!hmp_agree(team, error)) return false;
    if (team->rank > 0 && access(hmp_format(batch->call->arena, "%s/" HMP_LEDGER_NAME, folder), F_OK) != 0)
        hmp_fail(error, HMP_BAD_INPUT, "%s: this folder is not shared by all the ranks", folder);
    else if (team->rank > 0)
        hmp_ledger_open(&batch->ledger, folder, true, error);
    return hmp_agree(team, error);
}

static bool report(hmp_file_batch *batch, const hmp_batch_plan *plan, hmp_error *error) {
    const hmp_call *call = batch->call;
    size_t in_state[HMP_JOB_WITHDRAWN + 1] = {0}, troubles = 0;
    hmp_status status = HMP_INCOMPLETE;
    for (size_t i = 0; i < plan->listed.count; i++) {
        hmp_job_state state = hmp_ledger_state_of(&batch->ledger, plan->listed.items[i]);
        in_state[state]++;
        if (state == HMP_JOB_DONE) continue;
        hmp_ledger_entry entry = hmp_ledger_entry_of(&batch->ledger, plan->listed.items[i], call->arena);
        if (troubles++ < MOST_REASONS) hmp_note(call->monitor, "%s", hmp_describe_job(entry, call->arena));
        if (entry.record.status == HMP_FAILED) status = HMP_FAILED;
    }
    const char *folder = batch->ledger.folder;
    hmp_note(call->monitor, "%zu of %zu files are done, in %s; %zu needed no work", in_state[HMP_JOB_DONE],
             plan->listed.count, folder, plan->listed.count - plan->queued);
    return troubles == 0 || hmp_fail(error, status, "%zu failed and %zu are incomplete; `hmp show %s` says why",
                                     troubles - in_state[HMP_JOB_INCOMPLETE], in_state[HMP_JOB_INCOMPLETE], folder);
}

// Whether another task of the array has work left, and so will write the index itself.
static bool others_remain(hmp_file_batch *batch, const hmp_batch_plan *plan) {
    for (hmp_index file = 0; batch->share.count && file < plan->found.files.count; file++) {
        hmp_index job = hmp_ledger_find(&batch->ledger, HMP_BY_INPUT, hmp_name(&plan->found.files, file));
        if (job != HMP_NONE && hmp_ledger_state_of(&batch->ledger, job) <= HMP_JOB_RUNNING) return true;
    }
    return false;
}

static double end_when_dealt(void *steward, hmp_error *error) {
    (void)error;
    const hmp_file_batch *batch = steward;
    size_t undealt = hmp_jobs_undealt(batch->small);
    hmp_progress(batch->call->monitor, undealt ? "small files" : "large files",
                 1 - (double)(undealt + batch->large_jobs.count) / (double)HMP_MAX(batch->in_hand, 1));
    if (undealt == 0) hmp_end_deal(batch->small);
    return 1;
}

static bool run_once(hmp_file_batch *batch, hmp_error *error) {
    const hmp_team *team = batch->call->team;
    hmp_batch_plan plan = {0};
    if (team->rank == 0) hmp_plan_batch(batch, true, &plan, error);
    if (hmp_run_jobs(batch, end_when_dealt, batch, error) && hmp_sum(team, others_remain(batch, &plan)) == 0)
        hmp_write_index(team, &batch->ledger, batch->joins_tracks, error);
    if (error->status == HMP_OK && team->rank == 0) report(batch, &plan, error);
    hmp_batch_plan_free(&plan);
    return hmp_agree(team, error);
}

static bool serve(hmp_file_batch *batch, hmp_error *error) {
    const hmp_team *team = batch->call->team;
    if (!hmp_serve_batch(batch, error) && error->status != HMP_STOPPED) return false;
    // Only a scheduler's warning means that the service is wanted again.
    bool was_warned = hmp_sum(team, hmp_stop_signal() == SIGUSR1) > 0;
    *error = (hmp_error){0};
    return hmp_write_index(team, &batch->ledger, batch->joins_tracks, error) &&
           (!was_warned || hmp_fail(error, HMP_STOPPED, "stopped"));
}

static bool check_usage(const hmp_file_batch *batch, hmp_error *error) {
    const hmp_call *call = batch->call;
    if (!hmp_option_given(call, "output", NULL))
        return hmp_fail(error, HMP_BAD_INPUT, "batch needs a folder for its results: -o DIR");
    if (call->operand_count == 0 && !hmp_option_given(call, "list", NULL))
        return hmp_fail(error, HMP_BAD_INPUT, "batch needs files, folders or --list; see 'hmp batch --help'");
    if (batch->watches && batch->share.count)
        return hmp_fail(error, HMP_BAD_INPUT, "--watch takes every file, so it can't have a --share");
    if (!batch->watches && batch->patience != HMP_NO_TIME)
        return hmp_fail(error, HMP_BAD_INPUT, "--settle is only for --watch");
    // A fault in what all the jobs share is reported once, and not for each of them.
    const char *job = NULL;
    hmp_receipt receipt = {.is_survey = true};
    hmp_call trial = *call;
    trial.team = &hmp_solo;
    trial.operands = (const char *[]){"archive.csv"};
    trial.operand_count = 1;
    trial.receipt = &receipt;
    return !hmp_option_given(call, "job", &job) || hmp_track_command.run(&trial, error);
}

static bool wants_none(void *chooser, const char *path) {
    (void)chooser, (void)path;
    return false;
}

static bool survey(const hmp_file_batch *batch, hmp_error *error) {
    const hmp_call *call = batch->call;
    hmp_file_list found = {.wants = batch->watches && !call->receipt ? wants_none : NULL};
    if (hmp_list_batch(call, &found, error) && found.files.count == 0 && !batch->watches)
        hmp_fail(error, HMP_BAD_INPUT, "there are no files to work on");
    if (call->receipt) {
        const char **paths = HMP_NEW(call->arena, const char *, found.files.count);
        for (hmp_index i = 0; i < found.files.count; i++)
            paths[i] = hmp_format(call->arena, "%s", hmp_name(&found.files, i));
        call->receipt->inputs = (hmp_files){paths, found.files.count};
        call->receipt->kind = batch->watches ? HMP_SERVICE : batch->share.count ? HMP_ONE_JOB : HMP_MANY_JOBS;
    }
    hmp_file_list_free(&found);
    return error->status == HMP_OK;
}

static bool run(const hmp_call *call, hmp_error *error) {
    hmp_file_batch batch = {call, hmp_option_given(call, "watch", NULL),
                            !hmp_option_given(call, "no-joined-tracks", NULL), HMP_NO_TIME, USUAL_LARGE};
    hmp_option_given(call, "settle", &batch.patience);
    hmp_option_given(call, "large", &batch.large);
    hmp_option_given(call, "share", &batch.share);
    if (call->team->rank == 0 && check_usage(&batch, error)) survey(&batch, error);
    if (!hmp_agree(call->team, error) || call->receipt) return error->status == HMP_OK;

    hmp_stop_on_termination();
    hmp_stop_on_interrupt();
    const char *folder = NULL;
    hmp_option_given(call, "output", &folder);
    batch.small = hmp_dealer_new(call->team, batch.watches);
    if (open_folder(&batch, folder, error)) (batch.watches ? serve : run_once)(&batch, error);
    hmp_ledger_close(&batch.ledger);
    hmp_dealer_free(batch.small);
    free(batch.large_jobs.items);
    free(batch.is_in_hand.items);
    if (error->status != HMP_STOPPED) return error->status == HMP_OK;
    *error = (hmp_error){0};
    return hmp_fail(error, HMP_STOPPED, "stopped by a signal; the same command goes on from here");
}

const hmp_command hmp_batch_command = {
    .name = "batch",
    .summary = "Solve each of many archives, job files and models; or keep serving a folder",
    .operands = "FILE|FOLDER|PATTERN...",
    .most_operands = HMP_ANY_NUMBER,
    .options = {options},
    .passes_to = (const hmp_command *const[]){&hmp_track_command, &hmp_infer_command, NULL},
    .details = "Each file is a job of `hmp track` or `hmp infer`, and gets the options that its command takes.\n"
               "Running it again skips what is done, and redoes what has changed. DIR/index.h5 lists every file.\n"
               "\n"
               "Examples:\n"
               "  mpirun -n 16 hmp batch 2020/ -o tracks --step 10min\n"
               "  hmp batch --job ships.yaml 'ais/*/*.csv.gz' -o tracks\n"
               "  hmp batch --watch inbox -o answers\n"
               "  hmp show tracks\n",
    .collective = true,
    .can_survey = true,
    .run = run,
};
