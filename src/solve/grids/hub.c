// At each point of the hub's grid the rest is solved exactly. Its evidence weighs the point, and its beliefs are
// averaged.

#include "solve/grids/grids.h"

#include "base/weights.h"
#include "factor/evaluate.h"
#include "factor/normal.h"
#include "solve/grids/grid.h"
#include "solve/solver.h"
#include "solve/tangles/methods.h"

enum { MOST_RUNS = 3, FEWEST_ALLOWED = 1024 }; // the second is of points, however large the graph
static const double factor_work = 150, lightest_point = 1e-12;
static const double agreed_gap = 0.03; // standard deviations

// What a group of curved factors becomes, given the hub.
typedef struct {
    hmp_formula_factor form;
    hmp_factors *group; // NULL if they read the hub alone
    int stride;
} straightened;

typedef struct {
    const hmp_tangle *tangle;
    hmp_index hub;
    hmp_bells prior;
    hmp_graph given;      // the linear groups, the straightened ones, and a pin on the hub
    straightened *curves; // of each of the tangle's groups
    double pin[3];
    const hmp_region *region;
    hmp_arena plan, points, scratch;
} solver;

// Where the hub is in every factor of a group, or HMP_NONE.
static int slot_of_hub(const hmp_factors *group, hmp_index hub) {
    int slot = 0;
    while (slot < group->arity && group->variables[slot] != hub) slot++;
    for (hmp_index f = 0; f < group->count; f++)
        if (slot == group->arity || group->variables[(size_t)f * (size_t)group->arity + (size_t)slot] != hub)
            return HMP_NONE;
    return slot;
}

static bool straighten_group(solver *work, const hmp_factors *group, straightened *curve) {
    const int slot = slot_of_hub(group, work->hub);
    if (slot == HMP_NONE || group->arity == 1) return slot != HMP_NONE;
    int read = 0;
    for (int i = 0; i < slot; i++) read += work->given.size[group->variables[i]];
    curve->stride = hmp_fix_formula_term(group, read, &curve->form);
    if (curve->stride == 0) return false;
    const size_t count = (size_t)group->count, places = count * (size_t)group->arity;
    hmp_index *others = HMP_NEW(&work->plan, hmp_index, places), *next = others;
    for (size_t i = 0; i < places; i++)
        if (group->variables[i] != work->hub) *next++ = group->variables[i];
    curve->group = &work->given.groups[work->given.group_count++];
    *curve->group = (hmp_factors){&curve->form.kind, group->count, group->arity - 1, others,
                                  .column = {HMP_NEW(&work->plan, double, count *(size_t)curve->stride)}};
    return true;
}

// False unless the graph is linear given the hub, which has a Gaussian prior.
static bool plan_around(solver *work) {
    static const hmp_factor_kind pin = {"pin", {1}};
    const hmp_graph *graph = &work->tangle->graph;
    work->given = *graph;
    work->given.groups = HMP_NEW(&work->plan, hmp_factors, graph->group_count + 1);
    work->given.groups[0] = (hmp_factors){&pin, 1, 1, &work->hub, {work->pin}};
    work->given.group_count = 1;
    work->curves = HMP_ZEROED(&work->plan, straightened, graph->group_count);
    for (int g = 0; g < graph->group_count; g++) {
        const hmp_factors *group = &graph->groups[g];
        if (hmp_is_linear(group->kind))
            work->given.groups[work->given.group_count++] = *group;
        else if (!straighten_group(work, group, &work->curves[g]))
            return false;
        const hmp_factor first = hmp_factor_at(graph, (hmp_factor_id){g, 0});
        if (!work->prior.count && group->arity == 1 && *group->variables == work->hub && hmp_is_one_row(&first))
            work->prior = hmp_laws_given(&first, NULL, 1, &work->plan);
    }
    if (work->prior.count == 0) return false;
    work->region = hmp_gaussian_solver.plan(&hmp_gaussian_solver, &work->given, work->tangle->memory, &work->plan,
                                            &work->scratch, &(hmp_error){0});
    return work->region != NULL;
}

// The pass up, where the hub has this value. Its evidence is -INFINITY if a formula has no value there.
static hmp_pass collect_at(solver *work, double value) {
    const hmp_graph *graph = &work->tangle->graph;
    hmp_pass pass = {&work->given, work->region, {-INFINITY}};
    for (int g = 0; g < graph->group_count; g++) {
        const straightened *curve = &work->curves[g];
        for (hmp_index f = 0; curve->group && f < curve->group->count; f++) {
            const hmp_factor factor = hmp_factor_at(graph, (hmp_factor_id){g, f});
            double *numbers = curve->group->column[0] + (size_t)f * (size_t)curve->stride;
            hmp_store_fixed_factor(&factor, &curve->form, value, numbers);
            for (int i = 0; i < curve->stride; i++)
                if (!isfinite(numbers[i])) return pass;
        }
    }
    memcpy(work->pin, (double[]){HMP_PINNED, 1, value}, sizeof work->pin);
    hmp_arena_reset(&work->scratch);
    pass.evidence.log_evidence = 0;
    hmp_gaussian_solver.collect(&pass, &work->scratch);
    return pass;
}

