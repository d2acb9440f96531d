// A window holds the factors of one time, and the joint prior that the window before it left. It folds away the
// variables that are past, which leaves the next prior, and solves that for the beliefs of its moments.
//
// With a lag, the window that is solved reaches that far ahead of the one that is folded.
//
// Components of the graph that are not connected keep their own clocks: window k has the k-th time of each. That
// fills the kernels' lanes, and most windows then look like an earlier one and take over its plan.

#include "run/windows.h"

#include "base/names.h"
#include "graph/neighbours.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_REMEMBERED_BYTES = 1 << 20 }; // of the structures whose plans are kept

typedef struct {
    hmp_engine *engine;
    const hmp_graph *whole;
    const hmp_timeline *timeline;
    const hmp_reviser *reviser;
    const hmp_loop *loop; // or NULL
    hmp_trail *trail;     // its step is the window at hand

    const hmp_index *component; // of each variable
    hmp_time *horizon;          // of each component: how far the window at hand looks ahead, or HMP_NO_TIME
    hmp_index window_count;
    hmp_buckets moments;    // by window
    hmp_buckets *factors;   // of each group, by window
    hmp_index *last_window; // in which each variable is used

    // The window at hand numbers its variables afresh.
    hmp_index *local; // of each variable of the whole, or HMP_NONE
    hmp_index *original, *size;
    uint8_t *turn;
    hmp_graph graph;

    hmp_joint *prior; // on variables of the whole
    hmp_index prior_count;
    hmp_arena arenas[2]; // windows take turns, since each reads the prior from the other's

    HMP_LIST(hmp_index) structure;
    hmp_names structures;
    HMP_LIST(const hmp_region *) plans; // of each structure
    hmp_arena plan_arena;
} slider;

static int compare_moments(const void *left, const void *right, void *times) {
    return HMP_COMPARE(((const hmp_time *)times)[*(const hmp_index *)left],
                       ((const hmp_time *)times)[*(const hmp_index *)right]);
}

// The window of each moment: the rank of its time among those of its component.
static hmp_index *number_windows(slider *slide, hmp_arena *arena) {
    const hmp_timeline *timeline = slide->timeline;
    hmp_index component_count = 0, *window = HMP_NEW(arena, hmp_index, timeline->moment_count);
    if (slide->reviser) component_count = slide->reviser->component_count;
    const hmp_index *component =
        slide->reviser ? slide->reviser->component : hmp_find_components(slide->whole, arena, &component_count);
    slide->component = component;
    slide->horizon = HMP_NEW(arena, hmp_time, component_count);
    for (hmp_index c = 0; c < component_count; c++) slide->horizon[c] = HMP_NO_TIME;
    for (hmp_index m = 0; m < timeline->moment_count; m++) window[m] = component[timeline->variable[m]];
    hmp_buckets members = hmp_bucket(window, timeline->moment_count, component_count, arena);
    for (hmp_index c = 0; c < component_count; c++) {
        hmp_index *moments = members.items + members.start[c], count = members.start[c + 1] - members.start[c];
        hmp_index sorted = 1;
        while (sorted < count && timeline->time[moments[sorted - 1]] <= timeline->time[moments[sorted]]) sorted++;
        if (sorted < count) qsort_r(moments, (size_t)count, sizeof *moments, compare_moments, (void *)timeline->time);
        for (hmp_index i = 0, rank = 0; i < count; i++) {
            rank += i > 0 && timeline->time[moments[i]] != timeline->time[moments[i - 1]];
            window[moments[i]] = rank;
            slide->window_count = HMP_MAX(slide->window_count, rank + 2); // one more folds away the last prior
        }
    }
    return window;
}

static void sort_into_windows(slider *slide, hmp_arena *arena) {
    const hmp_graph *whole = slide->whole;
    const hmp_timeline *timeline = slide->timeline;
    const hmp_index *window = number_windows(slide, arena);
    slide->moments = hmp_bucket(window, timeline->moment_count, slide->window_count, arena);
    hmp_index *last = slide->last_window = HMP_ZEROED(arena, hmp_index, whole->variable_count);
    for (hmp_index m = 0; m < timeline->moment_count; m++)
        last[timeline->variable[m]] = HMP_MAX(last[timeline->variable[m]], window[m] + 1); // it is in that prior
    slide->factors = HMP_NEW(arena, hmp_buckets, whole->group_count);
    for (int group = 0; group < whole->group_count; group++) {
        hmp_index count = whole->groups[group].count, *keys = HMP_NEW(arena, hmp_index, count);
        for (hmp_index f = 0; f < count; f++) {
            keys[f] = window[timeline->moment_of[group][f]];
            hmp_scope scope = hmp_scope_of(whole, (hmp_factor_id){group, f});
            for (hmp_index i = 0; i < scope.count; i++)
                last[scope.variables[i]] = HMP_MAX(last[scope.variables[i]], keys[f]);
        }
        slide->factors[group] = count ? hmp_bucket(keys, count, slide->window_count, arena) : (hmp_buckets){0};
    }
}

