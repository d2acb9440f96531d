// The standing service. Between its turns at dealing, rank 0 looks for files and keeps the index up to date.

#include "batch.h"

#include "io/batch/batch_index.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static const hmp_time tick = HMP_SECOND / 10;         // between looks at the watched folders
static const hmp_time longest_wait = 60 * HMP_SECOND; // of a large job, for the small ones to finish

typedef struct {
    hmp_file_batch *batch;
    hmp_batch_plan plan;
    bool has_planned;
    uint64_t folders_stamp;
    hmp_time next_look, next_scan;
    hmp_time large_since; // when the first large job began to wait, or 0

    pid_t indexer; // writes the index meanwhile, so that no job waits for that
    int64_t bytes_indexed;
    hmp_time index_start, next_index;
} service;

static void note_outcome(void *listener, hmp_index job, hmp_ledger_entry entry) {
    service *self = listener;
    hmp_file_batch *batch = self->batch;
    if (!hmp_is_in_hand(batch, job) || entry.record.state == HMP_JOB_RUNNING) return;
    batch->is_in_hand.items[job] = false;
    batch->in_hand--;
    if (entry.record.state == HMP_JOB_QUEUED) { // it was given back
        self->next_scan = 0;
        return;
    }
    hmp_arena arena = {0};
    hmp_note(batch->call->monitor, "%s", hmp_describe_job(entry, &arena));
    hmp_arena_free(&arena);
}

static uint64_t stamp_folders(const hmp_names *folders) {
    uint64_t sum = 0;
    for (hmp_index i = 0; i < folders->count; i++)
        sum += hmp_stamp_files((hmp_files){(const char *[]){hmp_name(folders, i)}, 1}).hash;
    return sum;
}

// It gets a tenth of one core at most, however long the index grows.
static void tend_index(service *self) {
    hmp_time now = hmp_clock();
    if (self->indexer > 0 && waitpid(self->indexer, NULL, WNOHANG) == 0) return;
    if (self->indexer > 0) self->next_index = self->index_start + 10 * (now - self->index_start);
    self->indexer = 0;
    if (now < self->next_index || self->bytes_indexed == self->batch->ledger.bytes_read) return;
    self->bytes_indexed = self->batch->ledger.bytes_read;
    self->index_start = now;
    if ((self->indexer = hmp_fork_helper()) != 0) return;
    self->batch->ledger.listen = NULL;
    hmp_error error = {0};
    if (!hmp_write_index(&hmp_solo, &self->batch->ledger, self->batch->joins_tracks, &error))
        hmp_note(self->batch->call->monitor, "%s", error.message);
    _exit(0);
}

// Folders are polled, since no event tells of what other machines write. A new file changes its folder's stamp. One
// that is written over does not, so there is also a scan now and then: as seldom as keeps it to 0.2% of a core.
// However often files land, scans leave three quarters of the time for dealing.
static void look_for_files(service *self, hmp_error *error) {
    hmp_batch_plan *plan = &self->plan;
    const hmp_time start = hmp_clock();
    const uint64_t stamp = stamp_folders(&plan->found.folders);
    self->next_look = start + tick;
    if (!plan->is_waiting && stamp == self->folders_stamp && start < self->next_scan) return;
    hmp_batch_plan_free(plan);
    hmp_plan_batch(self->batch, !self->has_planned, plan, error);
    self->has_planned = true;
    self->folders_stamp = stamp;
    const hmp_time taken = hmp_clock() - start;
    self->next_scan = start + HMP_MIN(500 * taken, 600 * HMP_SECOND);
    if (self->batch->in_hand > plan->queued) self->next_look = start + HMP_MAX(tick, 4 * taken);
}

static double tend(void *steward, hmp_error *error) {
    service *self = steward;
    hmp_file_batch *batch = self->batch;
    const hmp_time now = hmp_clock();
    if (now < self->next_look) return hmp_seconds(self->next_look - now);
    if (hmp_ledger_refresh(&batch->ledger, error)) look_for_files(self, error);
    tend_index(self);
    if (batch->large_jobs.count == 0 || self->large_since == 0) self->large_since = now;
    if (batch->large_jobs.count > 0 &&
        (batch->in_hand == batch->large_jobs.count || now - self->large_since > longest_wait)) {
        hmp_end_deal(batch->small);
        self->large_since = 0;
    }
    return 0;
}

bool hmp_serve_batch(hmp_file_batch *batch, hmp_error *error) {
    service self = {batch, .bytes_indexed = HMP_NONE};
    batch->ledger.listen = note_outcome;
    batch->ledger.listener = &self;
    hmp_note(batch->call->monitor, "Watching for files; the results go in %s", batch->ledger.folder);
    hmp_run_jobs(batch, tend, &self, error);
    batch->ledger.listen = NULL;
    hmp_batch_plan_free(&self.plan);
    if (self.indexer > 0 && kill(self.indexer, SIGKILL) == 0) (void)waitpid(self.indexer, NULL, 0);
    return error->status == HMP_OK;
}
