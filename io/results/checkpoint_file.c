// A checkpoint is written as a result is, so it is HDF5 and appears whole or not at all. A checksum seals it.
//
// The table `arrays` says where each array lies in the bytes of `data`. Finished rows stay where they are: see
// kept_rows.h.

#include "io/results/checkpoint_file.h"

#include "base/names.h"
#include "io/files/draft.h"
#include "io/results/kept_rows.h"
#include "io/results/word_tables.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WORD = sizeof(int64_t), BUFFER = 1 << 20 };

typedef struct {
    int64_t fingerprint, awaited;
} heading;

typedef struct {
    int64_t place, name, part; // the name is hashed, with the loop's
} array_key;

typedef struct {
    array_key key;
    int64_t start, bytes;
} array;

typedef struct {
    hmp_keeper keeper;
    hmp_checkpointing job;
    const char *path;
    hmp_stamp stamp; // of the inputs, before they were read
    int64_t fingerprint;
    bool is_usable; // the file is a checkpoint of this job
    hmp_kept_rows rows;

    // What is being transferred
    const hmp_loop *loop;
    const char *name;
    int64_t part, at, end;
    HMP_LIST(array) arrays;
    char *buffer;
    int64_t buffer_start, buffer_end;

    hmp_sink *sink;     // while saving; NULL in the first pass, which only measures
    hmp_result *source; // until it is restored
    int64_t source_bytes;
    hmp_names keys; // of `arrays`, in a source
    hmp_error failure;
    hmp_arena arena, scratch;
} store;

static array_key key_of(const hmp_loop *loop, const char *name, int64_t part) {
    return (array_key){loop->place, (int64_t)hmp_hash_text(name, hmp_hash_text(loop->name, 0)), part};
}

// The inputs are read for this only if there is a checkpoint to save or to resume. The program is one of them, since
// another build may lay its state out differently.
static int64_t fingerprint_of(store *self) {
    if (self->fingerprint) return self->fingerprint;
    const hmp_team *team = self->job.team;
    uint64_t program = hmp_digest_files(team, (hmp_files){(const char *[]){"/proc/self/exe"}, 1});
    return self->fingerprint = (int64_t)(self->job.recipe ^ program ^ hmp_digest_files(team, self->job.inputs));
}

// Saving

static void flush(store *self) {
    size_t bytes = (size_t)(self->at - self->buffer_start), words = (bytes + WORD - 1) / WORD;
    memset(self->buffer + bytes, 0, words * WORD - bytes);
    self->sink->write(self->sink, "data", self->buffer_start / WORD, words, (const void *[]){self->buffer});
    self->buffer_start = self->at;
}

static void put(store *self, const char *data, size_t bytes) {
    self->arrays.items[self->arrays.count - 1].bytes += (int64_t)bytes;
    if (!self->sink) self->at += (int64_t)bytes;
    for (size_t done = 0, count = 0; self->sink && done < bytes; done += count) {
        size_t used = (size_t)(self->at - self->buffer_start);
        count = HMP_MIN(bytes - done, BUFFER - used);
        memcpy(self->buffer + used, data + done, count);
        self->at += (int64_t)count;
        if (used + count == BUFFER) flush(self);
    }
}

static void list_arrays(store *self, hmp_sink *sink, int64_t start) {
    self->sink = sink;
    self->at = self->buffer_start = start;
    self->arrays.count = 0;
    self->loop = NULL;
    hmp_keep_loops(&self->keeper);
}

static void write_tables(store *self, hmp_sink *sink) {
    const hmp_team *team = self->job.team;
    const hmp_keeper *keeper = &self->keeper;
    const heading head = {fingerprint_of(self), keeper->innermost->place};
    bool leads = team->rank == 0;
    hmp_write_words(team, sink, "heading", &head, leads * sizeof head);
    hmp_write_words(team, sink, "memory", keeper->memory.items, leads * keeper->memory.count * sizeof(double));

    list_arrays(self, NULL, 0);
    int64_t first_word = hmp_declare_words(team, sink, "data", (self->at + WORD - 1) / WORD);
    self->buffer = HMP_NEW(&self->scratch, char, BUFFER);
    list_arrays(self, sink, first_word * WORD);
    flush(self);
    hmp_write_words(team, sink, "arrays", self->arrays.items, self->arrays.count * sizeof(array));
    hmp_arena_free(&self->scratch);
}

static bool write_checkpoint(store *self, hmp_error *error) {
    const hmp_team *team = self->job.team;
    if (!self->fingerprint && team->rank == 0 && hmp_stamp_files(self->job.inputs).hash != self->stamp.hash)
        hmp_fail(error, HMP_FAILED, "%s: cannot write: an input has changed since it was read", self->path);
    hmp_sink *sink = hmp_agree(team, error) ? hmp_result_create(team, self->path, error) : NULL;
    if (!sink) return false;
    write_tables(self, sink);
    if (!hmp_save_rows(&self->rows, hmp_keeps_rows(&self->keeper), sink, error)) return hmp_result_discard(sink), false;
    hmp_result_seal(sink);
    if (!hmp_result_commit(sink, error)) return false;
    hmp_confirm_rows(&self->rows);
    return self->is_usable = true;
}

