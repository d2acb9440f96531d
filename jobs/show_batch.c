// hmp show DIR: the state of a batch's queue, from its ledger.

#include "show_batch.h"

#include "io/batch/batch_index.h"
#include "terminal.h"

#include <inttypes.h>

enum { MOST_LINES = 50 }; // for each state

static void show_jobs(hmp_ledger *ledger, hmp_job_state state, hmp_arena *arena) {
    int64_t count = 0;
    for (hmp_index job = 0; (size_t)job < ledger->jobs.count; job++) {
        if (hmp_ledger_state_of(ledger, job) != state || count++ >= MOST_LINES) continue;
        if (count == 1) putchar('\n');
        hmp_print_harmless(stdout, hmp_describe_job(hmp_ledger_entry_of(ledger, job, arena), arena));
        putchar('\n');
    }
    if (count > MOST_LINES) printf("and %" PRId64 " more, which the index lists\n", count - MOST_LINES);
}

static void show_ledger(hmp_ledger *ledger, hmp_arena *arena) {
    int64_t jobs[HMP_JOB_WITHDRAWN + 1] = {0}, observations = 0, states = 0;
    double seconds = 0;
    const hmp_arena mark = *arena;
    for (hmp_index job = 0; (size_t)job < ledger->jobs.count; job++, hmp_arena_rewind(arena, mark)) {
        hmp_job_record record = hmp_ledger_entry_of(ledger, job, arena).record;
        jobs[record.state]++;
        observations += record.counts.observations;
        states += record.counts.states;
        seconds += record.seconds;
    }
    bool is_live = hmp_ledger_is_claimed(ledger), has_work = jobs[HMP_JOB_QUEUED] + jobs[HMP_JOB_RUNNING] > 0;
    printf("batch         ");
    hmp_print_harmless(stdout, ledger->folder);
    if (is_live)
        printf(", %s\n", has_work ? "at work" : "up, with nothing queued");
    else
        printf(", %s\n", has_work ? "stopped; its command would go on from here" : "finished");
    printf("files         %" PRId64 " done, %" PRId64 " incomplete, %" PRId64 " failed, %" PRId64 " running, %" PRId64
           " queued\n",
           jobs[HMP_JOB_DONE], jobs[HMP_JOB_INCOMPLETE], jobs[HMP_JOB_FAILED], is_live ? jobs[HMP_JOB_RUNNING] : 0,
           jobs[HMP_JOB_QUEUED] + (is_live ? 0 : jobs[HMP_JOB_RUNNING]));
    printf("work          %" PRId64 " observations, %" PRId64 " states, %.3f seconds\n", observations, states, seconds);
    if (is_live) show_jobs(ledger, HMP_JOB_RUNNING, arena);
    show_jobs(ledger, HMP_JOB_INCOMPLETE, arena);
    show_jobs(ledger, HMP_JOB_FAILED, arena);
}

bool hmp_show_batch(const char *folder, hmp_arena *arena, hmp_error *error) {
    hmp_ledger ledger;
    if (hmp_ledger_open(&ledger, folder, false, error) && hmp_ledger_refresh(&ledger, error))
        show_ledger(&ledger, arena);
    hmp_ledger_check(&ledger, error);
    hmp_ledger_close(&ledger);
    return error->status == HMP_OK;
}
