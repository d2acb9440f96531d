// Blocks and slices of delimited text. A line end within quotes ends no row, so where a slice's first row starts
// depends on all the text before it. Each rank works out what its lines do to the quoting, whichever way they begin.

#include "io/text/blocks.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 128 << 10 }; // stays in cache between being read and being split

static bool read_more(hmp_blocks *blocks, hmp_error *error) {
    size_t wanted = (size_t)HMP_MIN(blocks->left, BLOCK_SIZE), count = 0;
    HMP_RESERVE(blocks->text, blocks->text.count + wanted + 1);
    if (!hmp_stream_read(blocks->stream, blocks->text.items + blocks->text.count, wanted, &count, error)) return false;
    blocks->text.count += count;
    blocks->left = count < wanted ? 0 : blocks->left - (int64_t)count;
    return true;
}

static const char *block_end(const hmp_blocks *blocks) {
    const char *text = blocks->text.items, *end = text + blocks->text.count;
    if (blocks->left == 0) return end;
    if (!blocks->by_lines) return hmp_last_row_end(blocks->dialect, text, end);
    const char *line_end = memrchr(text, blocks->dialect.line_end, blocks->text.count);
    return line_end ? line_end + 1 : NULL;
}

bool hmp_next_block(hmp_blocks *blocks, hmp_field *block, hmp_error *error) {
    blocks->text.count -= blocks->given;
    if (blocks->given) memmove(blocks->text.items, blocks->text.items + blocks->given, blocks->text.count);
    blocks->given = 0;
    const char *end = NULL;
    while (!end) {
        if (!read_more(blocks, error)) return false;
        end = block_end(blocks);
        if (!end && blocks->text.count > HMP_LONGEST_ROW) end = blocks->text.items + blocks->text.count;
    }
    *block = (hmp_field){blocks->text.items, end};
    blocks->given = hmp_field_length(*block);
    return true;
}

typedef struct {
    hmp_stream *stream;
    hmp_dialect dialect;
    int64_t end; // of the file
    hmp_error *error;
} plain_file;

static hmp_blocks lines_of(const plain_file *file, int64_t start, int64_t end) {
    hmp_stream_seek(file->stream, start);
    return (hmp_blocks){file->stream, file->dialect, .left = end - start, .by_lines = true};
}

// Moves a slice's start past the rest of a line, or of a row that is within quotes there.
static void skip_rest(const plain_file *file, hmp_byte_slice *slice, bool quoted) {
    hmp_blocks blocks = lines_of(file, slice->start, file->end);
    hmp_field block;
    for (const char *end = NULL; !end && hmp_next_block(&blocks, &block, file->error) && block.text < block.end;) {
        const char *line_end = memchr(block.text, file->dialect.line_end, hmp_field_length(block));
        end = line_end ? line_end + 1 : NULL;
        if (end && quoted && hmp_ends_quoted(file->dialect, block.text, end, true))
            end = hmp_first_row_end(file->dialect, block.text, block.end, true);
        slice->start += (end ? end : block.end) - block.text;
        slice->line += hmp_count_lines(file->dialect, block.text, end ? end : block.end);
    }
    free(blocks.text.items);
}

static int64_t line_start_from(const plain_file *file, const hmp_byte_slice *rows, int rank, int ranks) {
    hmp_byte_slice rest = {rows->start + hmp_share_start(rows->end - rows->start, rank, ranks)};
    if (rest.start == rows->start || rest.start == rows->end) return rest.start;
    rest.start--;
    skip_rest(file, &rest, false);
    return rest.start;
}

typedef struct {
    int64_t lines;
    bool ends_quoted[2]; // given whether it begins so
} survey;

static survey survey_lines(const plain_file *file, int64_t start, int64_t end) {
    survey found = {.ends_quoted = {false, true}};
    hmp_blocks blocks = lines_of(file, start, end);
    for (hmp_field block; hmp_next_block(&blocks, &block, file->error) && block.text < block.end;) {
        found.lines += hmp_count_lines(file->dialect, block.text, block.end);
        bool *quoted = found.ends_quoted, agreed = quoted[0] == quoted[1];
        quoted[0] = hmp_ends_quoted(file->dialect, block.text, block.end, quoted[0]);
        quoted[1] = agreed ? quoted[0] : hmp_ends_quoted(file->dialect, block.text, block.end, quoted[1]);
    }
    free(blocks.text.items);
    return found;
}

bool hmp_share_rows(const hmp_team *team, hmp_stream *stream, hmp_dialect dialect, hmp_byte_slice *slice,
                    hmp_error *error) {
    const plain_file file = {stream, dialect, slice->end, error};
    bool last = team->rank == team->size - 1;
    int64_t start = line_start_from(&file, slice, team->rank, team->size);
    survey mine = {0};
    if (!last) mine = survey_lines(&file, start, line_start_from(&file, slice, team->rank + 1, team->size));

    hmp_arena arena = {0};
    const survey *surveys = team->gather(team, &mine, sizeof mine, &arena, &(size_t){0});
    bool quoted = false;
    slice->start = start;
    for (int rank = 0; rank < team->rank; rank++) {
        slice->line += surveys[rank].lines;
        quoted = surveys[rank].ends_quoted[quoted];
    }
    if (quoted) skip_rest(&file, slice, true);
    const int64_t *starts = team->gather(team, &slice->start, sizeof slice->start, &arena, &(size_t){0});
    if (!last) slice->end = HMP_MAX(slice->start, starts[team->rank + 1]);
    hmp_arena_free(&arena);
    return hmp_agree(team, error);
}
