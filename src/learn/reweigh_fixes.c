// The variances of reported positions and velocities.

#include "learn/fix_noise.h"
#include "learn/reweigh.h"

static const double wild_miss = 16; // squared, in standard deviations

void hmp_reset_weights(const hmp_chain *chain, const hmp_traits *traits) {
    for (hmp_fix *fix = chain->run.fixes; fix < chain->run.fixes + chain->run.count; fix++) {
        hmp_noise_term terms[HMP_NOISE_TERMS];
        fix->tail = fix->speed_tail = 1;
        fix->fit.surprise = fix->fit.speed_squared = fix->fit.outlier = fix->fit.tilt = 0;
        for (int s = 0; s < HMP_STAIRS; s++) fix->fit.profile[s] = 1;
        hmp_report_noise noise = hmp_position_noise(fix, traits, terms);
        hmp_set_position_noise(fix, &noise, noise.usual);
        fix->fit.velocity_variance =
            isnan(fix->velocity_doubt) ? INFINITY : hmp_velocity_noise(fix, traits, terms).usual[0];
        for (int d = 0; d < HMP_DRIFTS; d++) {
            fix->level[d] = fix->burst[d] = 1;
            fix->fit.drift[d] = traits->of[d];
        }
    }
    chain->run.fixes->fit.speed_squared = hmp_bounded_scale(1e4 * traits->of[HMP_USUAL_SPEED]);
}

HMP_INLINE hmp_expectation position_belief(hmp_fix_space space, const double *values, const hmp_round_belief *belief,
                                           const hmp_fit *fit) {
    hmp_expectation found = hmp_expect_position(space, belief, fit);
    if (!space.has_ellipses) return found;
    double frame[3][3];
    hmp_frame_of(fit, frame);
    for (int i = 0; i < 3; i++)
        found.covariance[i] = hmp_folded_covariance(values, 2, 0, frame[i / 2], 0, frame[i > 0]);
    return found;
}

// A report of a position or a velocity, and the belief that it had a share in.
typedef struct {
    double covariance[3], miss[2];
    double variance[2]; // that it was solved with
    hmp_report_noise noise;
    double padding[3]; // gcc vectorises over structs only if their size is a power of two
} report;

// Member by member: a copy of the whole would wait for its parts to be stored first.
HMP_INLINE void set_report(report *to, hmp_expectation belief, const double variance[2], hmp_report_noise noise) {
    for (int i = 0; i < 3; i++) to->covariance[i] = belief.covariance[i];
    for (int i = 0; i < 2; i++) {
        to->miss[i] = belief.miss[i];
        to->variance[i] = variance[i];
        to->noise.usual[i] = noise.usual[i];
    }
    to->noise.tail = noise.tail;
    to->noise.freedom = noise.freedom;
    to->noise.outlier_rate = noise.outlier_rate;
    to->noise.smoothness = noise.smoothness;
}

HMP_INLINE void weigh_report(const report *at, hmp_verdict *verdict) {
    const double *c = at->covariance;
    hmp_expectation others =
        hmp_leave_out((hmp_expectation){{c[0], c[1], c[2]}, {at->miss[0], at->miss[1]}}, at->variance);
    *verdict = hmp_weigh(&others, &at->noise);
}

HMP_KERNEL static void weigh_reports(const report *reports, hmp_index count, hmp_verdict *verdicts) {
    HMP_EACH_LANE(i, count) weigh_report(&reports[i], &verdicts[i]);
}

// Each fix's position if it is weighed, and its velocity if it has one. Returns how many there are.
static hmp_index list_reports(const hmp_chain_graph *graph, const hmp_chain *chain, report *reports) {
    const hmp_traits *traits = &graph->traits[chain->source];
    const hmp_fix_space space = graph->chains->space;
    hmp_index count = 0;
    for (hmp_index i = 0, state = chain->first_state - 1; i < chain->run.count; i++) {
        hmp_fix *fix = &chain->run.fixes[i];
        hmp_fit *fit = &fix->fit;
        state += hmp_starts_state(&chain->run, i);
        const double *values = hmp_chain_belief(graph, state);
        hmp_round_belief belief;
        hmp_noise_term terms[HMP_NOISE_TERMS];
        hmp_read_round_belief(space, values, 2, fit, &belief);
        if (state == chain->first_state)
            fit->speed_squared = hmp_bounded_scale(hmp_dot3(belief.mean[1], belief.mean[1]));
        if (hmp_is_weighed(fix)) {
            hmp_report_noise noise = hmp_position_noise(fix, traits, terms);
            noise.smoothness = chain->smoothness;
            set_report(&reports[count++], position_belief(space, values, &belief, fit), fit->variance, noise);
        }
        if (!isnan(fix->velocity_doubt))
            set_report(&reports[count++], hmp_expect_report(&belief, 1, fit->velocity),
                       (double[]){fit->velocity_variance, fit->velocity_variance},
                       hmp_velocity_noise(fix, traits, terms));
    }
    return count;
}

