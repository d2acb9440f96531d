// Variance components by MacKay's fixed point: each term's squared residuals should add up to the degrees of freedom
// that the fit leaves it. Sightings that repeat each other's errors share one sighting's weight.

#include "run/poses/robot_noise.h"

#include "base/dense.h"
#include "base/elementary.h"
#include "base/grouping.h"

#include <stdlib.h>

enum { SPANS = 9 }; // of time between two sightings, each twice as long as the last
static const hmp_time shortest_span = HMP_SECOND / 4;
static const double farthest = 100; // reaches. Beyond that a reading is wild, and its noise grows no more

typedef struct {
    double of[HMP_ROBOT_NOISE_TERMS];
} features;

typedef struct {
    double squares, count;
} change;

static hmp_noise new_noise(double first, double second, double third) {
    hmp_noise noise = {{first * first, second * second, third * third}};
    for (int k = 0; k < HMP_ROBOT_NOISE_TERMS; k++) noise.guess[k] = noise.coefficient[k];
    return noise;
}

// It starts at twice the sd that is expected of it, since what the data cannot overrule stays near the guess.
static hmp_noise new_generous_noise(double first, double second, double third) {
    hmp_noise noise = new_noise(first, second, third);
    for (int k = 0; k < HMP_ROBOT_NOISE_TERMS; k++) noise.guess[k] /= 4;
    return noise;
}

static double variance_of(const hmp_noise *noise, features known) {
    return hmp_dot(noise->coefficient, known.of, HMP_ROBOT_NOISE_TERMS);
}

static features features_of_leg(const hmp_leg *leg, const double *calibration) {
    hmp_pose move = hmp_reckon(leg, calibration, NULL);
    return (features){{fmax(leg->to - leg->from, 1e-9), hypot(move.x, move.y), fabs(move.heading)}};
}

static features features_of_sighting(const hmp_robots *robots, const hmp_sighting_origin *origin) {
    double ratio = fmin(hmp_distance_of(origin) / robots->sensors[origin->sensor].reach, farthest);
    return (features){{1, origin->sighting.quantity == HMP_SEEN_BEARING ? 1 / (ratio * ratio + 0.01) : ratio * ratio}};
}

static hmp_noise *noise_of(const hmp_robot_noise *noise, const hmp_sighting_origin *origin) {
    return &noise->of_sightings[origin->sensor][origin->sighting.quantity];
}

static void note_change(change *changed, double ratio) {
    changed->squares += pow(log(ratio), 2);
    changed->count++;
}

static void set_sd(double *sd, double variance, change *changed) {
    note_change(changed, variance / (*sd * *sd));
    *sd = sqrt(variance);
}

// Outside its odometry a robot may go anywhere at its usual rates.
static void apply_to_legs(const hmp_robot_noise *noise, hmp_index agent, const hmp_beliefs *point, change *changed) {
    const hmp_robot *robot = &noise->robots->robots[agent];
    for (size_t i = 0; i + 1 < robot->times.count; i++) {
        hmp_leg *leg = &noise->robots->legs[(size_t)robot->first_leg + i];
        const features known = features_of_leg(leg, point->values + point->start[robot->calibration]);
        const double blind = hmp_is_blind(leg) ? leg->to - leg->from : 0;
        for (int r = 0; r < HMP_POSE_SIZE; r++) {
            double rate = r == HMP_HEADING ? robot->turn_rate : robot->speed;
            double wander = rate * rate * blind * (blind + 1);
            set_sd(&leg->sd[r], variance_of(&noise->of_legs[agent][r], known) + wander, changed);
        }
    }
}

static void apply(const hmp_robot_noise *noise, const hmp_beliefs *point, change *changed) {
    const hmp_robots *robots = noise->robots;
    for (hmp_index a = 0; a < robots->roster.count; a++) apply_to_legs(noise, a, point, changed);
    for (hmp_index i = 1; i < robots->graph.groups[HMP_OFFSET_PRIORS].count; i++)
        robots->offset_priors[i].sd = sqrt(noise->of_offsets->coefficient[0]);
    for (hmp_index i = 0; i < robots->sighting_count; i++) {
        const hmp_sighting_origin *origin = &robots->origins[i];
        if (origin->sighting.is_robust)
            set_sd(&robots->sightings[i].sd, variance_of(noise_of(noise, origin), features_of_sighting(robots, origin)),
                   changed);
    }
}

