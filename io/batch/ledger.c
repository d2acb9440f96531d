// The ledger only grows. A job's last entry is its state, and one that a crash or a full disk tore is passed over.
//
// Locks make appending safe on network file systems. Byte 0 guards the file, and byte n is the claim on share n.
// A file system with no locks refuses them all, and then appending alone has to do.

#include "io/batch/ledger.h"

#include "io/files/draft.h"
#include "io/files/file_stamps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { LONGEST_ENTRY = 16 << 10, READ_SIZE = 4 * LONGEST_ENTRY };
static const char mark[8] = "hmpjob1";

struct hmp_kept_job {
    hmp_job_record record;
    const char *reason;
};

// The input, the result and the reason follow, each with its NUL.
typedef struct {
    char mark[sizeof mark];
    uint64_t checksum; // of all that follows it
    uint64_t bytes;    // of the whole entry
    hmp_job_record record;
} heading;

static uint64_t checksum_of(const char *entry, size_t bytes) {
    return XXH3_64bits(entry + offsetof(heading, bytes), bytes - offsetof(heading, bytes));
}

static void guard(const hmp_ledger *ledger, short how) {
    if (!ledger->is_held) (void)fcntl(ledger->file, F_SETLKW, &(struct flock){.l_type = how, .l_len = 1});
}

void hmp_ledger_hold(hmp_ledger *ledger, bool holds) {
    ledger->is_held = false;
    guard(ledger, holds ? F_WRLCK : F_UNLCK);
    ledger->is_held = holds;
}

bool hmp_ledger_claim(const hmp_ledger *ledger, int32_t share) {
    struct flock claim = {.l_type = F_WRLCK, .l_start = HMP_MAX(share, 1), .l_len = share > 0};
    return fcntl(ledger->file, F_SETLK, &claim) == 0 || (errno != EAGAIN && errno != EACCES);
}

bool hmp_ledger_is_claimed(const hmp_ledger *ledger) {
    struct flock claim = {.l_type = F_RDLCK, .l_start = 1};
    return fcntl(ledger->file, F_GETLK, &claim) == 0 && claim.l_type != F_UNLCK;
}

bool hmp_ledger_open(hmp_ledger *ledger, const char *folder, bool writes, hmp_error *error) {
    *ledger = (hmp_ledger){.folder = folder};
    const char *path = hmp_format(&ledger->reasons, "%s/.ledger", folder);
    ledger->file = open(path, (writes ? O_RDWR | O_CREAT | O_APPEND : O_RDONLY) | O_CLOEXEC, 0666);
    if (ledger->file >= 0) return hmp_ledger_refresh(ledger, error);
    if (writes) return hmp_cannot_write(folder, errno, error);
    return hmp_fail(error, HMP_BAD_INPUT, "%s: %s", folder,
                    errno == ENOENT ? "it is a folder, but no batch has put its results there" : strerror(errno));
}

void hmp_ledger_close(hmp_ledger *ledger) {
    if (!ledger->folder) return;
    if (ledger->file >= 0) (void)close(ledger->file);
    hmp_names_free(&ledger->inputs);
    hmp_names_free(&ledger->results);
    free(ledger->jobs.items);
    hmp_arena_free(&ledger->reasons);
    *ledger = (hmp_ledger){0};
}

static void take_entry(hmp_ledger *ledger, hmp_job_record record, const char *input) {
    const char *result = input + strlen(input) + 1, *reason = result + strlen(result) + 1;
    hmp_index job = hmp_names_find(&ledger->inputs, input, strlen(input));
    if (job != hmp_names_find(&ledger->results, result, strlen(result))) return; // two tasks named it, with no locks
    if (job == HMP_NONE) {
        job = hmp_names_add(&ledger->inputs, input, strlen(input));
        hmp_names_add(&ledger->results, result, strlen(result));
        HMP_PUSH(ledger->jobs, (struct hmp_kept_job){0});
    }
    ledger->jobs.items[job] = (struct hmp_kept_job){record, *reason ? hmp_format(&ledger->reasons, "%s", reason) : ""};
}

// Returns how many of the bytes are done with. The rest may be the start of an entry.
static size_t take_entries(hmp_ledger *ledger, const char *bytes, size_t count) {
    size_t done = 0;
    for (size_t at = 0; at + sizeof(heading) <= count; at++) {
        heading head;
        memcpy(&head, bytes + at, sizeof head);
        if (memcmp(head.mark, mark, sizeof mark) != 0 || head.bytes <= sizeof head || head.bytes > count - at ||
            head.checksum != checksum_of(bytes + at, head.bytes))
            continue;
        take_entry(ledger, head.record, bytes + at + sizeof head);
        done = at + head.bytes;
        at = done - 1;
    }
    return count > LONGEST_ENTRY ? HMP_MAX(done, count - LONGEST_ENTRY) : done;
}

bool hmp_ledger_refresh(hmp_ledger *ledger, hmp_error *error) {
    char bytes[READ_SIZE];
    guard(ledger, F_RDLCK);
    for (ssize_t count = READ_SIZE; count == READ_SIZE;) {
        count = pread(ledger->file, bytes, READ_SIZE, ledger->bytes_read);
        if (count < 0) hmp_fail(error, HMP_FAILED, "%s: cannot read its ledger: %s", ledger->folder, strerror(errno));
        if (count > 0) ledger->bytes_read += (int64_t)take_entries(ledger, bytes, (size_t)count);
    }
    guard(ledger, F_UNLCK);
    return error->status == HMP_OK;
}

hmp_ledger_entry hmp_ledger_entry_of(const hmp_ledger *ledger, hmp_index job) {
    const struct hmp_kept_job *kept = &ledger->jobs.items[job];
    return (hmp_ledger_entry){hmp_name(&ledger->inputs, job), hmp_name(&ledger->results, job), kept->reason,
                              kept->record};
}

bool hmp_ledger_add(hmp_ledger *ledger, hmp_ledger_entry entry, hmp_error *error) {
    char bytes[LONGEST_ENTRY], *end = bytes + sizeof(heading);
    const char *texts[] = {entry.input, entry.result, entry.reason};
    for (size_t i = 0; i < HMP_COUNT(texts); i++) {
        end = mempcpy(end, texts[i], strnlen(texts[i], PATH_MAX));
        *end++ = '\0';
    }
    heading head = {.bytes = (size_t)(end - bytes), .record = entry.record};
    memcpy(head.mark, mark, sizeof mark);
    head.record.when = hmp_date_now();
    head.checksum = checksum_of(memcpy(bytes, &head, sizeof head), head.bytes);
    memcpy(bytes, &head, sizeof head);

    guard(ledger, F_WRLCK);
    errno = ENOSPC; // which is what a short write means
    if (write(ledger->file, bytes, head.bytes) != (ssize_t)head.bytes) hmp_cannot_write(ledger->folder, errno, error);
    guard(ledger, F_UNLCK);
    return error->status == HMP_OK;
}