static hmp_index localise(slider *slide, hmp_index variable) {
    if (slide->local[variable] == HMP_NONE) {
        hmp_index local = slide->local[variable] = slide->graph.variable_count++;
        slide->original[local] = variable;
        slide->size[local] = slide->whole->size[variable];
    }
    return slide->local[variable];
}

// Starts a graph whose only factors are the prior. Its values are copied, since a pass down overwrites them.
static void start_graph(slider *slide, hmp_arena *arena) {
    hmp_graph *graph = &slide->graph;
    for (hmp_index v = 0; v < graph->variable_count; v++) slide->local[slide->original[v]] = HMP_NONE;
    *graph = (hmp_graph){0,
                         slide->size,
                         NULL,
                         slide->whole->axes,
                         slide->whole->freedom,
                         .messages = HMP_NEW(arena, hmp_joint, slide->prior_count),
                         .message_count = slide->prior_count,
                         .folded_axes = slide->whole->folded_axes};
    slide->structure.count = 0;
    for (hmp_index m = 0; m < slide->prior_count; m++) {
        hmp_joint prior = slide->prior[m];
        hmp_index *variables = HMP_NEW(arena, hmp_index, prior.count);
        HMP_PUSH(slide->structure, prior.count);
        for (hmp_index i = 0; i < prior.count; i++)
            HMP_PUSH(slide->structure, variables[i] = localise(slide, prior.variables[i]));
        size_t length = slide->engine->solver->length(graph, (hmp_scope){prior.count, variables});
        graph->messages[m] = (hmp_joint){prior.count, variables, hmp_copy(arena, prior.values, length, sizeof(double))};
    }
}

static void add_group(slider *slide, int number, const hmp_index *entries, hmp_index count, hmp_arena *arena) {
    if (count == 0) return;
    const hmp_factors *from = &slide->whole->groups[number];
    hmp_factors *group = &slide->graph.groups[slide->graph.group_count++];
    *group = *from;
    group->entry = entries;
    group->count = count;
    hmp_index *variable = group->variables = HMP_NEW(arena, hmp_index, count * group->arity);
    HMP_PUSH(slide->structure, -1 - number);
    for (hmp_index f = 0; f < count; f++)
        for (int i = 0; i < group->arity; i++)
            HMP_PUSH(slide->structure, *variable++ = localise(slide, from->variables[entries[f] * group->arity + i]));
    if (!from->entry) return;
    hmp_index *own = HMP_NEW(arena, hmp_index, count);
    for (hmp_index f = 0; f < count; f++) own[f] = from->entry[entries[f]];
    group->entry = own;
}

static void add_factors(slider *slide, hmp_index window, hmp_arena *arena) {
    hmp_graph *graph = &slide->graph;
    graph->groups = HMP_NEW(arena, hmp_factors, slide->whole->group_count);
    for (int g = 0; g < slide->whole->group_count; g++) {
        hmp_buckets factors = slide->factors[g];
        if (factors.start)
            add_group(slide, g, factors.items + factors.start[window],
                      factors.start[window + 1] - factors.start[window], arena);
    }
    for (hmp_index v = 0; v < graph->variable_count; v++)
        slide->turn[v] = slide->last_window[slide->original[v]] > window ? HMP_TURN_NEVER : HMP_TURN_ANY;
    graph->turn = slide->turn;
}

static hmp_time *horizon_of(const slider *slide, hmp_index moment) {
    return &slide->horizon[slide->component[slide->timeline->variable[moment]]];
}

static bool is_in_sight(const slider *slide, hmp_index moment) {
    return slide->timeline->time[moment] <= *horizon_of(slide, moment);
}

