// The stages of a tracking job: roster, events, layout, routing and solving.

#include "cluster/track.h"

#include "cluster/adapt.h"
#include "cluster/holdout.h"
#include "cluster/route_events.h"
#include "cluster/track_detections.h"
#include "cluster/track_methods.h"
#include "model/track_account.h"
#include "partition/track_layout.h"

#include <inttypes.h>

typedef struct {
    const hmp_context *context;
    hmp_roster roster;
    hmp_survey survey;
    hmp_layout layout;
    hmp_tracks tracks;
    hmp_hybrid_scene hybrid;
    hmp_loop learning;
    hmp_arena arena;
} job;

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

static bool distribute(job *work, const hmp_event_list *list, hmp_error *error) {
    const hmp_scene *scene = work->roster.scene;
    const hmp_team *team = work->context->team;
    hmp_arena *arena = &work->arena;

    bool is_hybrid = hmp_needs_hybrid(work->context, scene);

    work->survey = hmp_survey_events(team, list, &work->roster, arena);
    if (!note_observations(work, scene, error)) return false;
    if (is_hybrid) hmp_finish_hybrid_scene(team, list, &work->roster, arena, &work->hybrid);

    hmp_enter(work->context->monitor, HMP_PLANNING);
    if (!hmp_lay_out_tracks(work->context, &work->roster, list, arena, &work->layout, error)) return false;

    work->tracks =
        (hmp_tracks){scene,
                     &work->roster,
                     &work->survey,
                     &work->layout,
                     hmp_stretches_by_part(&work->layout, arena),
                     .variances = HMP_ZEROED(arena, double, HMP_FIRST_SENSOR_VARIANCE + work->survey.entry_count)};
    if (is_hybrid) {
        work->hybrid.is_crowd = hmp_needs_crowd(work->context, &work->roster);
        work->tracks.hybrid = &work->hybrid;
        work->tracks.message_types = HMP_ZEROED(arena, int64_t, work->roster.count);
    }
    hmp_route_events(team, list, &work->tracks, arena);
    hmp_count_rows(team, &work->tracks, arena);
    return scene->motion != HMP_MOTION_ADAPTIVE ||
           hmp_adapt(work->context, list, &work->tracks, arena, &work->learning, error);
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
    bool is_solved = work->hybrid.is_crowd  ? hmp_track_as_crowd(context, &work->tracks, error)
 : work->tracks.hybrid ? hmp_track_by_hybrid(context, &work->tracks, error) : hmp_track_exactly(context, &work->tracks, error);
    if (!is_solved && error->status != HMP_INCOMPLETE) return false;
    hmp_enter(context->monitor, HMP_WRITING);
    hmp_write_track_account(context->team, &work->tracks, context->sink);
    return check_placed(work, error) && is_solved;
}

static bool list_events(job *work, hmp_scene *scene, hmp_event_list *list, hmp_error *error) {
    const hmp_team *team = work->context->team;
    return hmp_choose_motion(work->context, scene, error) &&
           hmp_call_roster(team, scene, &work->arena, &work->roster, error) &&
           (!hmp_needs_hybrid(work->context, scene) ||
            hmp_gather_walls(team, scene, &work->arena, &work->hybrid, error)) &&
           hmp_list_events(team, scene, &work->roster, &work->arena, list, error);
}

static bool track_again(const hmp_context *context, const hmp_roster *roster, const hmp_event_list *list,
                        hmp_error *error) {
    job work = {context, *roster};
    bool is_done = distribute(&work, list, error) && solve(&work, error);
    hmp_end_loop(&work.learning);
    hmp_arena_free(&work.arena);
    return is_done;
}

bool hmp_track(const hmp_context *context, hmp_scene *scene, hmp_error *error) {
    for (int i = 0; i < scene->input_count; i++)
        if (scene->inputs[i].kind == &hmp_detection_input) return hmp_track_detections(context, scene, error);
    job work = {context};
    hmp_event_list list;
    bool is_done = list_events(&work, scene, &list, error) && distribute(&work, &list, error) &&
                   (!scene->holds_out || hmp_hold_out(context, &work.roster, &list, track_again, error)) &&
                   solve(&work, error);
    hmp_end_loop(&work.learning);
    hmp_arena_free(&work.arena);
    return is_done;
}
