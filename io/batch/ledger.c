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

enum { MARK_SIZE = 8, USUAL_ENTRY = 1 << 10, LONGEST_ENTRY = 16 << 10, READ_SIZE = 4 * LONGEST_ENTRY };

// An entry of a job, or an amendment, may be followed by one for each of its sources. Those have the file's path as
// their input, and its inode in place of the result's size.
typedef enum { JOB, AMENDMENT, INPUT, PART, KINDS } entry_kind;
static const char marks[KINDS][MARK_SIZE] = {"hmpjob1", "hmpfix1", "hmpinp1", "hmppar1"};

typedef struct {
    hmp_ledger_entry entry;
    entry_kind kind;
    size_t size; // 0 if there is no whole entry
} stored_entry;

static const stored_entry no_entry = {{"", "", "", {HMP_JOB_WITHDRAWN}}};

struct hmp_kept_job {
    uint64_t place : 56, state : 8;
    uint32_t hash[2]; // of each key
};

// The input, the result and the reason follow, each with its NUL.
typedef struct {
    char mark[MARK_SIZE];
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
    char path[PATH_MAX + sizeof "/" HMP_LEDGER_NAME];
    (void)snprintf(path, sizeof path, "%s/" HMP_LEDGER_NAME, folder);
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
    free(ledger->owners.items);
    hmp_names_free(&ledger->parts);
    *ledger = (hmp_ledger){0};
}

// The entry that these bytes start with.
static stored_entry parse(const char *bytes, size_t count) {
    heading head;
    if (count <= sizeof head) return no_entry;
    entry_kind kind = JOB;
    while (kind < KINDS && memcmp(bytes, marks[kind], MARK_SIZE) != 0) kind++;
    if (kind == KINDS) return no_entry;
    memcpy(&head, bytes, sizeof head);
    if (head.bytes <= sizeof head || head.bytes > HMP_MIN(count, LONGEST_ENTRY) ||
        (uint32_t)head.record.state > HMP_JOB_WITHDRAWN || head.checksum != checksum_of(bytes, head.bytes))
        return no_entry;
    const char *texts[4] = {bytes + sizeof head};
    for (size_t i = 1; i < HMP_COUNT(texts); i++) {
        const char *end = memchr(texts[i - 1], '\0', head.bytes - (size_t)(texts[i - 1] - bytes));
        if (!end) return no_entry;
        texts[i] = end + 1;
    }
    return (stored_entry){{texts[0], texts[1], texts[2], head.record}, kind, head.bytes};
}

// The last try takes the lock, since only that makes a network file system show what another machine has just added.
static stored_entry read_entry(hmp_ledger *ledger, int64_t place, char bytes[LONGEST_ENTRY]) {
    ssize_t count = pread(ledger->file, bytes, USUAL_ENTRY, place);
    stored_entry stored = count > 0 ? parse(bytes, (size_t)count) : no_entry;
    if (stored.size > 0) return stored;
    guard(ledger, F_RDLCK);
    count = pread(ledger->file, bytes, LONGEST_ENTRY, place);
    if (count < 0) ledger->read_failure = errno;
    guard(ledger, F_UNLCK);
    return count > 0 ? parse(bytes, (size_t)count) : no_entry;
}

// Reads an entry that must be there.
static stored_entry fetch(hmp_ledger *ledger, int64_t place, char bytes[LONGEST_ENTRY]) {
    const stored_entry stored = read_entry(ledger, place, bytes);
    if (stored.size == 0 && !ledger->read_failure) ledger->read_failure = ESTALE;
    return stored;
}

hmp_ledger_entry hmp_ledger_read(hmp_ledger *ledger, int64_t place, hmp_arena *arena) {
    char bytes[LONGEST_ENTRY];
    hmp_ledger_entry entry = fetch(ledger, place, bytes).entry;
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
        hmp_ledger_entry entry = fetch(ledger, hmp_ledger_place_of(ledger, job), bytes).entry;
        if (strcmp(key == HMP_BY_INPUT ? entry.input : entry.result, text) == 0) break;
    }
    return job;
}

