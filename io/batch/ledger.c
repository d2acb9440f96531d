// The ledger only grows. A job's last entry is its state, and one that a crash or a full disk tore is passed over.
//
// Locks make appending safe on network file systems. Byte 0 guards the file, and byte n is the claim on share n.
// A file system with no locks refuses them all, and then appending alone has to do.

#include "io/batch/ledger.h"

#include "io/files/draft.h"
#include "io/files/file_stamps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { USUAL_ENTRY = 1 << 10, LONGEST_ENTRY = 16 << 10, READ_SIZE = 4 * LONGEST_ENTRY };
static const char mark[8] = "hmpjob1";

struct hmp_kept_job {
    uint64_t place : 56, state : 8;
    uint32_t hash[2]; // of each key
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
    struct flock lock = {.l_type = how, .l_len = 1};
    while (!ledger->is_held && fcntl(ledger->file, F_SETLKW, &lock) != 0 && errno == EINTR) continue;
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
    char path[PATH_MAX + sizeof "/.ledger"];
    (void)snprintf(path, sizeof path, "%s/.ledger", folder);
    ledger->file = open(path, (writes ? O_RDWR | O_CREAT | O_APPEND : O_RDONLY) | O_CLOEXEC, 0666);
    if (ledger->file >= 0) return true;
    if (writes) return hmp_cannot_write(folder, errno, error);
    return hmp_fail(error, HMP_BAD_INPUT, "%s: %s", folder,
                    errno == ENOENT ? "it is a folder, but no batch has put its results there" : strerror(errno));
}

void hmp_ledger_close(hmp_ledger *ledger) {
    if (!ledger->folder) return;
    if (ledger->file >= 0) (void)close(ledger->file);
    free(ledger->jobs.items);
    free(ledger->slots);
    *ledger = (hmp_ledger){0};
}

// Returns the size of the entry that these bytes start with, or 0 if they don't start with a whole one.
static size_t parse(const char *bytes, size_t count, hmp_ledger_entry *entry) {
    heading head;
    if (count <= sizeof head || memcmp(bytes, mark, sizeof mark) != 0) return 0;
    memcpy(&head, bytes, sizeof head);
    if (head.bytes <= sizeof head || head.bytes > HMP_MIN(count, LONGEST_ENTRY) ||
        (uint32_t)head.record.state > HMP_JOB_WITHDRAWN || head.checksum != checksum_of(bytes, head.bytes))
        return 0;
    const char *texts[4] = {bytes + sizeof head};
    for (size_t i = 1; i < HMP_COUNT(texts); i++) {
        const char *end = memchr(texts[i - 1], '\0', head.bytes - (size_t)(texts[i - 1] - bytes));
        if (!end) return 0;
        texts[i] = end + 1;
    }
    *entry = (hmp_ledger_entry){texts[0], texts[1], texts[2], head.record};
    return head.bytes;
}

// The last try takes the lock, since only that makes a network file system show what another machine has just added.
static hmp_ledger_entry fetch(hmp_ledger *ledger, int64_t place, char bytes[LONGEST_ENTRY]) {
    hmp_ledger_entry entry = {"", "", "", {HMP_JOB_WITHDRAWN}};
    ssize_t count = pread(ledger->file, bytes, USUAL_ENTRY, place);
    if (count > 0 && parse(bytes, (size_t)count, &entry)) return entry;
    guard(ledger, F_RDLCK);
    count = pread(ledger->file, bytes, LONGEST_ENTRY, place);
    if (count < 0 || !parse(bytes, (size_t)count, &entry)) ledger->read_failure = count < 0 ? errno : ESTALE;
    guard(ledger, F_UNLCK);
    return entry;
}

hmp_ledger_entry hmp_ledger_read(hmp_ledger *ledger, int64_t place, hmp_arena *arena) {
    char bytes[LONGEST_ENTRY];
    hmp_ledger_entry entry = fetch(ledger, place, bytes);
    const char **texts[] = {&entry.input, &entry.result, &entry.reason};
    for (size_t i = 0; i < HMP_COUNT(texts); i++) *texts[i] = hmp_copy(arena, *texts[i], strlen(*texts[i]) + 1, 1);
    return entry;
}

hmp_job_state hmp_ledger_state_of(const hmp_ledger *ledger, hmp_index job) { return ledger->jobs.items[job].state; }
int64_t hmp_ledger_place_of(const hmp_ledger *ledger, hmp_index job) { return (int64_t)ledger->jobs.items[job].place; }

