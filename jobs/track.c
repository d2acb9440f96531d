// hmp track: tracks with their uncertainty, from a job file or straight from archives.

#include "cluster/track.h"
#include "cluster/holdout.h"
#include "io/files/file_names.h"
#include "io/files/spool_file.h"
#include "io/tracking/job_inputs.h"
#include "io/tracking/mrclam.h"
#include "model/poses/robots.h"
#include "solving.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const hmp_option options[] = {
    {"job", "JOB.yaml", &hmp_text_value, "take the model from this job file, with the archives as its position fixes"},
    {"motion", "MODEL", &hmp_motion_value,
     "adaptive (default, if no noise is stated), constant_velocity, random_walk or static"},
    {"noise", "Q", &hmp_positive_value,
     "how far the velocity (for random_walk, the position) drifts in one second (default: learnt)"},
    {"sd", "R", &hmp_spread_value, "the standard deviation of every position fix, in metres (default: learnt)"},
    {"anonymous", NULL, NULL, "the rows are detections with no identity, and some are clutter"},
    {"at", "CSV", &hmp_text_value, "also estimate at each agent and time in this file; can be repeated"},
    {"step", "S", &hmp_interval_value, "also estimate at every multiple of S seconds (or 10min, 2h, 1d)"},
    {"ahead", "S", &hmp_duration_value, "also predict S seconds past the end"},
    {"mode", "smooth|filter", &hmp_mode_value, "use all the data for each estimate (default), or only its past"},
    {"holdout", .help = "also hide some fixes, and print how well they are predicted, beside straight lines"},
    {"lag", "S", &hmp_duration_value, "use S seconds of the future for each estimate, and keep no more history"},
    {"columns", "ROLE=NAME,...", &hmp_text_value,
     "the archives' columns, by name or by position from 1, where the guess is wrong or there is no header"},
    {"dates", "dmy|mdy|ymd", &hmp_date_order_value, "how to read a date such as 03/04/2020"},
    {"timezone", "ZONE", &hmp_zone_value, "the zone of dates that have none, such as America/Chicago (default: UTC)"},
    {"decimal", "point|comma", &hmp_decimal_mark_value, "the decimal mark, where a file leaves it in doubt"},
    {0},
};

static bool is_job_file(const char *path) { return hmp_has_ending(path, hmp_yaml_endings); }

static void add_file(hmp_job *job, const hmp_input_kind *kind, const char *path, int entry) {
    hmp_job_add_input(job, (hmp_input){.kind = kind, .path = path, .sd = NAN, .entry = entry}, (hmp_reading_hints){0});
}

static bool take_operands(const hmp_call *call, hmp_job *job, hmp_error *error) {
    const char *model = NULL;
    if (!hmp_option_given(call, "job", &model) && call->operand_count == 1 && is_job_file(call->operands[0]))
        return hmp_read_job(call->operands[0], call->arena, job, error);
    if (!model && call->operand_count == 1 && hmp_is_folder(call->operands[0]))
        return hmp_add_mrclam(call->operands[0], call->arena, job, error);
    for (int i = 0; i < call->operand_count; i++)
        if (is_job_file(call->operands[i]))
            return hmp_fail(error, HMP_BAD_INPUT, "%s: a job file must be the only input; list the archives in it",
                            call->operands[i]);
    job->archives = call->operands;
    job->archive_count = call->operand_count;
    if (model) return hmp_read_job(model, call->arena, job, error);
    hmp_job_add_archives(job);
    return true;
}

// Every use of --columns as one list, or NULL if there is none.
static const char *stated_columns(const hmp_call *call) {
    const char *columns = hmp_option_text(call, "columns", 0), *more = NULL;
    for (int i = 1; (more = hmp_option_text(call, "columns", i)); i++)
        columns = hmp_format(call->arena, "%s,%s", columns, more);
    return columns;
}

static bool take_options(const hmp_call *call, hmp_job *job, hmp_error *error) {
    hmp_scene *scene = &job->scene;
    hmp_option_given(call, "motion", &scene->motion);
    hmp_option_given(call, "noise", &scene->noise);
    hmp_option_given(call, "step", &scene->step);
    hmp_option_given(call, "ahead", &scene->ahead);
    hmp_option_given(call, "mode", &scene->filter);
    scene->holds_out = hmp_option_given(call, "holdout", NULL);
    if (hmp_option_given(call, "lag", &scene->lag)) {
        if (hmp_option_given(call, "mode", NULL) || scene->holds_out)
            return hmp_fail(error, HMP_BAD_INPUT, "--lag goes with neither --mode nor --holdout");
        scene->filter = scene->lag == 0;
    }
    const char *path = NULL, *columns = stated_columns(call);
    for (int i = 0; (path = hmp_option_text(call, "at", i)); i++)
        add_file(job, &hmp_at_input, path, job->entry_count++);

    bool has_positions = false;
    for (int i = 0; i < scene->input_count; i++) {
        hmp_input *input = &scene->inputs[i];
        hmp_option_given(call, "dates", &job->hints[i].dates);
        hmp_option_given(call, "timezone", &job->hints[i].timezone);
        hmp_option_given(call, "decimal", &job->hints[i].decimal);
        if (input->kind != &hmp_position_input) continue;
        has_positions = true;
        input->sd_overrides = hmp_option_given(call, "sd", &input->sd);
        if (columns) job->hints[i].columns = columns;
        if (hmp_option_given(call, "anonymous", NULL)) input->kind = &hmp_detection_input;
    }
    if (!has_positions && (columns || hmp_option_given(call, "sd", NULL)))
        return hmp_fail(error, HMP_BAD_INPUT, "--%s is for position fixes, and %s has none", columns ? "columns" : "sd",
                        call->operands[0]);
    if (scene->span[0] != HMP_NO_TIME && !scene->step)
        hmp_note(call->monitor, "%s: span has no effect without a step", call->operands[0]);
    return true;
}

