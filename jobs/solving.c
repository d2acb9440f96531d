// Names, guards, makes and records the result of a command that solves a model.

#include "solving.h"

#include "io/files/file_names.h"
#include "io/results/checkpoint_file.h"
#include "io/results/result_reader.h"
#include "io/results/result_writer.h"
#include "io/text/utf8.h"
#include "signals.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

const hmp_option hmp_solving_options[] = {
    {"output", "OUT.h5", &hmp_text_value, "the result (default: the first input's name with .h5, in this folder)", 'o'},
    {"parts", "N", &hmp_count_value, "cut the graph into this many parts (default: by its size, whatever the ranks)"},
    {"seed", "N", &hmp_seed_value, "the seed of all random choices (default: 0)"},
    {"memory", "SIZE", &hmp_size_value, "refuse a plan that needs more than this on one rank, as in 4G"},
    {"compress", .help = "compress the result, which takes longer"},
    {"checkpoint", "S", &hmp_duration_value, "save the work this often, to be resumed from (default: 10min)"},
    {0},
};

const hmp_option hmp_approximation_options[] = {
    {"rounds", "N", &hmp_count_value,
     "stop after this many rounds of messages; a crowd takes just so many (default: 3000)"},
    {"cluster-limit", "N", &hmp_total_value, "the most numbers in one cluster"},
    {"prune", "NATS", &hmp_spread_value, "in a crowd, delete edges that carry less (default: 0.02); 0 keeps all"},
    {0},
};

const hmp_option hmp_hybrid_options[] = {
    {"messages", "TYPE", &hmp_messages_value,
     "auto (default), or gaussian, mixture or particles for every continuous variable"},
    {"refit", "HOW", &hmp_refit_value,
     "how an awkward factor becomes Gaussian: linearise (EKF), sigma (UKF) or moments (EP)"},
    {"particles", "N", &hmp_count_value, "how many particles (default: by the size of the job, and priority)"},
    {0},
};

static hmp_settings settings_of(const hmp_call *call) {
    hmp_settings settings = {0};
    hmp_option_given(call, "parts", &settings.parts);
    hmp_option_given(call, "seed", &settings.seed);
    hmp_option_given(call, "memory", &settings.memory);
    hmp_option_given(call, "rounds", &settings.rounds);
    settings.has_prune = hmp_option_given(call, "prune", &settings.prune);
    hmp_option_given(call, "cluster-limit", &settings.cluster_limit);
    hmp_option_given(call, "messages", &settings.messages);
    hmp_option_given(call, "refit", &settings.refit);
    hmp_option_given(call, "particles", &settings.particles);
    return settings;
}

uint64_t hmp_hash_recipe(const hmp_call *call) {
    static const char *const harmless[] = {"output", "quiet", "memory", "checkpoint"};
    uint64_t hash = hmp_hash_text(call->command->name, hmp_hash_text(HMP_VERSION, 0));
    for (int i = 0; i < call->operand_count; i++) hash += hmp_hash_text(call->operands[i], (uint64_t)i);
    for (int i = 0; i < call->option_count; i++) {
        const char *name = call->options[i].option->name;
        uint64_t earlier_uses = 0; // the order of different options means nothing
        for (int j = 0; j < i; j++) earlier_uses += call->options[j].option == call->options[i].option;
        bool matters = true;
        for (size_t j = 0; j < HMP_COUNT(harmless); j++) matters &= strcmp(name, harmless[j]) != 0;
        if (matters) hash += hmp_hash_text(call->options[i].text, hmp_hash_text(name, earlier_uses));
    }
    return hash;
}

static bool is_result(const char *path) {
    hmp_result *result = hmp_result_open(path, &(hmp_error){0});
    if (result) hmp_result_close(result);
    return result != NULL;
}

// A model may itself be NAME.h5, so the result of any such input is NAME.result.h5.
static const char *output_of(const hmp_call *call, const char *input) {
    const char *ending = hmp_has_ending(input, (const char *const[]){".h5", NULL}) ? "result.h5" : "h5";
    const char *output = hmp_format(call->arena, "%s.%s", hmp_file_stem(input, call->arena), ending);
    hmp_option_given(call, "output", &output);
    return output;
}

// `hmp track -o *.csv` makes an archive the output without its being an input, so its name has to protect it.
// A name that the user did not choose may be that of any file.
static bool check_output(const char *output, bool is_chosen, const hmp_solving *solving, hmp_error *error) {
    static const char *const data_endings[] = {".csv",  ".tsv",    ".txt", ".dat", ".yaml", ".yml",
                                               ".json", ".xlsx",   ".xml", ".uai", ".bif",  ".evid",
                                               ".net",  ".xmlbif", ".gpx", ".g2o", NULL};
    struct stat existing;
    if (stat(output, &existing) != 0) return true;
    for (int i = 0; i < solving->input_count; i++)
        if (hmp_same_file(output, solving->inputs[i]))
            return hmp_fail(error, HMP_BAD_INPUT,
                            "%s: the result would replace the input %s; give another name with -o", output,
                            solving->inputs[i]);
    bool named_as_data = hmp_has_ending(output, data_endings) || hmp_has_ending(output, hmp_packed_endings);
    if ((named_as_data || !is_chosen) && S_ISREG(existing.st_mode) && existing.st_size > 0 && !is_result(output))
        return hmp_fail(error, HMP_BAD_INPUT,
                        "%s: the result, which is HDF5, would replace what looks like your data; "
                        "give another name with -o, or remove the file",
                        output);
    return true;
}