hmp_ledger_entry hmp_ledger_entry_of(hmp_ledger *ledger, hmp_index job, hmp_arena *arena) {
    return hmp_ledger_read(ledger, hmp_ledger_place_of(ledger, job), arena);
}

static uint32_t hash_of(const char *text) { return (uint32_t)hmp_hash_text(text, 0); }

static hmp_index *slot_at(const hmp_ledger *ledger, hmp_job_key key, size_t probe) {
    return &ledger->slots[key * ledger->slot_count + probe % ledger->slot_count];
}

hmp_index hmp_ledger_find(hmp_ledger *ledger, hmp_job_key key, const char *text) {
    char bytes[LONGEST_ENTRY];
    const uint32_t hash = hash_of(text);
    hmp_index job = HMP_NONE;
    for (size_t probe = hash; ledger->slots && (job = *slot_at(ledger, key, probe)) != HMP_NONE; probe++) {
        if (ledger->jobs.items[job].hash[key] != hash) continue;
        hmp_ledger_entry entry = fetch(ledger, hmp_ledger_place_of(ledger, job), bytes);
        if (strcmp(key == HMP_BY_INPUT ? entry.input : entry.result, text) == 0) break;
    }
    return job;
}

static hmp_index add_job(hmp_ledger *ledger, hmp_ledger_entry entry) {
    size_t first_unplaced = ledger->jobs.count;
    HMP_PUSH(ledger->jobs, (struct hmp_kept_job){.hash = {hash_of(entry.input), hash_of(entry.result)}});
    if (4 * ledger->jobs.count > 3 * ledger->slot_count) {
        ledger->slot_count = HMP_MAX(64, 2 * ledger->slot_count);
        ledger->slots = hmp_grow(ledger->slots, &(size_t){0}, 2 * ledger->slot_count, sizeof *ledger->slots);
        memset(ledger->slots, HMP_NONE, 2 * ledger->slot_count * sizeof *ledger->slots);
        first_unplaced = 0;
    }
    for (size_t job = first_unplaced; job < ledger->jobs.count; job++)
        for (hmp_job_key key = HMP_BY_INPUT; key <= HMP_BY_RESULT; key++) {
            size_t probe = ledger->jobs.items[job].hash[key];
            while (*slot_at(ledger, key, probe) != HMP_NONE) probe++;
            *slot_at(ledger, key, probe) = (hmp_index)job;
        }
    return (hmp_index)ledger->jobs.count - 1;
}

static void take_entry(hmp_ledger *ledger, hmp_ledger_entry entry, int64_t place) {
    hmp_index job = hmp_ledger_find(ledger, HMP_BY_INPUT, entry.input);
    if (job != hmp_ledger_find(ledger, HMP_BY_RESULT, entry.result)) return; // two tasks named it, with no locks
    if (job == HMP_NONE) job = add_job(ledger, entry);
    ledger->jobs.items[job].place = (uint64_t)place;
    ledger->jobs.items[job].state = (uint8_t)entry.record.state;
    if (ledger->listen) ledger->listen(ledger->listener, job, entry);
}

// Returns how many of the bytes are done with. The rest may be the start of an entry.
static size_t take_entries(hmp_ledger *ledger, const char *bytes, size_t count) {
    size_t done = 0;
    for (size_t at = 0, size = 0; at < count; at += HMP_MAX(size, 1)) {
        hmp_ledger_entry entry;
        if ((size = parse(bytes + at, count - at, &entry)) == 0) continue;
        take_entry(ledger, entry, ledger->bytes_read + (int64_t)at);
        done = at + size;
    }
    return count > LONGEST_ENTRY ? HMP_MAX(done, count - LONGEST_ENTRY) : done;
}

bool hmp_ledger_check(const hmp_ledger *ledger, hmp_error *error) {
    return !ledger->read_failure || hmp_fail(error, HMP_FAILED, "%s: cannot read its ledger: %s", ledger->folder,
                                             strerror(ledger->read_failure));
}

bool hmp_ledger_refresh(hmp_ledger *ledger, hmp_error *error) {
    char bytes[READ_SIZE];
    for (ssize_t count = READ_SIZE; count == READ_SIZE;) {
        guard(ledger, F_RDLCK);
        count = pread(ledger->file, bytes, READ_SIZE, ledger->bytes_read);
        if (count < 0) ledger->read_failure = errno;
        guard(ledger, F_UNLCK);
        if (count > 0) ledger->bytes_read += (int64_t)take_entries(ledger, bytes, (size_t)count);
    }
    return hmp_ledger_check(ledger, error) && error->status == HMP_OK;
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
