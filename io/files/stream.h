// The bytes of a file, whether plain or compressed (.gz, .zst, .zip and the rest of libarchive's).
#pragma once

#include "base/error.h"
#include "base/memory.h"

// The whole of a file, followed by a NUL. One that unpacks to more than `limit` bytes is refused.
bool hmp_read_whole(const char *path, size_t limit, hmp_arena *arena, char **bytes, size_t *length, hmp_error *error);

typedef struct hmp_stream hmp_stream;

// The path must outlive the stream. An archive must hold just one file. Returns NULL on failure.
hmp_stream *hmp_stream_open(const char *path, hmp_error *error);
// Gives fewer bytes than `wanted` only at the end.
bool hmp_stream_read(hmp_stream *stream, char *bytes, size_t wanted, size_t *count, hmp_error *error);
// The length of a plain file. HMP_NONE for a pipe or a compressed file, which can only be read straight through.
int64_t hmp_stream_size(const hmp_stream *stream);
// Only for a plain file.
void hmp_stream_seek(hmp_stream *stream, int64_t offset);
void hmp_stream_close(hmp_stream *stream);
