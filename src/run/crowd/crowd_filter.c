// Filters a crowd by smoothing, at each step, a window that ends there. The window starts from what was believed of
// each agent at that time, so a contact that lasts is counted once within a window, and afresh only at its start.
//
// A moment between two steps gets the belief from the step before, carried on by its own chain's linear factors.

#include "run/crowd/crowd.h"
#include "run/crowd/passages.h"
#include "solve/crowd/census.h"

#include <string.h>

enum { WINDOW = 24 }; // steps

// What was believed of a chain at the end of a window.
typedef struct {
    hmp_index end; // past its last moment then
    double belief[HMP_LONGEST_CROWD_BELIEF];
} snapshot;

typedef struct {
    const hmp_crowd_part *whole;
    hmp_passage_cutter cutter;
    hmp_posterior *posterior;
    uint8_t *type;
    hmp_modes *modes;
    snapshot *snapshots; // [window % WINDOW][chain]
    hmp_passage *passages;
    hmp_cutting cutting;
} filtered_part;

typedef struct {
    hmp_context context; // of a window
    hmp_crowd_run *run;
    size_t count;
    filtered_part *parts;
    int64_t windows;       // so far
    hmp_time ends[WINDOW]; // of each of the last few
    hmp_arena arena, window_arena, scratch;
} filter;

// Before the first window, every chain is at its start.
static snapshot *snapshot_of(const filtered_part *part, int64_t window, hmp_index chain) {
    return &part->snapshots[(window + WINDOW) % WINDOW * part->whole->chain_count + chain];
}

static void start_part(filter *self, size_t p) {
    hmp_arena *kept = self->run->arena;
    const hmp_crowd_part *whole = &self->run->parts[p];
    const hmp_part *stated = &whole->part;
    filtered_part *part = &self->parts[p];
    *part = (filtered_part){whole,
                            hmp_start_cutter(whole, &self->arena),
                            &self->run->posteriors[p],
                            HMP_ZEROED(kept, uint8_t, stated->timeline->moment_count),
                            HMP_ZEROED(kept, hmp_modes, stated->timeline->moment_count),
                            HMP_NEW(&self->arena, snapshot, WINDOW * whole->chain_count),
                            HMP_NEW(&self->arena, hmp_passage, whole->chain_count)};
    *part->posterior =
        (hmp_posterior){hmp_new_moment_beliefs(&hmp_gaussian_solver, &stated->graph, stated->timeline, kept),
                        part->type, part->modes, hmp_new_outlier_beliefs(&stated->choices, kept)};
    for (int window = 0; window < WINDOW; window++)
        for (hmp_index c = 0; c < whole->chain_count; c++)
            *snapshot_of(part, window, c) = (snapshot){whole->chains[c].first_moment};
}

// The mean time from a moment to the next of its chain.
static hmp_time usual_interval(const filter *self) {
    int64_t first_and_last[] = {INT64_MAX, INT64_MAX}, moments = 0, chains = 0;
    for (const filtered_part *part = self->parts; part < self->parts + self->count; part++)
        for (const hmp_crowd_chain *chain = part->whole->chains; chain < part->whole->chains + part->whole->chain_count;
             chain++) {
            if (chain->is_static) continue;
            first_and_last[0] = HMP_MIN(first_and_last[0], part->whole->part.timeline->time[chain->first_moment]);
            first_and_last[1] = HMP_MIN(first_and_last[1], -part->whole->part.timeline->time[chain->end_moment - 1]);
            moments += chain->end_moment - chain->first_moment;
            chains++;
        }
    const hmp_team *team = self->context.team;
    team->reduce(team, first_and_last, 2, HMP_MIN_INT64);
    int64_t each = hmp_sum(team, moments) / HMP_MAX(hmp_sum(team, chains), 1);
    return each > 1 ? HMP_MAX((-first_and_last[1] - first_and_last[0]) / (each - 1), 1) : HMP_SECOND;
}

// The first multiple of the step that is no earlier than every chain's next moment, or INT64_MAX.
static hmp_time next_end(const filter *self, hmp_time step) {
    hmp_time next = INT64_MAX;
    for (const filtered_part *part = self->parts; part < self->parts + self->count; part++)
        for (hmp_index c = 0; c < part->whole->chain_count; c++) {
            hmp_index moment = snapshot_of(part, self->windows - 1, c)->end;
            if (moment < part->whole->chains[c].end_moment)
                next = HMP_MIN(next, part->whole->part.timeline->time[moment]);
        }
    self->context.team->reduce(self->context.team, &next, 1, HMP_MIN_INT64);
    return next == INT64_MAX ? next : -hmp_divide_down(-next, step) * step;
}

static double *belief_at(const filtered_part *part, hmp_index moment) {
    return part->posterior->beliefs.values + part->posterior->beliefs.start[moment];
}

