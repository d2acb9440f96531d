// The sink that writes a result file.
//
// The ranks lay out each table together, and then each writes its rows on its own, whenever it has them. They agree
// that none has failed before every collective call, so a failure never leaves a rank waiting.

#include "io/results/result_writer.h"

#include "io/files/draft.h"
#include "io/files/file_stamps.h"
#include "io/files/hdf5_file.h"
#include "io/results/result_layout.h"
#include "io/results/result_packer.h"
#include "io/text/utf8.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EMPTY_FILE_SIZE = 16 << 10, BYTES_A_WRITE = 1 << 22 };

typedef struct {
    hmp_column_type type;
    size_t size; // of a value in the file
} stored_column;

typedef struct {
    const char *name;
    int column_count;
    stored_column *columns;
    hid_t *datasets;
    int64_t rows, rows_written;
} stored_table;

typedef struct {
    hmp_sink sink;
    const hmp_team *team;
    hmp_draft draft;
    hid_t file;
    int64_t reserved; // bytes of disk
    HMP_LIST(stored_table) tables;
    HMP_LIST(char) packed;
    HMP_LIST(hmp_row_run) log;
    bool is_linked, is_sealed, is_compressed;
    hmp_room_maker *free_room;
    void *room_context;
    hmp_arena arena;
    hmp_error error;
} writer;

static bool healthy(const writer *self) { return self->error.status == HMP_OK; }

static bool check_hdf5(writer *self, bool succeeded, const char *task) {
    return succeeded || hmp_fail(&self->error, HMP_FAILED, "%s: HDF5 could not %s", self->draft.path, task);
}

// Returns 0, or an errno.
static int allot(const writer *self, int64_t bytes) {
    return self->team->rank == 0 ? hmp_draft_allot(&self->draft, self->reserved, bytes) : 0;
}

// Collective. HDF5 cannot close a file whose metadata does not fit, so a full disk must be found before HDF5 finds it.
// Writing into blocks that are already allotted is also faster, by a third on ext4.
static bool reserve(writer *self, int64_t bytes) {
    int refusal = allot(self, bytes);
    if (self->free_room && hmp_sum(self->team, hmp_means_disk_full(refusal)) > 0 &&
        self->free_room(self->room_context, true))
        refusal = allot(self, bytes);
    if (refusal) hmp_draft_fail(&self->draft, refusal, &self->error);
    self->reserved += bytes;
    return hmp_agree(self->team, &self->error);
}

static void declare(hmp_sink *sink, const hmp_table *table) {
    writer *self = (writer *)sink;
    if (!reserve(self, hmp_layout_size(table))) return;
    stored_table stored = {
        .name = hmp_format(&self->arena, "%s", table->name),
        .column_count = table->column_count,
        .columns = HMP_NEW(&self->arena, stored_column, table->column_count),
        .datasets = HMP_NEW(&self->arena, hid_t, table->column_count),
        .rows = table->rows,
    };
    for (int i = 0; i < table->column_count; i++)
        stored.columns[i] = (stored_column){table->columns[i].type, hmp_stored_size(&table->columns[i])};
    check_hdf5(self, hmp_layout_table(self->file, table, false, stored.datasets), "make a table");
    HMP_PUSH(self->tables, stored);
}

static void pack_labels(char *packed, const hmp_index *codes, size_t count) {
    for (size_t i = 0; i < count; i++) packed[i] = (char)codes[i];
}

static void pack_texts(writer *self, size_t width, const char *const *texts, size_t count) {
    memset(self->packed.items, 0, count * width);
    for (size_t i = 0; i < count; i++) {
        size_t length = texts[i] ? strlen(texts[i]) : 0;
        if (length > width)
            hmp_fail(&self->error, HMP_FAILED, "the text \"%s\" is wider than its column", texts[i]);
        else if (length)
            hmp_force_utf8(memcpy(self->packed.items + i * width, texts[i], length), length);
    }
}

