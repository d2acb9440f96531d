// Time is cut into epochs. Each is solved as a small scene of its own, from the carry that the one before it left and
// with the rows of one lag beyond it. Then its own rows alone are folded into the next carry.
//
// A linear scene carries joint messages, so its epochs change no answer, and are as long as is efficient. Any other
// carries one Gaussian for each agent, and its epochs are two lags long.

#include "cluster/track_windows.h"

#include "cluster/track_methods.h"
#include "cluster/window_sink.h"
#include "model/scene/event_store.h"
#include "model/tracks/track_reading.h"
#include "solve/solver.h"

#include <stdlib.h>
#include <string.h>

enum { EPOCH_WORK = 16000, WORK_FOR_EACH_AGENT = 16 };

// The facts of a run that are sums over its windows. The first two are of the folds.
static const char *const summed[] = {"log_evidence", "chi2",          "rounds",        "variables", "factors",
                                     "edges_kept",   "edges_relaxed", "edges_deleted", "messages",  "bytes_sent"};
enum { LOG_EVIDENCE, CHI2, ROUNDS, FIRST_WORK = ROUNDS };

typedef struct {
    hmp_time until; // where the next epoch starts
    int64_t windows, most_parts;
    double sums[HMP_COUNT(summed)];
    bool is_stated[HMP_COUNT(summed)]; // a crowd has no evidence
    hmp_error unsettled;               // the first window that was
} progress;

typedef struct {
    const hmp_context *context;
    hmp_tracks *whole;
    hmp_roster *roster;
    hmp_hybrid_scene *hybrid;
    hmp_event_store store;
    hmp_window_sink *sink;

    hmp_carry carry;
    hmp_arena carry_arenas[2], arena; // the last is the window's
    hmp_monitor quiet;
    progress done;
} slider;

static hmp_time later_by(hmp_time time, hmp_time length) {
    return length >= HMP_TIME_LIMIT - time ? INT64_MAX : time + length;
}

// The first time, from `from` on, at which anything happens.
static hmp_time next_time(const slider *slide, hmp_time from) {
    hmp_time next = hmp_next_stored(&slide->store, from);
    for (const hmp_agent *agent = slide->roster->agents; agent < slide->roster->agents + slide->roster->count; agent++)
        next = HMP_MIN(next, hmp_next_implied(slide->roster->scene, agent, from == HMP_NO_TIME ? from : from - 1));
    slide->context->team->reduce(slide->context->team, &next, 1, HMP_MIN_INT64);
    return next;
}

static bool learns(const hmp_tracks *tracks) {
    bool is_unstated = false;
    for (hmp_index a = 0; a < tracks->roster->count; a++)
        is_unstated |= isnan(tracks->scene->noise) && tracks->roster->agents[a].motion != HMP_MOTION_STATIC;
    for (int entry = 0; entry < tracks->survey->entry_count; entry++)
        is_unstated |= tracks->survey->unstated[entry] > 0;
    return is_unstated;
}

static hmp_time choose_cut(const slider *slide, hmp_time start) {
    const hmp_scene *scene = slide->roster->scene;
    start = HMP_MAX(start, -HMP_TIME_LIMIT);
    if (slide->hybrid) return later_by(start, 2 * HMP_MIN(scene->lag, HMP_TIME_LIMIT));
    if (learns(slide->whole)) return INT64_MAX;
    int64_t work = HMP_MAX(EPOCH_WORK, WORK_FOR_EACH_AGENT * (int64_t)slide->roster->count), on_grid = 0;
    hmp_times ahead = hmp_times_after(slide->store.landmarks, start);
    hmp_time cut = ahead.count > (size_t)work / HMP_LANDMARK_ROWS ? ahead.items[work / HMP_LANDMARK_ROWS] : INT64_MAX;
    for (const hmp_agent *agent = slide->roster->agents; agent < slide->roster->agents + slide->roster->count; agent++)
        on_grid += agent->grid_end >= start && agent->grid_start < cut;
    if (on_grid)
        cut = HMP_MIN(cut, later_by(start, (hmp_time)fmin((double)scene->step * (double)work / (double)on_grid,
                                                          (double)HMP_TIME_LIMIT)));
    return HMP_MAX(cut, later_by(start, scene->lag));
}