// Gives each chain's moment number `ahead` since the last window its belief, if that is before `end`. False if none is.
static bool carry_on(filter *self, filtered_part *part, hmp_index ahead, hmp_time end) {
    const hmp_crowd_part *whole = part->whole;
    for (hmp_index c = 0; c < whole->chain_count; c++) {
        const snapshot *last = snapshot_of(part, self->windows - 1, c);
        hmp_index moment = last->end + ahead;
        if (moment >= whole->chains[c].end_moment || whole->part.timeline->time[moment] >= end)
            part->passages[c] = (hmp_passage){0};
        else if (moment == whole->chains[c].first_moment)
            part->passages[c] = (hmp_passage){moment, moment + 1};
        else
            part->passages[c] =
                (hmp_passage){moment - 1, moment + 1, ahead ? belief_at(part, moment - 1) : last->belief};
    }
    hmp_arena_reset(&self->window_arena);
    hmp_cutting cutting = hmp_cut_passages(&part->cutter, part->passages, true, &self->window_arena);
    hmp_crowd_chains chains;
    if (cutting.part.chain_count == 0 ||
        !hmp_plan_chains(&chains, &cutting.part, &self->window_arena, &self->scratch, &(hmp_error){0}))
        return false;
    hmp_solve_chains(&chains, &self->scratch);
    hmp_arena_reset(&self->scratch);
    const hmp_chain_law *law = chains.laws;
    for (const hmp_passage *passage = part->passages; passage < part->passages + whole->chain_count; passage++) {
        if (passage->first == passage->end) continue;
        hmp_read_belief(&chains.beliefs, law->first + law->count - 1, belief_at(part, passage->end - 1));
        law++;
    }
    return true;
}

// Silence is heard only within the window.
static void cut_window(filter *self, filtered_part *part, hmp_time end) {
    const hmp_crowd_part *whole = part->whole;
    for (hmp_index c = 0; c < whole->chain_count; c++) {
        const hmp_crowd_chain *chain = &whole->chains[c];
        const snapshot *start = snapshot_of(part, self->windows, c);
        hmp_passage passage = {start->end, snapshot_of(part, self->windows - 1, c)->end};
        while (passage.end < chain->end_moment && whole->part.timeline->time[passage.end] <= end) passage.end++;
        if (passage.first > chain->first_moment && (passage.first < passage.end || chain->is_static))
            passage = (hmp_passage){passage.first - 1, passage.end, start->belief};
        part->passages[c] = passage;
    }
    part->cutting = hmp_cut_passages(&part->cutter, part->passages, false, &self->window_arena);
    hmp_crowd_part *cut = &part->cutting.part;
    for (hmp_crowd_chain *chain = cut->chains; chain < cut->chains + cut->chain_count; chain++) {
        chain->heard_from = HMP_MAX(chain->heard_from, self->ends[self->windows % WINDOW] + 1);
        chain->heard_until = HMP_MIN(chain->heard_until, end);
    }
}

// Of the factors that are new in this window.
static void take_answers(const filter *self, const filtered_part *part, const hmp_posterior *solved) {
    const hmp_part *whole = &part->whole->part;
    for (int g = 0; g < whole->graph.group_count; g++) {
        const hmp_factors *group = &part->cutting.part.part.graph.groups[g], *origin = &whole->graph.groups[g];
        for (hmp_index f = 0; f < group->count && (group->answers || group->gate); f++) {
            if (whole->timeline->time[part->cutting.moment_of[g][f]] <=
                self->ends[(self->windows + WINDOW - 1) % WINDOW])
                continue;
            const hmp_beliefs *choices = &part->posterior->choices;
            if (group->answers)
                origin->answers[group->entry[f]] = group->answers[f];
            else
                hmp_read_belief(&solved->choices, group->gate[f].choice,
                                choices->values + choices->start[origin->gate[group->entry[f]].choice]);
        }
    }
}

static hmp_modes copy_modes(const hmp_posterior *solved, hmp_index moment, hmp_arena *arena) {
    hmp_modes modes = solved->modes[moment];
    size_t count = (size_t)modes.count, length = solved->beliefs.start[moment + 1] - solved->beliefs.start[moment];
    if (count == 0) return modes;
    return (hmp_modes){modes.count, hmp_copy(arena, modes.weights, count, sizeof(double)),
                       hmp_copy(arena, modes.gaussians, count * length, sizeof(double))};
}

static void take_beliefs(filter *self, const filtered_part *part, const hmp_posterior *solved, hmp_time end) {
    const hmp_crowd_chain *cut = part->cutting.part.chains;
    for (hmp_index c = 0; c < part->whole->chain_count; c++) {
        const hmp_passage *passage = &part->passages[c];
        snapshot *taken = snapshot_of(part, self->windows, c);
        *taken = *snapshot_of(part, self->windows - 1, c);
        if (passage->first == passage->end) continue;
        hmp_index last = cut++->end_moment - 1, moment = passage->end - 1;
        taken->end = passage->end;
        hmp_read_belief(&solved->beliefs, last, taken->belief);
        if (part->whole->part.timeline->time[moment] != end) continue;
        hmp_read_belief(&solved->beliefs, last, belief_at(part, moment));
        part->type[moment] = solved->type[last];
        part->modes[moment] = copy_modes(solved, last, self->run->arena);
    }
}

