// hmp batch: a result for each of many files, once or as a standing service.

#include "batch.h"

#include "cluster/dealer.h"
#include "io/batch/batch_index.h"
#include "io/files/draft.h"
#include "signals.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { USUAL_LARGE = 32 << 20, MOST_REASONS = 20, CLAIM_TRIES = 30 };
static const double tick = 0.1; // seconds between looks at the watched folders

extern const hmp_command hmp_track_command, hmp_infer_command;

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
    for (int tries = 0; tries < CLAIM_TRIES; tries++, hmp_sleep(tick, -1))
        if (hmp_ledger_claim(&batch->ledger, batch->share.number)) return true;
    return hmp_fail(error, HMP_BAD_INPUT, "%s: another batch is at work in this folder", batch->ledger.folder);
}

// Collective.
static bool open_folder(hmp_file_batch *batch, const char *folder, hmp_error *error) {
    const hmp_team *team = batch->call->team;
    if (team->rank == 0 && make_folder(folder, batch->call->arena, error) &&
        hmp_ledger_open(&batch->ledger, folder, true, error))
        claim_share(batch, error);
    if (!hmp_agree(team, error)) return false;
    if (team->rank > 0) hmp_ledger_open(&batch->ledger, folder, true, error);
    return hmp_agree(team, error);
}

// Collective, as are the next two.
static bool goes_on(const hmp_file_batch *batch, hmp_error *error) {
    if (hmp_stop_signal()) hmp_fail(error, HMP_STOPPED, "stopped");
    return hmp_agree(batch->call->team, error);
}

static const hmp_index *announce(const hmp_file_batch *batch, const hmp_index *jobs, size_t *count, hmp_arena *arena,
                                 hmp_error *error) {
    const hmp_team *team = batch->call->team;
    jobs = team->gather(team, jobs, *count * sizeof *jobs, arena, count);
    *count /= sizeof *jobs;
    for (size_t i = 0; i < *count; i++)
        if (jobs[i] >= batch->ledger.inputs.count)
            hmp_fail(error, HMP_BAD_INPUT, "%s: this folder is not shared by all the ranks", batch->ledger.folder);
    return jobs;
}

// Only rank 0's plan has jobs.
static bool run_plan(hmp_file_batch *batch, const hmp_batch_plan *plan, hmp_error *error) {
    const hmp_team *team = batch->call->team;
    hmp_rest(team);
    if (!goes_on(batch, error)) return false;
    hmp_arena arena = {0};
    hmp_ledger_refresh(&batch->ledger, error);
    size_t small_count = plan->small.count, large_count = plan->large.count;
    const hmp_index *small = announce(batch, plan->small.items, &small_count, &arena, error);
    const hmp_index *large = announce(batch, plan->large.items, &large_count, &arena, error);
    if (goes_on(batch, error)) hmp_deal_jobs(batch, small, small_count, error);
    for (size_t i = 0; i < large_count && goes_on(batch, error); i++) {
        hmp_progress(batch->call->monitor, "large files", (double)i / (double)large_count);
        hmp_run_job(batch, team, large[i], error);
    }
    hmp_arena_free(&arena);
    hmp_error failure = {0};
    if (!hmp_ledger_refresh(&batch->ledger, &failure)) *error = failure;
    return goes_on(batch, error);
}

static bool write_index(hmp_file_batch *batch, const hmp_team *team, hmp_error *error) {
    bool joins = !hmp_option_given(batch->call, "no-joined-tracks", NULL);
    return hmp_write_index(team, &batch->ledger, joins, error);
}

// One pass

static bool report(const hmp_file_batch *batch, const hmp_batch_plan *plan, hmp_error *error) {
    const hmp_call *call = batch->call;
    size_t in_state[HMP_JOB_WITHDRAWN + 1] = {0}, troubles = 0, ran = plan->small.count + plan->large.count;
    hmp_status status = HMP_INCOMPLETE;
    for (size_t i = 0; i < plan->listed.count; i++) {
        hmp_ledger_entry entry = hmp_ledger_entry_of(&batch->ledger, plan->listed.items[i]);
        in_state[entry.record.state]++;
        if (entry.record.state == HMP_JOB_DONE) continue;
        if (troubles++ < MOST_REASONS) hmp_note(call->monitor, "%s", hmp_explain_job(entry, call->arena));
        if (entry.record.status == HMP_FAILED) status = HMP_FAILED;
    }
    const char *folder = batch->ledger.folder;
    hmp_note(call->monitor, "%zu of %zu files are done, in %s; %zu needed no work", in_state[HMP_JOB_DONE],
             plan->listed.count, folder, plan->listed.count - ran);
    return troubles == 0 || hmp_fail(error, status, "%zu failed and %zu are incomplete; `hmp show %s` says why",
                                     troubles - in_state[HMP_JOB_INCOMPLETE], in_state[HMP_JOB_INCOMPLETE], folder);
}

// Whether another task of the array has work left, and so will write the index itself.
static bool others_remain(const hmp_file_batch *batch, const hmp_batch_plan *plan) {
    for (hmp_index job = 0; batch->share.count && job < batch->ledger.inputs.count; job++) {
        hmp_ledger_entry entry = hmp_ledger_entry_of(&batch->ledger, job);
        bool is_listed = hmp_names_find(&plan->found.files, entry.input, strlen(entry.input)) != HMP_NONE;
        if (is_listed && entry.record.state <= HMP_JOB_RUNNING) return true;
    }
    return false;
}