// All but the prior.
static void log_readings(void *context, const double *places, hmp_index count, double *out) {
    solver *work = context;
    const hmp_graph *graph = &work->tangle->graph;
    hmp_sum_bells(&work->prior, &(hmp_bells){count, (double *)places}, out);
    for (hmp_index i = 0; i < count; i++) out[i] = collect_at(work, places[i]).evidence.log_evidence - out[i];
    for (int g = 0; g < graph->group_count; g++) {
        if (hmp_is_linear(graph->groups[g].kind) || work->curves[g].group) continue;
        for (hmp_index f = 0; f < graph->groups[g].count; f++) {
            const hmp_factor reading = hmp_factor_at(graph, (hmp_factor_id){g, f});
            hmp_add_reading(&reading, places, count, out, &work->scratch);
        }
    }
}

// Makes `mixed` the moments of a mixture of itself and `belief`, in which that has this share.
static void mix_in(double *mixed, const double *belief, hmp_triangle shape, double share) {
    for (int i = 0; i < shape.components; i++) {
        const double shift = hmp_gaussian_mean(belief, shape, i, 0) - hmp_gaussian_mean(mixed, shape, i, 0);
        for (int j = i; j < shape.components; j++) {
            const double other = hmp_gaussian_mean(belief, shape, j, 0) - hmp_gaussian_mean(mixed, shape, j, 0);
            const size_t at = hmp_triangle_at(shape, i, j);
            mixed[at] = (1 - share) * (mixed[at] + share * shift * other) + share * belief[at];
        }
        mixed[hmp_triangle_at(shape, i, shape.components)] += share * shift;
    }
}

typedef struct {
    hmp_beliefs beliefs; // at each moment
    double weight;
} average;

static average start_average(const hmp_timeline *timeline, hmp_beliefs room) {
    memset(room.values, 0, room.start[timeline->moment_count] * sizeof(double));
    return (average){room};
}

static void add_to_average(const hmp_tangle *tangle, average *sum, const hmp_beliefs *given, double weight) {
    sum->weight += weight;
    for (hmp_index m = 0; m < tangle->timeline.moment_count; m++) {
        const hmp_index v = tangle->timeline.variable[m];
        mix_in(sum->beliefs.values + sum->beliefs.start[m], given->values + given->start[v],
               (hmp_triangle){tangle->graph.size[v], 1}, weight / sum->weight);
    }
}

// Returns how far the beliefs are from those of every other point alone. That shows a jump that no weight does.
static double average_beliefs(solver *work, const hmp_grid *grid, hmp_untangled *result) {
    const hmp_tangle *tangle = work->tangle;
    const hmp_timeline *timeline = &tangle->timeline;
    const hmp_beliefs given = hmp_new_beliefs(&hmp_gaussian_solver, &work->given, &work->points);
    average all = start_average(timeline, result->beliefs),
            half = start_average(timeline,
                                 hmp_new_moment_beliefs(&hmp_gaussian_solver, &work->given, timeline, &work->points));
    double *weights = HMP_NEW(&work->points, double, grid->count);
    result->log_evidence = hmp_exponentiate(grid->logs, grid->count, weights) + log(grid->spacing);
    for (hmp_index i = 0; i < grid->count; i++) {
        if (weights[i] < lightest_point) continue;
        const hmp_pass pass = collect_at(work, grid->places[i]);
        hmp_gaussian_solver.distribute(&pass, &given);
        add_to_average(tangle, &all, &given, weights[i]);
        if (i % 2) add_to_average(tangle, &half, &given, weights[i]);
    }
    return hmp_largest_gap(tangle, &all.beliefs, &half.beliefs);
}

static bool solve(solver *work, hmp_untangled *result) {
    const hmp_tangle *tangle = work->tangle;
    hmp_index moment = 0;
    while (tangle->timeline.variable[moment] != work->hub) moment++;
    const double affordable = hmp_work_for_scans(tangle->effort) / (factor_work * hmp_factor_count(&tangle->graph));
    const double guess =
        hmp_gaussian_mean(tangle->guess.values + tangle->guess.start[moment], (hmp_triangle){1, 1}, 0, 0);
    const hmp_index most = (hmp_index)hmp_clamp(4 * affordable, FEWEST_ALLOWED, HMP_MOST_GRID_POINTS);
    hmp_grid_plan plan = {guess, affordable, affordable / 4, most, HMP_GRID_DEPTH, INFINITY, -INFINITY};
    for (int run = 0; run < MOST_RUNS; run++) {
        const hmp_grid grid = hmp_lay_grid(&(hmp_integrand){work->prior, work, log_readings}, &plan, &work->points);
        if (grid.count == 0) break;
        const double gap = average_beliefs(work, &grid, result);
        if (gap < agreed_gap) return true;
        plan.widest_spacing = grid.spacing * fmax(agreed_gap / gap, 0.1);
    }
    return false;
}

// A hub is in every curved factor, so it is one of the variables of the first.
bool hmp_solve_around_hub(const hmp_tangle *tangle, hmp_untangled *result) {
    const hmp_factors *curved = tangle->graph.groups;
    while (hmp_is_linear(curved->kind)) curved++;
    bool is_solved = false;
    for (int slot = 0; slot < curved->arity && !is_solved && !tangle->filters; slot++) {
        solver work = {tangle, curved->variables[slot]};
        is_solved = tangle->graph.size[work.hub] == 1 && plan_around(&work) && solve(&work, result);
        hmp_arena_free(&work.plan);
        hmp_arena_free(&work.points);
        hmp_arena_free(&work.scratch);
    }
    return is_solved;
}