static void place_job(hmp_ledger *ledger, hmp_index job) {
    for (hmp_job_key key = HMP_BY_INPUT; key <= HMP_BY_RESULT; key++) {
        size_t probe = ledger->jobs.items[job].hash[key];
        while (*slot_at(ledger, key, probe) != HMP_NONE) probe++;
        *slot_at(ledger, key, probe) = job;
    }
    ledger->slots_used++;
}

// The slots that the job had under another input stay taken until the tables grow.
static void file_job(hmp_ledger *ledger, hmp_index job, hmp_ledger_entry entry) {
    ledger->jobs.items[job].hash[HMP_BY_INPUT] = hash_of(entry.input);
    ledger->jobs.items[job].hash[HMP_BY_RESULT] = hash_of(entry.result);
    if (4 * ledger->slots_used < 3 * ledger->slot_count) {
        place_job(ledger, job);
        return;
    }
    ledger->slot_count = HMP_MAX(64, 2 * ledger->slot_count);
    ledger->slots = hmp_grow(ledger->slots, &(size_t){0}, 2 * ledger->slot_count, sizeof *ledger->slots);
    memset(ledger->slots, HMP_NONE, 2 * ledger->slot_count * sizeof *ledger->slots);
    ledger->slots_used = 0;
    for (hmp_index each = 0; (size_t)each < ledger->jobs.count; each++) place_job(ledger, each);
}

static void take_job(hmp_ledger *ledger, stored_entry stored, int64_t place) {
    const hmp_index by_input = hmp_ledger_find(ledger, HMP_BY_INPUT, stored.entry.input);
    hmp_index job = hmp_ledger_find(ledger, HMP_BY_RESULT, stored.entry.result);
    const bool has_moved = stored.kind == AMENDMENT && by_input == HMP_NONE;
    if (job != by_input && !has_moved) return; // two tasks named it, with no locks
    if (job == HMP_NONE) {
        job = (hmp_index)ledger->jobs.count;
        HMP_PUSH(ledger->jobs, (struct hmp_kept_job){0});
    }
    if (by_input == HMP_NONE) file_job(ledger, job, stored.entry);
    ledger->jobs.items[job].place = (uint64_t)place;
    ledger->jobs.items[job].state = (uint8_t)stored.entry.record.state;
    if (ledger->listen) ledger->listen(ledger->listener, job, stored.entry);
}

static hmp_file_version version_in(hmp_job_record record) {
    return (hmp_file_version){record.stamp, (uint64_t)record.result_bytes};
}

static hmp_job_record state_of_owner(const hmp_ledger *ledger, hmp_index part) {
    return (hmp_job_record){(int32_t)hmp_ledger_state_of(ledger, ledger->owners.items[part])};
}

static void take_part(hmp_ledger *ledger, hmp_ledger_entry entry) {
    const hmp_index job = hmp_ledger_find(ledger, HMP_BY_RESULT, entry.result);
    if (job == HMP_NONE) return;
    const hmp_file_version version = version_in(entry.record);
    const hmp_index part = hmp_names_add(&ledger->parts, &version, sizeof version);
    if ((size_t)part == ledger->owners.count) HMP_PUSH(ledger->owners, job);
    if (!hmp_has_result(state_of_owner(ledger, part))) ledger->owners.items[part] = job;
}

bool hmp_ledger_has_part(const hmp_ledger *ledger, hmp_file_version version) {
    const hmp_index part = hmp_names_find(&ledger->parts, &version, sizeof version);
    return part != HMP_NONE && state_of_owner(ledger, part).state < HMP_JOB_FAILED;
}

