// The mixture solver: a beam of joint hypotheses goes forward along the tangle's timeline, and then comes back.
//
// A smoother keeps only a checkpoint for each leg of the way, and makes each leg's trail again when it gets
// back there. So its memory hardly grows with the tangle. A filter comes back over each time's trail at once.

#include "base/elementary.h"
#include "solve/mixtures/beam_search.h"
#include "solve/solver.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEG_BYTES = 8 << 20, LEG_BEAMS = 32, HINDSIGHT_BYTES = 1 << 19 };
// A beam that had no room for this much probability may have lost the truth, and is trusted only if the Gaussian stage
// bears it out.
static const double most_doubt = 0.1;

// Two arenas, so that what is still wanted in one can be moved to the other.
typedef struct {
    hmp_arena arenas[2];
    size_t bytes; // that were last moved
} halves;

typedef struct {
    hmp_search search;
    halves tapes, behinds;
    HMP_LIST(hmp_front) checkpoints;
    hmp_arena saved, plan;
} solver;

// What one hypothesis costs in each task, in numbers read and written.
static double columns_of(const hmp_agenda *agenda) { return HMP_MAX(agenda->most_open, agenda->most_states) + 4; }

// Whether it hears from Gaussian surroundings. Its answer is then not exact, however it is found.
static bool is_fragment(const hmp_tangle *tangle) {
    for (hmp_index m = 0; m < tangle->graph.message_count; m++)
        if (tangle->graph.messages[m].values[0] < HMP_PINNED) return true;
    return false;
}

// A short tangle gets a wide beam, and a long one the narrowest that is safe, which only priority or memory changes.
static hmp_beam_limits choose_limits(const hmp_tangle *tangle, const hmp_agenda *agenda) {
    const double effort = tangle->effort, priority = fmax(effort, 1);
    const double tasks = HMP_MAX(agenda->task_count, 1), branchings = HMP_MAX(agenda->branchings, 1);
    const double triangle = (double)hmp_gaussian_length(agenda->largest_block), columns = columns_of(agenda);
    const double bulk = fmax(triangle / (double)hmp_gaussian_length(8), 1); // against two states of a track
    const double room = (double)tangle->memory / (8 * LEG_BEAMS * sizeof(double));
    const double enumerable = fmin(effort * 0x1p23 / (tasks * bulk), room / (triangle + columns));
    const double width = hmp_clamp(effort * 4e6 / (tasks * columns), 256 * priority, 0x1p14 * priority);
    const double versions =
        hmp_clamp(effort * 1e5 / (branchings * bulk), hmp_clamp(2048 / bulk, HMP_LANES, 64) * priority, 256 * priority);
    return (hmp_beam_limits){
        .keeps_all =
            !agenda->refits && agenda->assignments <= hmp_clamp(enumerable, 1, is_fragment(tangle) ? 0x1p8 : 0x1p16),
        .width = (hmp_index)hmp_clamp(room / columns, 64, width),
        .widest = (hmp_index)hmp_clamp(room / columns, 64, 0x1p15 * priority),
        .versions = (hmp_index)hmp_clamp(room / triangle, 8, versions),
        .tolerance = hmp_clamp(3e-8 * branchings / effort, 1e-7, 3e-5) / priority,
        .refit_effort = effort * fmin(100 / branchings, 1),
    };
}

static hmp_beam move_beam(const hmp_beam *beam, halves *room, hmp_arena **current) {
    *current = &room->arenas[*current == &room->arenas[0]];
    hmp_arena_reset(*current);
    hmp_beam moved = hmp_copy_beam(beam, *current);
    room->bytes = hmp_arena_bytes(*current);
    return moved;
}

static void index_slots(hmp_search *search, bool is_open) {
    const hmp_beam *beam = &search->front.beam;
    for (int slot = 0; slot < beam->slot_count; slot++) {
        const hmp_slot *own = &beam->slots[slot];
        for (hmp_index i = 0; i < own->scope.count; i++)
            search->block_slot[own->scope.variables[i]] = is_open ? slot : HMP_NONE;
        if (own->column && own->choice != HMP_NONE) search->choice_slot[own->choice] = is_open ? slot : HMP_NONE;
    }
}

