// Going forward, each variable gets a grid that suits its belief given the past, and the law of the next. The way back
// shows whether later evidence has moved the weight to where a grid is too coarse, or ends. If so, it starts again.

#include "solve/grids/grids.h"

#include "base/weights.h"
#include "factor/evaluate.h"
#include "solve/grids/chain.h"
#include "solve/grids/grid.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_RUNS = 5, MOST_PARENT_POINTS = 1 << 13 };
static const double rim_depth = 5; // the lowest nats of a grid
static const double most_on_rim = 1e-3, most_undefined = 1e-6;
// Each grid is shifted a little further, so that the errors at a jump in a formula cancel along the chain.
static const double golden_phase = 0.6180339887;
// A run has some work to spend at first, and earns more at each variable.
static const double first_credit = 3e8, credit_for_a_variable = 4e5, reading_work = 10;

typedef struct {
    hmp_grid grid;     // its logs are of probabilities, given the past
    double *forecasts; // the log of the density at each point, before the variable's own readings
    double widest_spacing;
} rung;

typedef struct {
    const hmp_tangle *tangle;
    hmp_untangled *result;
    hmp_chain chain;
    rung *rungs; // of each variable
    double depth, credit;
    bool is_coarse, is_shallow, is_hopeless;

    // Of the variable whose grid is being laid.
    hmp_index variable;
    double work_for_a_point;

    hmp_arena plan, kept, scratch;
} solver;

// A variable's law at each point of its parent, through any relays.
static hmp_bells laws_on(solver *work, hmp_index variable, const hmp_grid *parents) {
    const hmp_chain_link *links = work->chain.links, *path[HMP_MOST_RELAYS + 1] = {&links[variable]};
    for (int i = 0; i < path[0]->relay_count; i++) path[i + 1] = &links[path[i]->relay];
    hmp_bells laws = {parents->count, parents->places};
    for (int i = path[0]->relay_count; i >= 0; i--) {
        const hmp_factor law = hmp_factor_at(work->chain.graph, path[i]->law);
        const double *before = laws.heights;
        laws = hmp_laws_given(&law, laws.centres, laws.count, &work->scratch);
        for (hmp_index k = 0; k < laws.count; k++) {
            if (before && before[k] == -INFINITY) laws.heights[k] = -INFINITY;
            work->is_hopeless |= path[i]->is_relay && laws.heights[k] > -INFINITY && laws.precisions[k] < HMP_NOISELESS;
        }
    }
    return laws;
}

static void add_readings(solver *work, hmp_index variable, const double *places, hmp_index count, double *out) {
    const hmp_scope readings = hmp_bucket_of(work->chain.readings, variable);
    for (hmp_index r = 0; r < readings.count; r++) {
        const hmp_factor reading = hmp_factor_at(work->chain.graph, work->chain.factors[readings.variables[r]]);
        hmp_add_reading(&reading, places, count, out, &work->scratch);
    }
}

static void log_readings(void *context, const double *places, hmp_index count, double *out) {
    solver *work = context;
    const hmp_chain_link *links = work->chain.links;
    memset(out, 0, (size_t)count * sizeof *out);
    add_readings(work, work->variable, places, count, out);
    for (hmp_index leaf = links[work->variable].next_leaf; leaf != HMP_NONE; leaf = links[leaf].next_leaf) {
        if (hmp_bucket_of(work->chain.readings, leaf).count == 0) continue;
        const hmp_arena mark = work->scratch;
        const hmp_bells relayed = laws_on(work, leaf, &(hmp_grid){count, .places = (double *)places});
        add_readings(work, leaf, relayed.centres, count, out);
        for (hmp_index i = 0; i < count; i++) out[i] = relayed.heights[i] > -INFINITY ? out[i] : -INFINITY;
        hmp_arena_rewind(&work->scratch, mark);
    }
    work->credit -= count * work->work_for_a_point;
}

