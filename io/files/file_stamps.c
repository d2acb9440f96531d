// Stamps and digests of files, and the signs that a file is still being written.

#include "io/files/file_stamps.h"

#include "io/files/file_names.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

enum { USUAL_COMPRESSION = 5, BLOCK = 64 << 10, SHARE = 16 << 20, ZFS_MAGIC = 0x2fc12fc1 };

static hmp_time time_of(struct timespec time) { return time.tv_sec * HMP_SECOND + time.tv_nsec; }

hmp_time hmp_date_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return time_of(now);
}

hmp_stamp hmp_stamp_files(hmp_files files) {
    hmp_stamp stamp = {0};
    for (int i = 0; i < files.count; i++) {
        struct stat status = {0};
        if (stat(files.paths[i], &status) == 0)
            stamp.has_stream |= !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
        // A copy can be given any time of modification, but no one can set the time of change.
        const struct timespec times[] = {status.st_mtim, status.st_ctim};
        stamp.hash = XXH3_64bits_withSeed(times, sizeof times, stamp.hash + (uint64_t)status.st_size);
        stamp.bytes += status.st_size * (hmp_has_ending(files.paths[i], hmp_packed_endings) ? USUAL_COMPRESSION : 1);
    }
    return stamp;
}

uint64_t hmp_hash_text(const char *text, uint64_t seed) { return XXH3_64bits_withSeed(text, strlen(text) + 1, seed); }

bool hmp_hash_span(int file, int64_t offset, int64_t bytes, uint64_t *hash) {
    char block[BLOCK];
    for (int64_t done = 0; done < bytes; done += BLOCK) {
        size_t count = (size_t)HMP_MIN(bytes - done, BLOCK);
        if (pread(file, block, count, offset + done) != (ssize_t)count) return false;
        *hash = XXH3_64bits_withSeed(block, count, *hash);
    }
    return true;
}

// Each share of each file is hashed by one rank. The hashes are added in halves, so that no sum overflows.
typedef struct {
    const hmp_team *team;
    int64_t shares, sums[2];
} digest;

// Leaves out the file's last few bytes. Returns the number of the rest.
static int64_t add_file(digest *self, const char *path, int number, size_t left_out) {
    struct stat status = {0};
    int file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) return 0;
    int64_t bytes = lseek(file, 0, SEEK_END) - (int64_t)left_out;
    for (int64_t offset = 0; offset < bytes; offset += SHARE) {
        if (self->shares++ % self->team->size != self->team->rank) continue;
        uint64_t hash = (uint64_t)self->shares << 32 | (uint32_t)number;
        (void)hmp_hash_span(file, offset, HMP_MIN(bytes - offset, SHARE), &hash);
        self->sums[0] += (uint32_t)hash;
        self->sums[1] += (int64_t)(hash >> 32);
    }
    (void)close(file);
    return bytes;
}

static uint64_t finish_digest(digest *self) {
    self->team->reduce(self->team, self->sums, HMP_COUNT(self->sums), HMP_SUM_INT64);
    return XXH3_64bits(self->sums, sizeof self->sums);
}

uint64_t hmp_digest_files(const hmp_team *team, hmp_files files) {
    digest all = {team};
    for (int i = 0; i < files.count; i++) add_file(&all, files.paths[i], i, 0);
    return finish_digest(&all);
}

bool hmp_is_sealed(const hmp_team *team, const char *path) {
    uint64_t seal = 0;
    digest rest = {team};
    int64_t bytes = add_file(&rest, path, 0, sizeof seal);
    int file = bytes > 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    bool has_seal = file >= 0 && pread(file, &seal, sizeof seal, bytes) == sizeof seal;
    if (file >= 0) (void)close(file);
    return hmp_sum(team, finish_digest(&rest) != seal || !has_seal) == 0;
}

static bool is_local(int file) {
    static const uint32_t kinds[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                     ZFS_MAGIC,        TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC};
    struct statfs system;
    if (fstatfs(file, &system) != 0) return false;
    for (size_t i = 0; i < HMP_COUNT(kinds); i++)
        if ((uint32_t)system.f_type == kinds[i]) return true;
    return false;
}

// The kernel refuses a read lease while anyone has the file open for writing. But it gives leases only to the file's
// owner, and knows nothing of other machines.
bool hmp_is_settled(const char *path, hmp_time patience) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return true;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return true; // its job will say why
    int refusal = !is_local(file) ? ENOTSUP : fcntl(file, F_SETLEASE, F_RDLCK) == 0 ? 0 : errno;
    (void)close(file);
    if (refusal == EAGAIN) return false;
    bool is_sure = !refusal && status.st_size > 0; // a writer may make the file first, and open it again to fill it
    if (patience == HMP_NO_TIME) patience = is_sure ? HMP_SECOND * 2 / 5 : 10 * HMP_SECOND;
    return hmp_date_now() - time_of(status.st_ctim) >= patience;
}
