// Hands out a file's rows. Ranks read their own slices of a plain file; rank 0 deals out any other, block by block.

#include "io/text/delimited.h"

#include "base/checkpoint.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HEAD_SIZE = HMP_LONGEST_ROW, MOST_IDLE_LINES = 1 << 24 }; // a spreadsheet may save 2^20 empty rows

typedef struct {
    hmp_delimited *file;
    hmp_row_taker *take;
    void *context;
    hmp_splitter splitter;
    hmp_field *padded;
    int named_width;   // without the nameless columns that trailing delimiters make
    int64_t last_line; // of a row that was taken
} reading;

static void *from_rank_0(hmp_delimited *file, const void *data, size_t *bytes) {
    return file->team->gather(file->team, data, file->team->rank == 0 ? *bytes : 0, &file->arena, bytes);
}

// The head stays in rank 0's blocks, since a pipe cannot be read again.
static void read_head(hmp_delimited *file, hmp_error *error) {
    hmp_blocks *blocks = &file->blocks;
    blocks->stream = hmp_stream_open(file->path, error);
    if (!blocks->stream) return;
    file->size = hmp_stream_size(blocks->stream);
    HMP_RESERVE(blocks->text, HEAD_SIZE);
    hmp_stream_read(blocks->stream, blocks->text.items, HEAD_SIZE, &blocks->text.count, error);
}

static void open_again(hmp_delimited *file, hmp_error *error) {
    file->blocks.stream = hmp_stream_open(file->path, error);
    if (file->blocks.stream && hmp_stream_size(file->blocks.stream) < file->size)
        hmp_fail(error, HMP_BAD_INPUT, "%s is not the same file on every rank", file->path);
}

bool hmp_delimited_open(hmp_delimited *file, const hmp_team *team, const char *path, hmp_vocabulary vocabulary,
                        hmp_error *error) {
    *file = (hmp_delimited){.team = team, .path = path, .fault_line = INT64_MAX};
    if (team->rank == 0) read_head(file, error);
    if (!hmp_agree(team, error)) return false;
    size_t length = file->blocks.text.count;
    const char *head = from_rank_0(file, file->blocks.text.items, &length);
    file->size = *(int64_t *)from_rank_0(file, &file->size, &(size_t){sizeof file->size});
    if (hmp_find_layout(path, (hmp_field){head, head + length}, length < HEAD_SIZE, vocabulary, &file->arena,
                        &file->layout, error) &&
        team->rank > 0 && file->size != HMP_NONE)
        open_again(file, error);
    file->blocks.dialect = file->layout.dialect;
    return hmp_agree(team, error);
}

bool hmp_delimited_fail(hmp_delimited *file, int64_t line, int column, const char *format, ...) {
    if (line >= file->fault_line) return false;
    char cause[1024], place[128] = "";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const hmp_text_layout *layout = &file->layout;
    if (column != HMP_NONE && column < layout->width && layout->names && hmp_field_length(layout->names[column]))
        (void)snprintf(place, sizeof place, ", column %d (%s)", column + 1, hmp_excerpt_of(layout->names[column]).text);
    else if (column != HMP_NONE)
        (void)snprintf(place, sizeof place, ", column %d", column + 1);
    file->fault_line = line;
    file->fault.status = HMP_OK;
    return hmp_fail(&file->fault, HMP_BAD_INPUT, "%s, line %" PRId64 "%s: %s", file->path, line, place, cause);
}

static void keep_first_fault(hmp_delimited *file) {
    int64_t mine = file->fault_line;
    file->team->reduce(file->team, &file->fault_line, 1, HMP_MIN_INT64);
    if (mine != file->fault_line) file->fault.status = HMP_OK;
}

bool hmp_delimited_check(hmp_delimited *file, hmp_error *error) {
    keep_first_fault(file);
    if (file->fault.status != HMP_OK) hmp_fail_as(error, &file->fault);
    return hmp_agree(file->team, error);
}

// As where files were joined end to end. The first name may follow a byte order mark, so its end alone is compared.
static bool repeats_header(const hmp_text_layout *layout, const hmp_row *row) {
    if (!layout->names || row->count != layout->width) return false;
    for (int i = row->count; i-- > 0;) {
        size_t length = hmp_field_length(layout->names[i]), found = hmp_field_length(row->fields[i]);
        if (found != length && (i > 0 || found != length + 3)) return false;
        if (memcmp(row->fields[i].end - length, layout->names[i].text, length) != 0) return false;
    }
    return true;
}

// A field too few or too many may have moved the others, so only empty ones at the end are let go.
static bool fit_width(reading *r, hmp_row *row) {
    const hmp_text_layout *layout = &r->file->layout;
    int filled = row->count;
    while (filled > layout->width && !hmp_field_length(row->fields[filled - 1])) filled--;
    if (filled > layout->width || (filled < r->named_width && !layout->ragged))
        return hmp_delimited_fail(r->file, row->line, HMP_MIN(filled, layout->width),
                                  "the row has %d field%s, but %s %d%s", filled, hmp_plural(filled),
                                  layout->names ? "the header has" : "the others have", r->named_width,
                                  filled > layout->width ? "; a value that holds the delimiter needs quotes" : "");
    for (int i = 0; i < layout->width; i++)
        r->padded[i] = i < filled ? row->fields[i] : (hmp_field){row->text, row->text};
    row->fields = r->padded;
    row->count = layout->width;
    return true;
}

