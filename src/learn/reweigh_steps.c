// The drift of each interval between fixes, on three scales: the track's, times a level that changes slowly, as when
// a ship leaves its berth, times a burst of its own, as when it turns. Levels and bursts have inverse gamma priors.

#include "learn/reweigh.h"

static const double stair_freedom = 0.1; // of the prior on a profile
static const double memory = 0.7;        // the weight, in a level, of each interval further away
static const double coupling = 0.3;      // and of the other drift
static const double fastest_growth = 30; // of a scale, in one round
static const double steepest_tilt = 0.97;
static const double least_resolved = 1e-9; // a step's variance over its states', below which rounding hides it
static const double widest_ratio = 1e10;

typedef struct {
    double found[HMP_DRIFTS], expected[HMP_DRIFTS];
} step_score;

// With e the noise of a step and Q its covariance, the slope of the log evidence in Q is (u uᵀ - N) / 2 on each axis,
// where u = Q⁻¹ mean(e) and N = Q⁻¹ - Q⁻¹ cov(e) Q⁻¹. Symmetric matrices are kept as pp, pv, vv.
typedef struct {
    double uu[3], n[3];      // summed over the axes
    double with_velocity[2]; // Q⁻¹ times the expected product of e and the first velocity, likewise
    double squared_velocity;
} slopes;

HMP_INLINE double trace_of_product(const double a[3], double pp, double pv, double vv) {
    return a[0] * pp + 2 * a[1] * pv + a[2] * vv;
}

HMP_INLINE slopes slopes_of(const hmp_round_belief *belief, hmp_step step) {
    const double(*c)[4] = belief->covariance, (*m)[3] = belief->mean;
    double ep[4], ev[4], up[3], uv[3]; // the covariances of e with the states
    for (int j = 0; j < 4; j++) {
        ep[j] = c[2][j] - c[0][j] - step.reach * c[1][j];
        ev[j] = c[3][j] - step.keep * c[1][j];
    }
    double pp = ep[2] - ep[0] - step.reach * ep[1], pv = ep[3] - step.keep * ep[1], vv = ev[3] - step.keep * ev[1];
    double inverse = 1 / (step.pp * step.vv - step.pv * step.pv);
    double a = step.vv * inverse, b = -step.pv * inverse, d = step.pp * inverse; // Q⁻¹
    for (int axis = 0; axis < 3; axis++) {
        double position = m[2][axis] - m[0][axis] - step.reach * m[1][axis];
        double velocity = m[3][axis] - step.keep * m[1][axis];
        up[axis] = a * position + b * velocity;
        uv[axis] = b * position + d * velocity;
    }
    const double left[] = {a * pp + b * pv, a * pv + b * vv, b * pp + d * pv, b * pv + d * vv};
    return (slopes){
        {hmp_dot3(up, up), hmp_dot3(up, uv), hmp_dot3(uv, uv)},
        {2 * (a - left[0] * a - left[1] * b), 2 * (b - left[0] * b - left[1] * d), 2 * (d - left[2] * b - left[3] * d)},
        {hmp_dot3(up, m[1]) + 2 * (a * ep[1] + b * ev[1]), hmp_dot3(uv, m[1]) + 2 * (b * ep[1] + d * ev[1])},
        hmp_dot3(m[1], m[1])};
}

// What one step says of its drifts, and of its track's damping.
typedef struct {
    step_score drifts;
    double damping_found, damping_expected;
    double padding[2]; // gcc vectorises over structs only if their size is a power of two
} step_verdict;

// The step's derivative in the logarithm of the damping gives the slope, and Gauss-Newton the curvature.
HMP_INLINE void score_damping(const slopes *slope, const hmp_step_makings *step, double damping,
                              step_verdict *verdict) {
    const hmp_step unit = step->unit;
    double noise = step->drift[HMP_MANOEUVRE], seconds = step->seconds, x = damping * seconds;
    double reach = seconds * unit.keep - unit.reach, keep = -x * unit.keep;
    double pp = noise * (seconds * unit.reach * unit.reach - 3 * unit.pp), pv = noise * unit.reach * reach;
    double vv = noise * (seconds * unit.keep * unit.keep - unit.vv);
    double narrowing = trace_of_product(slope->n, pp, pv, vv);
    double gradient = slope->with_velocity[0] * reach + slope->with_velocity[1] * keep +
                      (trace_of_product(slope->uu, pp, pv, vv) - narrowing) / 2;
    double curvature =
        slope->squared_velocity * trace_of_product(slope->n, reach * reach, reach * keep, keep * keep) / 2 +
        0.25 * fabs(narrowing);
    verdict->damping_found = 2 * (curvature + gradient);
    verdict->damping_expected = 2 * curvature;
}

