// The file is unlinked at once, so nothing is left of it however the run ends.

#include "io/files/spool_file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void fail(hmp_spool_file *file) {
    hmp_fail(&file->spool.error, HMP_FAILED, "%s: cannot keep rows there (set TMPDIR): %s", file->folder,
             strerror(errno));
}

static int64_t append(hmp_spool *spool, const void *bytes, size_t count) {
    hmp_spool_file *file = (hmp_spool_file *)spool;
    for (size_t done = 0; done < count && spool->error.status == HMP_OK;) {
        ssize_t written = write(file->file, (const char *)bytes + done, count - done);
        if (written < 0 && errno != EINTR) fail(file);
        if (written > 0) done += (size_t)written;
    }
    file->size += (int64_t)count;
    return file->size - (int64_t)count;
}

static void read_back(hmp_spool *spool, int64_t start, void *bytes, size_t count) {
    hmp_spool_file *file = (hmp_spool_file *)spool;
    for (size_t done = 0; done < count && spool->error.status == HMP_OK;) {
        ssize_t got = pread(file->file, (char *)bytes + done, count - done, start + (off_t)done);
        if (got == 0 || (got < 0 && errno != EINTR)) fail(file);
        if (got > 0) done += (size_t)got;
    }
    if (spool->error.status != HMP_OK) memset(bytes, 0, count);
}

void hmp_spool_open(hmp_spool_file *file) {
    const char *folder = getenv("TMPDIR");
    *file = (hmp_spool_file){{append, read_back}, folder && *folder ? folder : "/tmp"};
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/hmp-XXXXXX", file->folder);
    file->file = mkstemp(path);
    if (file->file < 0 || unlink(path) != 0) fail(file);
}

void hmp_spool_close(hmp_spool_file *file) {
    if (file->file >= 0) close(file->file);
}