static void record_run(const hmp_call *call, const hmp_context *context, const hmp_error *outcome) {
    hmp_enter(context->monitor, HMP_WRITING);
    hmp_fact_text(context->run, "status", outcome->status == HMP_OK ? "done" : "incomplete");
    if (outcome->status != HMP_OK) hmp_fact_text(context->run, "problem", outcome->message);
    hmp_fact_text(context->run, "command", hmp_as_utf8(call->line, call->arena));
    hmp_fact_text(context->run, "version", HMP_VERSION);
    hmp_record_usage(context->monitor, context->team, context->run);
    hmp_facts_write(context->run, "run", context->team, context->sink);
}

static hmp_job_counts counts_of(const hmp_context *context) {
    const hmp_sink *sink = context->sink;
    hmp_job_counts counts = {hmp_result_rows(sink, "agents"), hmp_result_rows(sink, "residuals"),
                             hmp_result_rows(sink, "tracks")};
    const char *variables = hmp_recorded(context->run, "variables");
    if (variables) counts.variables = strtoll(variables, NULL, 10);
    return counts;
}

// A failure to write takes the place of the solver's own outcome.
static void keep_result(const hmp_call *call, const hmp_context *context, const char *output, hmp_error *outcome) {
    record_run(call, context, outcome);
    if (call->receipt) call->receipt->counts = counts_of(context);
    if (hmp_option_given(call, "compress", NULL)) hmp_result_compress(context->sink);
    hmp_error failure = {0};
    if (hmp_result_commit(context->sink, &failure))
        hmp_note(call->monitor, "The result is in %s", output);
    else
        *outcome = failure;
}

void hmp_begin_checkpoints(const hmp_call *call, const hmp_team *team, hmp_sink *sink, hmp_files inputs,
                           const char *output) {
    hmp_time interval = 600 * HMP_SECOND;
    hmp_option_given(call, "checkpoint", &interval);
    if (!hmp_stamp_files(inputs).has_stream) hmp_stop_on_termination();
    call->monitor->keeper =
        hmp_open_keeper(&(hmp_checkpointing){team, call->monitor, sink, output, inputs, hmp_hash_recipe(call),
                                             hmp_seconds(interval), hmp_stop_signal, hmp_allow_abrupt_stop});
}

void hmp_end_checkpoints(const hmp_call *call, hmp_error *outcome) {
    bool has_result = outcome->status == HMP_OK || outcome->status == HMP_INCOMPLETE;
    const char *checkpoint = hmp_close_keeper(call->monitor->keeper, has_result, call->arena);
    call->monitor->keeper = NULL;
    if (outcome->status != HMP_STOPPED) return;
    *outcome = (hmp_error){0};
    if (checkpoint)
        hmp_fail(outcome, HMP_STOPPED, "stopped at the checkpoint %s; the same command goes on from there", checkpoint);
    else
        hmp_fail(outcome, HMP_STOPPED, "stopped with no checkpoint; the same command starts again");
}

// A checkpoint may have left no room even to begin.
static hmp_sink *create_result(const hmp_team *team, const char *output, hmp_error *error) {
    hmp_sink *sink = hmp_result_create(team, output, error);
    if (!error->is_disk_full || hmp_sum(team, team->rank == 0 && hmp_remove_checkpoint(output)) == 0) return sink;
    *error = (hmp_error){0};
    return hmp_result_create(team, output, error);
}

bool hmp_solve_to_result(const hmp_call *call, const hmp_solving *solving, hmp_error *error) {
    const hmp_files inputs = {solving->inputs, solving->input_count};
    if (call->receipt) call->receipt->inputs = inputs;
    if (call->receipt && call->receipt->is_survey) return true;
    const char *output = output_of(call, solving->inputs[0]);
    if (call->team->rank == 0) check_output(output, hmp_option_given(call, "output", NULL), solving, error);
    if (!hmp_agree(call->team, error)) return false;

    // The result is begun first, so that a bad name is found before the work and not after it.
    hmp_enter(call->monitor, HMP_WRITING);
    hmp_sink *sink = create_result(call->team, output, error);
    if (!sink) return false;
    hmp_facts run = {0};
    const hmp_team team = *call->team; // a copy, so that the keeper can tell it from hmp_solo even on one rank
    const hmp_context context = {&team, settings_of(call), call->monitor, sink, &run};
    hmp_enter(call->monitor, HMP_READING);
    hmp_begin_checkpoints(call, &team, sink, inputs, output);
    (void)solving->solve(&context, solving->problem, error);

    // A rank that could not finish outweighs one that only has something unsolved.
    hmp_error failure = error->status == HMP_INCOMPLETE ? (hmp_error){0} : *error;
    if (hmp_agree(call->team, &failure)) {
        hmp_agree(call->team, error);
        keep_result(call, &context, output, error);
    } else {
        hmp_result_discard(sink);
        *error = failure;
    }
    hmp_end_checkpoints(call, error);
    hmp_facts_free(&run);
    return error->status == HMP_OK;
}
