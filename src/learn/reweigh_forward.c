// The weights of a filter. Each fix is judged against a forecast from the state before it, and the level of the drift
// comes from earlier fixes alone.

#include "learn/fix_noise.h"
#include "learn/reweigh.h"

enum { BURST_STEPS = 8, MOST_REJECTED = 3 };
static const double memory = 0.85;    // the weight, in a level, of each fix further back
static const double widest_miss = 20; // squared, that counts toward a level

// Sums over the fixes so far, as in a score.
typedef struct {
    double found[HMP_DRIFTS], expected[HMP_DRIFTS];
} history;

typedef struct {
    hmp_fix_space space;
    const hmp_traits *traits;
    const hmp_fix *first;
    hmp_round_belief last; // the state before the one at hand
    hmp_step unit;         // from there
    double seconds;

    int rejected;        // how many fixes in a row have been outliers
    double last_miss[3]; // of the latest
    bool is_unsure;      // of its velocity, at the start or just after a jump
} forecaster;

static hmp_round_belief forecast(const forecaster *from, const double drift[HMP_DRIFTS], double burst) {
    const double(*c)[4] = from->last.covariance;
    hmp_step step = hmp_scaled_step(from->unit, (double[]){burst * drift[0], burst * drift[1]}, from->seconds);
    hmp_step spread = hmp_join_steps((hmp_step){0, 1, c[0][0], c[0][1], c[1][1]}, step);
    hmp_round_belief next = {.covariance = {{spread.pp, spread.pv}, {spread.pv, spread.vv}}};
    for (int axis = 0; axis < 3; axis++) {
        next.mean[0][axis] = from->last.mean[0][axis] + step.reach * from->last.mean[1][axis];
        next.mean[1][axis] = step.keep * from->last.mean[1][axis];
    }
    return next;
}

static hmp_expectation expect_position(const forecaster *from, const hmp_round_belief *expected, const hmp_fix *fix) {
    hmp_expectation found = hmp_expect_position(from->space, expected, &fix->fit);
    found.is_forecast = true;
    return found;
}

enum { POSITION, VELOCITY };

// One thing that a fix reports, against the forecast.
typedef struct {
    hmp_expectation others;
    hmp_report_noise noise;
} report;

static report report_of(const forecaster *from, const hmp_round_belief *expected, const hmp_fix *fix, int which) {
    hmp_noise_term terms[HMP_NOISE_TERMS];
    if (which == POSITION)
        return (report){expect_position(from, expected, fix), hmp_position_noise(fix, from->traits, terms)};
    return (report){hmp_expect_report(expected, 1, fix->fit.velocity), hmp_velocity_noise(fix, from->traits, terms)};
}

static hmp_verdict verdict_on(report seen) { return hmp_weigh(&seen.others, &seen.noise); }

// Of a position and of a velocity: the squared miss in standard deviations, and the mean precision on an axis.
typedef struct {
    double squared[2], precision[2];
} miss;

static miss miss_of(const forecaster *from, const hmp_round_belief *expected, const hmp_fix *fix) {
    miss found = {0};
    for (int i = POSITION; i <= (isnan(fix->velocity_doubt) ? POSITION : VELOCITY); i++) {
        const report seen = report_of(from, expected, fix, i);
        double precision[2];
        found.squared[i] = hmp_standardise(&seen.others, seen.noise.usual, (double[2]){0}, precision);
        found.precision[i] = (precision[0] + precision[1]) / 2;
    }
    return found;
}

// Scores the levels that the beliefs were found with. Doubt about the velocity is put down to manoeuvres.
static void remember(history *past, const forecaster *from, const hmp_fix *before, const hmp_fix *fix) {
    hmp_round_belief expected = forecast(from, before->fit.drift, 1);
    miss seen = miss_of(from, &expected, fix);
    double wander = before->fit.drift[HMP_WANDERING] * from->seconds;
    double manoeuvre = fmax(expected.covariance[0][0] - from->last.covariance[0][0] - wander, 0);
    const double shares[HMP_DRIFTS][2] = {
        {manoeuvre * seen.precision[0], expected.covariance[1][1] * seen.precision[1]},
        {wander * seen.precision[0], 0}};
    for (int d = 0; d < HMP_DRIFTS; d++) {
        past->found[d] *= memory;
        past->expected[d] *= memory;
        for (int i = 0; i < 2; i++) {
            double share = fmin(shares[d][i], 1) * (1 - fix->fit.outlier);
            past->found[d] += share * fmin(seen.squared[i], widest_miss) * before->level[d];
            past->expected[d] += share * 2;
        }
    }
}