// By how much two fixes are further apart, or nearer, than the odometry says. That needs no heading.
static double mismatch(const hmp_robots *robots, const hmp_robot_row *from, const hmp_robot_row *to) {
    const hmp_leg leg = {&robots->robots[to->agent].path, hmp_seconds(from->time - robots->epoch),
                         hmp_seconds(to->time - robots->epoch)};
    const hmp_pose move = hmp_reckon(&leg, (double[HMP_CALIBRATION_SIZE]){0}, NULL);
    return fabs(hypot(to->value[0] - from->value[0], to->value[1] - from->value[1]) - hypot(move.x, move.y));
}

// A fix has no distance to guess its noise from, and sparse ones cannot overrule a bad guess. With perfect odometry,
// the median mismatch of neighbours is about one sd.
static double guess_fix_sd(const hmp_robots *robots, hmp_index sensor, hmp_arena *scratch) {
    const hmp_arena mark = *scratch;
    double *mismatches = HMP_NEW(scratch, double, robots->sighting_count);
    size_t count = 0;
    const hmp_robot_row *last = NULL;
    for (const hmp_sighting_origin *at = robots->origins; at < robots->origins + robots->sighting_count; at++) {
        if (at->sensor != sensor || at->sighting.quantity != HMP_SEEN_X) continue;
        const bool is_repeat = last && last->value[0] == at->row->value[0] && last->value[1] == at->row->value[1];
        if (is_repeat) continue;
        if (last) mismatches[count++] = mismatch(robots, last, at->row);
        last = at->row;
    }
    qsort(mismatches, count, sizeof *mismatches, hmp_compare_reals);
    const double least = 0.01 * robots->robots[robots->sensors[sensor].agent].speed;
    const double sd = count ? fmax(2 * mismatches[count / 2], least) : 1;
    hmp_arena_rewind(scratch, mark);
    return sd;
}

hmp_robot_noise hmp_guess_robot_noise(hmp_robots *robots, const hmp_beliefs *point, hmp_arena *arena) {
    hmp_robot_noise noise = {robots, hmp_allocate(arena, (size_t)robots->roster.count, sizeof *noise.of_legs),
                             hmp_allocate(arena, (size_t)robots->sensor_count, sizeof *noise.of_sightings),
                             HMP_NEW(arena, hmp_noise, 1)};
    double reach = 0;
    for (hmp_index s = 0; s < robots->sensor_count; s++) reach = fmax(reach, robots->sensors[s].reach);
    *noise.of_offsets = new_noise(0.01 * reach, 0, 0);
    for (hmp_index a = 0; a < robots->roster.count; a++) {
        if (!hmp_is_robot(&robots->robots[a])) continue;
        const double stride = robots->robots[a].speed; // in a second
        noise.of_legs[a][HMP_POSE_X] = new_generous_noise(0.05 * stride, 0.1 * sqrt(stride), 0.1 * stride);
        noise.of_legs[a][HMP_POSE_Y] = new_generous_noise(0.02 * stride, 0.05 * sqrt(stride), 0.1 * stride);
        noise.of_legs[a][HMP_HEADING] = new_noise(0.01, 0.02 / sqrt(stride), 0.1);
    }
    for (hmp_index s = 0; s < robots->sensor_count; s++) {
        const double fix_sd = robots->sensors[s].measures[HMP_SEEN_X] ? guess_fix_sd(robots, s, arena) : 1;
        for (int quantity = 0; quantity < HMP_SEEN_COUNT; quantity++) {
            const double sd = 0.03 * (hmp_is_angle((hmp_seen)quantity) ? 1 : robots->sensors[s].reach);
            noise.of_sightings[s][quantity] = quantity >= HMP_SEEN_X ? new_noise(fix_sd, 0, 0) : new_noise(sd, sd, 0);
        }
    }
    apply(&noise, point, &(change){0});
    return noise;
}

static void count(hmp_noise *noise, features known, double squares, double freedom) {
    const double variance = variance_of(noise, known);
    for (int k = 0; k < HMP_ROBOT_NOISE_TERMS; k++) {
        const double share = noise->coefficient[k] * known.of[k] / variance;
        noise->squares[k] += share * squares;
        noise->freedom[k] += share * fmax(freedom, 0);
    }
}