// Evidence that is counted twice makes the answer too sure. One file can still serve two sensors, by other columns.
static bool check_repeats(const hmp_job *job, hmp_arena *arena, hmp_error *error) {
    hmp_names uses = {0};
    const char **first_paths = HMP_NEW(arena, const char *, job->scene.input_count);
    for (int i = 0; i < job->scene.input_count; i++) {
        const hmp_input *input = &job->scene.inputs[i];
        hmp_file_identity file;
        if (input->kind == &hmp_at_input || !hmp_identify_file(input->path, &file)) continue;
        const char *use = hmp_format(arena, "%" PRIu64 " %" PRIu64 " %s %s", file.device, file.inode, input->kind->name,
                                     job->hints[i].columns ? job->hints[i].columns : "");
        hmp_index known = uses.count, number = hmp_names_add_string(&uses, use);
        if (number == known)
            first_paths[number] = input->path;
        else
            hmp_fail(error, HMP_BAD_INPUT, "%s: this file is given twice (first as %s), so its rows would count double",
                     input->path, first_paths[number]);
    }
    hmp_names_free(&uses);
    return error->status == HMP_OK;
}

static double figure_of(const hmp_facts *run, const char *trial, const char *figure) {
    char key[64];
    snprintf(key, sizeof key, "holdout_%s_%s", trial, figure);
    return hmp_recorded_real(run, key);
}

static void print_holdout(const hmp_facts *run) {
    for (const hmp_trial *trial = hmp_trials; trial->name; trial++) {
        double count = figure_of(run, trial->name, "fixes");
        if (count == 0) printf("%s: no track is long enough\n", trial->description);
        if (!(count > 0)) continue;
        printf("%s (%.0f hidden)\n  %-16s %12s %16s %7s\n", trial->description, count, "error in metres", "hmp",
               "straight lines", "ratio");
        static const char *const rows[][3] = {{"median", "median", "lines_median"},
                                              {"95th percentile", "p95", "lines_p95"}};
        for (size_t i = 0; i < HMP_COUNT(rows); i++) {
            double ours = figure_of(run, trial->name, rows[i][1]), lines = figure_of(run, trial->name, rows[i][2]);
            printf("  %-16s %12.5g %16.5g", rows[i][0], ours, lines);
            if (lines > 0) printf(" %7.2f", ours / lines);
            putchar('\n');
        }
    }
}

static bool track_job(const hmp_context *context, hmp_job *job, hmp_error *error) {
    bool is_done =
        hmp_read_job_inputs(context->team, job, context->monitor, error) && hmp_track(context, &job->scene, error);
    if (context->team->rank == 0) print_holdout(context->run);
    return is_done;
}

static bool read_and_track(const hmp_context *context, void *problem, hmp_error *error) {
    hmp_job *job = problem;
    if (hmp_has_robots(&job->scene) || !hmp_streams(context, &job->scene)) return track_job(context, job, error);
    hmp_spool_file file;
    hmp_spool_open(&file);
    job->scene.spool = &file.spool;
    for (int i = 0; i < job->scene.input_count; i++)
        if (job->scene.inputs[i].kind->factor || job->scene.inputs[i].kind == &hmp_at_input)
            job->hints[i].spool = &file.spool;
    bool is_done = track_job(context, job, error);
    hmp_spool_close(&file);
    job->scene.spool = NULL;
    return is_done;
}

static bool solve(const hmp_call *call, hmp_job *job, hmp_error *error) {
    const char **paths = HMP_NEW(call->arena, const char *, job->scene.input_count + 3);
    paths[0] = call->operands[0];
    int count = 1;
    for (int i = 0; i < job->scene.input_count; i++)
        if (job->scene.inputs[i].path != paths[0]) paths[count++] = job->scene.inputs[i].path;
    const char *barcodes = NULL; // one file serves every input
    for (int i = 0; i < job->scene.input_count && !barcodes; i++) barcodes = job->hints[i].barcodes;
    if (barcodes) paths[count++] = barcodes;
    count += hmp_option_given(call, "job", &paths[count]);
    return hmp_solve_to_result(call, &(hmp_solving){paths, count, read_and_track, job}, error);
}

static bool run(const hmp_call *call, hmp_error *error) {
    hmp_job job = {.scene = hmp_blank_scene()};
    if (take_operands(call, &job, error) && take_options(call, &job, error) && call->team->rank == 0)
        check_repeats(&job, call->arena, error);
    bool done = hmp_agree(call->team, error) && solve(call, &job, error);
    hmp_job_free(&job);
    return done;
}

const hmp_command hmp_track_command = {
    .name = "track",
    .summary = "Estimate agents' tracks, from archives of positions or from a job file",
    .operands = "ARCHIVE... | JOB.yaml | MRCLAM_FOLDER",
    .fewest_operands = 1,
    .most_operands = HMP_ANY_NUMBER,
    .options = {options, hmp_hybrid_options, hmp_approximation_options, hmp_solving_options},
    .details = "An archive is delimited text, plain or compressed, with a time and a position in each row, or GPX.\n"
               "Options override the job file, except that --at adds to it.\n"
               "\n"
               "Examples:\n"
               "  hmp track ships.csv\n"
               "  hmp track jan.csv.gz feb.csv.gz --step 10min -o winter.h5\n"
               "  hmp track log.txt --columns agent=1,time=2,x=4,y=5 --motion random_walk --sd 3\n"
               "  mpirun -n 8 hmp track job.yaml --mode filter\n",
    .collective = true,
    .can_survey = true,
    .run = run,
};