// A wild fix is an outlier unless it bears out the one before, or the filter seems to have lost its track.
static bool is_jump(forecaster *from, const hmp_round_belief *expected, const hmp_fix *fix) {
    double now[3], last[3];
    for (int axis = 0; axis < 3; axis++) {
        last[axis] = from->last_miss[axis];
        from->last_miss[axis] = now[axis] = fix->fit.point[axis] - expected->mean[0][axis];
    }
    double along = hmp_dot3(now, last);
    bool agrees = from->rejected > 0 && along > 0.7 * hmp_dot3(last, last) &&
                  along * along > 0.9 * hmp_dot3(now, now) * hmp_dot3(last, last);
    return agrees || from->rejected >= MOST_REJECTED || from->is_unsure || fix->stated == 0;
}

static double burst_for(forecaster *from, const hmp_fix *before, const hmp_fix *fix) {
    const double *drift = before->fit.drift;
    hmp_round_belief expected = forecast(from, drift, 1);
    hmp_expectation others = expect_position(from, &expected, fix);
    hmp_report_noise noise = hmp_position_noise(fix, from->traits, (hmp_noise_term[HMP_NOISE_TERMS]){0});
    hmp_step step = hmp_scaled_step(from->unit, drift, from->seconds);
    double burst = 1;
    bool is_wild = hmp_outlier_probability(&others, &noise) > 0.5, jumps = is_wild && is_jump(from, &expected, fix);
    from->rejected = is_wild && !jumps ? from->rejected + 1 : 0;
    from->is_unsure = jumps || before == from->first;
    if (jumps) return 1 + (others.miss[0] * others.miss[0] + others.miss[1] * others.miss[1]) / (2 * step.pp);
    if (is_wild) return 1;
    for (int i = 0; i < BURST_STEPS; i++) {
        miss seen = miss_of(from, &expected, fix);
        const double shares[] = {burst * step.pp * seen.precision[0], burst * step.vv * seen.precision[1]};
        double found = shares[0] * seen.squared[0] + shares[1] * seen.squared[1];
        double next = (burst * found + HMP_BURST_FREEDOM) / (2 * (shares[0] + shares[1]) + HMP_BURST_FREEDOM);
        if (!(next > 1.01 * burst)) break;
        expected = forecast(from, drift, burst = next);
    }
    return burst;
}

static void weigh(const forecaster *from, const hmp_round_belief *expected, hmp_fix *fix) {
    hmp_trait_score unused = {0};
    if (hmp_is_weighed(fix)) {
        const hmp_verdict verdict = verdict_on(report_of(from, expected, fix, POSITION));
        hmp_reweigh_position(fix, &verdict, from->traits, &unused);
    }
    if (!isnan(fix->velocity_doubt)) {
        const hmp_verdict verdict = verdict_on(report_of(from, expected, fix, VELOCITY));
        hmp_reweigh_velocity(fix, &verdict, from->traits, &unused);
    }
}

static void set_level(hmp_fix *fix, const history *past, const hmp_traits *traits) {
    for (int d = 0; d < HMP_DRIFTS; d++) {
        fix->level[d] =
            hmp_bounded_scale((past->found[d] + HMP_LEVEL_FREEDOM) / (past->expected[d] + HMP_LEVEL_FREEDOM));
        fix->fit.drift[d] = traits->of[d] * fix->level[d];
    }
}

void hmp_reweigh_forward(const hmp_chain_graph *graph, const hmp_chain *chain) {
    const hmp_fix_run *run = &chain->run;
    forecaster from = {graph->chains->space, &graph->traits[chain->source], run->fixes};
    history past = {0};
    hmp_round_belief expected;
    hmp_index steps = 0;
    for (hmp_index i = 1; i < run->count; i++) {
        hmp_fix *fix = &run->fixes[i], *before = fix - 1;
        if (!hmp_starts_state(run, i)) {
            if (steps) weigh(&from, &expected, fix);
            continue;
        }
        hmp_read_round_belief(from.space, hmp_chain_belief(graph, chain->first_state + steps), 2, &before->fit,
                              &from.last);
        from.unit = graph->steps[chain->first_step + steps++].unit;
        from.seconds = hmp_seconds_before(fix);
        hmp_fix as_solved = *before;
        set_level(before, &past, from.traits);
        const double burst = fix->fit.is_stale ? 1 : burst_for(&from, before, fix);
        before->fit.surprise = burst - 1;
        expected = forecast(&from, before->fit.drift, burst);
        weigh(&from, &expected, fix);
        if (!fix->fit.is_stale) remember(&past, &from, &as_solved, fix);
    }
    set_level(&run->fixes[run->count - 1], &past, from.traits);
}
