// The particle solver. No count of effective particles shows every way in which a run can go wrong, so each run is
// checked against an independent one with a quarter as many. While they disagree, it runs again with more.

#include <math.h>
#include <string.h>

#include "base/elementary.h"
#include "solve/particles/particle_run.h"
#include "solve/solver.h"

enum {
    GROWTH = 4,
    LEAST_GROWTH = 2,
    FEWEST_PARTICLES = 2048,
    MOST_PARTICLES = 1 << 18,
    FEWEST_IN_MEMORY = 256,
    MOST_RUNS = 5
};

// Work is particles times the plan's cost. It has the usual work at first, and may spend more the larger its error is.
static const double usual_work = 1.5e7, work_for_wanted = 1e8, work_for_fair = 2e8, work_for_trusted = 5e8;
// Errors are in standard deviations of the beliefs. With less effort, a larger one will do.
static const double wanted_error = 0.015, fair_error = 0.04, trusted_error = 0.15;
static const double fewest_trusted = 10;
static const double most_bytes = 0x1p31;

typedef struct {
    hmp_particle_plan plan;
    hmp_reader reader;
    hmp_arena memory, scratch;
    double cost;      // of a particle in the last run, with its moves
    double *previous; // the beliefs of the last run
} solver;

// Returns the fewest effective particles that it had, which is 0 if none survived.
static double run_once(solver *work, size_t count, int number) {
    hmp_arena_reset(&work->memory);
    hmp_random random = hmp_random_stream(work->reader.tangle->seed, 0, (uint64_t)number);
    double strides[HMP_MOVE_REACH];
    for (int i = 0; i < HMP_MOVE_REACH; i++) strides[i] = 0.3;
    hmp_particle_run run = {
        .plan = &work->plan,
        .reader = work->reader,
        .population = hmp_new_population(&work->plan, count, &work->memory),
        .weights = HMP_NEW(&work->memory, double, count),
        .log_evidence = work->plan.log_scale,
        .fewest = (double)count,
    };
    run.mover = (hmp_mover){
        .batch = {&work->plan, run.population.values, .random = &random, .scratch = &work->scratch},
        .count = count,
        .population = &run.population,
        .strides = strides,
    };
    bool survived = hmp_run_forward(&run);
    work->cost = work->plan.cost + run.mover.work / 2;
    if (survived && !work->plan.filters) {
        hmp_run_backward(&run);
        hmp_read_particles(&run, work->plan.stage_count - 1);
    }
    if (survived) work->reader.result->log_evidence = run.log_evidence;
    hmp_population_free(&run.population);
    return survived ? run.fewest : 0;
}

// The error of the latest beliefs, judged by how far they are from the previous ones, which they then replace. Errors
// along a path are much alike, so the largest counts too.
static double compare_beliefs(solver *work, double growth_in_count) {
    const hmp_tangle *tangle = work->reader.tangle;
    const hmp_beliefs *beliefs = &work->reader.result->beliefs;
    double sum = 0, largest = 0, count = 0, *previous = work->previous;
    for (hmp_index m = 0; m < tangle->timeline.moment_count; m++) {
        const hmp_triangle shape = {tangle->graph.size[tangle->timeline.variable[m]], 1};
        const double *belief = beliefs->values + beliefs->start[m];
        for (int i = 0; i < shape.components; i++, previous += 2) {
            double mean = hmp_gaussian_mean(belief, shape, i, 0),
                   variance = hmp_gaussian_covariance(belief, shape, i, i);
            double usual = (variance + previous[1]) / 2, shift = mean - previous[0], growth = variance - previous[1];
            previous[0] = mean;
            previous[1] = variance;
            if (usual <= fmax(1 / HMP_PINNED, 1e-28 * mean * mean)) continue;
            double square = fmax(shift * shift / usual, growth * growth / (4 * usual * usual));
            sum += square;
            largest = fmax(largest, square);
            count++;
        }
    }
    return count > 0 ? sqrt(fmax(sum / count, largest / (1 + log(count))) / (1 + growth_in_count)) : 0;
}

