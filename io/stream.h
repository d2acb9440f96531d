// The bytes of a file, whether plain or compressed (.gz, .zst, .zip and the rest of libarchive's).
#pragma once

#include "base/error.h"
#include "base/memory.h"

// The whole of a file, followed by a NUL. One that unpacks to more than `limit` bytes is refused.
bool hmp_read_whole(const char *path, size_t limit, hmp_arena *arena, char **bytes, size_t *length, hmp_error *error);