// Some of the values, as the file stores them. Only text and labels need a copy.
static const void *as_stored(writer *self, stored_column column, const void *values, size_t first, size_t count) {
    if (column.type != HMP_COLUMN_TEXT && column.size > 1) return (const char *)values + first * column.size;
    HMP_RESERVE(self->packed, count * column.size);
    if (column.type == HMP_COLUMN_TEXT)
        pack_texts(self, column.size, (const char *const *)values + first, count);
    else
        pack_labels(self->packed.items, (const hmp_index *)values + first, count);
    return self->packed.items;
}

static void put_stored(writer *self, hid_t dataset, hmp_row_span rows, const void *stored) {
    errno = 0;
    if (hmp_put_rows(dataset, rows, stored)) return;
    const int code = errno ? errno : EIO; // not every file system can reserve room
    if (!hmp_means_disk_full(code) || !self->free_room || !self->free_room(self->room_context, false) ||
        !hmp_put_rows(dataset, rows, stored))
        hmp_draft_fail(&self->draft, code, &self->error);
}

static void count_rows(writer *self, hmp_row_run run) {
    self->tables.items[run.table].rows_written += run.count;
    for (size_t back = 1; back <= HMP_MIN(self->log.count, self->tables.count); back++) { // tables take turns
        hmp_row_run *earlier = &self->log.items[self->log.count - back];
        if (earlier->table != run.table || earlier->first + earlier->count != run.first) continue;
        earlier->count += run.count;
        return;
    }
    HMP_PUSH(self->log, run);
}

static void put_column(writer *self, const stored_table *table, int column, hmp_row_span rows, const void *values) {
    for (size_t done = 0, count = 0; done < rows.count && healthy(self); done += count) {
        count = HMP_MIN(rows.count - done, BYTES_A_WRITE / table->columns[column].size + 1);
        const void *stored = as_stored(self, table->columns[column], values, done, count);
        put_stored(self, table->datasets[column], (hmp_row_span){rows.first + (int64_t)done, count}, stored);
    }
}

static stored_table *find_table(const writer *self, const char *name) {
    for (size_t i = 0; i < self->tables.count; i++)
        if (strcmp(self->tables.items[i].name, name) == 0) return &self->tables.items[i];
    return NULL;
}

int64_t hmp_result_rows(const hmp_sink *sink, const char *table) {
    const stored_table *found = find_table((const writer *)sink, table);
    return found ? found->rows : 0;
}

static void write_rows(hmp_sink *sink, const char *name, int64_t first_row, size_t count, const void *const *values) {
    writer *self = (writer *)sink;
    if (!count || !healthy(self)) return;
    stored_table *table = find_table(self, name);
    if (!table || first_row < 0 || first_row + (int64_t)count > table->rows) {
        hmp_fail(&self->error, HMP_FAILED, "rows were written outside the table %s", name);
        return;
    }
    for (int i = 0; i < table->column_count; i++)
        put_column(self, table, i, (hmp_row_span){first_row, count}, values[i]);
    count_rows(self, (hmp_row_run){table - self->tables.items, first_row, (int64_t)count});
}

const hmp_error *hmp_result_failure(const hmp_sink *sink) {
    const writer *self = (const writer *)sink;
    return healthy(self) ? NULL : &self->error;
}

hmp_column_store hmp_result_storage(const hmp_sink *sink, hmp_arena *arena) {
    const writer *self = (const writer *)sink;
    size_t count = 0;
    for (size_t t = 0; t < self->tables.count; t++) count += (size_t)self->tables.items[t].column_count;
    hmp_column_place *places = HMP_NEW(arena, hmp_column_place, count), *next = places;
    for (size_t t = 0; t < self->tables.count; t++)
        for (int i = 0; i < self->tables.items[t].column_count; i++)
            *next++ = (hmp_column_place){(int64_t)t, (int64_t)H5Dget_offset(self->tables.items[t].datasets[i]),
                                         (int64_t)self->tables.items[t].columns[i].size};
    return (hmp_column_store){self->draft.file, places, count};
}

const hmp_row_run *hmp_result_take_log(hmp_sink *sink, size_t *count) {
    writer *self = (writer *)sink;
    *count = self->log.count;
    self->log.count = 0;
    return self->log.items;
}

