// The sink that writes a result file.
//
// HDF5 lays out each table, and then every rank puts its rows straight into their places in the file.

#include "io/result_writer.h"

#include "io/draft.h"
#include "io/result_layout.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EMPTY_FILE_SIZE = 16 << 10, PACKED_BYTES = 1 << 20 };

typedef struct {
    hmp_column_type type;
    size_t size; // of a value in the file
} stored_column;

typedef struct {
    const char *name;
    int column_count;
    stored_column *columns;
    int64_t *offsets;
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
    hmp_arena arena;
    hmp_error error;
} writer;

static bool healthy(const writer *self) { return self->error.status == HMP_OK; }

static bool check_hdf5(writer *self, bool succeeded, const char *task) {
    return succeeded || hmp_fail(&self->error, HMP_FAILED, "%s: HDF5 could not %s", self->draft.path, task);
}

// Rank 0's bytes, on every rank.
static const void *share(writer *self, const void *data, size_t bytes) {
    return self->team->gather(self->team, data, self->team->rank == 0 ? bytes : 0, &self->arena, &bytes);
}

// HDF5 cannot close a file once a write has failed, so a full disk must be found before HDF5 finds it.
static bool reserve(writer *self, int64_t bytes) {
    int file = self->draft.file;
    int64_t start = self->reserved;
    self->reserved += bytes;
    if (fallocate(file, 0, start, bytes) == 0) return true;
    if (errno == EOPNOTSUPP && ftruncate(file, self->reserved) == 0) return true;
    return hmp_draft_fail(&self->draft, errno, &self->error);
}

static void declare(hmp_sink *sink, const hmp_table *table) {
    writer *self = (writer *)sink;
    stored_table stored = {
        .name = hmp_format(&self->arena, "%s", table->name),
        .column_count = table->column_count,
        .columns = HMP_NEW(&self->arena, stored_column, table->column_count),
        .offsets = HMP_ZEROED(&self->arena, int64_t, table->column_count),
        .rows = table->rows,
    };
    for (int i = 0; i < table->column_count; i++)
        stored.columns[i] = (stored_column){table->columns[i].type, hmp_stored_size(&table->columns[i])};
    if (self->team->rank == 0 && healthy(self) && reserve(self, hmp_layout_size(table)))
        check_hdf5(self, hmp_layout_table(self->file, table, stored.offsets), "make a table");
    if (!hmp_agree(self->team, &self->error)) return;
    self->team->reduce(self->team, stored.offsets, (size_t)table->column_count, HMP_MAX_INT64);
    HMP_PUSH(self->tables, stored);
}

static void put_bytes(writer *self, int64_t offset, const char *bytes, size_t count) {
    while (count && healthy(self)) {
        ssize_t written = pwrite(self->draft.file, bytes, count, offset);
        if (written < 0 && errno != EINTR) hmp_draft_fail(&self->draft, errno, &self->error);
        if (written > 0) offset += written, bytes += written, count -= (size_t)written;
    }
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
            memcpy(self->packed.items + i * width, texts[i], length);
    }
}

static void put_column(writer *self, stored_column column, int64_t offset, const void *values, size_t count) {
    if (column.type != HMP_COLUMN_TEXT && column.size > 1) {
        put_bytes(self, offset, values, count * column.size);
        return;
    }
    for (size_t done = 0, block = 0; done < count; done += block) {
        block = HMP_MIN(count - done, PACKED_BYTES / column.size + 1);
        HMP_RESERVE(self->packed, block * column.size);
        if (column.type == HMP_COLUMN_TEXT)
            pack_texts(self, column.size, (const char *const *)values + done, block);
        else
            pack_labels(self->packed.items, (const hmp_index *)values + done, block);
        put_bytes(self, offset + (int64_t)(done * column.size), self->packed.items, block * column.size);
    }
}

static stored_table *find_table(writer *self, const char *name) {
    for (size_t i = 0; i < self->tables.count; i++)
        if (strcmp(self->tables.items[i].name, name) == 0) return &self->tables.items[i];
    return NULL;
}

static void write_rows(hmp_sink *sink, const char *name, int64_t first_row, size_t count, const void *const *values) {
    writer *self = (writer *)sink;
    if (!count || !healthy(self)) return;
    stored_table *table = find_table(self, name);
    if (!table || first_row < 0 || first_row + (int64_t)count > table->rows) {
        hmp_fail(&self->error, HMP_FAILED, "rows were written outside the table %s", name);
        return;
    }
    for (int i = 0; i < table->column_count; i++) {
        stored_column column = table->columns[i];
        put_column(self, column, table->offsets[i] + first_row * (int64_t)column.size, values[i], count);
    }
    table->rows_written += (int64_t)count;
}

static void create_file(writer *self) {
    if (!reserve(self, EMPTY_FILE_SIZE) || !check_hdf5(self, hmp_hdf5_start(), "start")) return;
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", self->draft.file);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    // Nobody else knows the draft's name, and many cluster file systems have no locks.
    if (H5Pset_file_locking(access, false, true) >= 0) self->file = hmp_layout_file(path, access);
    if (!check_hdf5(self, H5Pclose(access) >= 0 && self->file >= 0, "create the file")) return;
    self->reserved = 0; // HDF5 began by emptying the file
    reserve(self, EMPTY_FILE_SIZE);
}

static void close_file(writer *self) {
    if (self->file >= 0) check_hdf5(self, H5Fclose(self->file) >= 0, "finish the file");
    self->file = H5I_INVALID_HID;
}

hmp_sink *hmp_result_create(const hmp_team *team, const char *path, hmp_error *error) {
    hmp_arena arena = {0};
    writer *self = HMP_NEW(&arena, writer, 1);
    path = hmp_format(&arena, "%s", path);
    *self = (writer){.sink = {declare, write_rows}, .team = team, .file = H5I_INVALID_HID, .arena = arena};

    if (team->rank == 0 && hmp_draft_create(&self->draft, path, &self->error)) create_file(self);
    if (hmp_agree(team, &self->error)) {
        const char *name = share(self, self->draft.name, sizeof self->draft.name);
        if (team->rank != 0) hmp_draft_join(&self->draft, path, name, &self->error);
        if (hmp_agree(team, &self->error)) return &self->sink;
    }
    hmp_fail(error, self->error.status, "%s", self->error.message);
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

bool hmp_result_commit(hmp_sink *sink, hmp_error *error) {
    writer *self = (writer *)sink;
    if (hmp_agree(self->team, &self->error) && all_rows_written(self)) {
        close_file(self);
        hmp_draft_close(&self->draft, &self->error);
    }
    if (hmp_agree(self->team, &self->error) && self->team->rank == 0) hmp_draft_publish(&self->draft, &self->error);
    bool committed = hmp_agree(self->team, &self->error);
    if (!committed) {
        *error = self->error; // outranks news such as HMP_INCOMPLETE, which promises a result
    }
    hmp_result_discard(sink);
    return committed;
}

void hmp_result_discard(hmp_sink *sink) {
    writer *self = (writer *)sink;
    close_file(self);
    hmp_draft_end(&self->draft);
    free(self->tables.items);
    free(self->packed.items);
    hmp_arena arena = self->arena;
    hmp_arena_free(&arena);
}