// Where in an interval its manoeuvre lay. A ship that ends up nearly straight ahead, but on another course, turned
// late.
static void place_manoeuvre(hmp_fit *from, const slopes *slope, double damping, double seconds) {
    hmp_step unit = hmp_unit_step(damping, seconds / HMP_STAIRS), coast = {unit.reach, unit.keep};
    hmp_step noise = hmp_scaled_step(unit, from->drift, 0); // of one stair, by the end of the interval
    for (int stair = HMP_STAIRS - 1; stair >= 0; stair--, noise = hmp_join_steps(noise, coast)) {
        double found = trace_of_product(slope->uu, noise.pp, noise.pv, noise.vv);
        double expected = trace_of_product(slope->n, noise.pp, noise.pv, noise.vv);
        from->profile[stair] = (float)((fmax(found, 0) + stair_freedom) / (fmax(expected, 0) + stair_freedom));
    }
}

// The slopes are all zero if rounding hides the step.
HMP_INLINE slopes slopes_at(const double *values, int axes, const hmp_step_makings *makings) {
    hmp_round_belief belief;
    hmp_read_round_belief((hmp_fix_space){axes}, values, 4, NULL, &belief);
    const hmp_step step = hmp_scaled_step(makings->unit, makings->drift, makings->seconds);
    const bool is_resolved =
        (step.pp > least_resolved * belief.covariance[0][0]) & (step.vv > least_resolved * belief.covariance[1][1]);
    const slopes found = slopes_of(&belief, step);
    return is_resolved ? found : (slopes){0};
}

HMP_INLINE void judge_step(const double *values, int axes, const hmp_step_makings *step, double damping,
                           step_verdict *verdict) {
    const slopes slope = slopes_at(values, axes, step);
    const hmp_step unit = step->unit;
    const double noise = step->drift[HMP_MANOEUVRE], wander = step->drift[HMP_WANDERING] * step->seconds;
    const double expected = noise * trace_of_product(slope.n, unit.pp, unit.pv, unit.vv);
    verdict->drifts =
        (step_score){{noise * trace_of_product(slope.uu, unit.pp, unit.pv, unit.vv), wander * slope.uu[0]},
                     {HMP_MAX(expected, 0), HMP_MAX(wander * slope.n[0], 0)}};
    score_damping(&slope, step, damping, verdict);
}

// The beliefs on a chain's steps, end to end, with no ellipses.
typedef struct {
    const double *values;
    int axes;
} step_beliefs;

HMP_INLINE size_t step_length(int axes) { return hmp_triangle_length((hmp_triangle){4, axes}); }

HMP_KERNEL static void judge_steps(step_beliefs beliefs, const hmp_step_makings *steps, hmp_index count, double damping,
                                   step_verdict *verdicts) {
    const size_t length = step_length(beliefs.axes);
    HMP_EACH_LANE(i, count) judge_step(beliefs.values + i * length, beliefs.axes, &steps[i], damping, &verdicts[i]);
}

static step_beliefs beliefs_of(const hmp_chain_graph *graph, const hmp_chain *chain, hmp_arena *scratch) {
    const hmp_graph *solved = &graph->part.graph;
    const size_t length = hmp_triangle_length((hmp_triangle){4 * hmp_fold_of(solved), solved->axes});
    const double *values = solved->groups[HMP_STEP_FACTORS].beliefs + length * (size_t)chain->first_step;
    if (!graph->chains->space.has_ellipses) return (step_beliefs){values, solved->axes};
    double *rounded = HMP_NEW(scratch, double, step_length(3) * (size_t)chain->step_count), *next = rounded;
    for (hmp_index i = 1; i < chain->run.count; i++) {
        if (!hmp_starts_state(&chain->run, i)) continue;
        hmp_round_belief belief;
        hmp_round_off_ellipse(values, 4, &chain->run.fixes[i].fit, &belief);
        for (int row = 0; row < 4; row++) {
            next = mempcpy(next, &belief.covariance[row][row], (size_t)(4 - row) * sizeof *next);
            next = mempcpy(next, belief.mean[row], sizeof belief.mean[row]);
        }
        values += length;
    }
    return (step_beliefs){rounded, 3};
}

// Moves a scale toward its mode, and returns the ratio by which that lessens what was found.
HMP_INLINE double rescale(float *scale, double weighted_found, double expected, double freedom) {
    double old = *scale, next = (weighted_found + freedom) / (expected + freedom);
    next = HMP_MIN(HMP_MIN(next, fastest_growth * old), widest_ratio);
    *scale = (float)next;
    return old / next;
}

// What an interval says of the levels. An agent that is active in one way tends to be so in the other.
HMP_INLINE step_score level_score(const step_score *own, const hmp_fix *fix) {
    step_score shared;
    for (int d = 0; d < HMP_DRIFTS; d++) {
        shared.found[d] = own->found[d] * fix->level[d] + coupling * own->found[1 - d] * fix->level[1 - d];
        shared.expected[d] = own->expected[d] + coupling * own->expected[1 - d];
    }
    return shared;
}