bool hmp_result_link(hmp_sink *sink, const char *path, hmp_error *error) {
    writer *self = (writer *)sink;
    (void)unlink(path);
    self->is_linked = linkat(self->draft.folder, self->draft.name, AT_FDCWD, path, 0) == 0;
    return self->is_linked || hmp_cannot_write(path, errno, error);
}

bool hmp_result_copy_rows(hmp_sink *sink, const hmp_column_store *from, hmp_row_run run) {
    writer *self = (writer *)sink;
    if (!healthy(self)) return true; // that is reported in its own way
    const stored_table *table = (size_t)run.table < self->tables.count ? &self->tables.items[run.table] : NULL;
    if (!table || run.first + run.count > table->rows) return false;
    int column = 0;
    for (const hmp_column_place *at = from->columns; at < from->columns + from->column_count; at++) {
        if (at->table != run.table) continue;
        if (column == table->column_count || (size_t)at->size != table->columns[column].size) return false;
        size_t bytes = (size_t)(run.count * at->size);
        HMP_RESERVE(self->packed, bytes);
        if (pread(from->file, self->packed.items, bytes, at->offset + run.first * at->size) != (ssize_t)bytes)
            return false;
        put_stored(self, table->datasets[column++], (hmp_row_span){run.first, (size_t)run.count}, self->packed.items);
    }
    count_rows(self, run);
    return column == table->column_count;
}

// Collective. Rank 0 makes the draft, and the others open it.
static bool open_draft(writer *self, const char *path) {
    const hmp_team *team = self->team;
    if (team->rank == 0) hmp_draft_create(&self->draft, path, &self->error);
    if (!hmp_agree(team, &self->error)) return false;
    size_t bytes = team->rank == 0 ? sizeof self->draft.name : 0;
    const char *name = team->gather(team, self->draft.name, bytes, &self->arena, &bytes);
    if (team->rank != 0) hmp_draft_join(&self->draft, path, name, &self->error);
    return hmp_agree(team, &self->error);
}

static bool set_up_access(const writer *self, hid_t access) {
    // With no sieve buffer, rows go straight to the file. Nobody else knows the draft's name, so it needs no lock.
    if (H5Pset_sieve_buf_size(access, 0) < 0 || H5Pset_file_locking(access, false, true) < 0) return false;
    if (self->team->size == 1) return true;

    // A rank that fails to write metadata leaves the others waiting, so only the rank that reserves its room writes it.
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    if (H5Pget_mdc_config(access, &cache) < 0) return false;
    cache.metadata_write_strategy = H5AC_METADATA_WRITE_STRATEGY__PROCESS_0_ONLY;
    return H5Pset_mdc_config(access, &cache) >= 0 &&
           H5Pset_fapl_mpio(access, *(MPI_Comm *)self->team->context, MPI_INFO_NULL) >= 0;
}

// Collective.
static bool create_file(writer *self) {
    hid_t access = hmp_hdf5_start() ? H5Pcreate(H5P_FILE_ACCESS) : H5I_INVALID_HID;
    check_hdf5(self, set_up_access(self, access), "start");
    if (reserve(self, EMPTY_FILE_SIZE))
        self->file = hmp_layout_file(hmp_draft_path(&self->draft, &self->arena), access);
    check_hdf5(self, H5Pclose(access) >= 0 && self->file >= 0, "create the file");
    self->reserved = 0; // HDF5 began by emptying the file
    return reserve(self, EMPTY_FILE_SIZE);
}

static void cut_file(writer *self, hsize_t size) {
    if (ftruncate(self->draft.file, (off_t)size) != 0) hmp_draft_fail(&self->draft, errno, &self->error);
}

// Gives back what was reserved and not used. The MPI-IO driver does that itself when it closes.
static void trim_file(writer *self) {
    hsize_t size = 0;
    if (self->team->size == 1 && check_hdf5(self, H5Fget_filesize(self->file, &size) >= 0, "measure the file"))
        cut_file(self, size);
}

// Collective.
static void close_file(writer *self) {
    for (size_t i = 0; i < self->tables.count; i++)
        for (int column = 0; column < self->tables.items[i].column_count; column++)
            check_hdf5(self, H5Dclose(self->tables.items[i].datasets[column]) >= 0, "finish a table");
    check_hdf5(self, H5Fclose(self->file) >= 0, "finish the file");
    self->file = H5I_INVALID_HID;
}

