// The files that a job ran with. A service needs them to tell clearing up from new work.

#include "batch.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

hmp_file_version hmp_version_of(const char *path) {
    hmp_file_identity identity;
    if (!hmp_identify_file(path, &identity)) return (hmp_file_version){0};
    return (hmp_file_version){hmp_stamp_files((hmp_files){&path, 1}).hash, identity.inode};
}

hmp_sources hmp_list_sources(const char *input, hmp_files files, hmp_arena *arena) {
    hmp_sources sources = {HMP_NEW(arena, hmp_source, files.count + 1), 1};
    sources.files[0] = (hmp_source){input, hmp_version_of(input)};
    char here[PATH_MAX];
    for (int i = 0; i < files.count; i++) {
        const char *path = files.paths[i];
        if (strcmp(path, input) == 0) continue;
        if (path[0] != '/' && getcwd(here, sizeof here)) path = hmp_format(arena, "%s/%s", here, path);
        sources.files[sources.count++] = (hmp_source){path, hmp_version_of(path)};
    }
    return sources;
}

static bool is_among(hmp_sources sources, uint64_t stamp) {
    for (size_t i = 0; i < sources.count; i++)
        if (sources.files[i].version.stamp == stamp) return true;
    return false;
}

// New data count only once the job has all that it needs. A new input is new work in any case.
bool hmp_is_cleared_away(hmp_ledger *ledger, hmp_index job, hmp_files files, hmp_arena *arena) {
    const hmp_sources then = hmp_ledger_sources_of(ledger, job, arena);
    bool has_lost = false, lacks = false, has_new = false;
    for (size_t i = 0; i < then.count; i++) {
        const uint64_t stamp = hmp_version_of(then.files[i].path).stamp;
        if (i == 0 && stamp != 0 && stamp != then.files[0].version.stamp) return false;
        has_lost |= stamp == 0;
    }
    for (int i = 0; i < files.count; i++) {
        const uint64_t stamp = hmp_version_of(files.paths[i]).stamp;
        lacks |= stamp == 0;
        has_new |= !is_among(then, stamp);
    }
    return then.count == 0 ? lacks : has_lost && (lacks || !has_new);
}
