// The ranks shuffle and deflate a few chunks each, as HDF5's own filters would, and rank 0 appends them in order.
// HDF5 itself would compress only in collective writes, and where each chunk lay would depend on the ranks.

#include "io/results/result_packer.h"

#include "io/results/result_reader.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

enum { CHUNKS_IN_A_TURN = 8, ROOM_FOR_METADATA = 1 << 20 };

typedef struct {
    const hmp_team *team;
    hmp_result *source;
    hmp_draft *draft;
    hid_t file;       // on rank 0
    int64_t reserved; // likewise: bytes of disk
    z_stream deflater;
    hmp_arena scratch;
    hmp_error *error;
} packer;

static bool check(packer *self, bool succeeded) {
    return succeeded || hmp_fail(self->error, HMP_FAILED, "%s: the result could not be compressed", self->draft->path);
}

// HDF5 cannot close a file whose metadata does not fit, so the disk is always claimed ahead of it.
static bool make_room(packer *self, size_t bytes) {
    hsize_t size = 0;
    if (!check(self, H5Fget_filesize(self->file, &size) >= 0)) return false;
    const int64_t wanted = (int64_t)(size + bytes) + ROOM_FOR_METADATA;
    const int refusal =
        wanted > self->reserved ? hmp_draft_allot(self->draft, self->reserved, wanted - self->reserved) : 0;
    if (refusal) return hmp_draft_fail(self->draft, refusal, self->error);
    self->reserved = HMP_MAX(self->reserved, wanted);
    return true;
}

// Every value's first byte, then every second one, and so on.
static unsigned char *shuffled(const unsigned char *values, size_t count, size_t size, hmp_arena *arena) {
    unsigned char *bytes = hmp_allocate(arena, count, size);
    for (size_t byte = 0; byte < size; byte++)
        for (size_t i = 0; i < count; i++) bytes[byte * count + i] = values[i * size + byte];
    return bytes;
}

// A chunk that runs past the last row is padded with zeros.
static hmp_parcel pack_chunk(packer *self, const hmp_column *column, hmp_row_span rows, size_t chunk_rows) {
    const size_t size = hmp_stored_size(column), bytes = chunk_rows * size;
    unsigned char *values = hmp_allocate_zeroed(&self->scratch, chunk_rows, size);
    if (!hmp_read_stored(self->source, column, rows, values, self->error)) return (hmp_parcel){0};
    z_stream *deflater = &self->deflater;
    if (!check(self, deflateReset(deflater) == Z_OK)) return (hmp_parcel){0};
    const size_t room = deflateBound(deflater, bytes);
    unsigned char *packed = hmp_allocate(&self->scratch, room, 1);
    deflater->next_in = column->type == HMP_COLUMN_TEXT ? values : shuffled(values, chunk_rows, size, &self->scratch);
    deflater->avail_in = (uInt)bytes;
    deflater->next_out = packed;
    deflater->avail_out = (uInt)room;
    check(self, deflate(deflater, Z_FINISH) == Z_STREAM_END);
    return (hmp_parcel){0, packed, deflater->total_out};
}

// Collective. The parcels arrive by rank, and so in the order of their rows.
static bool pack_column(packer *self, const hmp_column *column, int64_t rows, hid_t dataset) {
    const hmp_team *team = self->team;
    const int64_t chunk_rows = (int64_t)hmp_chunk_rows(column, rows);
    const int64_t rows_in_a_turn = chunk_rows * CHUNKS_IN_A_TURN;
    for (int64_t first = 0; first < rows; first += rows_in_a_turn * team->size) {
        hmp_arena_reset(&self->scratch);
        hmp_parcels chunks = {HMP_NEW(&self->scratch, hmp_parcel, CHUNKS_IN_A_TURN)};
        for (int64_t row = first + rows_in_a_turn * team->rank; row < rows && chunks.count < CHUNKS_IN_A_TURN;
             row += chunk_rows)
            chunks.items[chunks.count++] = pack_chunk(
                self, column, (hmp_row_span){row, (size_t)HMP_MIN(rows - row, chunk_rows)}, (size_t)chunk_rows);
        if (!hmp_agree(team, self->error)) return false;
        chunks = team->swap(team, chunks, &self->scratch);
        for (size_t i = 0; i < chunks.count && self->error->status == HMP_OK; i++) {
            const hsize_t place[] = {(hsize_t)(first + (int64_t)i * chunk_rows), 0};
            const hmp_parcel *chunk = &chunks.items[i];
            if (make_room(self, chunk->bytes))
                check(self, H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, place, chunk->bytes, chunk->data) >= 0);
        }
    }
    return hmp_agree(team, self->error);
}

static void copy_column(packer *self, const hmp_column *column, int64_t rows, hid_t dataset) {
    const hmp_row_span all = {0, (size_t)rows};
    void *values = hmp_allocate(&self->scratch, all.count, hmp_stored_size(column));
    if (rows && make_room(self, 0) && hmp_read_stored(self->source, column, all, values, self->error))
        check(self, hmp_put_rows(dataset, all, values));
}

// Collective.
static bool pack_table(packer *self, const hmp_table *table, hid_t *datasets) {
    const bool writes = self->team->rank == 0, is_laid_out = writes && make_room(self, 0);
    if (is_laid_out) check(self, hmp_layout_table(self->file, table, true, datasets));
    for (int c = 0; c < table->column_count && hmp_agree(self->team, self->error); c++)
        if (hmp_chunk_rows(&table->columns[c], table->rows))
            pack_column(self, &table->columns[c], table->rows, datasets[c]);
        else if (writes)
            copy_column(self, &table->columns[c], table->rows, datasets[c]);
    for (int c = 0; c < table->column_count && is_laid_out; c++) check(self, H5Dclose(datasets[c]) >= 0);
    return hmp_agree(self->team, self->error);
}

static void create_file(packer *self) {
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    if (H5Pset_file_locking(access, false, true) >= 0)
        self->file = hmp_layout_file(hmp_draft_path(self->draft, &self->scratch), access);
    check(self, H5Pclose(access) >= 0 && self->file >= 0);
}

// Gives back what was reserved and not used.
static void close_file(packer *self) {
    hsize_t size = 0;
    check(self, H5Fflush(self->file, H5F_SCOPE_LOCAL) >= 0 && H5Fget_filesize(self->file, &size) >= 0);
    if (ftruncate(self->draft->file, (off_t)size) != 0) hmp_draft_fail(self->draft, errno, self->error);
    check(self, H5Fclose(self->file) >= 0);
}

bool hmp_pack_result(const hmp_team *team, const char *source, hmp_draft *draft, hmp_error *error) {
    packer self = {team, hmp_result_open(source, error), draft, H5I_INVALID_HID, .error = error};
    // Runs of one byte are most of what shuffled numbers have to save, and to look for no more is several times as
    // quick.
    check(&self, deflateInit2(&self.deflater, 1, Z_DEFLATED, MAX_WBITS, 8, Z_RLE) == Z_OK);
    if (team->rank == 0 && error->status == HMP_OK) create_file(&self);
    hmp_arena arena = {0};
    bool is_packed = hmp_agree(team, error);
    for (int t = 0; is_packed && t < self.source->table_count; t++) {
        const hmp_table *table = &self.source->tables[t];
        is_packed = pack_table(&self, table, HMP_ZEROED(&arena, hid_t, table->column_count));
    }
    if (self.file >= 0) close_file(&self);
    if (self.source) hmp_result_close(self.source);
    (void)deflateEnd(&self.deflater);
    hmp_arena_free(&self.scratch);
    hmp_arena_free(&arena);
    return hmp_agree(team, error);
}
