// A stream of delimited text, taken in blocks that end where a row does, and cut into a slice for each rank.
#pragma once

#include "base/team.h"
#include "io/files/stream.h"
#include "io/text/rows.h"

// Start with `stream`, `dialect` and `left` set, and end with free(text.items).
typedef struct {
    hmp_stream *stream;
    hmp_dialect dialect;
    int64_t left;        // bytes that may still be taken from the stream
    bool by_lines;       // a block may end within quotes
    HMP_LIST(char) text; // read from the stream
    size_t given;        // of the text, in earlier blocks
} hmp_blocks;

// The block is valid until the next call, and empty at the end. Only a row that is too long is ever cut short.
bool hmp_next_block(hmp_blocks *blocks, hmp_field *block, hmp_error *error);

typedef struct {
    int64_t start, end; // bytes
    int64_t line;
} hmp_byte_slice;

// Collective. Narrows `slice`, which is all the rows of a plain file, to this rank's even share of them.
bool hmp_share_rows(const hmp_team *team, hmp_stream *stream, hmp_dialect dialect, hmp_byte_slice *slice,
                    hmp_error *error);