// The prior on each sd has its peak at the guess, and falls to nothing at zero. So a term that the data cannot tell
// from zero stays about a standard error above it, and still counts over a long stretch with no sighting.
static void revise(hmp_noise *noise) {
    for (int k = 0; k < HMP_ROBOT_NOISE_TERMS; k++) {
        double *coefficient = &noise->coefficient[k];
        if (*coefficient > 0)
            *coefficient *=
                (noise->squares[k] + 1) / (noise->freedom[k] + 2 * *coefficient / (*coefficient + noise->guess[k]));
        *coefficient = fmax(*coefficient, 1e-8 * noise->guess[k]);
        noise->squares[k] = noise->freedom[k] = 0;
    }
}

static void learn_legs(const hmp_robot_noise *noise, hmp_index agent, const hmp_least_squares *fit) {
    const hmp_robot *robot = &noise->robots->robots[agent];
    for (hmp_index i = robot->first_leg; i + 1 < robot->first_leg + (hmp_index)robot->times.count; i++) {
        const hmp_leg *leg = &noise->robots->legs[i];
        if (hmp_is_blind(leg)) continue;
        const hmp_factor_id id = {HMP_LEGS, i};
        const features known = features_of_leg(leg, hmp_values_of(fit, robot->calibration));
        double residuals[HMP_POSE_SIZE];
        hmp_residuals_at(fit, id, residuals);
        for (int r = 0; r < HMP_POSE_SIZE; r++)
            count(&noise->of_legs[agent][r], known, residuals[r] * residuals[r], 1 - hmp_leverage(fit, id, r));
    }
    for (int r = 0; r < HMP_POSE_SIZE; r++) revise(&noise->of_legs[agent][r]);
}

static void learn_offsets(const hmp_robot_noise *noise, const hmp_least_squares *fit) {
    for (hmp_factor_id id = {HMP_OFFSET_PRIORS, 1}; id.index < fit->graph->groups[id.group].count; id.index++) {
        double residual = 0;
        hmp_residuals_at(fit, id, &residual);
        count(noise->of_offsets, (features){{1}}, residual * residual, 1 - hmp_leverage(fit, id, 0));
    }
    revise(noise->of_offsets);
}

// A residual of one sensor and quantity, with its outliers tamed.
typedef struct {
    hmp_index target;
    hmp_time time;
    double value;
} sample;

typedef struct {
    const sample *samples; // by target, and then by time
    hmp_index count;
    double *running;  // the sum of the values before each, and of all
    double *partners; // how many more each has within a span than the one before
} series;

// Where the samples of its target that are at least `span` after number i start. It is not before `from`.
static hmp_index end_of_span(const series *seen, hmp_index i, hmp_index from, hmp_time span) {
    const sample *own = &seen->samples[i];
    hmp_index end = HMP_MAX(from, i + 1);
    while (end < seen->count && seen->samples[end].target == own->target && seen->samples[end].time - own->time < span)
        end++;
    return end;
}

// The correlation of the pairs whose distance in time is within one span, less what chance could make of it.
static double correlate(const series *seen, int span) {
    double products = 0, pairs = 0, squares = 0;
    memset(seen->partners, 0, (size_t)(seen->count + 1) * sizeof *seen->partners);
    for (hmp_index i = 0, first = 0, end = 0; i < seen->count; i++) {
        first = end_of_span(seen, i, first, span ? shortest_span << (span - 1) : 0);
        end = end_of_span(seen, i, end, shortest_span << span);
        products += seen->samples[i].value * (seen->running[end] - seen->running[first]);
        squares += seen->samples[i].value * seen->samples[i].value;
        pairs += end - first;
        seen->partners[i] += end - first;
        seen->partners[i + 1] -= end - first;
        seen->partners[first]++;
        seen->partners[end]--;
    }
    if (pairs == 0 || squares == 0) return 0;
    return hmp_clamp(products / pairs / (squares / seen->count) - 2 / sqrt(pairs), 0, 1);
}

