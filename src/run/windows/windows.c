// A window holds the factors of one time, and the joint prior that the window before it left. It folds away the
// variables that are past, which leaves the next prior. That is solved for the beliefs of its moments, together with
// what lies within the lag.

#include "run/windows/windows.h"

#include "run/windows/lookahead.h"
#include "run/windows/resting.h"

#include <string.h>

typedef struct {
    hmp_engine *engine;
    const hmp_part *part;
    const hmp_reviser *reviser; // or NULL
    const hmp_loop *loop;       // or NULL
    hmp_trail *trail;           // its step is the window at hand

    hmp_timetable timetable;
    hmp_pane pane;
    hmp_lookahead ahead;
    hmp_joints prior;
    hmp_resting resting;
    hmp_arena arenas[2]; // windows take turns, since each reads the prior from the other's
} slider;

static void start_window(slider *slide, hmp_index window, hmp_arena *arena) {
    hmp_start_pane(&slide->pane, slide->prior, arena);
    hmp_add_window(&slide->pane, window, arena);
}

// Solves the window with nothing folded away, for as long as the reviser changes its factors.
static bool revise(slider *slide, hmp_index window, hmp_arena *arena, hmp_error *error) {
    const hmp_graph *graph = &slide->pane.graph;
    for (bool again = slide->reviser != NULL; again;) {
        const hmp_arena mark = *arena;
        start_window(slide, window, arena);
        again = false;
        for (int g = 0; g < graph->group_count; g++) again |= graph->groups[g].beliefs != NULL;
        if (again && !hmp_solve_pane(&slide->pane, arena, &(hmp_beliefs){0}, error)) return false;
        again = again && slide->reviser->revise(slide->reviser->context, graph);
        hmp_arena_rewind(arena, mark);
    }
    return true;
}

static bool fold(slider *slide, hmp_index window, hmp_arena *arena, hmp_error *error) {
    hmp_folding folding;
    start_window(slide, window, arena);
    if (!hmp_fold_pane(&slide->pane, (hmp_window_span){HMP_NONE, window}, arena, &folding, error)) return false;
    slide->trail->evidence.log_evidence += folding.evidence.log_evidence;
    slide->trail->evidence.chi2 += folding.evidence.chi2;
    slide->prior = folding.left;
    return true;
}

static bool answer(slider *slide, hmp_index window, hmp_arena *arena, const hmp_beliefs *beliefs, hmp_error *error) {
    hmp_pane *pane = &slide->pane;
    const hmp_window_items moments = hmp_in_window(slide->timetable.moments, window);
    const hmp_index *variable_of = slide->part->timeline->variable;
    if (moments.count == 0) return true;
    hmp_joints future[2] = {0};
    if (slide->timetable.last_in_sight && !hmp_look_ahead(&slide->ahead, pane, window, future, error)) return false;
    hmp_start_pane(pane, slide->prior, arena);
    for (hmp_index i = 0; i < moments.count; i++) hmp_add_to_pane(pane, variable_of[moments.items[i]]);
    for (size_t i = 0; i < HMP_COUNT(future); i++) hmp_add_joints(pane, future[i], arena);
    hmp_beliefs found;
    if (!hmp_solve_pane(pane, arena, &found, error)) return false;
    for (const hmp_index *moment = moments.items; moment < moments.items + moments.count; moment++)
        hmp_copy_belief(beliefs, *moment, &found, pane->local[variable_of[*moment]]);
    return true;
}

enum { PRIOR_MARK, BELIEFS_MARK, RESTING_MARK };

