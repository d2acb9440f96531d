// Runs a batch's small jobs. Each rank hands its own to a child process, so a file that exhausts the memory costs only
// itself, and rank 0 stays free to deal.

#include "batch.h"
#include "cluster/dealer.h"
#include "io/files/draft.h"
#include "signals.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUT_OF_MEMORY = 99 }; // a child's exit status

// It is sent a job's number, and answers with an hmp_error.
typedef struct {
    hmp_file_batch *batch;
    pid_t process; // 0 if there is none
    int socket;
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
    for (hmp_index job = 0; recv(socket, &job, sizeof job, 0) == sizeof job;) {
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
    if (process < 0) return close(ends[0]), false;
    self->process = process;
    self->socket = ends[0];
    return true;
}

// Returns how it ended, as waitpid does.
static int end_worker(worker *self) {
    int status = 0;
    (void)close(self->socket);
    (void)waitpid(self->process, &status, 0);
    self->process = 0;
    return status;
}

static void record_death(worker *self, hmp_index job, hmp_error *error) {
    int status = end_worker(self);
    hmp_ledger *ledger = &self->batch->ledger;
    if (!hmp_ledger_refresh(ledger, error)) return;
    hmp_ledger_entry entry = hmp_ledger_entry_of(ledger, job);
    if (hmp_stop_signal() || hmp_has_result(entry.record)) return;
    const char *cause = WIFSIGNALED(status)                    ? strsignal(WTERMSIG(status))
                        : WEXITSTATUS(status) == OUT_OF_MEMORY ? "Out of memory"
                                                               : "Exited";
    hmp_arena arena = {0};
    entry.reason = hmp_format(&arena, "%s: its process ended before the job did: %s", entry.input, cause);
    entry.record = (hmp_job_record){HMP_JOB_FAILED, HMP_FAILED, entry.record.stamp};
    hmp_ledger_add(ledger, entry, error);
    hmp_arena_free(&arena);
}

static void run_in_worker(worker *self, hmp_dealer *dealer, hmp_index job, hmp_error *error) {
    if (!self->process && !start_worker(self, error)) return;
    (void)send(self->socket, &job, sizeof job, MSG_NOSIGNAL);
    while (!hmp_sleep(hmp_tend_dealer(dealer), self->socket))
        if (hmp_stop_signal()) (void)kill(self->process, SIGUSR1);
    if (recv(self->socket, error, sizeof *error, 0) != sizeof *error) record_death(self, job, error);
}

bool hmp_deal_jobs(hmp_file_batch *batch, const hmp_index *jobs, size_t count, hmp_error *error) {
    const hmp_call *call = batch->call;
    hmp_dealer dealer = {call->team, (int64_t)count};
    worker child = {batch};
    for (int64_t next = 0; (next = hmp_next_job(&dealer, error->status == HMP_OK && !hmp_stop_signal())) != HMP_NONE;) {
        hmp_progress(call->monitor, "small files", (double)next / (double)count);
        run_in_worker(&child, &dealer, jobs[next], error);
    }
    if (child.process) (void)end_worker(&child);
    hmp_rest(call->team);
    return hmp_agree(call->team, error);
}