// A smoother keeps each slot in about two generations, with their parents. A filter keeps what a move could reach.
static double bytes_for_a_particle(const hmp_particle_plan *plan) {
    double arrays = 3.0 * plan->slot_count;
    if (plan->filters) {
        hmp_index widest = 0;
        for (hmp_index stage = 0; stage < plan->stage_count; stage++) {
            hmp_index recent = plan->first_slot[stage + 1] - plan->first_slot[HMP_MAX(stage - HMP_MOVE_REACH, 0)];
            widest = HMP_MAX(widest, recent + plan->straddling[stage]);
        }
        arrays = fmin(arrays, 8.0 * widest);
    }
    return sizeof(double) * (arrays + HMP_MOVE_REACH);
}

static double work_allowed(double error) {
    if (error > trusted_error) return work_for_trusted;
    return error > fair_error ? work_for_fair : work_for_wanted;
}

// The weight of a mode is one number for a whole path, on which two runs often agree by luck.
static bool has_modes(const hmp_reader *reader) {
    for (hmp_index m = 0; m < reader->tangle->timeline.moment_count; m++)
        if (reader->result->modes[m].count > 1) return true;
    return false;
}

// Modes that sampled choices lead to have weights with heavy tails, so two runs understate their error.
static double error_to_trust(const hmp_reader *reader, double effort) {
    const bool has_heavy_tails = reader->tangle->choices.variable_count > 0 && has_modes(reader);
    return has_heavy_tails ? fmin(trusted_error / (3 * effort), trusted_error) : trusted_error;
}

static bool run_until_settled(solver *work, hmp_arena *arena, hmp_error *error) {
    const hmp_tangle *tangle = work->reader.tangle;
    const double effort = fmin(tangle->effort, 1), cost = work->plan.cost, bytes = bytes_for_a_particle(&work->plan);
    const double room = fmax(fmin((double)tangle->memory, most_bytes) / bytes, FEWEST_IN_MEMORY);
    double count = tangle->particles;
    if (!count)
        count =
            floor(hmp_clamp(tangle->effort * fmin(usual_work / cost, effort * MOST_PARTICLES), FEWEST_PARTICLES, room));
    if (count * bytes > (double)tangle->memory) return hmp_refuse_plan(count * bytes, tangle->memory, error);

    double fewest = run_once(work, (size_t)ceil(count / GROWTH), 0), doubt = INFINITY, growth = GROWTH;
    bool has_result = fewest > 0;
    if (has_result) compare_beliefs(work, GROWTH);
    work->reader.arena = arena;
    for (int number = 1; number < MOST_RUNS; number++) {
        bool can_compare = fewest > 0;
        fewest = run_once(work, (size_t)count, number);
        // A filter that fails has overwritten some beliefs, but with ones that are just as good.
        has_result |= fewest > 0;
        doubt = fewest > 0 ? compare_beliefs(work, growth) : INFINITY;
        if (!can_compare || fewest < fewest_trusted) doubt = INFINITY;
        const bool may_be_luck = number == 1 && effort == 1 && has_modes(&work->reader);
        if (tangle->particles || (doubt <= fmin(wanted_error / effort, trusted_error / 2) && !may_be_luck)) break;
        growth = fmin(GROWTH, fmin(room, effort * work_allowed(doubt) / work->cost) / count);
        if (growth < LEAST_GROWTH) break;
        count = floor(count * growth);
    }
    if (!has_result)
        return hmp_fail(error, HMP_IMPOSSIBLE, "no particle met every constraint, so the evidence seems impossible");
    if (doubt > error_to_trust(&work->reader, effort))
        work->reader.result->unsettled =
            isinf(doubt) ? "too few particles survived" : "two runs of particles disagreed";
    return true;
}

bool hmp_solve_by_particles(const hmp_tangle *tangle, hmp_untangled *result, hmp_arena *arena, hmp_error *error) {
    hmp_arena planning = {0};
    solver work = {hmp_plan_particles(tangle, &planning), {tangle, result}};
    size_t components = 0;
    for (hmp_index m = 0; m < tangle->timeline.moment_count; m++) {
        const hmp_triangle shape = {tangle->graph.size[tangle->timeline.variable[m]], 1};
        components += (size_t)shape.components;
        // The guess stands where a filter knows nothing yet.
        memmove(result->beliefs.values + result->beliefs.start[m], tangle->guess.values + tangle->guess.start[m],
                hmp_triangle_length(shape) * sizeof(double));
    }
    work.previous = HMP_ZEROED(&planning, double, 2 * components);
    bool solved = run_until_settled(&work, arena, error);
    hmp_arena_free(&work.memory);
    hmp_arena_free(&work.scratch);
    hmp_arena_free(&planning);
    return solved;
}