// The factors of later windows that lie within the lag.
static void add_future(slider *slide, hmp_index window, hmp_arena *arena) {
    const hmp_timeline *timeline = slide->timeline;
    const hmp_index *moments = slide->moments.items, *start = slide->moments.start;
    for (hmp_index i = start[window]; i < start[window + 1]; i++)
        *horizon_of(slide, moments[i]) =
            timeline->time[moments[i]] + HMP_MIN(timeline->lag, HMP_TIME_LIMIT - timeline->time[moments[i]]);
    hmp_index end = window + 1;
    for (bool sees_more = true; sees_more && end < slide->window_count; end += sees_more) {
        sees_more = false;
        for (hmp_index i = start[end]; i < start[end + 1]; i++) sees_more |= is_in_sight(slide, moments[i]);
    }
    slide->graph.groups = HMP_NEW(arena, hmp_factors, slide->whole->group_count);
    for (int g = 0; g < slide->whole->group_count; g++) {
        hmp_buckets factors = slide->factors[g];
        if (!factors.start) continue;
        hmp_index *entries = HMP_NEW(arena, hmp_index, factors.start[end] - factors.start[window + 1]), count = 0;
        for (hmp_index i = factors.start[window + 1]; i < factors.start[end]; i++)
            if (is_in_sight(slide, timeline->moment_of[g][factors.items[i]])) entries[count++] = factors.items[i];
        add_group(slide, g, entries, count, arena);
    }
    for (hmp_index i = start[window]; i < start[window + 1]; i++) *horizon_of(slide, moments[i]) = HMP_NO_TIME;
}

static const hmp_region *plan_window(slider *slide, hmp_arena *scratch, hmp_error *error) {
    const hmp_graph *graph = &slide->graph;
    HMP_PUSH(slide->structure, INT32_MIN);
    for (hmp_index v = 0; v < graph->variable_count; v++)
        HMP_PUSH(slide->structure, 2 * graph->size[v] + (hmp_turn_of(graph, v) == HMP_TURN_NEVER));
    if (slide->structures.bytes.count > MOST_REMEMBERED_BYTES) {
        hmp_names_free(&slide->structures);
        hmp_arena_reset(&slide->plan_arena);
        slide->plans.count = 0;
    }
    hmp_index number =
        hmp_names_add(&slide->structures, slide->structure.items, slide->structure.count * sizeof(hmp_index));
    const hmp_solver *solver = slide->engine->solver;
    if ((size_t)number == slide->plans.count)
        HMP_PUSH(slide->plans, solver->plan(solver, graph, slide->engine->memory, &slide->plan_arena, scratch, error));
    return slide->plans.items[number];
}

static bool pass_up(slider *slide, hmp_arena *arena, hmp_pass *pass, hmp_error *error) {
    *pass = (hmp_pass){&slide->graph, plan_window(slide, arena, error)};
    if (!pass->region) return false;
    slide->engine->tally.messages += pass->region->message_count;
    return slide->engine->solver->collect(pass, arena, error);
}

static bool fold(slider *slide, hmp_index window, hmp_arena *arena, hmp_evidence *evidence, hmp_error *error) {
    start_graph(slide, arena);
    add_factors(slide, window, arena);
    hmp_pass pass;
    if (!pass_up(slide, arena, &pass, error)) return false;
    evidence->log_evidence += pass.evidence.log_evidence;
    evidence->chi2 += pass.evidence.chi2;
    slide->prior_count = pass.region->outlet_count;
    slide->prior = HMP_NEW(arena, hmp_joint, slide->prior_count);
    for (hmp_index m = 0; m < slide->prior_count; m++) {
        hmp_scope scope = pass.region->outlets[m];
        hmp_index *variables = HMP_NEW(arena, hmp_index, scope.count);
        for (hmp_index i = 0; i < scope.count; i++) variables[i] = slide->original[scope.variables[i]];
        slide->prior[m] = (hmp_joint){scope.count, variables, pass.outlets[m]};
    }
    return true;
}

static bool answer(slider *slide, hmp_index window, hmp_arena *arena, const hmp_beliefs *beliefs, hmp_error *error) {
    const hmp_index *first = slide->moments.items + slide->moments.start[window];
    const hmp_index *end = slide->moments.items + slide->moments.start[window + 1];
    start_graph(slide, arena);
    for (const hmp_index *moment = first; moment < end; moment++) localise(slide, slide->timeline->variable[*moment]);
    if (slide->timeline->lag > 0) add_future(slide, window, arena);
    hmp_pass pass;
    if (!pass_up(slide, arena, &pass, error)) return false;
    hmp_beliefs found = hmp_new_beliefs(slide->engine->solver, &slide->graph, arena);
    slide->engine->solver->distribute(&pass, &found);
    for (const hmp_index *moment = first; moment < end; moment++) {
        const size_t *start = &found.start[slide->local[slide->timeline->variable[*moment]]];
        memcpy(beliefs->values + beliefs->start[*moment], found.values + start[0],
               (start[1] - start[0]) * sizeof(double));
    }
    return true;
}