double hmp_reweigh_fixes(const hmp_chain_graph *graph, const hmp_chain *chain, hmp_trait_score *score,
                         hmp_arena *scratch) {
    const hmp_fix_run *run = &chain->run;
    const hmp_traits *traits = &graph->traits[chain->source];
    hmp_arena mark = *scratch;
    report *reports = HMP_NEW(scratch, report, 2 * run->count);
    hmp_verdict *verdict = HMP_NEW(scratch, hmp_verdict, 2 * run->count);
    weigh_reports(reports, list_reports(graph, chain, reports), verdict);
    hmp_trait_score margins = {0};
    double found = 0, expected = 0; // of the stated variances
    for (hmp_index i = 0; i < run->count; i++) {
        hmp_fix *fix = &run->fixes[i];
        hmp_trait_score *counted = i >= run->first && i < run->end ? score : &margins;
        if (hmp_is_weighed(fix) && !isnan(fix->stated)) {
            found += fix->stated * (verdict->found[0] + verdict->found[1]);
            expected += fix->stated * (verdict->expected[0] + verdict->expected[1]);
        }
        if (hmp_is_weighed(fix)) hmp_reweigh_position(fix, verdict++, traits, counted);
        if (!isnan(fix->velocity_doubt)) hmp_reweigh_velocity(fix, verdict++, traits, counted);
    }
    hmp_arena_rewind(scratch, mark);
    return fmin((found + sqrt(2 * expected)) / expected, 1); // with the benefit of a standard error
}

// A fix against all the others.
typedef struct {
    double usual[2];
    double miss, distance; // both squared: in standard deviations, and in metres
    double suspicion;      // its miss, unless it has been set aside already
} suspect;

static suspect question(const hmp_chain_graph *graph, const hmp_chain *chain, const hmp_fix *fix, hmp_index state) {
    if (!hmp_is_weighed(fix)) return (suspect){0};
    const double *values = hmp_chain_belief(graph, state);
    hmp_round_belief belief;
    hmp_read_round_belief(graph->chains->space, values, 2, &fix->fit, &belief);
    hmp_expectation others =
        hmp_leave_out(position_belief(graph->chains->space, values, &belief, &fix->fit), fix->fit.variance);
    hmp_report_noise noise =
        hmp_position_noise(fix, &graph->traits[chain->source], (hmp_noise_term[HMP_NOISE_TERMS]){0});
    double miss = hmp_standardise(&others, noise.usual, (double[2]){0}, (double[2]){0});
    return (suspect){{noise.usual[0], noise.usual[1]},
                     miss,
                     others.miss[0] * others.miss[0] + others.miss[1] * others.miss[1],
                     fix->fit.outlier > 0 ? 0 : miss};
}

// A wild fix makes its neighbours look wild too, but never as wild as itself.
void hmp_screen_fixes(const hmp_chain_graph *graph, const hmp_chain *chain, hmp_arena *scratch) {
    const hmp_fix_run *run = &chain->run;
    hmp_arena mark = *scratch;
    suspect *suspects = HMP_ZEROED(scratch, suspect, run->count + 2) + 1;
    for (hmp_index i = 0, state = chain->first_state - 1; i < run->count; i++) {
        state += hmp_starts_state(run, i);
        suspects[i] = question(graph, chain, &run->fixes[i], state);
    }
    for (hmp_index i = 0; i < run->count; i++) {
        hmp_fix *fix = &run->fixes[i];
        const suspect *at = &suspects[i];
        if (!hmp_is_weighed(fix)) continue;
        bool is_wild =
            at->miss > wild_miss && (fix->fit.outlier > 0 || at->miss >= fmax(at[-1].suspicion, at[1].suspicion));
        double extra = is_wild ? at->distance : 0;
        fix->fit.outlier = is_wild;
        for (int axis = 0; axis < 2; axis++) fix->fit.variance[axis] = at->usual[axis] + extra;
        if (isnan(fix->stated)) fix->tail = hmp_bounded_scale(1 + extra / (at->usual[0] * (HMP_FIX_FREEDOM + 2)));
    }
    hmp_arena_rewind(scratch, mark);
}

void hmp_widen_weights(const hmp_chain *chain) {
    for (hmp_fix *fix = chain->run.fixes; fix < chain->run.fixes + chain->run.count; fix++) {
        for (int i = 0; i < 2 && isnan(fix->stated); i++) fix->fit.variance[i] *= HMP_WIDENING;
        for (int d = 0; d < HMP_DRIFTS; d++) fix->fit.drift[d] *= HMP_WIDENING;
        fix->fit.velocity_variance *= HMP_WIDENING;
    }
}

bool hmp_has_sound_weights(const hmp_chain *chain) {
    for (const hmp_fix *fix = chain->run.fixes + chain->run.first; fix < chain->run.fixes + chain->run.end; fix++) {
        const hmp_fit *fit = &fix->fit;
        double sum =
            hmp_dot3(fit->point, fit->point) + fit->variance[0] + fit->variance[1] + fit->speed_squared + fit->surprise;
        sum += fit->drift[HMP_MANOEUVRE] * fit->profile[0] + fit->drift[HMP_WANDERING] * fit->tilt;
        if (!isfinite(sum) || isnan(fit->velocity_variance)) return false;
    }
    return true;
}