// The error of a mean is as if each variance were multiplied by the sum of its correlations with all, itself included.
static void weigh(hmp_sighting *sightings, const sample *samples, hmp_index count, hmp_arena *scratch,
                  change *changed) {
    const series seen = {samples, count, HMP_ZEROED(scratch, double, count + 1), HMP_NEW(scratch, double, count + 1)};
    double *repeats = HMP_ZEROED(scratch, double, count);
    for (hmp_index i = 0; i < count; i++) seen.running[i + 1] = seen.running[i] + samples[i].value;
    for (int span = 0; span < SPANS; span++) {
        double correlation = correlate(&seen, span), partners = 0;
        for (hmp_index i = 0; i < count; i++) {
            partners += seen.partners[i];
            repeats[i] += correlation * partners;
        }
    }
    for (hmp_index i = 0; i < count; i++) {
        if (!sightings[i].is_robust) continue;
        const double weight = 1 / (1 + repeats[i]);
        note_change(changed, weight / sightings[i].weight);
        sightings[i].weight = weight;
    }
}

// The share of its own error that a robust sighting pulls into the fit. The leverage is less, being that of a precision
// scaled by the bend. A noise learnt from that would shrink wherever little else holds the poses.
static double pull_of(const hmp_least_squares *fit, hmp_factor_id id) {
    const hmp_factor factor = hmp_factor_at(fit->graph, id);
    const double leverage = hmp_leverage(fit, id, 0);
    return leverage / (leverage + fit->bend(&factor) * (1 - leverage));
}

// The sightings from `first` up to `end` are all that one sensor has of one quantity.
static void learn_sightings(const hmp_robot_noise *noise, hmp_index first, hmp_index end, const hmp_least_squares *fit,
                            change *changed) {
    const hmp_robots *robots = noise->robots;
    hmp_noise *own = noise_of(noise, &robots->origins[first]);
    sample *samples = HMP_NEW(fit->scratch, sample, end - first);
    for (hmp_index i = first; i < end; i++) {
        const hmp_sighting_origin *origin = &robots->origins[i];
        double residual = 0;
        hmp_residuals_at(fit, origin->factor, &residual);
        const double tamed = residual * sqrt(hmp_trust_in(residual * residual)), weight = robots->sightings[i].weight;
        samples[i - first] = (sample){origin->row->other, origin->row->time, tamed};
        if (origin->sighting.is_robust)
            count(own, features_of_sighting(robots, origin), weight * tamed * tamed,
                  weight - pull_of(fit, origin->factor));
    }
    revise(own);
    weigh(robots->sightings + first, samples, end - first, fit->scratch, changed);
}

double hmp_learn_robot_noise(const hmp_robot_noise *noise, const hmp_least_squares *fit) {
    const hmp_robots *robots = noise->robots;
    change changed = {0};
    for (hmp_index a = 0; a < robots->roster.count; a++)
        if (hmp_is_robot(&robots->robots[a])) learn_legs(noise, a, fit);
    for (hmp_index first = 0, end = 0; first < robots->sighting_count; first = end) {
        const hmp_sighting_origin *origins = robots->origins;
        while (end < robots->sighting_count && noise_of(noise, &origins[end]) == noise_of(noise, &origins[first]))
            end++;
        learn_sightings(noise, first, end, fit, &changed);
    }
    learn_offsets(noise, fit);
    apply(noise, &fit->point, &changed);
    return sqrt(changed.squares / changed.count);
}

void hmp_keep_robot_noise(const hmp_robot_noise *noise, hmp_loop *loop) {
    const hmp_robots *robots = noise->robots;
    HMP_KEEP(loop, "noise", HMP_NONE, noise->of_legs, robots->roster.count);
    HMP_KEEP(loop, "noise", HMP_NONE, noise->of_sightings, robots->sensor_count);
    HMP_KEEP(loop, "noise", HMP_NONE, noise->of_offsets, 1);
    HMP_KEEP(loop, "noise", HMP_NONE, robots->offset_priors, robots->graph.groups[HMP_OFFSET_PRIORS].count);
    for (hmp_index i = 0; i < robots->graph.groups[HMP_LEGS].count; i++)
        HMP_KEEP(loop, "noise", HMP_NONE, robots->legs[i].sd, HMP_POSE_SIZE);
    for (hmp_index i = 0; i < robots->sighting_count; i++) {
        HMP_KEEP(loop, "noise", HMP_NONE, &robots->sightings[i].sd, 1);
        HMP_KEEP(loop, "noise", HMP_NONE, &robots->sightings[i].weight, 1);
    }
}
