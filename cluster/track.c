// The stages of a tracking job: roster, events, layout, routing and solving.

#include "cluster/track.h"

#include "cluster/adapt.h"
#include "cluster/holdout.h"
#include "cluster/route_events.h"
#include "cluster/track_methods.h"
#include "cluster/track_windows.h"
#include "model/poses/robots.h"
#include "model/scene/states.h"
#include "model/tracks/track_account.h"
#include "partition/crowd_layout.h"
#include "partition/track_layout.h"
#include "run/detections/track_detections.h"
#include "run/poses/robots.h"

typedef struct {
    const hmp_context *context;
    hmp_roster roster;
    hmp_hybrid_scene *hybrid; // NULL for a linear scene
    hmp_survey survey;
    hmp_tracks tracks;
    hmp_loop learning;
    hmp_arena arena;
    hmp_arena unrouted; // a spread roster and its events, as they were read
} job;

bool hmp_lay_out_and_route(const hmp_context *context, const hmp_event_list *list, hmp_tracks *tracks, hmp_arena *arena,
                           hmp_error *error) {
    hmp_enter(context->monitor, HMP_PLANNING);
    hmp_layout *layout = HMP_ZEROED(arena, hmp_layout, 1);
    bool is_crowd = tracks->hybrid && tracks->hybrid->is_crowd;
    if (!(is_crowd ? hmp_lay_out_crowd : hmp_lay_out_tracks)(context, tracks->roster, list, arena, layout, error))
        return false;
    tracks->layout = layout;
    hmp_route_events(context->team, list, tracks, arena);
    tracks->stretches_of = hmp_stretches_by_part(tracks->layout, arena);
    hmp_count_rows(context->team, tracks, arena);
    return true;
}

void hmp_prepare_hybrid(const hmp_context *context, const hmp_event_list *list, hmp_roster *roster, hmp_arena *arena,
                        hmp_hybrid_scene *hybrid) {
    hmp_finish_hybrid_scene(context->team, list, roster, arena, hybrid);
    hybrid->is_crowd = hmp_needs_crowd(context, roster);
}

bool hmp_solve_tracks(const hmp_context *context, hmp_tracks *tracks, hmp_error *error) {
    if (tracks->hybrid && tracks->hybrid->is_crowd) return hmp_track_as_crowd(context, tracks, error);
    return (tracks->hybrid ? hmp_track_by_hybrid : hmp_track_exactly)(context, tracks, error);
}

// Collective. Every rank lists the states of an agent that a query compares with another.
static bool check_queried_states(const hmp_context *context, const hmp_roster *roster, hmp_error *error) {
    const int64_t limit = hmp_memory_limit(&context->settings) / 64;
    for (int q = 0; q < roster->scene->query_count; q++)
        if (roster->asked[q].b != HMP_NONE &&
            hmp_grid_count(roster->scene, &roster->agents[roster->asked[q].a], INT64_MAX) > limit)
            hmp_fail(error, HMP_BAD_INPUT,
                     "%s: the agent has over %.3g states, which is the limit for a query in this memory; is the step "
                     "too short?",
                     roster->scene->queries[q].origin, (double)limit);
    return hmp_agree(context->team, error);
}

static bool distribute(job *work, const hmp_event_list *list, hmp_error *error) {
    const hmp_context *context = work->context;
    hmp_arena *arena = &work->arena;
    work->survey = hmp_survey_events(context->team, list, &work->roster, arena);
    if (!hmp_note_observations(context->monitor, &work->roster, &work->survey, error)) return false;
    if (work->roster.scene->query_count && !check_queried_states(context, &work->roster, error)) return false;
    if (work->hybrid) hmp_prepare_hybrid(context, list, &work->roster, arena, work->hybrid);
    work->tracks = hmp_new_tracks(&work->roster, &work->survey, work->hybrid, arena);
    return hmp_lay_out_and_route(context, list, &work->tracks, arena, error) &&
           (work->roster.scene->motion != HMP_MOTION_ADAPTIVE ||
            hmp_adapt(context, list, &work->tracks, arena, &work->learning, error));
}