hmp_sink *hmp_result_create(const hmp_team *team, const char *path, hmp_error *error) {
    hmp_arena arena = {0};
    writer *self = HMP_NEW(&arena, writer, 1);
    path = hmp_format(&arena, "%s", path);
    *self = (writer){.sink = {declare, write_rows}, .team = team, .file = H5I_INVALID_HID, .arena = arena};

    if (open_draft(self, path) && create_file(self)) return &self->sink;
    hmp_fail_as(error, &self->error);
    hmp_result_discard(&self->sink);
    return NULL;
}

// Unwritten rows would read as zeros, which look like an answer.
static bool all_rows_written(writer *self) {
    for (size_t i = 0; i < self->tables.count; i++) {
        const stored_table *table = &self->tables.items[i];
        int64_t written = hmp_sum(self->team, table->rows_written);
        if (written != table->rows)
            hmp_fail(&self->error, HMP_FAILED, "the table %s has %" PRId64 " rows, but %" PRId64 " were written",
                     table->name, table->rows, written);
    }
    return healthy(self);
}

void hmp_result_make_room_by(hmp_sink *sink, hmp_room_maker *free_room, void *context) {
    ((writer *)sink)->free_room = free_room;
    ((writer *)sink)->room_context = context;
}

void hmp_result_seal(hmp_sink *sink) { ((writer *)sink)->is_sealed = true; }

// Collective. HDF5 takes no notice of bytes past its own end.
static void add_seal(writer *self) {
    if (!hmp_agree(self->team, &self->error)) return;
    uint64_t seal =
        hmp_digest_files(self->team, (hmp_files){(const char *[]){hmp_draft_path(&self->draft, &self->arena)}, 1});
    int file = self->draft.file;
    errno = ENOSPC; // which is what a short write means
    if (self->team->rank == 0 && pwrite(file, &seal, sizeof seal, lseek(file, 0, SEEK_END)) != sizeof seal)
        hmp_draft_fail(&self->draft, errno, &self->error);
}

void hmp_result_compress(hmp_sink *sink) { ((writer *)sink)->is_compressed = true; }

// Collective. A compressed copy is a second draft of the same target.
static void publish(writer *self) {
    const bool leads = self->team->rank == 0;
    if (!self->is_compressed) {
        if (leads) hmp_draft_publish(&self->draft, &self->error);
        return;
    }
    hmp_draft copy = {self->draft.path};
    if (leads) hmp_draft_create(&copy, self->draft.path, &self->error);
    if (hmp_agree(self->team, &self->error) &&
        hmp_pack_result(self->team, hmp_draft_path(&self->draft, &self->arena), &copy, &self->error) && leads)
        hmp_draft_publish(&copy, &self->error);
    if (leads) hmp_draft_end(&copy);
}

bool hmp_result_commit(hmp_sink *sink, hmp_error *error) {
    writer *self = (writer *)sink;
    if (hmp_agree(self->team, &self->error) && all_rows_written(self)) {
        trim_file(self);
        close_file(self);
        if (self->is_sealed) add_seal(self);
        hmp_draft_close(&self->draft, &self->error);
    }
    if (hmp_agree(self->team, &self->error)) publish(self);
    bool committed = hmp_agree(self->team, &self->error);
    if (!committed) *error = self->error; // even over HMP_INCOMPLETE, which would promise a result
    hmp_result_discard(sink);
    return committed;
}

void hmp_result_discard(hmp_sink *sink) {
    writer *self = (writer *)sink;
    if (self->file >= 0) {
        // On a full disk, this makes the room that HDF5 needs to close.
        if (self->team->rank == 0 && !self->is_linked) cut_file(self, 0);
        hmp_agree(self->team, &self->error);
        close_file(self);
    }
    hmp_draft_end(&self->draft);
    free(self->tables.items);
    free(self->packed.items);
    free(self->log.items);
    hmp_arena arena = self->arena;
    hmp_arena_free(&arena);
}