static bool solve_window(filter *self, hmp_time end, hmp_error *error) {
    for (filtered_part *part = self->parts; part < self->parts + self->count; part++)
        for (hmp_index ahead = 0; carry_on(self, part, ahead, end);) ahead++;
    hmp_arena *arena = &self->window_arena;
    hmp_arena_reset(arena);
    hmp_crowd_part *cuttings = HMP_NEW(arena, hmp_crowd_part, self->count);
    for (size_t p = 0; p < self->count; p++) {
        cut_window(self, &self->parts[p], end);
        cuttings[p] = self->parts[p].cutting.part;
    }
    hmp_crowd_run window = *self->run;
    window.parts = cuttings;
    window.posteriors = HMP_NEW(arena, hmp_posterior, self->count);
    window.arena = arena;
    self->context.settings.seed = hmp_scramble(self->context.settings.seed);
    if (!hmp_smooth_crowd(&self->context, &window, error)) return false;
    self->run->account = window.account;
    for (size_t p = 0; p < self->count; p++) {
        take_answers(self, &self->parts[p], &window.posteriors[p]);
        take_beliefs(self, &self->parts[p], &window.posteriors[p], end);
    }
    self->ends[self->windows++ % WINDOW] = end;
    return true;
}

// Of the moments that the windows have passed. Their peaks are given room as they are restored.
static void keep_moments(filter *self, const filtered_part *part, hmp_loop *loop, int32_t number) {
    const size_t *start = part->posterior->beliefs.start;
    for (hmp_index c = 0; c < part->whole->chain_count; c++)
        for (hmp_index m = part->whole->chains[c].first_moment; m < snapshot_of(part, self->windows - 1, c)->end; m++) {
            hmp_modes *modes = &part->modes[m];
            HMP_KEEP(loop, "moments", number, belief_at(part, m), start[m + 1] - start[m]);
            HMP_KEEP(loop, "moments", number, &part->type[m], 1);
            HMP_KEEP(loop, "moments", number, &modes->count, 1);
            size_t count = (size_t)modes->count, length = count * (start[m + 1] - start[m]);
            if (loop->is_restoring && count) {
                modes->weights = HMP_NEW(self->run->arena, double, count);
                modes->gaussians = HMP_NEW(self->run->arena, double, length);
            }
            HMP_KEEP(loop, "moments", number, (double *)modes->weights, count);
            HMP_KEEP(loop, "moments", number, (double *)modes->gaussians, length);
        }
}

static void keep_filter(void *state, hmp_loop *loop) {
    filter *self = state;
    HMP_KEEP(loop, "windows", HMP_NONE, &self->windows, 1);
    HMP_KEEP(loop, "windows", HMP_NONE, self->ends, WINDOW);
    HMP_KEEP(loop, "windows", HMP_NONE, &self->context.settings.seed, 1);
    hmp_keep_sums(loop, "account", &self->run->account, sizeof self->run->account);
    for (const filtered_part *part = self->parts; part < self->parts + self->count; part++) {
        int32_t number = self->run->first_part + (int32_t)(part - self->parts);
        HMP_KEEP(loop, "snapshots", number, part->snapshots, WINDOW * part->whole->chain_count);
        HMP_KEEP(loop, "choices", number, part->posterior->choices.values,
                 2 * part->whole->part.choices.variable_count);
        keep_moments(self, part, loop, number);
        hmp_keep_crowd_answers(loop, number, part->whole);
    }
}

bool hmp_filter_crowd(const hmp_context *context, hmp_crowd_run *run, hmp_error *error) {
    filter self = {*context, run, (size_t)run->part_count};
    self.context.monitor = &(hmp_monitor){0};
    self.context.settings.rounds = HMP_MAX(hmp_crowd_rounds(&context->settings) / WINDOW, HMP_FEWEST_CROWD_ROUNDS);
    self.parts = HMP_NEW(&self.arena, filtered_part, self.count);
    for (size_t p = 0; p < self.count; p++) start_part(&self, p);
    for (int i = 0; i < WINDOW; i++) self.ends[i] = HMP_NO_TIME;
    hmp_time step = run->crowd->step ? run->crowd->step : usual_interval(&self);
    hmp_loop loop = {"crowd filter", context->team, keep_filter, &self};
    bool is_going = hmp_begin_loop(&loop, context->monitor, error);
    for (hmp_time end; is_going && (end = next_end(&self, step)) != INT64_MAX;)
        is_going = solve_window(&self, end, error) && hmp_checkpoint(&loop, error);
    hmp_end_loop(&loop);
    int64_t steps = 0; // in all windows together
    for (int64_t window = 1; window <= self.windows; window++) steps += HMP_MIN(window, WINDOW);
    run->overlap = (double)steps / (double)HMP_MAX(self.windows, 1);

    hmp_arena_free(&self.arena);
    hmp_arena_free(&self.window_arena);
    hmp_arena_free(&self.scratch);
    return is_going;
}
