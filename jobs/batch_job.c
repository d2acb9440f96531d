// The job of one file in a batch: a call of `hmp track` or `hmp infer`, and its entry in the ledger.

#include "batch.h"
#include "command_line.h"
#include "io/networks/network_reader.h"
#include "io/text/yaml_tree.h"
#include "io/tracking/g2o.h"
#include "solving.h"

#include <string.h>
#include <sys/stat.h>

// Whether a YAML file is a model, and not a tracking job.
static bool has_model_keys(const char *path, hmp_arena *arena) {
    static const char *const keys[] = {"variables", "each_step", "lattice"};
    const hmp_yaml *root = hmp_yaml_load(&(hmp_yaml_file){path, arena, &(hmp_error){0}});
    for (size_t i = 0; root && root->kind == HMP_YAML_MAPPING && i < root->count; i++)
        for (size_t k = 0; k < HMP_COUNT(keys); k++)
            if (strcmp(root->items[i].key, keys[k]) == 0) return true;
    return false;
}

static bool is_model(const char *path, hmp_arena *arena) {
    if (hmp_has_ending(path, hmp_yaml_endings)) return has_model_keys(path, arena);
    return hmp_is_named_as_network(path) || hmp_is_g2o(path);
}

static const char *evidence_beside(const char *model, hmp_arena *arena) { return hmp_format(arena, "%s.evid", model); }

static void give_option(hmp_call *call, const char *name, const char *text) {
    const hmp_option *option = hmp_find_option(call->command, name);
    if (option) call->options[call->option_count++] = (hmp_given_option){option, text};
}

// The call has those of the batch's options that its command takes, but no output.
static hmp_call call_for(const hmp_file_batch *batch, const char *input, hmp_receipt *receipt, hmp_arena *arena) {
    const hmp_call *outer = batch->call;
    hmp_call call = {.command = is_model(input, arena) ? &hmp_infer_command : &hmp_track_command,
                     .team = &hmp_solo,
                     .monitor = HMP_ZEROED(arena, hmp_monitor, 1),
                     .arena = arena,
                     .operands = hmp_copy(arena, &input, 1, sizeof input),
                     .operand_count = 1,
                     .options = HMP_NEW(arena, hmp_given_option, outer->option_count + 2),
                     .receipt = receipt};
    for (const hmp_given_option *given = outer->options; given < outer->options + outer->option_count; given++) {
        const char *name = given->option->name;
        bool is_own_job = strcmp(name, "job") == 0 && hmp_has_ending(input, hmp_yaml_endings);
        if (!is_own_job && strcmp(name, "output") != 0) give_option(&call, name, given->text);
    }
    if (call.command != &hmp_infer_command || hmp_option_given(outer, "evidence", NULL)) return call;
    const char *evidence = evidence_beside(input, arena);
    if (hmp_file_exists(evidence)) give_option(&call, "evidence", evidence);
    return call;
}

hmp_job_needs hmp_survey_job(const hmp_file_batch *batch, const char *input, hmp_arena *arena) {
    hmp_receipt receipt = {.is_survey = true};
    hmp_call call = call_for(batch, input, &receipt, arena);
    hmp_error fault = {0};
    hmp_job_needs needs = {{call.operands, 1}};
    if (call.command->run(&call, &fault)) needs.files = receipt.inputs;
    needs.recipe = hmp_hash_text(fault.message, hmp_hash_recipe(&call));
    needs.stamp = hmp_stamp_files(needs.files);
    needs.stamp.hash ^= needs.recipe;
    return needs;
}

uint64_t hmp_former_recipe(const hmp_file_batch *batch, const char *input, const char *former, hmp_arena *arena) {
    hmp_call call = call_for(batch, input, NULL, arena);
    call.operands = &former;
    if (hmp_option_given(&call, "evidence", NULL) && !hmp_option_given(batch->call, "evidence", NULL))
        call.options[call.option_count - 1].text = evidence_beside(former, arena); // call_for gave it last
    return hmp_hash_text("", hmp_hash_recipe(&call));
}

