// Files that take their name only once they are complete.

#include "io/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_DRAFTS = 16 };
static _Atomic(const hmp_draft *) open_drafts[MOST_DRAFTS];

static bool swap_entry(const hmp_draft *from, const hmp_draft *to) {
    for (int i = 0; i < MOST_DRAFTS; i++)
        if (atomic_compare_exchange_strong(&open_drafts[i], &(const hmp_draft *){from}, to)) return true;
    return false;
}

void hmp_remove_drafts(void) {
    for (int i = 0; i < MOST_DRAFTS; i++) {
        const hmp_draft *draft = open_drafts[i];
        if (draft) (void)unlinkat(draft->folder, draft->name, 0);
    }
}

bool hmp_draft_fail(const hmp_draft *draft, int code, hmp_error *error) {
    bool wrong_path = code == ENOENT || code == ENOTDIR || code == ENAMETOOLONG || code == ELOOP || code == EACCES ||
                      code == EPERM || code == EROFS;
    return hmp_fail(error, wrong_path ? HMP_BAD_INPUT : HMP_FAILED, "%s: cannot write: %s", draft->path,
                    strerror(code));
}

// Finds the target's folder and name, and what is there now.
static bool locate(hmp_draft *draft, const char *path, struct stat *older, hmp_error *error) {
    *draft = (hmp_draft){.path = path, .folder = -1, .file = -1};
    if (!*path) return hmp_fail(error, HMP_BAD_INPUT, "the name of the output file is empty");
    draft->replaces = stat(path, older) == 0;
    if (!draft->replaces && errno != ENOENT) return hmp_draft_fail(draft, errno, error);
    if (draft->replaces ? S_ISDIR(older->st_mode) : path[strlen(path) - 1] == '/')
        return hmp_fail(error, HMP_BAD_INPUT, "%s: cannot write: it names a folder, not a file", path);
    if (draft->replaces && !S_ISREG(older->st_mode))
        return hmp_fail(error, HMP_BAD_INPUT, "%s: cannot write: it is not a regular file", path);

    char resolved[PATH_MAX];
    if (!draft->replaces) (void)snprintf(resolved, sizeof resolved, "%s", path);
    if (draft->replaces && (access(path, W_OK) != 0 || !realpath(path, resolved)))
        return hmp_draft_fail(draft, errno, error);
    const char *slash = strrchr(resolved, '/');
    if (snprintf(draft->target, sizeof draft->target, "%s", slash ? slash + 1 : resolved) > NAME_MAX)
        return hmp_draft_fail(draft, ENAMETOOLONG, error);
    draft->folder = open(dirname(resolved), O_PATH | O_DIRECTORY | O_CLOEXEC);
    return draft->folder >= 0 || hmp_draft_fail(draft, errno, error);
}

// The draft is listed first, so that there is no moment at which a signal would leave its file behind.
static bool open_file(hmp_draft *draft, int flags, hmp_error *error) {
    if (!swap_entry(NULL, draft)) return hmp_draft_fail(draft, EMFILE, error);
    draft->file = openat(draft->folder, draft->name, O_RDWR | O_CLOEXEC | flags, 0666);
    if (draft->file >= 0) return true;
    swap_entry(draft, NULL);
    return hmp_draft_fail(draft, errno, error);
}

bool hmp_draft_create(hmp_draft *draft, const char *path, hmp_error *error) {
    struct stat older = {0};
    uint64_t tag = 0;
    if (!locate(draft, path, &older, error)) return false;
    if (getrandom(&tag, sizeof tag, 0) < 0) return hmp_draft_fail(draft, errno, error);
    (void)snprintf(draft->name, sizeof draft->name, ".hmp-%016" PRIx64 ".partial", tag);
    if (!open_file(draft, O_CREAT | O_EXCL, error)) return false;
    // A private file stays private. Some file systems have no modes, and refuse.
    if (draft->replaces) (void)fchmod(draft->file, (older.st_mode & 0777) | S_IRUSR | S_IWUSR);
    return true;
}

bool hmp_draft_join(hmp_draft *draft, const char *path, const char *name, hmp_error *error) {
    if (!locate(draft, path, &(struct stat){0}, error)) return false;
    (void)snprintf(draft->name, sizeof draft->name, "%s", name);
    if (faccessat(draft->folder, name, F_OK, 0) != 0)
        return hmp_fail(error, HMP_BAD_INPUT, "%s: cannot write: its folder is not shared by all the ranks", path);
    return open_file(draft, 0, error);
}

bool hmp_draft_close(hmp_draft *draft, hmp_error *error) {
    if (draft->file < 0) return true;
    bool synced = !draft->replaces || fdatasync(draft->file) == 0 || hmp_draft_fail(draft, errno, error);
    bool closed = close(draft->file) == 0 || hmp_draft_fail(draft, errno, error);
    draft->file = -1;
    return synced && closed;
}

bool hmp_draft_publish(hmp_draft *draft, hmp_error *error) {
    if (!hmp_draft_close(draft, error)) return false;
    return renameat(draft->folder, draft->name, draft->folder, draft->target) == 0 ||
           hmp_draft_fail(draft, errno, error);
}

void hmp_draft_end(hmp_draft *draft) {
    if (!draft->path) return;
    if (draft->file >= 0) (void)close(draft->file);
    if (draft->name[0]) (void)unlinkat(draft->folder, draft->name, 0);
    swap_entry(draft, NULL);
    if (draft->folder >= 0) (void)close(draft->folder);
    *draft = (hmp_draft){0};
}