// Goes on from this front, with an empty trail.
static void resume(solver *work, hmp_front front) {
    hmp_search *search = &work->search;
    index_slots(search, false);
    front.beam = move_beam(&front.beam, &work->tapes, &search->tape);
    search->front = front;
    search->trail.count = 0;
    index_slots(search, true);
}

static void move_hindsight(solver *work) {
    work->search.back.beam = move_beam(&work->search.back.beam, &work->behinds, &work->search.behind);
}

static void come_back(solver *work) {
    hmp_search *search = &work->search;
    for (size_t i = search->trail.count; i-- > 0;) {
        hmp_retrace(search, &search->trail.items[i]);
        if (hmp_arena_bytes(search->behind) > HINDSIGHT_BYTES + 8 * work->behinds.bytes) move_hindsight(work);
    }
}

static bool filter(solver *work) {
    hmp_search *search = &work->search;
    while (search->front.task < search->agenda.task_count) {
        if (!hmp_advance(search)) return false;
        if (!search->agenda.tasks[search->front.task - 1].ends_time) continue;
        hmp_arena_reset(search->behind);
        hmp_turn_round(search);
        come_back(work);
        resume(work, search->front);
    }
    return true;
}

// A question stays in the leg of the factor before it, whose sites it may need.
static bool ends_leg(const solver *work) {
    const hmp_search *search = &work->search;
    return search->front.task < search->agenda.task_count && !search->agenda.tasks[search->front.task].follows_real &&
           hmp_arena_bytes(search->tape) > LEG_BYTES + LEG_BEAMS * work->tapes.bytes;
}

static void save_checkpoint(solver *work) {
    hmp_front front = work->search.front;
    front.beam = hmp_copy_beam(&front.beam, &work->saved);
    HMP_PUSH(work->checkpoints, front);
    resume(work, front);
}

// The earliest task that the way back must reach. Doubt is judged by every choice, and a scaffold by every mode.
static hmp_index earliest_wanted(const hmp_search *search) {
    const hmp_agenda *agenda = &search->agenda;
    if (!search->tangle->only_sends || search->result->has_fitted_shards || search->front.most_doubt > most_doubt)
        return 0;
    hmp_index task = 0;
    while (agenda->tasks[task].kind != HMP_TASK_REPORT || !agenda->is_sent[agenda->tasks[task].subject]) task++;
    return task;
}

static bool smooth(solver *work) {
    hmp_search *search = &work->search;
    save_checkpoint(work);
    while (search->front.task < search->agenda.task_count) {
        if (!hmp_advance(search)) return false;
        if (ends_leg(work)) save_checkpoint(work);
    }
    const hmp_front last = search->front;
    const hmp_index earliest = earliest_wanted(search);
    hmp_turn_round(search);
    come_back(work);
    for (size_t i = work->checkpoints.count - 1; i > 0 && work->checkpoints.items[i].task > earliest; i--) {
        move_hindsight(work);
        resume(work, work->checkpoints.items[i - 1]);
        while (search->front.task < work->checkpoints.items[i].task) hmp_advance(search);
        come_back(work);
    }
    index_slots(search, false);
    search->front = last;
    search->front.beam = (hmp_beam){0}; // it was on a tape that has been used again
    return true;
}

// In a smoother, a static variable is reported once.
static void share_beliefs(const hmp_search *search) {
    const hmp_untangled *result = search->result;
    const hmp_tangle *tangle = search->tangle;
    for (hmp_index moment = 0; moment < tangle->timeline.moment_count; moment++) {
        const hmp_index reported = search->agenda.reported[moment];
        if (reported == moment) continue;
        memcpy(result->beliefs.values + result->beliefs.start[moment],
               result->beliefs.values + result->beliefs.start[reported],
               hmp_gaussian_length(tangle->graph.size[tangle->timeline.variable[moment]]) * sizeof(double));
        result->modes[moment] = result->modes[reported];
        if (tangle->is_sent && tangle->is_sent[moment]) result->sent[moment] = result->sent[reported];
    }
}

