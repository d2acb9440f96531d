// What the files of `hmp batch` share. Rank 0 plans the jobs that are due, and deals them; a service plans again and
// again. Between ranks, a job is named by the place of its entry in the ledger.
#pragma once

#include "cluster/dealer.h"
#include "command.h"
#include "io/batch/ledger.h"
#include "io/files/file_list.h"
#include "io/files/file_stamps.h"

extern const hmp_command hmp_track_command, hmp_infer_command;

typedef struct {
    int32_t number, count; // from 1; both 0 for all the jobs
} hmp_batch_share;

typedef struct {
    const hmp_call *call;
    bool watches, joins_tracks;
    hmp_time patience; // as hmp_is_settled takes it
    int64_t large;     // a job with this many bytes of input gets all the ranks
    hmp_batch_share share;
    hmp_ledger ledger; // only rank 0 refreshes it

    // Rank 0 queues the jobs.
    hmp_dealer *small;
    HMP_LIST(int64_t) large_jobs;
    HMP_LIST(bool) is_in_hand; // of each job: this run has queued it, and it has no outcome yet
    size_t in_hand;            // their number
} hmp_file_batch;

// False for HMP_NONE.
static inline bool hmp_is_in_hand(const hmp_file_batch *batch, hmp_index job) {
    return (size_t)job < batch->is_in_hand.count && batch->is_in_hand.items[job];
}

// batch_job.c: the job of one file

// What a job depends on.
typedef struct {
    hmp_files files;
    uint64_t recipe; // a hash of its command and options, and of any fault in them
    hmp_stamp stamp; // of both
} hmp_job_needs;

hmp_job_needs hmp_survey_job(const hmp_file_batch *batch, const char *input, hmp_arena *arena);
// The recipe that the job would have if its input were at the `former` path.
uint64_t hmp_former_recipe(const hmp_file_batch *batch, const char *input, const char *former, hmp_arena *arena);
// Collective on `team`. Runs a job, and puts its outcome in the ledger. Fails only if the batch can't go on.
bool hmp_run_job(hmp_file_batch *batch, const hmp_team *team, int64_t place, hmp_error *error);

// batch_sources.c: the files that a job ran with, and what has become of them

// Zero if there is no such file.
hmp_file_version hmp_version_of(const char *path);
// With no digest.
hmp_sources hmp_list_sources(const char *input, hmp_files files, hmp_arena *arena);
// Whether a job differs from when it got its result only in that its files are being cleared away.
bool hmp_is_cleared_away(hmp_ledger *ledger, hmp_index job, hmp_files files, hmp_arena *arena);

// batch_moves.c: inputs that have a new path

// Gives files their old jobs, if they have been moved or copied along with the results' folder.
bool hmp_follow_moves(hmp_file_batch *batch, const hmp_names *files, hmp_error *error);

// batch_plan.c: which jobs are due. Only rank 0 plans.

typedef struct {
    HMP_LIST(hmp_index) listed; // the jobs of this share's files
    size_t queued;
    bool is_waiting;     // for a file that is still being written
    hmp_file_list found; // a service leaves out those that need nothing
} hmp_batch_plan;

bool hmp_list_batch(const hmp_call *call, hmp_file_list *found, hmp_error *error);
// Queues the jobs that are due. Those that failed before are due again only in the `first` pass.
bool hmp_plan_batch(hmp_file_batch *batch, bool first, hmp_batch_plan *plan, hmp_error *error);
void hmp_batch_plan_free(hmp_batch_plan *plan);

// batch_worker.c: small jobs side by side, and large ones on all the ranks

// While small jobs are dealt, rank 0 calls this again and again. It may queue more, and it ends the deal. It returns
// the seconds until it should next be called.
typedef double hmp_batch_steward(void *steward, hmp_error *error);

// Collective. Runs the queued jobs, until the steward ends a deal with no large job waiting.
bool hmp_run_jobs(hmp_file_batch *batch, hmp_batch_steward *tend, void *steward, hmp_error *error);
// A child process that dies with this one, and must not use MPI. Returns as fork does.
int hmp_fork_helper(void);

// batch_service.c: --watch

// Collective. Takes files as they land, until a signal stops it (HMP_STOPPED) or the machine fails.
bool hmp_serve_batch(hmp_file_batch *batch, hmp_error *error);
