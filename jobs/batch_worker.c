// Runs a batch's jobs. Each rank hands its small ones to a child process, so a file that exhausts the memory costs only
// itself, and rank 0 stays free to deal.

#include "batch.h"
#include "io/files/draft.h"
#include "signals.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUT_OF_MEMORY = 99 }; // a child's exit status

// A child process. It is sent a job's place in the ledger, and answers with an hmp_error.
typedef struct {
    hmp_file_batch *batch;
    pid_t process; // 0 if there is none
    int socket;
    int64_t job; // or a negative number
    hmp_time last_answer;
} worker;

static void out_of_memory(size_t bytes_wanted) {
    (void)bytes_wanted;
    hmp_remove_drafts();
    _exit(OUT_OF_MEMORY);
}

int hmp_fork_helper(void) {
    pid_t parent = getpid(), child = fork();
    if (child != 0) return child;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) _exit(HMP_FAILED);
    hmp_on_out_of_memory(out_of_memory);
    return 0;
}

static _Noreturn void serve(hmp_file_batch *batch, int socket) {
    for (int64_t job = 0; recv(socket, &job, sizeof job, 0) == sizeof job;) {
        hmp_error error = {0};
        (void)hmp_run_job(batch, &hmp_solo, job, &error);
        (void)send(socket, &error, sizeof error, MSG_NOSIGNAL);
    }
    _exit(0);
}

static bool start_worker(worker *self, hmp_error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return hmp_fail(error, HMP_FAILED, "cannot make a socket: %s", strerror(errno));
    pid_t process = hmp_fork_helper();
    if (process < 0) hmp_fail(error, HMP_FAILED, "cannot start a process: %s", strerror(errno));
    (void)close(ends[process != 0]);
    if (process == 0) serve(self->batch, ends[1]);
    if (process < 0) {
        (void)close(ends[0]);
        return false;
    }
    self->process = process;
    self->socket = ends[0];
    return true;
}

// Returns how it ended, as waitpid does.
static int end_worker(worker *self) {
    int status = 0;
    (void)shutdown(self->socket, SHUT_RDWR); // other children may have copies of it
    (void)close(self->socket);
    (void)waitpid(self->process, &status, 0);
    self->process = 0;
    return status;
}

static void record_death(worker *self, hmp_error *error) {
    int status = end_worker(self);
    hmp_ledger *ledger = &self->batch->ledger;
    if (hmp_stop_signal()) return;
    const char *cause = WIFSIGNALED(status)                    ? strsignal(WTERMSIG(status))
                        : WEXITSTATUS(status) == OUT_OF_MEMORY ? "Out of memory"
                                                               : "Exited";
    hmp_arena arena = {0};
    hmp_ledger_entry entry = hmp_ledger_read(ledger, self->job, &arena);
    entry.reason = hmp_format(&arena, "%s: its process ended before the job did: %s", entry.input, cause);
    entry.record = (hmp_job_record){HMP_JOB_FAILED, HMP_FAILED, entry.record.stamp};
    if (hmp_ledger_check(ledger, error)) hmp_ledger_add(ledger, entry, error);
    hmp_arena_free(&arena);
}

// A child that has long been idle is let go, with whatever memory its jobs have left it.
static void start_job(worker *self, int64_t job, hmp_error *error) {
    if (self->process && hmp_clock() - self->last_answer > HMP_SECOND) (void)end_worker(self);
    self->job = job;
    if (job >= 0 && !self->process && !start_worker(self, error)) self->job = HMP_NO_JOB_YET;
    if (self->job >= 0) (void)send(self->socket, &job, sizeof job, MSG_NOSIGNAL);
}

static void await_job(worker *self, double seconds, hmp_error *error) {
    if (self->job >= 0 && (hmp_stop_signal() || error->status != HMP_OK)) (void)kill(self->process, SIGUSR1);
    if (!hmp_sleep(seconds, self->job >= 0 ? self->socket : -1)) return;
    hmp_error answer = {0};
    if (recv(self->socket, &answer, sizeof answer, 0) != sizeof answer) record_death(self, &answer);
    if (error->status == HMP_OK) *error = answer;
    self->job = HMP_NO_JOB_YET;
    self->last_answer = hmp_clock();
}

// Collective, as are the rest.
static bool goes_on(const hmp_team *team, hmp_error *error) {
    if (hmp_stop_signal()) hmp_fail(error, HMP_STOPPED, "stopped");
    return hmp_agree(team, error);
}

static bool run_small_jobs(hmp_file_batch *batch, hmp_batch_steward *tend, void *steward, hmp_error *error) {
    const hmp_team *team = batch->call->team;
    worker child = {batch, .job = HMP_NO_JOB_YET, hmp_clock()};
    while (true) {
        const bool is_willing = error->status == HMP_OK && !hmp_stop_signal();
        double pause = team->rank == 0 && is_willing ? tend(steward, error) : INFINITY;
        if (!is_willing) hmp_abandon_deal(batch->small);
        if (child.job < 0) start_job(&child, hmp_next_job(batch->small), error);
        if (child.job == HMP_DEAL_OVER) break;
        await_job(&child, fmin(pause, hmp_tend_dealer(batch->small)), error);
    }
    if (child.process) (void)end_worker(&child);
    hmp_rest(team);
    return goes_on(team, error);
}

// Takes the first from rank 0's list. HMP_NONE if there is none.
static int64_t next_large_job(hmp_file_batch *batch) {
    int64_t place = HMP_NONE, *places = batch->large_jobs.items;
    if (batch->large_jobs.count > 0) {
        place = places[0];
        memmove(places, places + 1, --batch->large_jobs.count * sizeof *places);
    }
    batch->call->team->reduce(batch->call->team, &place, 1, HMP_MAX_INT64);
    return place;
}

bool hmp_run_jobs(hmp_file_batch *batch, hmp_batch_steward *tend, void *steward, hmp_error *error) {
    const hmp_team *team = batch->call->team;
    for (int64_t place = 0; run_small_jobs(batch, tend, steward, error) && (place = next_large_job(batch)) != HMP_NONE;)
        if (!hmp_run_job(batch, team, place, error)) break;
    hmp_error failure = {0};
    if (team->rank == 0 && !hmp_ledger_refresh(&batch->ledger, &failure)) *error = failure;
    return hmp_agree(team, error);
}