HMP_INLINE void remember(step_score *sum, const step_score *latest) {
    for (int d = 0; d < HMP_DRIFTS; d++) {
        sum->found[d] = memory * (sum->found[d] + latest->found[d]);
        sum->expected[d] = memory * (sum->expected[d] + latest->expected[d]);
    }
}

// Between a quiet spell and a busy one, the drift is greater at the busy end.
static double tilt_of(int drift, const step_score *earlier, const step_score *later) {
    const double before = (earlier->found[drift] + stair_freedom) / (earlier->expected[drift] + stair_freedom);
    const double after = (later->found[drift] + stair_freedom) / (later->expected[drift] + stair_freedom);
    return steepest_tilt * (after - before) / (after + before);
}

static void tilt_profiles(hmp_fit *fit, const step_score *earlier, const step_score *later) {
    const double tilt = tilt_of(HMP_MANOEUVRE, earlier, later);
    double weights[HMP_STAIRS], sum = 0;
    for (int stair = 0; stair < HMP_STAIRS; stair++)
        sum += weights[stair] = fit->profile[stair] * hmp_tilted_stair(tilt, stair);
    for (int stair = 0; stair < HMP_STAIRS; stair++) fit->profile[stair] = (float)(weights[stair] * HMP_STAIRS / sum);
    fit->tilt = (float)tilt_of(HMP_WANDERING, earlier, later);
}

// These are of the interval that follows each fix.
typedef struct {
    step_score own, earlier;
} interval;

HMP_KERNEL static void rescale_drifts(const hmp_fix_run *run, interval *intervals, const hmp_traits *traits,
                                      bool is_last, hmp_trait_score *score) {
    step_score earlier = {0}, later = {0};
    for (hmp_index i = 0; i < run->count; i++) {
        hmp_fix *fix = &run->fixes[i];
        step_score *own = &intervals[i].own;
        for (int d = 0; d < HMP_DRIFTS; d++)
            own->found[d] *=
                rescale(&fix->burst[d], own->found[d] * fix->burst[d], own->expected[d], HMP_BURST_FREEDOM);
        step_score here = level_score(own, fix);
        intervals[i].earlier = earlier;
        remember(&earlier, &here);
    }
    for (hmp_index i = run->count - 1; i >= 0; i--) {
        hmp_fix *fix = &run->fixes[i];
        const interval *at = &intervals[i];
        step_score here = level_score(&at->own, fix);
        for (int d = 0; d < HMP_DRIFTS; d++) {
            double left = rescale(&fix->level[d], at->earlier.found[d] + here.found[d] + later.found[d],
                                  at->earlier.expected[d] + here.expected[d] + later.expected[d], HMP_LEVEL_FREEDOM);
            fix->fit.drift[d] = traits->of[d] * fix->level[d] * fix->burst[d];
            if (i < run->first || i >= run->end) continue;
            score->found[d] += left * at->own.found[d];
            score->expected[d] += at->own.expected[d];
        }
        if (is_last) tilt_profiles(&fix->fit, &at->earlier, &later);
        remember(&later, &here);
    }
}

void hmp_reweigh_steps(const hmp_chain_graph *graph, const hmp_chain *chain, bool is_last, hmp_trait_score *score,
                       hmp_arena *scratch) {
    const hmp_fix_run *run = &chain->run;
    const hmp_traits *traits = &graph->traits[chain->source];
    const hmp_step_makings *steps = graph->steps + chain->first_step;
    const double damping = traits->of[HMP_DAMPING];
    hmp_arena mark = *scratch;
    const step_beliefs beliefs = beliefs_of(graph, chain, scratch);
    step_verdict *verdicts = HMP_NEW(scratch, step_verdict, chain->step_count);
    judge_steps(beliefs, steps, chain->step_count, damping, verdicts);
    interval *intervals = HMP_ZEROED(scratch, interval, run->count);
    for (hmp_index i = 1, step = 0; i < run->count; step += hmp_starts_state(run, i++)) {
        if (!hmp_starts_state(run, i)) continue;
        intervals[i - 1].own = verdicts[step].drifts;
        if (i > run->first && i <= run->end) {
            score->found[HMP_DAMPING] += verdicts[step].damping_found;
            score->expected[HMP_DAMPING] += verdicts[step].damping_expected;
        }
        if (!is_last) continue;
        const slopes slope = slopes_at(beliefs.values + step * step_length(beliefs.axes), beliefs.axes, &steps[step]);
        place_manoeuvre(&run->fixes[i - 1].fit, &slope, damping, steps[step].seconds);
    }
    rescale_drifts(run, intervals, traits, is_last, score);
    hmp_arena_rewind(scratch, mark);
}