static bool check_placed(const job *work, hmp_error *error) {
    const hmp_team *team = work->context->team;
    const hmp_roster *roster = work->tracks.roster;
    hmp_own_agents own = hmp_own_agents_of(team, roster);
    hmp_index count = 0, first = HMP_NONE;
    for (hmp_index a = own.first; a < own.end; a++)
        if (hmp_is_unplaced(&work->tracks, a) && count++ == 0) first = a;
    count = (hmp_index)hmp_sum(team, count);
    if (first != HMP_NONE)
        hmp_fail(error, HMP_INCOMPLETE,
                 "nothing says where \"%s\" is, so its states are blank (%d such agent%s; see the table agents)",
                 roster->agents[first].name, count, hmp_plural(count));
    return count == 0 || hmp_agree(team, error);
}

// A result that is incomplete gets its account too.
static bool account_for(job *work, bool is_solved, hmp_error *error) {
    if (!is_solved && error->status != HMP_INCOMPLETE) return false;
    hmp_enter(work->context->monitor, HMP_WRITING);
    hmp_write_track_account(work->context->team, &work->tracks, work->context->sink);
    return check_placed(work, error) && is_solved;
}

static bool track_again(const hmp_context *context, const hmp_roster *roster, const hmp_event_list *list,
                        hmp_error *error) {
    job work = {context, *roster};
    bool is_done =
        account_for(&work, distribute(&work, list, error) && hmp_solve_tracks(context, &work.tracks, error), error);
    hmp_end_loop(&work.learning);
    hmp_arena_free(&work.arena);
    return is_done;
}

// With silence, a crowd is known for one before its rows are looked at. Lags, trials and times that are asked of
// everyone work on the whole roster.
static bool may_spread(const hmp_scene *scene) {
    for (int i = 0; i < scene->input_count; i++)
        if (hmp_asks_everyone(&scene->inputs[i])) return false;
    return hmp_is_entangled(scene) && !hmp_has_wrong_identities(scene) && !scene->spool && !scene->holds_out;
}

static bool call_roster(job *work, const hmp_scene *scene, hmp_error *error) {
    const hmp_context *context = work->context;
    if (may_spread(scene)) {
        if (!hmp_call_spread_roster(context->team, scene, &work->unrouted, &work->roster, error)) return false;
        if (hmp_needs_crowd(context, &work->roster)) return true;
    }
    return hmp_call_roster(context->team, scene, &work->arena, &work->roster, error);
}

static bool solve(job *work, hmp_scene *scene, hmp_error *error) {
    const hmp_context *context = work->context;
    hmp_arena *arena = &work->arena;
    if (hmp_needs_hybrid(context, scene)) work->hybrid = HMP_NEW(arena, hmp_hybrid_scene, 1);
    if (scene->lag) scene->filter = !work->hybrid; // a hybrid window is smoothed as a whole
    if (!hmp_choose_motion(context, scene, error) || !call_roster(work, scene, error)) return false;
    if (work->hybrid && !hmp_start_hybrid_scene(context->team, &work->roster, arena, work->hybrid, error)) return false;
    if (scene->spool)
        return hmp_track_in_windows(context, scene, &work->roster, work->hybrid, arena, &work->tracks, error);
    hmp_event_list list;
    if (!hmp_list_events(context->team, scene, &work->roster, work->roster.spread ? &work->unrouted : arena, &list,
                         error) ||
        !distribute(work, &list, error))
        return false;
    hmp_arena_free(&work->unrouted);
    return (!scene->holds_out || hmp_hold_out(context, &work->roster, &list, track_again, error)) &&
           hmp_solve_tracks(context, &work->tracks, error);
}

bool hmp_streams(const hmp_context *context, const hmp_scene *scene) {
    return scene->lag > 0 && (hmp_needs_hybrid(context, scene) || !hmp_may_adapt(scene));
}

bool hmp_track(const hmp_context *context, hmp_scene *scene, hmp_error *error) {
    if (hmp_has_robots(scene)) return hmp_track_robots(context, scene, error);
    for (int i = 0; i < scene->input_count; i++)
        if (scene->inputs[i].kind == &hmp_detection_input) return hmp_track_detections(context, scene, error);
    job work = {context};
    bool is_done = account_for(&work, solve(&work, scene, error), error);
    hmp_arena_free(&work.unrouted);
    hmp_end_loop(&work.learning);
    hmp_arena_free(&work.arena);
    return is_done;
}