static bool run_once(hmp_file_batch *batch, hmp_error *error) {
    const hmp_team *team = batch->call->team;
    hmp_batch_plan plan = {0};
    if (team->rank == 0) hmp_plan_batch(batch, true, &plan, error);
    if (run_plan(batch, &plan, error) && hmp_sum(team, others_remain(batch, &plan)) == 0)
        write_index(batch, team, error);
    if (error->status == HMP_OK && team->rank == 0) report(batch, &plan, error);
    hmp_batch_plan_free(&plan);
    return hmp_agree(team, error);
}

// The service. Rank 0 watches, and the others rest.

typedef struct {
    hmp_file_batch *batch;
    hmp_batch_plan plan;
    uint64_t folders_stamp;
    hmp_time next_scan;

    pid_t indexer; // writes the index meanwhile, so that no job waits for that
    int64_t bytes_indexed;
    hmp_time index_start, next_index;
} service;

static uint64_t stamp_folders(const hmp_names *folders) {
    uint64_t sum = 0;
    for (hmp_index i = 0; i < folders->count; i++)
        sum += hmp_stamp_files((hmp_files){(const char *[]){hmp_name(folders, i)}, 1}).hash;
    return sum;
}

// It gets a tenth of one core at most, however long the index grows.
static void tend_index(service *self) {
    hmp_time now = hmp_date_now();
    if (self->indexer > 0 && waitpid(self->indexer, NULL, WNOHANG) == 0) return;
    if (self->indexer > 0) self->next_index = self->index_start + 10 * (now - self->index_start);
    self->indexer = 0;
    if (now < self->next_index || self->bytes_indexed == self->batch->ledger.bytes_read) return;
    self->bytes_indexed = self->batch->ledger.bytes_read;
    self->index_start = now;
    if ((self->indexer = hmp_fork_helper()) != 0) return;
    hmp_error error = {0};
    if (!write_index(self->batch, &hmp_solo, &error)) hmp_note(self->batch->call->monitor, "%s", error.message);
    _exit(0);
}

// Folders are polled, since no event tells of what other machines write. A new file changes its folder's stamp. One
// that is written over does not, so there is also a scan now and then: as seldom as keeps it to 0.2% of a core.
static void wait_for_work(service *self, bool first, hmp_error *error) {
    hmp_batch_plan *plan = &self->plan;
    for (; !hmp_stop_signal(); hmp_sleep(tick, -1), first = false) {
        hmp_time start = hmp_date_now();
        uint64_t stamp = stamp_folders(&plan->found.folders);
        if (first || plan->is_waiting || stamp != self->folders_stamp || start >= self->next_scan) {
            hmp_batch_plan_free(plan);
            if (!hmp_plan_batch(self->batch, first, plan, error)) return;
            self->folders_stamp = stamp;
            self->next_scan = start + HMP_MIN(500 * (hmp_date_now() - start), 600 * HMP_SECOND);
            if (plan->small.count + plan->large.count > 0) return;
        }
        tend_index(self);
    }
}

static void log_jobs(const hmp_file_batch *batch, const hmp_index *jobs, size_t count) {
    hmp_arena arena = {0};
    for (size_t i = 0; i < count; i++, hmp_arena_reset(&arena))
        hmp_note(batch->call->monitor, "%s", hmp_explain_job(hmp_ledger_entry_of(&batch->ledger, jobs[i]), &arena));
    hmp_arena_free(&arena);
}

static bool serve(hmp_file_batch *batch, hmp_error *error) {
    const hmp_team *team = batch->call->team;
    service self = {batch, .bytes_indexed = HMP_NONE};
    hmp_note(batch->call->monitor, "Watching for files; the results go in %s", batch->ledger.folder);
    for (bool first = true; error->status == HMP_OK; first = false) {
        if (team->rank == 0) wait_for_work(&self, first, error);
        if (!run_plan(batch, &self.plan, error)) break;
        log_jobs(batch, self.plan.small.items, self.plan.small.count);
        log_jobs(batch, self.plan.large.items, self.plan.large.count);
        self.plan.small.count = self.plan.large.count = 0;
        self.next_scan = 0;
        if (team->rank == 0) tend_index(&self);
    }
    hmp_batch_plan_free(&self.plan);
    if (self.indexer > 0 && kill(self.indexer, SIGKILL) == 0) (void)waitpid(self.indexer, NULL, 0);
    if (error->status != HMP_STOPPED) return false;

    // Only a scheduler's warning means that the service is wanted again.
    bool was_warned = hmp_sum(team, hmp_stop_signal() == SIGUSR1) > 0;
    *error = (hmp_error){0};
    return write_index(batch, team, error) && (!was_warned || hmp_fail(error, HMP_STOPPED, "stopped"));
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

static bool survey(const hmp_file_batch *batch, hmp_error *error) {
    const hmp_call *call = batch->call;
    hmp_file_list found = {0};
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
    hmp_file_batch batch = {call, hmp_option_given(call, "watch", NULL), HMP_NO_TIME, USUAL_LARGE};
    hmp_option_given(call, "settle", &batch.patience);
    hmp_option_given(call, "large", &batch.large);
    hmp_option_given(call, "share", &batch.share);
    if (call->team->rank == 0 && check_usage(&batch, error)) survey(&batch, error);
    if (!hmp_agree(call->team, error) || call->receipt) return error->status == HMP_OK;

    hmp_stop_on_termination();
    hmp_stop_on_interrupt();
    const char *folder = NULL;
    hmp_option_given(call, "output", &folder);
    if (open_folder(&batch, folder, error)) (batch.watches ? serve : run_once)(&batch, error);
    hmp_ledger_close(&batch.ledger);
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