// Solves the window with nothing folded away, for as long as the reviser changes its factors.
static bool revise(slider *slide, hmp_index window, hmp_arena *arena, hmp_error *error) {
    for (bool again = slide->reviser != NULL; again;) {
        const hmp_arena mark = *arena;
        start_graph(slide, arena);
        add_factors(slide, window, arena);
        slide->graph.turn = NULL;
        again = false;
        for (int g = 0; g < slide->graph.group_count; g++) again |= slide->graph.groups[g].beliefs != NULL;
        hmp_pass pass;
        if (again && !pass_up(slide, arena, &pass, error)) return false;
        if (again) {
            hmp_beliefs unwanted = hmp_new_beliefs(slide->engine->solver, &slide->graph, arena);
            slide->engine->solver->distribute(&pass, &unwanted);
            again = slide->reviser->revise(slide->reviser->context, &slide->graph);
        }
        hmp_arena_rewind(arena, mark);
    }
    return true;
}

enum { PRIOR_MARK, BELIEFS_MARK };

static void take_up(slider *slide, const hmp_beliefs *beliefs, hmp_arena *arena) {
    const hmp_mark *marks = slide->trail->marks.items;
    const hmp_mark prior = {hmp_copy(arena, marks[PRIOR_MARK].data, marks[PRIOR_MARK].bytes, 1)};
    slide->prior = hmp_marked_messages(prior, arena, &slide->prior_count);
    memcpy(beliefs->values, marks[BELIEFS_MARK].data, marks[BELIEFS_MARK].bytes);
    slide->trail->marks.count = 0;
    hmp_arena_reset(&slide->trail->arena);
}

static void break_off(const slider *slide, const hmp_beliefs *beliefs) {
    const size_t bytes = beliefs->start[slide->timeline->moment_count] * sizeof(double);
    hmp_mark_messages(slide->trail, slide->engine->solver, slide->whole, slide->prior, slide->prior_count);
    memcpy(hmp_leave_mark(slide->trail, bytes), beliefs->values, bytes);
}

// Taking up the work again costs as much as starting it did, so it goes on for longer than that before it breaks off.
static bool slide_along(slider *slide, hmp_beliefs *beliefs, hmp_error *error) {
    const hmp_time start = hmp_clock();
    hmp_arena *scratch = &slide->engine->scratch;
    hmp_arena_reset(scratch);
    const size_t count = (size_t)slide->whole->variable_count;
    slide->local = hmp_filled(scratch, count, HMP_NONE);
    slide->original = HMP_NEW(scratch, hmp_index, count);
    slide->size = HMP_NEW(scratch, hmp_index, count);
    slide->turn = HMP_NEW(scratch, uint8_t, count);
    slide->prior = slide->whole->messages;
    slide->prior_count = slide->whole->message_count;
    sort_into_windows(slide, scratch);
    *beliefs = hmp_new_moment_beliefs(slide->engine->solver, slide->whole, slide->timeline, scratch);
    hmp_trail *trail = slide->trail;
    if (trail->marks.count) take_up(slide, beliefs, scratch);
    const hmp_time earliest_break = start + 4 * (hmp_clock() - start);

    hmp_enter(slide->engine->monitor, HMP_SOLVING);
    bool solved = true;
    while (solved && trail->step < slide->window_count && trail->marks.count == 0) {
        const hmp_index window = (hmp_index)trail->step++;
        hmp_arena *arena = &slide->arenas[window % 2];
        hmp_arena_reset(arena);
        solved = revise(slide, window, arena, error) && fold(slide, window, arena, &trail->evidence, error) &&
                 answer(slide, window, arena, beliefs, error);
        if (solved && slide->loop && hmp_is_save_due(slide->loop) && hmp_clock() > earliest_break)
            break_off(slide, beliefs);
    }
    hmp_arena_free(&slide->arenas[0]);
    hmp_arena_free(&slide->arenas[1]);
    hmp_arena_free(&slide->plan_arena);
    hmp_names_free(&slide->structures);
    free(slide->structure.items);
    free(slide->plans.items);
    return solved;
}

bool hmp_solve_windows(hmp_engine *engine, const hmp_part *part, const hmp_reviser *reviser, hmp_beliefs *beliefs,
                       hmp_evidence *evidence, hmp_error *error) {
    hmp_trail trail = {0};
    const bool solved =
        slide_along(&(slider){engine, &part->graph, part->timeline, reviser, NULL, &trail}, beliefs, error);
    *evidence = trail.evidence;
    return solved;
}

bool hmp_resume_windows(hmp_engine *engine, const hmp_part *part, const hmp_loop *loop, hmp_trail *trail,
                        hmp_beliefs *beliefs, hmp_error *error) {
    return slide_along(&(slider){engine, &part->graph, part->timeline, NULL, loop, trail}, beliefs, error);
}
