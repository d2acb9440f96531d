// Cuts runs of fixes into chains, and builds their graph.

#include "learn/chains.h"

#include "learn/first_guess.h"

enum { LONGEST_CHAIN = 384 }; // without its margins

static hmp_index state_start(const hmp_fix_run *run, hmp_index i) {
    while (i < run->end && !hmp_starts_state(run, i)) i++;
    return i;
}

void hmp_add_chains(hmp_chains *chains, const hmp_fix_run *run, hmp_index source) {
    int64_t length = run->end - run->first, pieces = (length + LONGEST_CHAIN - 1) / LONGEST_CHAIN;
    for (hmp_index piece = 1, first = run->first, end; first < run->end; piece++, first = end) {
        end = state_start(run, HMP_MAX(first + 1, run->first + (hmp_index)(length * piece / pieces)));
        hmp_index from = HMP_MAX(first - HMP_CHAIN_MARGIN, 0),
                  count = HMP_MIN(end + HMP_CHAIN_MARGIN, run->count) - from;
        const hmp_fix_run cut = {run->fixes + from, first - from, end - from, count};
        HMP_PUSH(chains->chains, (hmp_chain){cut, source, (float)hmp_find_smoothness(&cut)});
        chains->fix_count += count;
    }
}

void hmp_copy_fixes(hmp_chains *chains, hmp_arena *arena) {
    hmp_fix *next = chains->fixes = HMP_NEW(arena, hmp_fix, chains->fix_count);
    for (size_t c = 0; c < chains->chains.count; c++) {
        hmp_fix_run *run = &chains->chains.items[c].run;
        run->fixes = memcpy(next, run->fixes, (size_t)run->count * sizeof *next);
        next += run->count;
    }
}

HMP_KERNEL static void find_unit_steps(hmp_step_makings *steps, hmp_index count, double damping) {
    HMP_EACH_LANE(i, count) steps[i].unit = hmp_unit_step(damping, steps[i].seconds);
}

// Every fix has a velocity factor if any has, so that all clusters have one shape.
static void add_chain(hmp_chain_graph *built, hmp_chain *chain, hmp_adaptive_factors *factors, hmp_time *times) {
    const hmp_traits *traits = &built->traits[chain->source];
    hmp_index state = chain->first_state = built->part.graph.variable_count;
    hmp_step_makings *steps = built->steps + (chain->first_step = factors->groups[HMP_STEP_FACTORS].count);
    hmp_add_first_velocity(factors, state, traits, &chain->run.fixes->fit);
    for (hmp_index i = 0; i < chain->run.count; i++) {
        const hmp_fix *fix = &chain->run.fixes[i];
        if (i > 0 && hmp_starts_state(&chain->run, i)) {
            hmp_step_makings *step = &steps[state++ - chain->first_state];
            step->seconds = hmp_seconds_before(fix);
            for (int d = 0; d < HMP_DRIFTS; d++) step->drift[d] = fix[-1].fit.drift[d] * (1 + fix[-1].fit.surprise);
        }
        times[state] = fix->fit.time;
        hmp_add_fix(factors, state, &fix->fit);
        if (built->chains->has_velocities)
            hmp_add_velocity(factors, state, fix->fit.velocity, fix->fit.velocity_variance);
    }
    built->part.graph.variable_count = state + 1;
    find_unit_steps(steps, chain->step_count = state - chain->first_state, traits->of[HMP_DAMPING]);
    for (hmp_index i = 0, from = chain->first_state; i < chain->step_count; i++, from++)
        hmp_add_step(factors, from, from + 1, hmp_scaled_step(steps[i].unit, steps[i].drift, steps[i].seconds));
}

hmp_chain_graph hmp_build_chains(hmp_chains *chains, const hmp_traits *traits, bool is_filtered, hmp_arena *arena) {
    hmp_index most = chains->fix_count;
    const hmp_index room[] = {most, (hmp_index)chains->chains.count + most * chains->has_velocities, most};
    hmp_adaptive_factors *factors = HMP_NEW(arena, hmp_adaptive_factors, 1);
    *factors = hmp_new_adaptive_factors(chains->space, room, arena);
    hmp_chain_graph built = {chains, traits, .steps = HMP_NEW(arena, hmp_step_makings, most)};
    hmp_time *times = HMP_NEW(arena, hmp_time, most);
    for (size_t c = 0; c < chains->chains.count; c++) add_chain(&built, &chains->chains.items[c], factors, times);

    hmp_graph *graph = &built.part.graph;
    graph->groups = factors->groups;
    graph->group_count = HMP_ADAPTIVE_GROUPS;
    hmp_shape_adaptive_graph(chains->space, graph, arena);
    if (is_filtered) {
        hmp_index *states = HMP_NEW(arena, hmp_index, graph->variable_count);
        for (hmp_index v = 0; v < graph->variable_count; v++) states[v] = v;
        hmp_timeline timeline = {graph->variable_count, states, times, factors->moments};
        built.part.timeline = hmp_copy(arena, &timeline, 1, sizeof timeline);
    } else {
        size_t length = hmp_triangle_length((hmp_triangle){4 * hmp_fold_of(graph), graph->axes});
        graph->groups[HMP_STEP_FACTORS].beliefs = HMP_NEW(arena, double, length *(size_t)most);
    }
    return built;
}

double hmp_folded_covariance(const double *values, int components, int i, const double a[3], int j, const double b[3]) {
    double sum = 0;
    for (int m = 0; m < 3; m++)
        for (int n = 0; n < 3; n++)
            sum +=
                a[m] * b[n] * hmp_gaussian_covariance(values, (hmp_triangle){3 * components, 1}, 3 * i + m, 3 * j + n);
    return sum;
}

void hmp_round_off_ellipse(const double *values, int components, const hmp_fit *at, hmp_round_belief *belief) {
    double frame[3][3];
    hmp_frame_of(at, frame);
    for (int i = 0; i < components; i++) {
        for (int axis = 0; axis < 3; axis++)
            belief->mean[i][axis] = hmp_gaussian_mean(values, (hmp_triangle){3 * components, 1}, 3 * i + axis, 0);
        for (int j = i; j < components; j++)
            belief->covariance[i][j] = belief->covariance[j][i] =
                (hmp_folded_covariance(values, components, i, frame[0], j, frame[0]) +
                 hmp_folded_covariance(values, components, i, frame[1], j, frame[1])) /
                2;
    }
}