static bool lay_out(slider *slide, const hmp_context *context, const hmp_time span[2], hmp_tracks *tracks,
                    hmp_error *error) {
    hmp_arena_reset(&slide->arena);
    hmp_roster *roster = HMP_NEW(&slide->arena, hmp_roster, 1);
    *roster = hmp_roster_between(slide->roster, &slide->carry, span[0], span[1], &slide->arena);
    hmp_event_list list = hmp_stored_events(&slide->store, roster, span[0], span[1], &slide->arena);
    if (slide->store.spool->error.status != HMP_OK) *error = slide->store.spool->error;
    if (!hmp_agree(context->team, error)) return false;
    if (slide->hybrid) hmp_prepare_hybrid(context, &list, roster, &slide->arena, slide->hybrid);
    *tracks = *slide->whole;
    tracks->scene = roster->scene;
    tracks->roster = roster;
    tracks->whole_roster = slide->roster;
    tracks->carry = &slide->carry;
    return hmp_lay_out_and_route(context, &list, tracks, &slide->arena, error);
}

// With the last states kept, a part's outlets are its carry.
static bool fold_part(slider *slide, const hmp_tracks *tracks, int32_t number, hmp_evidence *evidence,
                      hmp_error *error) {
    const hmp_solver *solver = &hmp_gaussian_solver;
    hmp_arena *arena = &slide->arena;
    hmp_part part;
    hmp_build_track_part(tracks, number, arena, &part);
    const hmp_track_part *kept = part.model;
    size_t count = (size_t)part.graph.variable_count;
    uint8_t *turn = hmp_copy(arena, part.graph.turn, count, 1);
    hmp_index *agent_of = HMP_NEW(arena, hmp_index, count), *agents = HMP_NEW(arena, hmp_index, count);
    hmp_time *time_of = HMP_NEW(arena, hmp_time, count), *times = HMP_NEW(arena, hmp_time, count);
    for (const hmp_piece *piece = kept->pieces; piece < kept->pieces + kept->piece_count; piece++) {
        hmp_index state = hmp_state_to_carry(tracks, piece);
        if (state == HMP_NONE) continue;
        turn[kept->variable[state]] = HMP_TURN_NEVER;
        agent_of[kept->variable[state]] = hmp_agent_of(tracks, piece);
        time_of[kept->variable[state]] = kept->time[state];
    }
    part.graph.turn = turn;
    hmp_pass pass = {&part.graph, solver->plan(solver, &part.graph, hmp_memory_limit(&slide->context->settings), arena,
                                               arena, error)};
    if (!pass.region) return false;
    solver->collect(&pass, arena);
    *evidence = pass.evidence;
    evidence->log_evidence += part.log_constant;
    for (hmp_index outlet = 0; outlet < pass.region->outlet_count; outlet++) {
        hmp_scope scope = pass.region->outlets[outlet];
        for (hmp_index i = 0; i < scope.count; i++) {
            agents[i] = agent_of[scope.variables[i]];
            times[i] = time_of[scope.variables[i]];
        }
        hmp_pack_message(tracks->luggage, scope.count, agents, times, pass.outlets[outlet],
                         solver->length(&part.graph, scope));
    }
    return true;
}

static bool fold_exactly(slider *slide, const hmp_tracks *tracks, hmp_error *error) {
    const hmp_team *team = slide->context->team;
    int32_t first = (int32_t)hmp_own_start(team, tracks->layout->part_count);
    size_t count = (size_t)hmp_own_count(team, tracks->layout->part_count);
    double *terms = HMP_ZEROED(&slide->arena, double, 2 * count);
    hmp_arena mark = slide->arena;
    hmp_evidence evidence;
    for (size_t i = 0; i < count && fold_part(slide, tracks, first + (int32_t)i, &evidence, error); i++) {
        terms[i] = evidence.log_evidence;
        terms[count + i] = evidence.chi2;
        hmp_arena_rewind(&slide->arena, mark);
    }
    slide->done.sums[LOG_EVIDENCE] += hmp_sum_reals(team, terms, count);
    slide->done.sums[CHI2] += hmp_sum_reals(team, terms + count, count);
    return hmp_agree(team, error);
}

