// The record of a batch's jobs: a file in its folder, to which every rank of every task adds as jobs move on.
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "base/names.h"

#define HMP_LEDGER_NAME ".ledger"
#define HMP_JOB_STATES "queued running done incomplete failed withdrawn"
typedef enum {
    HMP_JOB_QUEUED,
    HMP_JOB_RUNNING,
    HMP_JOB_DONE,
    HMP_JOB_INCOMPLETE, // it has a result, and a reason
    HMP_JOB_FAILED,
    HMP_JOB_WITHDRAWN, // its input went before it had a result, or is part of another job
} hmp_job_state;

typedef struct {
    int64_t agents, observations, states, variables;
} hmp_job_counts;

// As the file stores it.
typedef struct {
    int32_t state, status;  // an hmp_job_state, and the job's own hmp_status
    uint64_t stamp, digest; // of the inputs and options that it last ran with
    hmp_time when;          // it reached this state
    double seconds;
    int64_t result_bytes;
    hmp_job_counts counts;
} hmp_job_record;

typedef struct {
    const char *input;  // an absolute path
    const char *result; // a name in the folder
    const char *reason; // or ""
    hmp_job_record record;
} hmp_ledger_entry;

// A file as a job found it.
typedef struct {
    uint64_t stamp, inode;
} hmp_file_version;

typedef struct {
    const char *path; // absolute
    hmp_file_version version;
} hmp_source;

// The files that a job ran with. The first is its input.
typedef struct {
    hmp_source *files;
    size_t count;
    uint64_t digest; // of their bytes alone
} hmp_sources;

// Jobs are numbered in the order that they were first queued, so alike in every process. The entries stay in the file:
// memory holds only where each job's last one is, in about 32 bytes.
typedef struct {
    const char *folder;
    int64_t bytes_read; // grows with every change
    HMP_LIST(struct hmp_kept_job) jobs;
    // If set, it is told of each entry that a refresh takes in.
    void (*listen)(void *listener, hmp_index job, hmp_ledger_entry entry);
    void *listener;

    int file;
    bool is_held;
    int read_failure; // an errno
    hmp_index *slots; // two hash tables of jobs: by input, and by result
    size_t slot_count, slots_used;
    hmp_names parts;            // the versions of files that jobs have read besides their inputs
    HMP_LIST(hmp_index) owners; // a job that read each
} hmp_ledger;

// For writing, makes the ledger if there is none. It has no jobs until it is refreshed. Close it even if this fails.
bool hmp_ledger_open(hmp_ledger *ledger, const char *folder, bool writes, hmp_error *error);
void hmp_ledger_close(hmp_ledger *ledger);

// Takes in what has been added since the last call, by anyone.
bool hmp_ledger_refresh(hmp_ledger *ledger, hmp_error *error);

typedef enum { HMP_BY_INPUT, HMP_BY_RESULT } hmp_job_key;
// The job that has this input or result, or HMP_NONE.
hmp_index hmp_ledger_find(hmp_ledger *ledger, hmp_job_key key, const char *text);
hmp_job_state hmp_ledger_state_of(const hmp_ledger *ledger, hmp_index job);
// Where the job's last entry is. Another process can read it there without knowing the rest.
int64_t hmp_ledger_place_of(const hmp_ledger *ledger, hmp_index job);
// An entry that can't be read is given as withdrawn, with empty texts. A check or a refresh then fails.
hmp_ledger_entry hmp_ledger_read(hmp_ledger *ledger, int64_t place, hmp_arena *arena);
hmp_ledger_entry hmp_ledger_entry_of(hmp_ledger *ledger, hmp_index job, hmp_arena *arena);
// None, unless the job's last entry was given them.
hmp_sources hmp_ledger_sources_of(hmp_ledger *ledger, hmp_index job, hmp_arena *arena);
// Whether a job has read this file besides its input, and has neither failed nor been withdrawn.
bool hmp_ledger_has_part(const hmp_ledger *ledger, hmp_file_version version);
bool hmp_ledger_check(const hmp_ledger *ledger, hmp_error *error);

// Adds the entry, dated now. It is seen after the next refresh.
bool hmp_ledger_add(hmp_ledger *ledger, hmp_ledger_entry entry, hmp_error *error);
bool hmp_ledger_add_with(hmp_ledger *ledger, hmp_ledger_entry entry, hmp_sources sources, hmp_error *error);
// Likewise, but the entry keeps its date, and may give the job of its result another input.
bool hmp_ledger_amend(hmp_ledger *ledger, hmp_ledger_entry entry, hmp_sources sources, hmp_error *error);
// While it is held, other processes wait to use the ledger.
void hmp_ledger_hold(hmp_ledger *ledger, bool holds);

// Claims one share of the jobs, from 1, or all of them with 0, until the process ends. False if another has it.
bool hmp_ledger_claim(const hmp_ledger *ledger, int32_t share);
// Whether another process has any claim.
bool hmp_ledger_is_claimed(const hmp_ledger *ledger);

static inline bool hmp_has_result(hmp_job_record record) {
    return record.state == HMP_JOB_DONE || record.state == HMP_JOB_INCOMPLETE;
}
