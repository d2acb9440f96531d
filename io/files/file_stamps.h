// Tells whether files have changed: quickly by their sizes and times, or surely by their bytes.
#pragma once

#include "base/team.h"

typedef struct {
    const char *const *paths;
    int count;
} hmp_files;

typedef struct {
    uint64_t hash;   // of their sizes and times, and of which are missing
    int64_t bytes;   // of them all, with a guess for those that are compressed
    bool has_stream; // one is a pipe or a device, which can't be read twice
} hmp_stamp;

hmp_stamp hmp_stamp_files(hmp_files files);
// Collective. A hash of their bytes, which does not depend on the ranks. Streams are left unread.
uint64_t hmp_digest_files(const hmp_team *team, hmp_files files);
// Collective. Whether the file ends with the digest of the rest of it.
bool hmp_is_sealed(const hmp_team *team, const char *path);

uint64_t hmp_hash_text(const char *text, uint64_t seed);
// Continues `hash` over some of an open file. False if those bytes are not all there.
bool hmp_hash_span(int file, int64_t offset, int64_t bytes, uint64_t *hash);

// Whether whoever wrote the file seems to have finished: it is not open for writing, and has been left alone for
// `patience`. If that is HMP_NO_TIME, the wait is short where other writers can be seen, and long where they can't.
bool hmp_is_settled(const char *path, hmp_time patience);

// The time of day.
hmp_time hmp_date_now(void);