// Solves from span[0] to span[1], and keeps the rows before `cut`; or, with luggage, folds it all into that.
static bool solve_window(slider *slide, const hmp_time span[2], hmp_time cut, hmp_luggage *luggage, hmp_error *error) {
    hmp_facts facts = {0};
    hmp_context context = {slide->context->team, slide->context->settings, &slide->quiet,
                           hmp_begin_window(slide->sink, span[0], cut), &facts};
    context.settings.seed += (uint64_t)slide->done.windows;
    hmp_tracks tracks;
    bool is_solved = lay_out(slide, &context, span, &tracks, error);
    tracks.luggage = luggage;
    if (is_solved)
        is_solved = luggage && !slide->hybrid ? fold_exactly(slide, &tracks, error)
                                              : hmp_solve_tracks(&context, &tracks, error);
    if (error->status == HMP_INCOMPLETE) {
        if (slide->done.unsettled.status == HMP_OK) slide->done.unsettled = *error;
        *error = (hmp_error){0};
        is_solved = true;
    }
    if (is_solved) {
        hmp_end_window(slide->sink);
        slide->done.windows++;
        slide->done.most_parts = HMP_MAX(slide->done.most_parts, tracks.layout->part_count);
    }
    for (size_t s = luggage || cut == INT64_MAX ? 0 : FIRST_WORK; s < HMP_COUNT(summed); s++) {
        if (!hmp_recorded(&facts, summed[s])) continue;
        slide->done.sums[s] += hmp_recorded_real(&facts, summed[s]);
        slide->done.is_stated[s] = true;
    }
    hmp_facts_free(&facts);
    return is_solved;
}

static void keep_epochs(void *state, hmp_loop *loop) {
    slider *slide = state;
    const hmp_index agents = slide->roster->count;
    int64_t *types = slide->whole->message_types;
    if (types) loop->team->reduce(loop->team, types, (size_t)agents, HMP_MAX_INT64);
    hmp_agree(loop->team, &slide->done.unsettled);
    HMP_KEEP(loop, "epochs", HMP_NONE, &slide->done, 1);
    HMP_KEEP(loop, "epochs", HMP_NONE, types, types ? agents : 0);
    hmp_keep_carry(loop, &slide->carry, agents, &slide->carry_arenas[1]);
    hmp_keep_windows(slide->sink, loop);
    if (loop->is_restoring && slide->done.until != HMP_NO_TIME) hmp_skip_stored(&slide->store, slide->done.until);
}

static bool slide_along(slider *slide, hmp_loop *loop, hmp_error *error) {
    const hmp_team *team = slide->context->team;
    hmp_time last = -HMP_TIME_LIMIT, first = INT64_MAX;
    for (const hmp_agent *agent = slide->roster->agents; agent < slide->roster->agents + slide->roster->count;
         agent++) {
        last = HMP_MAX(last, HMP_MAX(agent->live_until, agent->horizon));
        if (agent->live_from != HMP_NO_TIME) first = HMP_MIN(first, agent->live_from);
    }
    slide->carry = hmp_pool_luggage(team, &(hmp_luggage){0}, slide->roster->count, &slide->carry_arenas[1]);
    if (!hmp_begin_loop(loop, slide->context->monitor, error)) return false;
    // Noises are learnt in one window. Its trials are remembered, and nothing else of it.
    loop->is_steady = learns(slide->whole);
    if (loop->is_steady && loop->keeper) {
        slide->quiet.keeper = loop->keeper;
        slide->done.sums[ROUNDS] = (double)loop->keeper->memory.count; // those that will not be run again
    }
    for (hmp_time from = slide->done.until, cut = 0, turn = 0;; from = cut, turn = !turn) {
        cut = choose_cut(slide, HMP_MAX(next_time(slide, from), first));
        hmp_time until = later_by(cut - 1, slide->roster->scene->lag);
        if (until >= last) return solve_window(slide, (hmp_time[]){from, INT64_MAX}, INT64_MAX, NULL, error);
        hmp_luggage luggage = {cut};
        bool is_solved = solve_window(slide, (hmp_time[]){from, until}, cut, NULL, error) &&
                         solve_window(slide, (hmp_time[]){from, cut - 1}, from, &luggage, error);
        hmp_arena_reset(&slide->carry_arenas[turn]);
        slide->carry = hmp_pool_luggage(team, &luggage, slide->roster->count, &slide->carry_arenas[turn]);
        slide->done.until = cut;
        if (slide->store.spool->error.status != HMP_OK) *error = slide->store.spool->error;
        if (!is_solved || !hmp_checkpoint(loop, error)) return false;
        hmp_progress(slide->context->monitor, "solving", hmp_seconds(cut - first) / hmp_seconds(last - first));
    }
}