// Where histories were merged, the likeliest was weighed with its neighbours' beliefs. This weighs it with its own.
static void weigh_likeliest(solver *work) {
    hmp_search *search = &work->search;
    search->forced = search->result->likeliest;
    search->limits.keeps_all = true;
    resume(work, work->checkpoints.items[0]);
    search->front.beam.favour = NULL;
    while (search->front.task < search->agenda.task_count) {
        if (!hmp_advance(search)) return;
        if (ends_leg(work)) resume(work, search->front);
    }
    search->result->log_map = search->front.log_scale + search->front.beam.weights[0];
}

static void start(solver *work, const hmp_tangle *tangle) {
    hmp_search *search = &work->search;
    search->agenda = hmp_plan_agenda(tangle, &work->plan);
    search->limits = choose_limits(tangle, &search->agenda);
    // Matching moments mends a sum over histories, but not the weight of any one of them.
    if (search->result->likeliest) search->limits.tolerance /= 1000;
    search->block_slot = hmp_filled(&work->plan, (size_t)tangle->graph.variable_count, HMP_NONE);
    search->choice_slot = hmp_filled(&work->plan, (size_t)tangle->choices.variable_count, HMP_NONE);
    search->tape = &work->tapes.arenas[0];
    search->behind = &work->behinds.arenas[0];
    search->front =
        (hmp_front){hmp_new_beam(search->agenda.most_open + 1, search->tape), .tolerance = search->limits.tolerance};
    search->front.credit = tangle->effort * 1e7 / columns_of(&search->agenda);
    if (!tangle->choice_guess || search->limits.keeps_all) search->front.beam.favour = NULL;
    search->back.tolerance = search->limits.tolerance;
}

static void finish(solver *work) {
    for (int half = 0; half < 2; half++) {
        hmp_arena_free(&work->tapes.arenas[half]);
        hmp_arena_free(&work->behinds.arenas[half]);
    }
    hmp_arena_free(&work->saved);
    hmp_arena_free(&work->plan);
    hmp_arena_free(&work->search.scratch);
    free(work->checkpoints.items);
    free(work->search.trail.items);
}

// Whether the Gaussian stage gave a fair chance to all but a very few of the states that the beam is sure of.
static bool is_borne_out(const hmp_search *search) {
    const double *guess = search->tangle->choice_guess, *found = search->result->choices;
    const hmp_index choices = search->tangle->choices.variable_count;
    size_t surprises = 0;
    for (size_t i = 0; guess && i < search->agenda.choice_start[choices]; i++)
        surprises += found[i] > 0.9 && guess[i] < 0.01;
    return guess && choices > 0 && surprises <= (size_t)choices / 200;
}

static bool solve(solver *work, hmp_error *error) {
    hmp_search *search = &work->search;
    const double least_bytes =
        LEG_BEAMS * HMP_LANES * sizeof(double) * (double)hmp_gaussian_length(search->agenda.largest_block);
    if (least_bytes > (double)search->tangle->memory)
        return hmp_refuse_plan(least_bytes, search->tangle->memory, error);
    const bool is_solved = search->tangle->filters ? filter(work) : smooth(work);
    const hmp_front *front = &search->front;
    if (!is_solved)
        return hmp_fail(error, HMP_IMPOSSIBLE, "%s",
                        front->has_dropped || search->agenda.refits
                            ? "no hypothesis that the mixture kept allows the evidence"
                            : "the evidence is impossible");
    share_beliefs(search);
    search->result->is_exact = !front->has_merged && !front->has_dropped && !search->is_hindsight_rough;
    if (front->most_doubt > most_doubt && !is_borne_out(search))
        search->result->unsettled = "there were too many likely hypotheses to keep";
    if (search->result->likeliest && front->has_merged && !search->tangle->filters && !search->agenda.refits)
        weigh_likeliest(work);
    return true;
}

bool hmp_solve_by_mixtures(const hmp_tangle *tangle, hmp_untangled *result, hmp_arena *arena, hmp_error *error) {
    solver work = {{tangle, result, .lasting = arena}};
    start(&work, tangle);
    const bool is_solved = solve(&work, error);
    finish(&work);
    return is_solved;
}
