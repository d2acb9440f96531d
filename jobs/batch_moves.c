// Follows inputs that have been moved or copied along with their results.
//
// A file's home is the nearest folder that holds both it and the results. A job moves to a new file if its old path
// ends with the file's path from home. A mere namesake must not take over a result, so it must also be shown to be the
// same file, or to come from a home that was renamed.

#include "batch.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    hmp_index job;
    const char *path;     // now
    const char *old_home; // with its last slash
    const char *home;
} move;

typedef struct {
    hmp_file_batch *batch;
    const hmp_names *files;
    const char *folder; // of the results, with a last slash
    hmp_names homes;    // of the files that have no job
    hmp_names renamed;  // old homes
    HMP_LIST(move) doubtful;
    hmp_arena arena, scratch;
} follower;

static bool has_text(const hmp_names *names, const char *text) {
    return hmp_names_find_string(names, text) != HMP_NONE;
}

static bool is_within(const char *path, const char *home) { return strncmp(path, home, strlen(home)) == 0; }

static size_t home_length(const follower *self, const char *path) {
    size_t length = 0;
    for (size_t i = 0; path[i] && path[i] == self->folder[i]; i++)
        if (path[i] == '/') length = i + 1;
    return length;
}

static bool is_new(const follower *self, const char *path) {
    return has_text(self->files, path) && hmp_ledger_find(&self->batch->ledger, HMP_BY_INPUT, path) == HMP_NONE;
}

// The one that keeps the most of the old path. It has no path if there is none.
static move find_move(follower *self, hmp_index job, const char *old) {
    for (const char *slash = strchr(old, '/'); slash; slash = strchr(slash + 1, '/'))
        for (hmp_index i = 0; i < self->homes.count; i++) {
            const char *home = hmp_name(&self->homes, i), *path = hmp_format(&self->scratch, "%s%s", home, slash + 1);
            if (!is_new(self, path) || home_length(self, path) != strlen(home)) continue;
            if (is_within(old, home) && hmp_file_exists(old)) continue;
            return (move){job, hmp_format(&self->arena, "%s", path),
                          hmp_format(&self->arena, "%.*s", (int)(slash + 1 - old), old), home};
        }
    return (move){0};
}

// A recipe has the input's path in it, and so do the stamp and the digest.
static bool make_move(follower *self, move to, hmp_error *error) {
    hmp_ledger *ledger = &self->batch->ledger;
    hmp_arena *arena = &self->scratch;
    hmp_ledger_entry entry = hmp_ledger_entry_of(ledger, to.job, arena);
    const uint64_t change = hmp_former_recipe(self->batch, to.path, entry.input, arena) ^
                            hmp_former_recipe(self->batch, to.path, to.path, arena);
    entry.input = to.path;
    entry.record.stamp ^= change;
    entry.record.digest ^= change;
    const hmp_sources sources = hmp_ledger_sources_of(ledger, to.job, arena);
    for (hmp_source *file = sources.files; file != NULL && file < sources.files + sources.count; file++)
        if (is_within(file->path, to.old_home))
            file->path = hmp_format(arena, "%s%s", to.home, file->path + strlen(to.old_home));
    return hmp_ledger_amend(ledger, entry, sources, error) && hmp_ledger_refresh(ledger, error);
}

// Only the renaming of a folder leaves the times of its files as they were.
static bool is_same_file(follower *self, move to, hmp_ledger_entry entry) {
    hmp_arena *arena = &self->scratch;
    const hmp_sources sources = hmp_ledger_sources_of(&self->batch->ledger, to.job, arena);
    const hmp_job_needs needs = hmp_survey_job(self->batch, to.path, arena);
    const uint64_t recipe = hmp_former_recipe(self->batch, to.path, entry.input, arena);
    const hmp_file_version version = hmp_version_of(to.path);
    if (sources.count > 0 ? memcmp(&version, &sources.files[0].version, sizeof version) == 0
                          : (needs.stamp.hash ^ needs.recipe) == (entry.record.stamp ^ recipe)) {
        if (!hmp_file_exists(to.old_home)) hmp_names_add_string(&self->renamed, to.old_home);
        return true;
    }
    const uint64_t digest = sources.count > 0 ? sources.digest : entry.record.digest ^ recipe;
    return hmp_digest_files(&hmp_solo, needs.files) == digest;
}

static void follow_jobs(follower *self, hmp_error *error) {
    hmp_ledger *ledger = &self->batch->ledger;
    for (hmp_index job = 0; (size_t)job < ledger->jobs.count && error->status == HMP_OK; job++) {
        hmp_arena_reset(&self->scratch);
        const hmp_ledger_entry entry = hmp_ledger_entry_of(ledger, job, &self->scratch);
        const move to = has_text(self->files, entry.input) ? (move){0} : find_move(self, job, entry.input);
        if (to.path && is_same_file(self, to, entry))
            make_move(self, to, error);
        else if (to.path)
            HMP_PUSH(self->doubtful, to);
    }
    for (size_t i = 0; i < self->doubtful.count && error->status == HMP_OK; i++, hmp_arena_reset(&self->scratch)) {
        const move to = self->doubtful.items[i];
        if (has_text(&self->renamed, to.old_home) && is_new(self, to.path)) make_move(self, to, error);
    }
}

bool hmp_follow_moves(hmp_file_batch *batch, const hmp_names *files, hmp_error *error) {
    char folder[PATH_MAX];
    if (batch->ledger.jobs.count == 0 || !realpath(batch->ledger.folder, folder)) return true;
    follower self = {batch, files};
    self.folder = hmp_format(&self.arena, "%s/", folder);
    for (hmp_index file = 0; file < files->count; file++) {
        const char *path = hmp_name(files, file);
        if (is_new(&self, path)) hmp_names_add(&self.homes, path, home_length(&self, path));
    }
    if (self.homes.count > 0) follow_jobs(&self, error);
    free(self.doubtful.items);
    hmp_names_free(&self.homes);
    hmp_names_free(&self.renamed);
    hmp_arena_free(&self.arena);
    hmp_arena_free(&self.scratch);
    return error->status == HMP_OK;
}
