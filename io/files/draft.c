// Files that take their name only once they are complete.
//
// A draft's name follows from its target's, so the next run finds a stale one without searching the folder. It belongs
// to whoever holds the lock on a second, empty file. (A lock on the draft itself would block MPI-IO's on NFS.)

#include "io/files/draft.h"

#include "io/files/file_stamps.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_DRAFTS = 16, MOST_WRITERS = 100 /* of one target at once */ };
static _Atomic(const hmp_draft *) open_drafts[MOST_DRAFTS];

static bool swap_entry(const hmp_draft *from, const hmp_draft *to) {
    for (int i = 0; i < MOST_DRAFTS; i++)
        if (atomic_compare_exchange_strong(&open_drafts[i], &(const hmp_draft *){from}, to)) return true;
    return false;
}

static void remove_files(const hmp_draft *draft) {
    if (!draft->lock_name[0]) return;
    (void)unlinkat(draft->folder, draft->name, 0);
    (void)unlinkat(draft->folder, draft->lock_name, 0);
}

void hmp_remove_drafts(void) {
    for (int i = 0; i < MOST_DRAFTS; i++) {
        const hmp_draft *draft = open_drafts[i];
        if (draft) remove_files(draft);
        if (draft && !draft->lock_name[0]) (void)unlinkat(draft->folder, draft->name, 0); // rank 0 may get no time to
    }
}

bool hmp_means_disk_full(int code) { return code == ENOSPC || code == EDQUOT; }

bool hmp_cannot_write(const char *path, int code, hmp_error *error) {
    bool wrong_path = code == ENOENT || code == ENOTDIR || code == ENAMETOOLONG || code == ELOOP || code == EACCES ||
                      code == EPERM || code == EROFS;
    if (error->status == HMP_OK) error->is_disk_full = hmp_means_disk_full(code);
    return hmp_fail(error, wrong_path ? HMP_BAD_INPUT : HMP_FAILED, "%s: cannot write: %s", path, strerror(code));
}

bool hmp_draft_fail(const hmp_draft *draft, int code, hmp_error *error) {
    return hmp_cannot_write(draft->path, code, error);
}

// Finds the target's folder and name, and what is there now.
static bool locate(hmp_draft *draft, const char *path, struct stat *older, hmp_error *error) {
    *draft = (hmp_draft){.path = path, .folder = -1, .file = -1, .lock = -1};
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

static bool open_file(hmp_draft *draft, int flags, hmp_error *error) {
    if (!swap_entry(NULL, draft)) return hmp_draft_fail(draft, EMFILE, error);
    draft->file = openat(draft->folder, draft->name, O_RDWR | O_CLOEXEC | flags, 0666);
    return draft->file >= 0 || hmp_draft_fail(draft, errno, error);
}

static bool is_named(const hmp_draft *draft, int file, const char *name) {
    struct stat held, named;
    return fstat(file, &held) == 0 && fstatat(draft->folder, name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
           held.st_ino == named.st_ino;
}

// Takes the names of one writer of the target, and removes its stale draft. Returns 0, or an errno: EAGAIN if they are
// in use. Where the file system has no locks, they are taken to be free.
static int take_names(hmp_draft *draft, int writer, int flags) {
    char lock_name[sizeof draft->lock_name];
    uint64_t tag = hmp_hash_text(draft->target, (uint64_t)writer);
    (void)snprintf(lock_name, sizeof lock_name, ".hmp-%016" PRIx64 ".lock", tag);
    int lock = openat(draft->folder, lock_name, O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0666);
    if (lock < 0) return errno == EACCES && faccessat(draft->folder, lock_name, F_OK, 0) == 0 ? EAGAIN : errno;
    bool is_in_use = fcntl(lock, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 && errno == EAGAIN;
    if (is_in_use || !is_named(draft, lock, lock_name)) return close(lock), EAGAIN;
    draft->lock = lock;
    (void)snprintf(draft->name, sizeof draft->name, ".hmp-%016" PRIx64 ".partial", tag);
    memcpy(draft->lock_name, lock_name, sizeof lock_name);
    (void)unlinkat(draft->folder, draft->name, 0);
    return 0;
}

static void remove_stale(const hmp_draft *draft, int first_writer) {
    for (int writer = first_writer, refusal = 0; (refusal == 0 || refusal == EAGAIN) && writer < MOST_WRITERS;
         writer++) {
        hmp_draft stale = *draft;
        if ((refusal = take_names(&stale, writer, 0)) != 0) continue;
        remove_files(&stale);
        (void)close(stale.lock);
    }
}

void hmp_remove_stale_drafts(const char *path) {
    hmp_draft draft;
    if (locate(&draft, path, &(struct stat){0}, &(hmp_error){0})) remove_stale(&draft, 0);
    hmp_draft_end(&draft);
}

// Signals wait meanwhile, so that there is no moment at which one would leave a file behind.
static bool make_file(hmp_draft *draft, hmp_error *error) {
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    int writer = 0, refusal = EAGAIN;
    while (refusal == EAGAIN && writer < MOST_WRITERS) refusal = take_names(draft, writer++, O_CREAT);
    bool is_made = refusal ? hmp_draft_fail(draft, refusal, error) : open_file(draft, O_CREAT | O_EXCL, error);
    if (is_made) remove_stale(draft, writer);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return is_made;
}

bool hmp_draft_create(hmp_draft *draft, const char *path, hmp_error *error) {
    struct stat older = {0};
    if (!locate(draft, path, &older, error) || !make_file(draft, error)) return false;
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

const char *hmp_draft_path(const hmp_draft *draft, hmp_arena *arena) {
    return hmp_format(arena, "/proc/self/fd/%d/%s", draft->folder, draft->name);
}

bool hmp_draft_write(const hmp_draft *draft, const char *bytes, size_t count, hmp_error *error) {
    for (ssize_t written = 0; count > 0; bytes += written, count -= (size_t)written)
        if ((written = write(draft->file, bytes, count)) < 0) return hmp_draft_fail(draft, errno, error);
    return true;
}

int hmp_draft_allot(const hmp_draft *draft, int64_t start, int64_t bytes) {
    if (fallocate(draft->file, 0, start, bytes) == 0) return 0;
    return errno == EOPNOTSUPP && ftruncate(draft->file, start + bytes) == 0 ? 0 : errno;
}

bool hmp_draft_close(hmp_draft *draft, hmp_error *error) {
    if (draft->file < 0) return true;
    // Without locks, a second run with the same target may have put its own draft here.
    if (!is_named(draft, draft->file, draft->name))
        return hmp_fail(error, HMP_FAILED, "%s: cannot write: something removed the unfinished file", draft->path);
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
    remove_files(draft);
    swap_entry(draft, NULL);
    if (draft->lock >= 0) (void)close(draft->lock);
    if (draft->folder >= 0) (void)close(draft->folder);
    *draft = (hmp_draft){0};
}
