// Lists a batch's files, names their results, and queues the jobs that are due.

#include "batch.h"

#include "io/batch/batch_index.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LONGEST_NAME = 200, MOST_FOLDERS_IN_A_NAME = 3 };

typedef struct {
    const char *path;
    hmp_index job;
    uint64_t stamp;
    int64_t bytes;
    bool was_cut_short;
} candidate;

typedef struct {
    hmp_file_batch *batch;
    hmp_batch_plan *plan;
    bool is_first;
    candidate *candidates; // for each file
    hmp_names companions;  // the identities of files that other jobs read
    hmp_names recalled;    // the paths of those that have jobs of their own
    hmp_names shared_stems;
    hmp_arena arena, scratch;
} planner;

bool hmp_list_batch(const hmp_call *call, hmp_file_list *found, hmp_error *error) {
    const char *path = NULL;
    if (hmp_option_given(call, "output", &path)) hmp_identify_file(path, &found->passed_over);
    for (int i = 0; i < call->operand_count; i++) {
        const char *operand = call->operands[i];
        if (path && hmp_same_file(operand, path))
            return hmp_fail(error, HMP_BAD_INPUT, "%s: the results need a folder apart from the inputs", path);
        if (!hmp_list_files(found, operand))
            return hmp_fail(error, HMP_BAD_INPUT, "%s: no file or folder has that name", operand);
    }
    for (int i = 0; (path = hmp_option_text(call, "list", i)); i++)
        if (!hmp_list_files_named_in(found, path, error)) return false;
    return true;
}

// A service does not list a file that it has finished with, but it must if the file's job is to be withdrawn.
static void recall(planner *self, const char *path) {
    hmp_index job = hmp_ledger_find(&self->batch->ledger, HMP_BY_INPUT, path);
    if (job != HMP_NONE && hmp_ledger_state_of(&self->batch->ledger, job) != HMP_JOB_WITHDRAWN)
        hmp_names_add_string(&self->recalled, path);
}

static void add_companion(planner *self, const char *path) {
    hmp_file_identity identity;
    const hmp_index known = self->companions.count;
    if (!hmp_identify_file(path, &identity) || hmp_names_add(&self->companions, &identity, sizeof identity) < known)
        return;
    char target[PATH_MAX];
    if (!self->batch->watches) return;
    recall(self, path);
    if (realpath(path, target)) recall(self, target);
}

// In a service, data stay part of their job after its job file has gone, until they change.
static bool is_companion(const planner *self, const char *path) {
    const hmp_ledger *ledger = &self->batch->ledger;
    if (self->batch->watches && ledger->parts.count && hmp_ledger_has_part(ledger, hmp_version_of(path))) return true;
    hmp_file_identity identity;
    return self->companions.count && hmp_identify_file(path, &identity) &&
           hmp_names_find(&self->companions, &identity, sizeof identity) != HMP_NONE;
}

static hmp_stamp survey_file(planner *self, const char *path) {
    hmp_arena_reset(&self->scratch);
    hmp_job_needs needs = hmp_survey_job(self->batch, path, &self->scratch);
    for (int i = 0; i < needs.files.count; i++)
        if (strcmp(needs.files.paths[i], path) != 0) add_companion(self, needs.files.paths[i]);
    return needs.stamp;
}

static int by_path(const void *left, const void *right) {
    return strcmp(((const candidate *)left)->path, ((const candidate *)right)->path);
}

static void survey_files(planner *self) {
    const hmp_names *files = &self->plan->found.files;
    const char *list = NULL;
    for (int i = 0; (list = hmp_option_text(self->batch->call, "list", i)); i++) add_companion(self, list);
    hmp_names stems = {0};
    self->candidates = HMP_NEW(&self->arena, candidate, files->count);
    for (hmp_index file = 0; file < files->count; file++) {
        const char *path = hmp_name(files, file);
        hmp_stamp stamp = survey_file(self, path);
        self->candidates[file] = (candidate){path, HMP_NONE, stamp.hash, stamp.bytes};
        if (hmp_ledger_find(&self->batch->ledger, HMP_BY_INPUT, path) != HMP_NONE) continue;
        const char *stem = hmp_file_stem(path, &self->scratch);
        hmp_names_add_string(hmp_names_find_string(&stems, stem) == HMP_NONE ? &stems : &self->shared_stems, stem);
    }
    hmp_names_free(&stems);
    qsort(self->candidates, (size_t)files->count, sizeof(candidate), by_path);
}

static const char *in_folder(planner *self, const char *name) {
    return hmp_format(&self->scratch, "%s/%s", self->batch->ledger.folder, name);
}

static bool is_free(planner *self, const char *name) {
    return name[0] != '.' && strlen(name) <= LONGEST_NAME && strcmp(name, HMP_INDEX_NAME) != 0 &&
           hmp_ledger_find(&self->batch->ledger, HMP_BY_RESULT, name) == HMP_NONE &&
           lstat(in_folder(self, name), &(struct stat){0}) != 0;
}