static void close_source(store *self) {
    if (self->source) hmp_result_close(self->source);
    self->source = NULL;
    hmp_names_free(&self->keys);
    hmp_arena_free(&self->scratch);
}

static void allow_abrupt_stop(const store *self, bool allows) {
    if (self->job.allow_abrupt_stop)
        self->job.allow_abrupt_stop(allows, self->job.team->rank == 0 && self->job.monitor->note);
}

static bool save(hmp_keeper *keeper, hmp_error *error) {
    store *self = (store *)keeper;
    if (self->stamp.has_stream) return true; // no later run could tell whether it had the same input
    close_source(self);
    allow_abrupt_stop(self, false);
    const bool is_saved = write_checkpoint(self, error);
    allow_abrupt_stop(self, true);
    if (is_saved) return true;
    hmp_note(self->job.monitor, "No checkpoint was saved: %s", error->message);
    return false;
}

// Restoring

static void get(store *self, char *data, size_t bytes) {
    if ((int64_t)bytes > self->end - self->at)
        hmp_fail(&self->failure, HMP_FAILED, "%s has too little of %s for %s", self->path, self->name,
                 self->loop->name);
    for (size_t count = 0; bytes > 0 && self->failure.status == HMP_OK; data += count, bytes -= count) {
        if (self->at < self->buffer_start || self->at >= self->buffer_end) {
            hmp_arena_reset(&self->scratch);
            self->buffer_start = self->at / WORD * WORD;
            self->buffer_end = HMP_MIN(self->buffer_start + BUFFER, self->source_bytes);
            hmp_row_span words = {self->buffer_start / WORD, (size_t)(self->buffer_end - self->buffer_start) / WORD};
            self->buffer = hmp_read_some_words(self->source, "data", words, &self->scratch, &self->failure);
            if (!self->buffer) break;
        }
        count = HMP_MIN(bytes, (size_t)(self->buffer_end - self->at));
        memcpy(data, self->buffer + (self->at - self->buffer_start), count);
        self->at += (int64_t)count;
    }
    if (self->failure.status != HMP_OK) memset(data, 0, bytes);
}

static void transfer(hmp_keeper *keeper, const hmp_loop *loop, const char *name, int64_t part, void *data,
                     size_t bytes) {
    store *self = (store *)keeper;
    if (loop != self->loop || part != self->part || strcmp(name, self->name) != 0) {
        self->loop = loop, self->name = name, self->part = part;
        array_key key = key_of(loop, name, part);
        hmp_index found = loop->is_restoring ? hmp_names_find(&self->keys, &key, sizeof key) : HMP_NONE;
        if (!loop->is_restoring) HMP_PUSH(self->arrays, (array){key, self->at});
        if (found != HMP_NONE) self->at = self->arrays.items[found].start;
        self->end = self->at + (found == HMP_NONE ? 0 : self->arrays.items[found].bytes);
    }
    if (loop->is_restoring)
        get(self, data, bytes);
    else
        put(self, data, bytes);
}

static bool restore(hmp_keeper *keeper, hmp_loop *loop, hmp_error *error) {
    store *self = (store *)keeper;
    bool was_saved = false;
    for (size_t i = 0; i < self->arrays.count; i++) was_saved |= self->arrays.items[i].key.place == loop->place;
    if (!was_saved) return true;
    self->loop = NULL;
    loop->keep(loop->state, loop);
    if (loop->sink) hmp_restore_rows(&self->rows, &self->failure);
    if (loop->place >= keeper->awaited) close_source(self);
    if (hmp_agree(self->job.team, &self->failure)) return true;
    if (self->job.team->rank == 0) (void)unlink(self->path);
    return hmp_fail(error, HMP_FAILED, "%s; the checkpoint has been removed", self->failure.message);
}

static void read_tables(store *self, heading *head) {
    size_t bytes = 0;
    const void *words = hmp_read_words(self->source, "heading", &self->scratch, &bytes, &self->failure);
    if (bytes == sizeof *head) memcpy(head, words, bytes);
    const double *memory = hmp_read_words(self->source, "memory", &self->scratch, &bytes, &self->failure);
    for (size_t i = 0; i < bytes / sizeof *memory; i++) HMP_PUSH(self->keeper.memory, memory[i]);
    self->source_bytes = hmp_count_words(self->source, "data") * WORD;
    const array *arrays = hmp_read_words(self->source, "arrays", &self->scratch, &bytes, &self->failure);
    for (size_t i = 0; i < bytes / sizeof *arrays; i++) {
        if (hmp_names_add(&self->keys, &arrays[i].key, sizeof arrays[i].key) != (hmp_index)i)
            hmp_fail(&self->failure, HMP_FAILED, "an array is there twice");
        if (arrays[i].start < 0 || arrays[i].bytes < 0 || arrays[i].bytes > self->source_bytes - arrays[i].start)
            hmp_fail(&self->failure, HMP_FAILED, "an array lies outside the data");
        HMP_PUSH(self->arrays, arrays[i]);
    }
}

