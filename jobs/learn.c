// hmp learn: fits what a model file marks as unknown, and writes the model again.

#include "io/files/file_names.h"
#include "io/results/checkpoint_file.h"
#include "models.h"
#include "run/sequences/sequences.h"
#include "solving.h"

#include <stdio.h>

static const hmp_option options[] = {
    {"data", "FILE", &hmp_text_value, "the observations, as CSV or HDF5 (default: those that the model names)"},
    {"output", "FITTED.yaml", &hmp_text_value, "the fitted model (default: the model's name with -fitted.yaml)", 'o'},
    {"rounds", "N", &hmp_count_value, "stop after this many rounds of EM (default: 5000)"},
    {"posterior", NULL, NULL, "add the data's counts to each table's prior, and write the posterior's mean"},
    {"memory", "SIZE", &hmp_size_value, "refuse a plan that needs more than this on one rank, as in 4G"},
    {"checkpoint", "S", &hmp_duration_value, "save the work this often, to be resumed from (default: 10min)"},
    {0},
};

static bool check_output(const hmp_model_file *file, const char *output, hmp_error *error) {
    if (!hmp_has_ending(output, hmp_yaml_endings))
        return hmp_fail(error, HMP_BAD_INPUT, "%s: a fitted model is YAML, so its name must end in .yaml", output);
    if (hmp_same_file(output, file->model.path) || (file->data && hmp_same_file(output, file->data)))
        return hmp_fail(error, HMP_BAD_INPUT, "%s: the fitted model would replace an input; give another name with -o",
                        output);
    return file->data || file->observed ||
           hmp_fail(error, HMP_BAD_INPUT, "%s has nothing to learn from; add --data FILE", file->model.path);
}

// A posterior has taken in its data, which must not count a second time.
static void write_fitted(const hmp_call *call, hmp_model_file *file, const char *output, const hmp_learning *learning,
                         hmp_error *error) {
    if (learning->is_bayesian) {
        file->data = NULL;
        file->observed = NULL;
    }
    hmp_error failure = {0};
    const bool leads = call->team->rank == 0;
    if (leads && !hmp_write_model_file(file, output, &failure) && hmp_remove_checkpoint(output)) { // for its room
        failure = (hmp_error){0};
        hmp_write_model_file(file, output, &failure);
    }
    if (leads && failure.status == HMP_OK && !learning->is_bayesian) {
        (void)printf("rounds %d\n", learning->rounds);
        if (!isnan(learning->log_likelihood)) (void)printf("log_likelihood %.17g\n", learning->log_likelihood);
    }
    if (hmp_agree(call->team, &failure))
        hmp_note(call->monitor, "The fitted model is in %s", output);
    else
        *error = failure;
}

static hmp_files inputs_of(const hmp_call *call, const hmp_model_file *file) {
    const char **paths = HMP_NEW(call->arena, const char *, 2);
    paths[0] = call->operands[0];
    paths[1] = file->data ? hmp_format(call->arena, "%s", file->data) : NULL;
    return (hmp_files){paths, file->data ? 2 : 1};
}

static void learn(const hmp_call *call, hmp_model_file *file, hmp_error *error) {
    const char *output = hmp_format(call->arena, "%s-fitted.yaml", hmp_file_stem(file->model.path, call->arena));
    hmp_option_given(call, "output", &output);
    const hmp_team team = *call->team; // a copy, so that the keeper can tell it from hmp_solo
    hmp_context context = {&team, .monitor = call->monitor};
    hmp_option_given(call, "rounds", &context.settings.rounds);
    hmp_option_given(call, "memory", &context.settings.memory);
    hmp_learning learning = {hmp_option_given(call, "posterior", NULL)};
    hmp_series series = {0};
    file->ahead = 0;
    check_output(file, output, error);
    if (!hmp_agree(&team, error)) return;
    hmp_begin_checkpoints(call, &team, NULL, inputs_of(call, file), output);
    if (hmp_read_series(file, &series, error)) {
        series.is_for_learning = true;
        hmp_find_gaps(&series);
    }
    if (hmp_agree(call->team, error) &&
        (hmp_learn_series(&context, &file->model, &series, &learning, error) || error->status == HMP_INCOMPLETE))
        write_fitted(call, file, output, &learning, error);
    hmp_end_checkpoints(call, error);
    hmp_series_free(&series);
}

static bool run(const hmp_call *call, hmp_error *error) {
    hmp_model_file file;
    if (hmp_open_model(call, &file, error) && call->receipt)
        call->receipt->inputs = inputs_of(call, &file);
    else if (error->status == HMP_OK)
        learn(call, &file, error);
    hmp_model_file_free(&file);
    return error->status == HMP_OK;
}

const hmp_command hmp_learn_command = {
    .name = "learn",
    .summary = "Fit a model's unknown tables, means and variances to data",
    .operands = "MODEL.yaml",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = {options},
    .details = "What a variable lists under `learn` is fitted by EM, starting from the numbers in the file.\n"
               "\n"
               "Examples:\n"
               "  hmp learn local-level.yaml --data nile.csv -o nile.yaml\n"
               "  mpirun -n 8 hmp learn weather.yaml --data stations.h5 -o fitted.yaml\n",
    .collective = true,
    .can_survey = true,
    .run = run,
};