// "ships.h5". If that won't do, "2020-ships.h5" after the input's folders, and in the end a number.
static const char *name_result(planner *self, const char *path) {
    hmp_arena *arena = &self->scratch;
    const char *stem = hmp_file_stem(path, arena), *name = hmp_format(arena, "%s.h5", stem);
    if (hmp_names_find_string(&self->shared_stems, stem) == HMP_NONE && is_free(self, name)) return name;
    const char *end = strrchr(path, '/'), *start = NULL;
    for (int i = 0; end && i < MOST_FOLDERS_IN_A_NAME && (start = memrchr(path, '/', (size_t)(end - path))); i++) {
        name = hmp_format(arena, "%.*s-%s", (int)(end - start - 1), start + 1, name);
        if (is_free(self, name)) return name;
        end = start;
    }
    stem = strlen(stem) < LONGEST_NAME / 2 ? stem + strspn(stem, ".") : "result";
    for (int64_t number = (int64_t)self->batch->ledger.jobs.count;; number++)
        if (is_free(self, name = hmp_format(arena, "%s-%" PRId64 ".h5", stem, number))) return name;
}

static bool is_due(planner *self, hmp_index job, hmp_ledger_entry entry, uint64_t stamp) {
    bool watches = self->batch->watches;
    struct stat result;
    if (entry.record.stamp != stamp)
        return !watches || !hmp_has_result(entry.record) ||
               !hmp_is_cleared_away(&self->batch->ledger, job,
                                    hmp_survey_job(self->batch, entry.input, &self->scratch).files, &self->scratch);
    if (entry.record.state == HMP_JOB_FAILED) return self->is_first && (!watches || entry.record.status == HMP_FAILED);
    if (!hmp_has_result(entry.record)) return true;
    // The clients of a service may take their results away.
    return !watches &&
           (stat(in_folder(self, entry.result), &result) != 0 || result.st_size != entry.record.result_bytes);
}

// A service's folder may hold any number of files that are finished with, so it keeps no list of those.
static bool needs_attention(void *chooser, const char *path) {
    planner *self = chooser;
    hmp_ledger *ledger = &self->batch->ledger;
    hmp_index job = hmp_ledger_find(ledger, HMP_BY_INPUT, path);
    if (job == HMP_NONE) return true;
    uint64_t stamp = survey_file(self, path).hash;
    hmp_ledger_entry entry = hmp_ledger_entry_of(ledger, job, &self->scratch);
    return hmp_is_in_hand(self->batch, job) ? entry.record.stamp != stamp : is_due(self, job, entry, stamp);
}

static bool is_ready(planner *self, const char *path) {
    if (!self->batch->watches) return true;
    hmp_files files = hmp_survey_job(self->batch, path, &self->scratch).files;
    bool is_settled = true;
    for (int i = 0; i < files.count; i++) is_settled &= hmp_is_settled(files.paths[i], self->batch->patience);
    self->plan->is_waiting |= !is_settled;
    return is_settled;
}

static bool is_mine(const hmp_file_batch *batch, hmp_index job) {
    return batch->share.count == 0 || job % batch->share.count == batch->share.number - 1;
}

// Gives the candidate its job's number if it is due here. The first task of an array queues for all of them, so that
// the last one to finish knows that it is the last.
static bool consider(planner *self, candidate *file, hmp_error *error) {
    hmp_ledger *ledger = &self->batch->ledger;
    const char *path = file->path;
    if (is_companion(self, path)) return true;
    hmp_index job = hmp_ledger_find(ledger, HMP_BY_INPUT, path);
    if (hmp_is_in_hand(self->batch, job)) { // it has changed meanwhile
        self->plan->is_waiting = true;
        return true;
    }
    hmp_ledger_entry entry =
        job == HMP_NONE ? (hmp_ledger_entry){path, .reason = ""} : hmp_ledger_entry_of(ledger, job, &self->scratch);
    bool is_new = job == HMP_NONE, due = (is_new || is_due(self, job, entry, file->stamp)) && is_ready(self, path);
    if (is_new && !due) return true;
    if (is_new) {
        job = (hmp_index)ledger->jobs.count;
        entry.result = name_result(self, path);
    }
    bool mine = is_mine(self->batch, job), has_changed = is_new || entry.record.stamp != file->stamp;
    if (mine) HMP_PUSH(self->plan->listed, job);
    if (mine && due) file->job = job;
    file->was_cut_short = entry.record.state == HMP_JOB_RUNNING;
    if (!due || !(has_changed || (mine && entry.record.state != HMP_JOB_QUEUED))) return true;
    entry.record.state = HMP_JOB_QUEUED;
    entry.record.stamp = file->stamp;
    return hmp_ledger_add(ledger, entry, error) && hmp_ledger_refresh(ledger, error);
}