static bool take_block(reading *r, hmp_field block, int64_t line) {
    const hmp_text_layout *layout = &r->file->layout;
    hmp_split_start(&r->splitter, layout->dialect, block.text, hmp_field_length(block), line);
    for (hmp_row row; hmp_split_next(&r->splitter, &row);) {
        if (row.fault) return hmp_delimited_fail(r->file, row.line, row.count, "%s", row.fault);
        if (hmp_is_comment(&row, layout->width) || repeats_header(layout, &row)) continue;
        if (row.count != layout->width && !fit_width(r, &row)) return false;
        if (!r->take(r->file, &row, r->context)) return false;
        r->last_line = row.line;
    }
    return true;
}

// A small file can unpack to billions of them.
static bool check_idle_lines(reading *r, int64_t next_line) {
    return next_line - r->last_line <= MOST_IDLE_LINES + 1 ||
           hmp_delimited_fail(r->file, r->last_line + 1, HMP_NONE,
                              "from here on there are more empty lines or comments in a row than the limit of %d",
                              MOST_IDLE_LINES);
}

// False at the end, and on a failure, which is noted as a fault on `line`.
static bool next_block(hmp_delimited *file, hmp_field *block, int64_t line) {
    if (hmp_must_stop(file->monitor, &file->fault)) return file->fault_line = 0, false;
    if (hmp_next_block(&file->blocks, block, &file->fault)) return block->text < block->end;
    file->fault_line = HMP_MIN(file->fault_line, line);
    return false;
}

static void read_slice(reading *r) {
    hmp_delimited *file = r->file;
    hmp_blocks *blocks = &file->blocks;
    hmp_byte_slice slice = {(int64_t)file->layout.offset, file->size, file->layout.line};
    if (!hmp_share_rows(file->team, blocks->stream, blocks->dialect, &slice, &file->fault)) {
        file->fault_line = 0;
        return;
    }
    hmp_stream_seek(blocks->stream, slice.start);
    blocks->text.count = 0;
    blocks->left = HMP_MAX(slice.end - slice.start, 0);
    r->last_line = slice.line - 1;
    for (hmp_field block; next_block(file, &block, slice.line) && take_block(r, block, slice.line);) {
        slice.line = r->splitter.line;
        if (!check_idle_lines(r, slice.line)) break;
        if (file->monitor)
            hmp_progress(file->monitor, "reading", 1 - (double)blocks->left / (double)(slice.end - slice.start));
    }
}

// A block for each rank, as far as they last. A parcel holds the number of its first line, and then the text.
static hmp_parcels deal(hmp_delimited *file, int64_t *line, hmp_arena *arena) {
    hmp_parcels parcels = {HMP_NEW(arena, hmp_parcel, file->team->size)};
    hmp_field block;
    for (int rank = 0; rank < file->team->size && next_block(file, &block, *line); rank++) {
        size_t bytes = sizeof *line + hmp_field_length(block);
        char *data = HMP_NEW(arena, char, bytes);
        memcpy(mempcpy(data, line, sizeof *line), block.text, hmp_field_length(block));
        parcels.items[parcels.count++] = (hmp_parcel){rank, data, bytes};
        *line += hmp_count_lines(file->layout.dialect, block.text, block.end);
    }
    return parcels;
}

static void read_dealt(reading *r) {
    hmp_delimited *file = r->file;
    const hmp_team *team = file->team;
    hmp_arena arena = {0};
    int64_t next_line = file->layout.line;
    r->last_line = next_line - 1;
    file->blocks.given = file->layout.offset;
    file->blocks.left = INT64_MAX;
    for (bool finished = false; !finished; hmp_arena_reset(&arena)) {
        hmp_parcels parcels =
            team->swap(team, team->rank == 0 ? deal(file, &next_line, &arena) : (hmp_parcels){0}, &arena);
        if (parcels.count) {
            const char *data = parcels.items[0].data;
            int64_t line = 0;
            memcpy(&line, data, sizeof line);
            take_block(r, (hmp_field){data + sizeof line, data + parcels.items[0].bytes}, line);
        }
        int64_t most[] = {parcels.count == 0 || file->fault.status != HMP_OK, r->last_line, next_line};
        team->reduce(team, most, HMP_COUNT(most), HMP_MAX_INT64);
        r->last_line = most[1];
        finished = most[0] || !check_idle_lines(r, most[2]);
    }
    hmp_arena_free(&arena);
}

void hmp_delimited_read(hmp_delimited *file, hmp_row_taker *take, void *context) {
    const hmp_text_layout *layout = &file->layout;
    reading r = {file, take, context, .padded = HMP_NEW(&file->arena, hmp_field, layout->width), layout->width};
    while (layout->names && r.named_width > 1 && !hmp_field_length(layout->names[r.named_width - 1])) r.named_width--;
    (file->size == HMP_NONE ? read_dealt : read_slice)(&r);
    hmp_splitter_free(&r.splitter);
    keep_first_fault(file);
}

void hmp_delimited_close(hmp_delimited *file) {
    hmp_stream_close(file->blocks.stream);
    free(file->blocks.text.items);
    hmp_arena_free(&file->arena);
}