// In pairs, for the forecast, the readings and the leaves.
static double work_for_a_point(const solver *work, const hmp_bells *forecast) {
    double factors = 0;
    for (hmp_index v = work->variable; v != HMP_NONE; v = work->chain.links[v].next_leaf)
        factors += 1 + hmp_bucket_of(work->chain.readings, v).count;
    return forecast->count + reading_work * factors;
}

// The child's laws from two neighbouring points must overlap.
static void add_errors_of_child(const hmp_bells *laws, const hmp_grid *grid) {
    for (hmp_index i = 0; i < grid->count; i++) {
        if (!hmp_adjoins_next(grid, i) || fmin(laws->heights[i], laws->heights[i + 1]) == -INFINITY) continue;
        const double shift = laws->centres[i + 1] - laws->centres[i], growth = laws->heights[i + 1] - laws->heights[i];
        const double own = hmp_clamp(hmp_bend_at(grid, i), 0, 1); // a greater one has been counted as an error
        const double error = hmp_ripple(own + shift * shift * laws->precisions[i] + 16 * growth * growth);
        for (hmp_index k = i; k <= i + 1; k++) grid->errors[k] = fmax(grid->errors[k], error);
    }
}

// Of a leaf only the moments are wanted, so it is enough that its mean is about straight from point to point.
static void add_errors_of_leaf(const hmp_bells *laws, const hmp_grid *grid, hmp_arena *scratch) {
    double *weights = HMP_NEW(scratch, double, grid->count), belief[2];
    hmp_exponentiate(grid->logs, grid->count, weights);
    hmp_moments_of_bells(laws, weights, belief);
    for (hmp_index i = 1; i < grid->count; i++) {
        if (!hmp_adjoins_next(grid, i - 1) || !hmp_adjoins_next(grid, i)) continue;
        const double bend = laws->centres[i - 1] - 2 * laws->centres[i] + laws->centres[i + 1];
        grid->errors[i] = fmax(grid->errors[i], fmin(bend * bend / belief[0], 1) / 2);
    }
}

static void add_errors(void *context, const hmp_grid *grid) {
    solver *work = context;
    const hmp_chain_link *links = work->chain.links, *own = &links[work->variable];
    if (own->child != HMP_NONE) {
        const hmp_bells laws = laws_on(work, own->child, grid);
        add_errors_of_child(&laws, grid);
    }
    for (hmp_index leaf = own->next_leaf; leaf != HMP_NONE; leaf = links[leaf].next_leaf) {
        const hmp_arena mark = work->scratch;
        const hmp_bells laws = laws_on(work, leaf, grid);
        add_errors_of_leaf(&laws, grid, &work->scratch);
        hmp_arena_rewind(&work->scratch, mark);
    }
}

// The variable's law at each point of its parent, weighed by that point's probability.
static hmp_bells forecast_of(solver *work, hmp_index variable) {
    const hmp_index parent = work->chain.links[variable].parent;
    if (parent == HMP_NONE) return laws_on(work, variable, &(hmp_grid){1});
    const hmp_grid *from = &work->rungs[parent].grid;
    const hmp_bells bells = laws_on(work, variable, from);
    for (hmp_index i = 0; i < bells.count; i++) bells.heights[i] += from->logs[i];
    return bells;
}

// Each point of a variable that has a child or leaves is paid for again with them.
static hmp_grid_plan plan_grid(const solver *work) {
    const hmp_chain_link *link = &work->chain.links[work->variable];
    const double share = hmp_work_for_scans(work->tangle->effort) / work->tangle->graph.variable_count;
    const double affordable = share / work->work_for_a_point;
    const bool is_last = link->child == HMP_NONE;
    return (hmp_grid_plan){link->guess,
                           is_last ? affordable : fmin(affordable, sqrt(share) / 4),
                           fmin(affordable, sqrt(share) / 2),
                           is_last ? HMP_MOST_GRID_POINTS : MOST_PARENT_POINTS,
                           work->depth,
                           work->rungs[work->variable].widest_spacing,
                           -2 * HMP_ABSURD_COST * work->tangle->timeline.moment_count,
                           fmod(work->variable * golden_phase, 1)};
}