static int64_t size_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : HMP_NONE;
}

static hmp_job_state state_after(hmp_status status) {
    switch (status) {
    case HMP_OK: return HMP_JOB_DONE;
    case HMP_INCOMPLETE: return HMP_JOB_INCOMPLETE;
    case HMP_STOPPED: return HMP_JOB_QUEUED;
    default: return HMP_JOB_FAILED;
    }
}

typedef struct {
    hmp_file_batch *batch;
    const hmp_team *team;
    hmp_ledger_entry entry;
    hmp_sources sources;
    const char *output;
    hmp_arena arena;
} attempt;

static bool enter(const attempt *self, hmp_error *error) {
    if (self->team->rank == 0) hmp_ledger_add_with(&self->batch->ledger, self->entry, self->sources, error);
    return hmp_agree(self->team, error);
}

static void solve(attempt *self, hmp_receipt *receipt, hmp_error *outcome) {
    hmp_call call = call_for(self->batch, self->entry.input, receipt, &self->arena);
    give_option(&call, "output", self->output);
    call.team = self->team;
    call.line = hmp_spell_call(&call);
    (void)call.command->run(&call, outcome);
    hmp_agree(self->team, outcome);
}

static bool attempt_job(attempt *self, hmp_error *error) {
    hmp_job_record *record = &self->entry.record, last = *record;
    hmp_job_needs needs = hmp_survey_job(self->batch, self->entry.input, &self->arena);
    // A service may have queued it long ago, and someone may be writing it again by now. Then it goes back to be
    // planned.
    if (hmp_sum(self->team, self->batch->watches && needs.stamp.hash != last.stamp) > 0) {
        record->stamp = 0;
        return enter(self, error);
    }

    hmp_time start = hmp_date_now();
    record->stamp = needs.stamp.hash;
    self->sources = hmp_list_sources(self->entry.input, needs.files, &self->arena);
    self->sources.digest = hmp_digest_files(self->team, needs.files);
    record->digest = needs.recipe ^ self->sources.digest;
    bool is_intact = last.result_bytes > 0 && last.result_bytes == size_of(self->output);
    if (hmp_sum(self->team, record->digest != last.digest || !is_intact) == 0) { // only touched, or copied again
        record->state = (int32_t)state_after((hmp_status)last.status);
        return enter(self, error);
    }
    *record = (hmp_job_record){HMP_JOB_RUNNING, .stamp = record->stamp, record->digest};
    self->entry.reason = "";
    if (!enter(self, error)) return false;

    hmp_error outcome = {0};
    hmp_receipt receipt = {0};
    if (needs.stamp.has_stream)
        hmp_fail(&outcome, HMP_BAD_INPUT, "%s: a batch reads only regular files", self->entry.input);
    else
        solve(self, &receipt, &outcome);
    record->status = (int32_t)outcome.status;
    record->state = (int32_t)state_after(outcome.status);
    record->seconds = hmp_seconds(hmp_date_now() - start);
    record->counts = receipt.counts;
    if (hmp_has_result(*record)) record->result_bytes = size_of(self->output);
    if (outcome.status != HMP_STOPPED) self->entry.reason = hmp_format(&self->arena, "%s", outcome.message);
    return enter(self, error) && (outcome.status != HMP_STOPPED || hmp_fail(error, HMP_STOPPED, "stopped"));
}

bool hmp_run_job(hmp_file_batch *batch, const hmp_team *team, int64_t place, hmp_error *error) {
    attempt self = {batch, team};
    self.entry = hmp_ledger_read(&batch->ledger, place, &self.arena);
    hmp_ledger_check(&batch->ledger, error);
    self.output = hmp_format(&self.arena, "%s/%s", batch->ledger.folder, self.entry.result);
    bool goes_on = hmp_agree(team, error) && attempt_job(&self, error);
    hmp_arena_free(&self.arena);
    return goes_on;
}
