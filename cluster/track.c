// The stages of a tracking job: roster, events, layout, routing, learning, solving and writing.

#include "cluster/track.h"

#include "cluster/route_events.h"
#include "learn/maximise.h"
#include "model/track_account.h"
#include "model/track_tables.h"
#include "partition/track_layout.h"
#include "run/exact.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    const hmp_context *context;
    hmp_roster roster;
    hmp_survey survey;
    hmp_layout layout;
    hmp_tracks tracks;
    hmp_track_tables tables;
    hmp_exact *exact;
    hmp_arena arena;
} job;

static void build_part(void *model, int32_t number, hmp_arena *arena, hmp_part *part) {
    hmp_build_track_part(&((job *)model)->tracks, number, arena, part);
}

static void report_part(void *model, const hmp_part *part, const hmp_beliefs *beliefs, hmp_arena *scratch) {
    hmp_write_track_part(&((job *)model)->tables, part, beliefs, scratch);
}

static bool note_observations(const job *work, const hmp_scene *scene, hmp_error *error) {
    int64_t observations = 0, blanks = 0;
    bool has_states = false;
    for (int i = 0; i < scene->input_count; i++) {
        observations += work->survey.inputs[i].observations;
        blanks += work->survey.inputs[i].blanks;
    }
    for (hmp_index a = 0; a < work->roster.count; a++)
        has_states |= work->roster.agents[a].first_evidence != HMP_NO_TIME;
    if (!has_states)
        return hmp_fail(error, HMP_BAD_INPUT, "%s: no row has a position, so there is nothing to track",
                        scene->inputs[0].path);
    hmp_monitor *monitor = work->context->monitor;
    hmp_note(monitor, "found %" PRId64 " observation%s of %d agent%s", observations, observations == 1 ? "" : "s",
             work->roster.count, work->roster.count == 1 ? "" : "s");
    if (blanks) hmp_note(monitor, "skipped %" PRId64 " row%s with no position", blanks, blanks == 1 ? "" : "s");
    return true;
}

static bool distribute(job *work, hmp_scene *scene, hmp_error *error) {
    const hmp_team *team = work->context->team;
    hmp_arena *arena = &work->arena;
    hmp_event_list list;
    if (!hmp_call_roster(team, scene, arena, &work->roster, error)) return false;
    if (!hmp_list_events(team, scene, &work->roster, arena, &list, error)) return false;
    work->survey = hmp_survey_events(team, &list, &work->roster, arena);
    if (!note_observations(work, scene, error)) return false;

    hmp_enter(work->context->monitor, HMP_PLANNING);
    if (!hmp_lay_out_tracks(work->context, &work->roster, &list, arena, &work->layout, error)) return false;
    hmp_index *part_of = HMP_NEW(arena, hmp_index, work->layout.stretch_count);
    for (hmp_index s = 0; s < work->layout.stretch_count; s++) part_of[s] = work->layout.stretches[s].part;
    work->tracks =
        (hmp_tracks){scene,
                     &work->roster,
                     &work->survey,
                     &work->layout,
                     hmp_bucket(part_of, work->layout.stretch_count, work->layout.part_count, arena),
                     .variances = HMP_ZEROED(arena, double, HMP_FIRST_SENSOR_VARIANCE + work->survey.entry_count)};
    hmp_route_events(team, &list, &work->tracks, arena);
    hmp_count_rows(team, &work->tracks, arena);
    return true;
}

static bool log_evidence(void *model, double *value, hmp_error *error) {
    hmp_evidence evidence;
    if (!hmp_exact_evidence(((job *)model)->exact, &evidence, error)) return false;
    *value = evidence.log_evidence;
    return true;
}

static bool learn_noise(job *work, hmp_error *error) {
    const hmp_scene *scene = work->tracks.scene;
    double *variances = work->tracks.variances, *sensors = variances + HMP_FIRST_SENSOR_VARIANCE;
    double **unknown = HMP_NEW(&work->arena, double *, HMP_FIRST_SENSOR_VARIANCE + work->survey.entry_count);
    hmp_likelihood likelihood = {0, unknown, work, log_evidence};
    bool moves = false;
    for (hmp_index a = 0; a < work->roster.count; a++) moves |= work->roster.agents[a].motion != HMP_MOTION_STATIC;
    if (!isnan(scene->noise)) variances[HMP_NOISE_VARIANCE] = scene->noise * scene->noise;
    if (isnan(scene->noise) && moves) unknown[likelihood.count++] = &variances[HMP_NOISE_VARIANCE];
    for (int entry = 0; entry < work->survey.entry_count; entry++)
        if (work->survey.unstated[entry]) unknown[likelihood.count++] = &sensors[entry];
    if (!hmp_maximise_likelihood(&likelihood, error)) return false;

    hmp_monitor *monitor = work->context->monitor;
    if (isnan(scene->noise) && moves)
        hmp_note(monitor, "learnt a %s noise of %.3g", hmp_motion_name(hmp_usual_motion(scene)),
                 sqrt(variances[HMP_NOISE_VARIANCE]));
    for (int i = 0, noted = HMP_NONE; i < scene->input_count; i++) {
        const hmp_input *input = &scene->inputs[i];
        if (!input->kind->factor || input->entry == noted || !work->survey.unstated[input->entry]) continue;
        hmp_note(monitor, "learnt an sd of %.3g m for each %s", sqrt(sensors[input->entry]), input->kind->name);
        noted = input->entry;
    }
    return true;
}

static bool check_placed(const job *work, hmp_error *error) {
    hmp_index count = 0, first = HMP_NONE;
    for (hmp_index a = 0; a < work->roster.count; a++)
        if (hmp_is_unplaced(&work->tracks, a) && count++ == 0) first = a;
    return count == 0 ||
           hmp_fail(error, HMP_INCOMPLETE,
                    "nothing says where \"%s\" is, so its states are blank (%d such agent%s; see the table agents)",
                    work->roster.agents[first].name, count, count == 1 ? "" : "s");
}

static bool solve(job *work, hmp_error *error) {
    const hmp_context *context = work->context;
    if (!learn_noise(work, error)) return false;
    hmp_enter(context->monitor, HMP_WRITING);
    work->tables = hmp_declare_track_tables(&work->tracks, context->sink);
    hmp_evidence evidence;
    if (!hmp_exact_solve(work->exact, &evidence, error)) return false;
    if (!isfinite(evidence.log_evidence))
        return hmp_fail(error, HMP_BAD_INPUT,
                        "the positions or noises are so large or small that the arithmetic overflows");

    hmp_enter(context->monitor, HMP_WRITING);
    hmp_write_track_account(context->team, &work->tracks, context->sink);
    hmp_fact_text(context->run, "exact", "true");
    hmp_fact_real(context->run, "log_evidence", evidence.log_evidence);
    hmp_fact_real(context->run, "chi2", evidence.chi2);
    hmp_exact_record(work->exact);
    return check_placed(work, error);
}

bool hmp_track(const hmp_context *context, hmp_scene *scene, hmp_error *error) {
    job work = {context};
    bool is_done = distribute(&work, scene, error);
    if (is_done) {
        hmp_problem problem = {&hmp_gaussian_solver, work.layout.part_count, &work, build_part, report_part};
        work.exact = hmp_exact_new(context, &problem, &work.arena);
        is_done = solve(&work, error);
        hmp_exact_free(work.exact);
    }
    hmp_arena_free(&work.arena);
    return is_done;
}
