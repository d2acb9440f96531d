// A spool in a nameless file under $TMPDIR.
#pragma once

#include "base/spool.h"

typedef struct {
    hmp_spool spool;
    const char *folder;
    int file;
    int64_t size;
} hmp_spool_file;

// A failure to open it is the spool's first error.
void hmp_spool_open(hmp_spool_file *file);
void hmp_spool_close(hmp_spool_file *file);
