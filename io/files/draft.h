// A file that is written under a temporary name beside its target, so that a failure never harms an older one.
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <limits.h>

enum { HMP_DRAFT_NAME_SIZE = 32 };

typedef struct {
    const char *path;                    // the target as the caller spelt it; not copied
    int folder, file, lock;              // descriptors; `file` is open for reading and writing
    char name[HMP_DRAFT_NAME_SIZE];      // within the folder
    char lock_name[HMP_DRAFT_NAME_SIZE]; // likewise; empty if this process only joined the draft
    char target[NAME_MAX + 1];           // likewise
    bool replaces;                       // the target exists
} hmp_draft;

// Refuses a target that exists and is not a regular file. A link is followed. The draft must not move while it is open.
// Removes what killed runs left of their drafts of the same target.
bool hmp_draft_create(hmp_draft *draft, const char *path, hmp_error *error);
// Does only that.
void hmp_remove_stale_drafts(const char *path);
// Opens the draft that another process has made for the same path.
bool hmp_draft_join(hmp_draft *draft, const char *path, const char *name, hmp_error *error);

// A short, plain path to it, as MPI-IO needs: Open MPI's overruns a buffer at 245 bytes, and ROMIO refuses a colon.
const char *hmp_draft_path(const hmp_draft *draft, hmp_arena *arena);
// Adds to its end.
bool hmp_draft_write(const hmp_draft *draft, const char *bytes, size_t count, hmp_error *error);
// Claims the disk for these bytes, where the file system can. Returns 0, or an errno.
int hmp_draft_allot(const hmp_draft *draft, int64_t start, int64_t bytes);

// Closes the file, and reports any write that failed late. If it is to replace another, it first goes to disk.
bool hmp_draft_close(hmp_draft *draft, hmp_error *error);
// Closes the file if it is open, and gives it the target's name.
bool hmp_draft_publish(hmp_draft *draft, hmp_error *error);
// Ends a draft, however far it got, and removes its file unless that was published.
void hmp_draft_end(hmp_draft *draft);

// These report that a file cannot be written, for the reason `code`, an errno.
bool hmp_cannot_write(const char *path, int code, hmp_error *error);
bool hmp_draft_fail(const hmp_draft *draft, int code, hmp_error *error);
// Whether this errno is of a full disk or a spent quota.
bool hmp_means_disk_full(int code);

// Removes every unpublished draft of this process. Safe in a signal handler.
void hmp_remove_drafts(void);