hmp_sources hmp_ledger_sources_of(hmp_ledger *ledger, hmp_index job, hmp_arena *arena) {
    char bytes[LONGEST_ENTRY];
    HMP_LIST(hmp_source) files = {0};
    hmp_sources sources = {0};
    int64_t place = hmp_ledger_place_of(ledger, job);
    stored_entry next = fetch(ledger, place, bytes);
    while (next.size > 0) {
        place += (int64_t)next.size;
        next = read_entry(ledger, place, bytes);
        if (next.size == 0 || next.kind != (files.count == 0 ? INPUT : PART)) break;
        HMP_PUSH(files, (hmp_source){hmp_format(arena, "%s", next.entry.input), version_in(next.entry.record)});
        sources.digest = next.entry.record.digest;
    }
    sources.count = files.count;
    if (files.count > 0) sources.files = hmp_copy(arena, files.items, files.count, sizeof *files.items);
    free(files.items);
    return sources;
}

// Returns how many of the bytes are done with. The rest may be the start of an entry.
static size_t take_entries(hmp_ledger *ledger, const char *bytes, size_t count) {
    size_t done = 0;
    for (size_t at = 0, size = 0; at < count; at += HMP_MAX(size, 1)) {
        const stored_entry stored = parse(bytes + at, count - at);
        if ((size = stored.size) == 0) continue;
        if (stored.kind == PART) take_part(ledger, stored.entry);
        if (stored.kind <= AMENDMENT) take_job(ledger, stored, ledger->bytes_read + (int64_t)at);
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

// Returns its size.
static size_t spell(char bytes[LONGEST_ENTRY], entry_kind kind, hmp_ledger_entry entry) {
    char *end = bytes + sizeof(heading);
    const char *texts[] = {entry.input, entry.result, entry.reason};
    for (size_t i = 0; i < HMP_COUNT(texts); i++) {
        end = mempcpy(end, texts[i], strnlen(texts[i], PATH_MAX));
        *end++ = '\0';
    }
    heading head = {.bytes = (size_t)(end - bytes), .record = entry.record};
    memcpy(head.mark, marks[kind], MARK_SIZE);
    head.checksum = checksum_of(memcpy(bytes, &head, sizeof head), head.bytes);
    memcpy(bytes, &head, sizeof head);
    return head.bytes;
}

// One write, so that nothing comes between an entry and its sources.
static bool append(hmp_ledger *ledger, entry_kind kind, hmp_ledger_entry entry, hmp_sources sources, hmp_error *error) {
    size_t room = 0;
    char *bytes = hmp_grow(NULL, &room, LONGEST_ENTRY, 1);
    size_t size = spell(bytes, kind, entry);
    for (size_t i = 0; i < sources.count; i++) {
        const hmp_source *file = &sources.files[i];
        hmp_job_record record = {.stamp = file->version.stamp, sources.digest};
        record.result_bytes = (int64_t)file->version.inode;
        bytes = hmp_grow(bytes, &room, size + LONGEST_ENTRY, 1);
        size += spell(bytes + size, i == 0 ? INPUT : PART, (hmp_ledger_entry){file->path, entry.result, "", record});
    }
    guard(ledger, F_WRLCK);
    errno = ENOSPC; // which is what a short write means
    if (write(ledger->file, bytes, size) != (ssize_t)size) hmp_cannot_write(ledger->folder, errno, error);
    guard(ledger, F_UNLCK);
    free(bytes);
    return error->status == HMP_OK;
}

bool hmp_ledger_add_with(hmp_ledger *ledger, hmp_ledger_entry entry, hmp_sources sources, hmp_error *error) {
    entry.record.when = hmp_date_now();
    return append(ledger, JOB, entry, sources, error);
}

bool hmp_ledger_add(hmp_ledger *ledger, hmp_ledger_entry entry, hmp_error *error) {
    return hmp_ledger_add_with(ledger, entry, (hmp_sources){0}, error);
}

bool hmp_ledger_amend(hmp_ledger *ledger, hmp_ledger_entry entry, hmp_sources sources, hmp_error *error) {
    return append(ledger, AMENDMENT, entry, sources, error);
}