static void take_up(slider *slide, const hmp_beliefs *beliefs, hmp_arena *arena) {
    const hmp_mark *marks = slide->trail->marks.items;
    const hmp_mark prior = {hmp_copy(arena, marks[PRIOR_MARK].data, marks[PRIOR_MARK].bytes, 1),
                            marks[PRIOR_MARK].bytes};
    slide->prior.items = hmp_marked_messages(prior, arena, &slide->prior.count);
    memcpy(beliefs->values, marks[BELIEFS_MARK].data, marks[BELIEFS_MARK].bytes);
    hmp_index count = 0;
    const hmp_joint *resting = hmp_marked_messages(marks[RESTING_MARK], arena, &count);
    for (hmp_index m = 0; m < count; m++) hmp_lay_to_rest(&slide->resting, resting[m]);
    hmp_erase_marks(slide->trail);
}

static void leave_messages(const slider *slide, hmp_joints messages, hmp_arena *arena) {
    hmp_leave_mark(slide->trail, hmp_mark_of_messages(slide->engine->solver, &slide->part->graph, messages.items,
                                                      messages.count, arena));
}

static void break_off(const slider *slide, const hmp_beliefs *beliefs, hmp_arena *arena) {
    const size_t bytes = beliefs->start[slide->part->timeline->moment_count] * sizeof(double);
    leave_messages(slide, slide->prior, arena);
    hmp_leave_mark(slide->trail, (hmp_mark){beliefs->values, bytes});
    leave_messages(slide, hmp_list_resting(&slide->resting, arena), arena);
}

// Taking up the work again costs as much as starting it did, so it goes on for longer than that before it breaks off.
static bool slide_along(slider *slide, hmp_beliefs *beliefs, hmp_error *error) {
    const hmp_time start = hmp_clock();
    hmp_arena *scratch = &slide->engine->scratch;
    hmp_arena_reset(scratch);
    const hmp_part *part = slide->part;
    const hmp_reviser clocks = slide->reviser ? *slide->reviser : (hmp_reviser){0};
    slide->timetable = hmp_make_timetable(part, clocks.component, clocks.component_count, scratch);
    slide->pane = hmp_new_pane(slide->engine, &part->graph, &slide->timetable, scratch);
    slide->resting = hmp_new_resting(&slide->pane, part->timeline, &slide->trail->evidence, scratch);
    *beliefs = hmp_new_moment_beliefs(slide->engine->solver, &part->graph, part->timeline, scratch);
    hmp_trail *trail = slide->trail;
    if (trail->marks.count) take_up(slide, beliefs, scratch);
    const hmp_time earliest_break = start + 4 * (hmp_clock() - start);

    hmp_enter(slide->engine->monitor, HMP_SOLVING);
    bool solved = true;
    while (solved && trail->step < slide->timetable.window_count && trail->marks.count == 0) {
        const hmp_index window = (hmp_index)trail->step++;
        hmp_arena *arena = &slide->arenas[window % 2];
        hmp_arena_reset(arena);
        solved = revise(slide, window, arena, error) && fold(slide, window, arena, error) &&
                 answer(slide, window, arena, beliefs, error);
        if (solved) slide->prior = hmp_pass_on_prior(&slide->resting, slide->prior, window, arena);
        if (solved && slide->loop && hmp_is_save_due(slide->loop) && hmp_clock() > earliest_break)
            break_off(slide, beliefs, arena);
    }
    hmp_arena_free(&slide->arenas[0]);
    hmp_arena_free(&slide->arenas[1]);
    hmp_lookahead_free(&slide->ahead);
    hmp_resting_free(&slide->resting);
    hmp_pane_free(&slide->pane);
    return solved;
}

bool hmp_solve_windows(hmp_engine *engine, const hmp_part *part, const hmp_reviser *reviser, hmp_beliefs *beliefs,
                       hmp_evidence *evidence, hmp_error *error) {
    hmp_trail trail = {0};
    const bool solved = slide_along(&(slider){engine, part, reviser, NULL, &trail}, beliefs, error);
    *evidence = trail.evidence;
    return solved;
}

bool hmp_resume_windows(hmp_engine *engine, const hmp_part *part, const hmp_loop *loop, hmp_trail *trail,
                        hmp_beliefs *beliefs, hmp_error *error) {
    return slide_along(&(slider){engine, part, NULL, loop, trail}, beliefs, error);
}
