// The sources, besides rounding: a position that is held, an accuracy that is stated but does not show, and a noise
// that too few fixes cannot tell from motion.

#include "learn/lasting_errors.h"

#include "learn/fix_noise.h"

static const double assumed_sd = 10; // in metres, where no two positions differ
// The mean of a squared Gaussian miss in a plane, over its geometric mean: e to Euler's constant.
static const double mean_over_geometric = 1.781;

static void count_miss(double sums[2], double variance) {
    if (!(variance > 0) || isinf(variance)) return;
    sums[0] += log(variance);
    sums[1]++;
}

// The variance on one axis that would put a fix so far from the line between its neighbours.
static double bend_at(const hmp_fix *fix) {
    const double share = hmp_seconds_before(fix) / (hmp_seconds_before(fix) + hmp_seconds_before(fix + 1));
    double between[3];
    for (int axis = 0; axis < 3; axis++)
        between[axis] = fix[-1].fit.point[axis] + share * (fix[1].fit.point[axis] - fix[-1].fit.point[axis]);
    return hmp_squared_distance(fix->fit.point, between) / (2 * (1 + share * share + (1 - share) * (1 - share)));
}

void hmp_add_noise_evidence(const hmp_fix_run *run, hmp_noise_evidence *evidence) {
    for (hmp_index i = run->first; i < run->end; i++) {
        const hmp_fix *fix = &run->fixes[i];
        if (!hmp_states_no_accuracy(fix)) continue;
        evidence->fixes++;
        evidence->rounding += fix->rounding;
        if (i == 0 || fix->copy) continue;
        evidence->telling += i >= 3 || !hmp_starts_state(run, i) || fix->velocity_doubt == 0;
        if (fix[-1].fit.is_stale || (i + 1 < run->count && fix[1].fit.is_stale)) continue;
        if (i + 1 < run->count)
            count_miss(evidence->bends, bend_at(fix));
        else
            count_miss(evidence->steps, hmp_squared_step_to(fix) / 4);
    }
}

// The noise may be all that the bends show, and more if they are few: with n of them, Student's t has a 95% ellipse of
// 2 n (20^(1/n) - 1) variances, where a Gaussian has 2 log 20. A step is mostly motion, so it needs no such allowance.
double hmp_unlearnt_variance(const hmp_noise_evidence *evidence) {
    const double n = evidence->bends[1];
    double greatest = assumed_sd * assumed_sd;
    if (n > 0)
        greatest = exp(evidence->bends[0] / n) * pow(mean_over_geometric, 1 - 1 / n) * n * expm1(log(20) / n) / log(20);
    else if (evidence->steps[1] > 0)
        greatest = exp(evidence->steps[0] / evidence->steps[1]) * mean_over_geometric;
    return greatest / (1 + evidence->telling);
}

// What a fix is said to have, less what shows as scatter.
static double hidden_variance(const hmp_fix *fix, double usual, double shown) {
    if (!isnan(fix->stated)) return fix->stated * (1 - shown);
    return fix->is_relative ? 0 : fminf(fix->accuracy[0], fix->accuracy[1]) - HMP_WIDENING * usual;
}

void hmp_add_lasting_errors(const hmp_chain *chain, const hmp_traits *traits, double shown, double unlearnt) {
    for (hmp_fix *fix = chain->run.fixes; fix < chain->run.fixes + chain->run.count; fix++) {
        if (!hmp_is_weighed(fix)) {
            fix->fit.lasting = 0;
            continue;
        }
        const hmp_report_noise noise = hmp_position_noise(fix, traits, (hmp_noise_term[HMP_NOISE_TERMS]){0});
        const double usual = fmin(noise.usual[0], noise.usual[1]);
        const double held = hmp_copied_share(fix, &noise) * usual * (isnan(fix->stated) ? HMP_WIDENING : shown);
        fix->fit.lasting += hmp_bounded_scale(fmax(hidden_variance(fix, usual, shown), 0) + held +
                                              (hmp_states_no_accuracy(fix) ? unlearnt : 0));
    }
}

// The share that each fix has in the position at its time.
static double *find_says(const hmp_chain_graph *graph, const hmp_chain *chain, hmp_arena *arena) {
    double *says = HMP_NEW(arena, double, chain->run.count);
    for (hmp_index i = 0, state = chain->first_state - 1; i < chain->run.count; i++) {
        const hmp_fit *fit = &chain->run.fixes[i].fit;
        state += hmp_starts_state(&chain->run, i);
        hmp_round_belief belief;
        hmp_read_round_belief(graph->chains->space, hmp_chain_belief(graph, state), 2, fit, &belief);
        says[i] = fmin(2 * belief.covariance[0][0] / (fit->variance[0] + fit->variance[1]), 1);
    }
    return says;
}

// What a position has from its fix and from those on one side. It is NaN until there is one that is not stale.
static double carry(double lasting, const hmp_fit *fit, double say) {
    if (fit->is_stale) return lasting;
    return isnan(lasting) ? fit->lasting : lasting + say * (fit->lasting - lasting);
}

// The better side prevails.
void hmp_blend_lasting_errors(const hmp_chain_graph *graph, const hmp_chain *chain, bool looks_ahead,
                              hmp_arena *scratch) {
    const hmp_fix_run *run = &chain->run;
    const hmp_arena mark = *scratch;
    const double *says = find_says(graph, chain, scratch);
    double *earlier = HMP_NEW(scratch, double, run->count), later = NAN;
    for (hmp_index i = 0; i < run->count; i++)
        earlier[i] = carry(i ? earlier[i - 1] : NAN, &run->fixes[i].fit, says[i]);
    for (hmp_index i = run->count - 1; i >= 0; i--) {
        if (looks_ahead) later = carry(later, &run->fixes[i].fit, says[i]);
        run->fixes[i].fit.lasting = (float)fmax(fmin(earlier[i], later), 0);
    }
    hmp_arena_rewind(scratch, mark);
}