static bool step_forward(solver *work, hmp_index variable) {
    hmp_arena_reset(&work->scratch);
    const hmp_integrand belief = {forecast_of(work, variable), work, log_readings, add_errors};
    work->variable = variable;
    work->work_for_a_point = work_for_a_point(work, &belief.forecast);
    work->credit += credit_for_a_variable;
    if (work->credit < 0) return false;
    const hmp_grid_plan plan = plan_grid(work);
    const hmp_grid found = hmp_lay_grid(&belief, &plan, &work->scratch);
    if (found.count == 0) return false;
    const size_t count = (size_t)found.count;
    rung *own = &work->rungs[variable];
    own->grid =
        (hmp_grid){found.count, found.spacing, hmp_copy(&work->kept, found.places, count, sizeof(double)),
                   HMP_NEW(&work->kept, double, count), hmp_copy(&work->kept, found.errors, count, sizeof(double))};
    own->forecasts = HMP_NEW(&work->kept, double, count);
    log_readings(work, found.places, found.count, own->forecasts);
    const double log_sum = hmp_exponentiate(found.logs, found.count, own->grid.logs);
    for (size_t i = 0; i < count; i++) {
        own->forecasts[i] = found.logs[i] > -INFINITY ? found.logs[i] - own->forecasts[i] : INFINITY;
        own->grid.logs[i] = found.logs[i] - log_sum;
    }
    work->result->log_evidence += log_sum + log(found.spacing);
    return (double)hmp_arena_bytes(&work->kept) < (double)work->tangle->memory / 2;
}

// From the probabilities of a variable's points to those of its parent's.
static double *step_back(solver *work, hmp_index variable, const double *weights) {
    const rung *own = &work->rungs[variable];
    const hmp_bells parents = forecast_of(work, variable);
    const hmp_bells ratios = {own->grid.count, own->grid.places, NULL,
                              HMP_NEW(&work->scratch, double, own->grid.count)};
    for (hmp_index i = 0; i < ratios.count; i++) ratios.heights[i] = hmp_log(weights[i]) - own->forecasts[i];
    double *logs = HMP_NEW(&work->scratch, double, parents.count);
    hmp_sum_bells(&ratios, &parents, logs);
    for (hmp_index i = 0; i < parents.count; i++) logs[i] += parents.heights[i];
    hmp_exponentiate(logs, parents.count, logs);
    return logs;
}

static void check_grid(solver *work, rung *own, const double *weights) {
    const hmp_grid *grid = &own->grid;
    const double rim = hmp_log_peak(grid->logs, grid->count) - work->depth + rim_depth;
    double error = 0, on_rim = 0;
    for (hmp_index i = 0; i < grid->count; i++) {
        if (grid->logs[i] < rim)
            on_rim += weights[i];
        else
            error += weights[i] * grid->errors[i];
    }
    work->is_shallow |= on_rim > most_on_rim;
    if (error < HMP_MOST_GRID_ERROR) return;
    work->is_coarse = true;
    own->widest_spacing = grid->spacing / (error > 10 * HMP_MOST_GRID_ERROR ? 3.9 : 1.9);
}

// The weights are of the variable's points or, if it is a leaf, its parent's.
static void report(solver *work, hmp_index moment, const double *weights) {
    const hmp_index variable = work->tangle->timeline.variable[moment];
    const hmp_grid *grid = &work->rungs[variable].grid;
    const bool is_leaf = work->chain.links[variable].is_leaf;
    const hmp_arena mark = work->scratch;
    const hmp_bells beliefs = is_leaf ? forecast_of(work, variable) : (hmp_bells){grid->count, grid->places};
    double undefined = 0;
    for (hmp_index i = 0; is_leaf && i < beliefs.count; i++)
        undefined += beliefs.heights[i] > -INFINITY ? 0 : weights[i];
    work->is_hopeless |= undefined > most_undefined;
    hmp_moments_of_bells(&beliefs, weights, work->result->beliefs.values + work->result->beliefs.start[moment]);
    hmp_arena_rewind(&work->scratch, mark);
}

