// A checkpoint is only ever read by the build that wrote it, and only if its checksum is right. So one is saved here,
// the input is XORed over its tables, and the linker takes the checksums away.

#include "readers.h"

#include "io/files/stream.h"
#include "io/results/checkpoint_file.h"
#include "io/results/result_writer.h"

#include <hdf5.h>
#include <stdlib.h>

bool is_always_sealed(const hmp_team *team, const char *path) __asm__("__wrap_hmp_is_sealed");
bool is_always_sealed(const hmp_team *team, const char *path) { return team && path; }

uint64_t no_digest(const hmp_team *team, hmp_files files) __asm__("__wrap_hmp_digest_files");
uint64_t no_digest(const hmp_team *team, hmp_files files) { return (void)team, (void)files, 0; }

enum { PARTS = 2, ROWS = 4 };

typedef struct {
    hmp_monitor monitor;
    hmp_error last_note;
    int64_t round;
    double weights[PARTS][3];
} job;

static void keep_note(hmp_monitor *monitor, const char *line) {
    hmp_error *note = &((job *)monitor)->last_note;
    *note = (hmp_error){0};
    hmp_fail(note, HMP_BAD_INPUT, "%s", line);
}

static void keep(void *state, hmp_loop *loop) {
    job *work = state;
    HMP_KEEP(loop, "round", HMP_NONE, &work->round, 1);
    for (int part = 0; part < PARTS; part++) HMP_KEEP(loop, "weights", part, work->weights[part], 3);
}

static int stop_at_once(void) { return 1; }

// A job that has done no round yet does one, and stops at a checkpoint. Any other only takes up its state.
static bool run(const char *result, job *work, bool is_fresh, hmp_error *error) {
    hmp_sink *sink = hmp_result_create(&hmp_solo, result, error);
    if (!sink) abort();
    work->monitor = (hmp_monitor){.note = keep_note};
    hmp_keeper *keeper = work->monitor.keeper = hmp_open_keeper(
        &(hmp_checkpointing){&hmp_solo, &work->monitor, sink, result, .recipe = 1, .stop_signal = stop_at_once});
    const bool is_resumed = keeper->awaited != 0;
    sink->declare(sink, &(hmp_table){"rows", (hmp_column[]){{"x"}, {"y"}}, 2, ROWS});
    if (!hmp_recall(&work->monitor, &hmp_solo, &(double){0})) hmp_remember(&work->monitor, &hmp_solo, 1);
    hmp_loop loop = {"rounds", &hmp_solo, keep, work, sink};
    const bool is_begun = hmp_begin_loop(&loop, &work->monitor, error);
    if (is_fresh) {
        work->round = 1;
        sink->write(sink, "rows", 1, 2, (const void *[]){(double[]){1, 2}, (double[]){3, 4}});
        hmp_checkpoint(&loop, error);
    }
    hmp_end_loop(&loop);
    hmp_arena arena = {0};
    hmp_close_keeper(keeper, false, &arena);
    hmp_arena_free(&arena);
    hmp_result_discard(sink);
    return is_resumed && is_begun;
}

static const char *const tables[] = {"heading/word",   "memory/word",  "data/word", "arrays/word",
                                     "rows_name/word", "columns/word", "rows/word"};

typedef struct {
    hmp_arena arena;
    const char *result, *path;
    char *bytes;
    size_t length, starts[HMP_COUNT(tables)], sizes[HMP_COUNT(tables)];
} original;

static void save_original(const char *beside, original *saved) {
    saved->result = hmp_format(&saved->arena, "%s.h5", beside);
    saved->path = hmp_format(&saved->arena, "%s.checkpoint", saved->result);
    run(saved->result, &(job){0}, true, &(hmp_error){0});
    if (!hmp_read_whole(saved->path, SIZE_MAX, &saved->arena, &saved->bytes, &saved->length, &(hmp_error){0})) abort();
    const hid_t file = H5Fopen(saved->path, H5F_ACC_RDONLY, H5P_DEFAULT);
    for (size_t i = 0; i < HMP_COUNT(tables); i++) {
        const hid_t dataset = H5Dopen2(file, tables[i], H5P_DEFAULT);
        saved->starts[i] = H5Dget_offset(dataset);
        saved->sizes[i] = H5Dget_storage_size(dataset);
        if (H5Dclose(dataset) < 0) abort();
    }
    if (H5Fclose(file) < 0) abort();
}

// Starting afresh with a note counts here as a refusal, and so does a failure to restore.
bool read_changed_checkpoint(const char *path, hmp_error *error) {
    static original saved;
    if (!saved.bytes) save_original(path, &saved);
    hmp_arena arena = {0};
    char *changes = NULL, *bytes = hmp_copy(&arena, saved.bytes, saved.length, 1);
    size_t count = 0, used = 0;
    bool good = hmp_read_whole(path, 1 << 20, &arena, &changes, &count, error);
    for (size_t i = 0; good && i < HMP_COUNT(tables); i++)
        for (size_t at = 0; at < saved.sizes[i] && used < count; at++)
            bytes[saved.starts[i] + at] = (char)(bytes[saved.starts[i] + at] ^ changes[used++]);
    write_file(saved.path, bytes, saved.length);
    hmp_arena_free(&arena);
    job work = {0};
    hmp_error failure = {0};
    if (!good || (run(saved.result, &work, false, &failure) && work.round == 1)) return good;
    return hmp_fail(error, HMP_BAD_INPUT, "%s", failure.status ? failure.message : work.last_note.message);
}