static bool withdraw(planner *self, hmp_index job, hmp_error *error) {
    hmp_ledger *ledger = &self->batch->ledger;
    hmp_ledger_entry entry = hmp_ledger_entry_of(ledger, job, &self->scratch);
    if (entry.record.state == HMP_JOB_WITHDRAWN) return true;
    entry.record = (hmp_job_record){HMP_JOB_WITHDRAWN};
    return hmp_ledger_add(ledger, entry, error) && hmp_ledger_refresh(ledger, error);
}

// A job is forgotten if its input has turned out to be part of another job, or has gone before it had a result.
static bool withdraw_jobs(planner *self, hmp_error *error) {
    hmp_ledger *ledger = &self->batch->ledger;
    for (hmp_index job = 0; (size_t)job < ledger->jobs.count; job++, hmp_arena_reset(&self->scratch)) {
        hmp_job_record record = {(int32_t)hmp_ledger_state_of(ledger, job)};
        if (hmp_has_result(record) || record.state == HMP_JOB_WITHDRAWN || hmp_is_in_hand(self->batch, job)) continue;
        hmp_ledger_entry entry = hmp_ledger_entry_of(ledger, job, &self->scratch);
        bool has_gone =
            hmp_names_find_string(&self->plan->found.files, entry.input) == HMP_NONE && !hmp_file_exists(entry.input);
        if ((has_gone || is_companion(self, entry.input)) && !withdraw(self, job, error)) return false;
    }
    const hmp_names *suspects = self->batch->watches ? &self->recalled : &self->plan->found.files;
    for (hmp_index file = 0; file < suspects->count; file++, hmp_arena_reset(&self->scratch)) {
        const char *path = hmp_name(suspects, file);
        hmp_index job = is_companion(self, path) ? hmp_ledger_find(ledger, HMP_BY_INPUT, path) : HMP_NONE;
        if (hmp_is_in_hand(self->batch, job))
            self->plan->is_waiting = true;
        else if (job != HMP_NONE && !withdraw(self, job, error))
            return false;
    }
    return true;
}

// The longest go first, so that the ranks finish together. One that was running when a run died may be why it did.
static int by_urgency(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    if (a->was_cut_short != b->was_cut_short) return HMP_COMPARE(a->was_cut_short, b->was_cut_short);
    return a->bytes != b->bytes ? HMP_COMPARE(b->bytes, a->bytes) : by_path(a, b);
}

static void queue_jobs(planner *self) {
    hmp_file_batch *batch = self->batch;
    size_t due = 0;
    for (hmp_index file = 0; file < self->plan->found.files.count; file++)
        if ((size_t)self->candidates[file].job < batch->ledger.jobs.count)
            self->candidates[due++] = self->candidates[file];
    qsort(self->candidates, due, sizeof(candidate), by_urgency);
    while (batch->is_in_hand.count < batch->ledger.jobs.count) HMP_PUSH(batch->is_in_hand, false);
    for (const candidate *at = self->candidates; at < self->candidates + due; at++) {
        batch->is_in_hand.items[at->job] = true;
        if (batch->call->team->size > 1 && at->bytes >= batch->large)
            HMP_PUSH(batch->large_jobs, hmp_ledger_place_of(&batch->ledger, at->job));
        else
            hmp_offer_job(batch->small, hmp_ledger_place_of(&batch->ledger, at->job));
    }
    batch->in_hand += self->plan->queued = due;
}

static void plan_files(planner *self, hmp_error *error) {
    hmp_ledger *ledger = &self->batch->ledger;
    survey_files(self);
    // The workers of a service go on meanwhile: it has the folder to itself.
    hmp_ledger_hold(ledger, !self->batch->watches);
    bool good = hmp_ledger_refresh(ledger, error);
    if (good && self->is_first) good = hmp_follow_moves(self->batch, &self->plan->found.files, error);
    good = good && withdraw_jobs(self, error);
    for (hmp_index file = 0; good && file < self->plan->found.files.count; file++, hmp_arena_reset(&self->scratch))
        good = consider(self, &self->candidates[file], error);
    hmp_ledger_hold(ledger, false);
    if (good) queue_jobs(self);
}

bool hmp_plan_batch(hmp_file_batch *batch, bool first, hmp_batch_plan *plan, hmp_error *error) {
    planner self = {batch, plan, first};
    *plan = (hmp_batch_plan){.found = {.wants = batch->watches ? needs_attention : NULL, &self}};
    // A service outlasts a folder that is away for a while.
    if (hmp_ledger_refresh(&batch->ledger, error) &&
        hmp_list_batch(batch->call, &plan->found, first ? error : &(hmp_error){0}))
        plan_files(&self, error);
    plan->found.chooser = NULL;
    hmp_names_free(&self.companions);
    hmp_names_free(&self.recalled);
    hmp_names_free(&self.shared_stems);
    hmp_arena_free(&self.arena);
    hmp_arena_free(&self.scratch);
    return error->status == HMP_OK;
}

void hmp_batch_plan_free(hmp_batch_plan *plan) {
    free(plan->listed.items);
    hmp_file_list_free(&plan->found);
    *plan = (hmp_batch_plan){0};
}