// Goes back from a variable until it has reported the moments that hear of it and of no later one. They are listed by
// the variable whose weights they need, from the last.
static void come_back(solver *work, hmp_index last, hmp_scope moments, const hmp_index *holder) {
    const hmp_grid *grid = &work->rungs[last].grid;
    hmp_arena_reset(&work->scratch);
    HMP_LIST(double) weights = {0};
    HMP_RESERVE(weights, (size_t)grid->count);
    hmp_exponentiate(grid->logs, grid->count, weights.items);
    for (hmp_index v = last, left = moments.count; left > 0; v = work->chain.links[v].parent) {
        check_grid(work, &work->rungs[v], weights.items);
        while (left > 0 && holder[moments.variables[left - 1]] == v)
            report(work, moments.variables[--left], weights.items);
        if (left == 0) break;
        const double *earlier = step_back(work, v, weights.items);
        const size_t count = (size_t)work->rungs[work->chain.links[v].parent].grid.count;
        HMP_RESERVE(weights, count);
        memcpy(weights.items, earlier, count * sizeof *earlier);
        hmp_arena_reset(&work->scratch);
    }
    free(weights.items);
}

static void report_all(solver *work) {
    const hmp_timeline *timeline = &work->tangle->timeline;
    const hmp_chain_link *links = work->chain.links;
    const hmp_index variables = work->tangle->graph.variable_count, count = timeline->moment_count;
    hmp_index *holder = HMP_NEW(&work->kept, hmp_index, count), *heard = HMP_NEW(&work->kept, hmp_index, count),
              end = 0;
    while (links[end].child != HMP_NONE) end = links[end].child;
    for (hmp_index m = 0; m < count; m++)
        holder[m] = links[timeline->variable[m]].is_leaf ? links[timeline->variable[m]].parent : timeline->variable[m];
    const hmp_index *order = hmp_bucket(holder, count, variables, &work->kept).items;
    for (hmp_index i = 0; i < count; i++) {
        hmp_index last = work->tangle->filters ? holder[order[i]] : end;
        while (last != end && links[links[last].child].time <= timeline->time[order[i]]) last = links[last].child;
        heard[i] = last;
    }
    const hmp_buckets hearers = hmp_bucket(heard, count, variables, &work->kept);
    for (hmp_index i = 0; i < count; i++) hearers.items[i] = order[hearers.items[i]];
    for (hmp_index v = 0; v < variables; v++)
        if (hmp_bucket_of(hearers, v).count > 0) come_back(work, v, hmp_bucket_of(hearers, v), holder);
}

static bool solve(solver *work) {
    work->rungs = HMP_NEW(&work->plan, rung, work->tangle->graph.variable_count);
    for (hmp_index v = 0; v < work->tangle->graph.variable_count; v++) work->rungs[v].widest_spacing = INFINITY;
    for (int run = 0; run < MOST_RUNS; run++) {
        hmp_arena_reset(&work->kept);
        work->credit = first_credit * fmin(work->tangle->effort, 1);
        work->result->log_evidence = 0;
        work->is_coarse = work->is_shallow = false;
        for (hmp_index v = 0; v != HMP_NONE; v = work->chain.links[v].child)
            if (!step_forward(work, v)) return false;
        report_all(work);
        if (work->is_hopeless || !(work->is_coarse || work->is_shallow)) return !work->is_hopeless;
        if (work->is_shallow) work->depth *= 3;
    }
    return false;
}

bool hmp_solve_chain(const hmp_tangle *tangle, hmp_untangled *result) {
    solver work = {tangle, result, .depth = HMP_GRID_DEPTH};
    const bool is_solved = hmp_find_chain(tangle, &work.chain, &work.plan) && solve(&work);
    hmp_arena_free(&work.plan);
    hmp_arena_free(&work.kept);
    hmp_arena_free(&work.scratch);
    return is_solved;
}