// The account sees each agent as one stretch.
static void finish(slider *slide, hmp_arena *arena) {
    hmp_enter(slide->context->monitor, HMP_WRITING);
    const int64_t *first_row = hmp_write_windows(slide->sink, slide->context->sink);
    hmp_index count = slide->roster->count;
    hmp_layout layout = {.first_stretch = hmp_sets_new(count + 1, arena)};
    slide->whole->layout = hmp_copy(arena, &layout, 1, sizeof layout);
    slide->whole->first_rows = HMP_ZEROED(arena, hmp_first_rows, count + 1);
    for (hmp_index agent = 0; agent <= count; agent++) slide->whole->first_rows[agent].state = first_row[agent];

    hmp_facts *run = slide->context->run;
    hmp_fact_text(run, "exact", slide->hybrid ? "false" : "true");
    hmp_fact_integer(run, "parts", slide->done.most_parts);
    hmp_fact_integer(run, "windows", (slide->done.windows + 1) / 2);
    for (size_t s = 0; s < HMP_COUNT(summed); s++)
        if (slide->done.is_stated[s]) hmp_fact_real(run, summed[s], slide->done.sums[s]);
}

bool hmp_track_in_windows(const hmp_context *context, hmp_scene *scene, hmp_roster *roster, hmp_hybrid_scene *hybrid,
                          hmp_arena *arena, hmp_tracks *tracks, hmp_error *error) {
    slider slide = {context,
                    tracks,
                    roster,
                    hybrid,
                    .sink = hmp_window_sink_new(context->team, scene->spool, roster->count),
                    .done = {HMP_NO_TIME}};
    hmp_survey *survey = HMP_NEW(arena, hmp_survey, 1);
    bool is_done = hmp_store_events(context->team, scene, roster, arena, &slide.store, survey, error) &&
                   hmp_note_observations(context->monitor, roster, survey, error);
    *tracks = hmp_new_tracks(roster, survey, hybrid, arena);
    if (is_done && hybrid && learns(tracks))
        is_done = hmp_fail(error, HMP_BAD_INPUT,
                           "with --lag, a job with these sensors must state its noise and every sd; learn them first "
                           "on a part of it without --lag");
    hmp_enter(context->monitor, HMP_SOLVING);
    hmp_loop loop = {"epochs", context->team, keep_epochs, &slide};
    is_done = is_done && slide_along(&slide, &loop, error);
    hmp_end_loop(&loop);
    if (is_done) finish(&slide, arena);
    if (is_done && scene->spool->error.status != HMP_OK) *error = scene->spool->error;
    is_done = hmp_agree(context->team, error);
    if (is_done) *error = slide.done.unsettled;
    hmp_event_store_free(&slide.store);
    hmp_window_sink_free(slide.sink);
    hmp_arena_free(&slide.carry_arenas[0]);
    hmp_arena_free(&slide.carry_arenas[1]);
    hmp_arena_free(&slide.arena);
    return error->status == HMP_OK;
}
