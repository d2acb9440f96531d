// Bytes that are put aside, out of memory, and read back later. Each rank has its own.
#pragma once

#include "base/error.h"
#include "base/types.h"

// A failure is remembered in `error`, and what is read after it is zeros.
typedef struct hmp_spool hmp_spool;
struct hmp_spool {
    // Returns where the bytes start. Those of successive calls follow each other.
    int64_t (*append)(hmp_spool *spool, const void *bytes, size_t count);
    void (*read)(hmp_spool *spool, int64_t start, void *bytes, size_t count);
    hmp_error error;
};