// Returns what is wrong with the checkpoint, or NULL if the run can go on from it.
static const char *load(store *self) {
    const hmp_team *team = self->job.team;
    if (!hmp_is_sealed(team, self->path)) return "is damaged";
    heading head = {0};
    self->source = hmp_result_open(self->path, &self->failure);
    if (self->source) read_tables(self, &head);
    if (!hmp_agree(team, &self->failure)) return "can't be read";
    if (self->stamp.has_stream || head.fingerprint != fingerprint_of(self))
        return "is of other inputs, other options or another build of hmp";
    if (!hmp_load_rows(&self->rows, self->source)) return "has lost its finished rows, or they are damaged";
    self->keeper.awaited = head.awaited;
    return NULL;
}

// The keeper

static bool must_stop(hmp_keeper *keeper, hmp_error *error) {
    const store *self = (const store *)keeper;
    const hmp_error *failure = self->job.result ? hmp_result_failure(self->job.result) : NULL;
    if (!failure && !self->job.stop_signal()) return false;
    if (error) hmp_fail(error, failure ? failure->status : HMP_STOPPED, "%s", failure ? failure->message : "stopped");
    return true;
}

static void begin_rows(hmp_keeper *keeper) {
    if (keeper->sink) hmp_forget_rows(&((store *)keeper)->rows);
}

// Through a link, the checkpoint goes beside the result itself.
static const char *path_for(const char *result_path, hmp_arena *arena) {
    struct stat status;
    char target[PATH_MAX];
    bool is_link = lstat(result_path, &status) == 0 && S_ISLNK(status.st_mode) && realpath(result_path, target);
    return hmp_format(arena, "%s.checkpoint", is_link ? target : result_path);
}

bool hmp_remove_checkpoint(const char *result_path) {
    hmp_arena arena = {0};
    const char *path = path_for(result_path, &arena);
    const hmp_kept_rows rows = hmp_new_kept_rows(&hmp_solo, NULL, path, &arena);
    const bool was_there = (unlink(path) == 0) | (unlink(rows.names[0]) == 0) | (unlink(rows.names[1]) == 0);
    hmp_arena_free(&arena);
    return was_there;
}

// The result comes first. A run that has yet to resume does the work again, from any loop that it has restored.
static bool free_room(void *context, bool is_collective) {
    store *self = context;
    if (!is_collective) return (unlink(self->path) == 0) | (unlink(self->rows.names[!self->rows.name]) == 0);
    close_source(self);
    hmp_drop_earlier_rows(&self->rows);
    self->keeper.awaited = 0;
    self->is_usable = self->rows.is_named = false;
    hmp_sum(self->job.team, 0); // a file's room is free only once every rank has closed it
    if (hmp_sum(self->job.team, self->job.team->rank == 0 && hmp_remove_checkpoint(self->job.result_path)) == 0)
        return false;
    hmp_note(self->job.monitor, "The checkpoint %s has been removed, to make room for the result", self->path);
    return true;
}

hmp_keeper *hmp_open_keeper(const hmp_checkpointing *job) {
    hmp_arena arena = {0};
    store *self = HMP_NEW(&arena, store, 1);
    const char *path = path_for(job->result_path, &arena);
    *self = (store){{job->team, job->result, job->interval, must_stop, save, restore, begin_rows, transfer},
                    *job,
                    path,
                    hmp_stamp_files(job->inputs),
                    .rows = hmp_new_kept_rows(job->team, job->result, path, &arena)};
    self->arena = arena;
    allow_abrupt_stop(self, true);
    if (job->result) hmp_result_make_room_by(job->result, free_room, self);
    if (job->team->rank == 0) hmp_remove_stale_drafts(path);
    int64_t votes[] = {job->team->rank == 0 && access(path, F_OK) == 0, self->stamp.has_stream};
    job->team->reduce(job->team, votes, HMP_COUNT(votes), HMP_MAX_INT64);
    self->stamp.has_stream = votes[1];
    if (!votes[0]) return &self->keeper;

    const char *fault = load(self);
    self->is_usable = !fault;
    if (fault) {
        hmp_note(job->monitor, "The checkpoint %s %s, so the job starts afresh", path, fault);
        self->keeper.memory.count = 0;
        self->failure = (hmp_error){0};
        close_source(self);
    } else {
        hmp_note(job->monitor, "Resuming from the checkpoint %s", path);
    }
    return &self->keeper;
}

const char *hmp_close_keeper(hmp_keeper *keeper, bool has_result, hmp_arena *arena) {
    store *self = (store *)keeper;
    allow_abrupt_stop(self, false);
    close_source(self);
    if (has_result && self->job.team->rank == 0) (void)unlink(self->path);
    hmp_end_kept_rows(&self->rows, has_result);
    const char *left = self->is_usable && !has_result ? hmp_format(arena, "%s", self->path) : NULL;
    free(keeper->memory.items);
    free(self->arrays.items);
    hmp_arena own = self->arena;
    hmp_arena_free(&own);
    return left;
}
