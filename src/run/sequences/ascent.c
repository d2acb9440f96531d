// EM, with two remedies for its slowness. Once it crawls, each two steps are followed by a leap along the curve that
// they start (Varadhan and Roland's SQUAREM), which stands only if the likelihood rises. And a hidden number with a
// small variance is believed to be just where its law puts it, so that EM cannot move that law; a fit therefore ends
// only when no probe along a single parameter rises either. A last probe goes on the way that the ascent has come,
// which is along any ridge.
//
// Where the likelihood is flat, EM stands as still as at a maximum. Probes tell the two apart for means and variances.
// Probabilities that end where they began are nudged, to see whether EM brings them back.

#include "run/sequences/ascent.h"

#include "run/sequences/fit_faults.h"

#include <math.h>
#include <string.h>

enum { PLAIN_ROUNDS = 100, CALM_CYCLES = 2, MOST_TRIES = 40 };
static const double settled_gain = 1e-11; // of the log likelihood, as a share of it
static const double least_rise = 1e-6;    // that a probe counts
static const double no_step = 1e-8;       // in standard errors
static const double most_variance = 1e36; // of a hidden number, which is soon after taken for unknown
static const double longest_stride = 4;   // of the logarithm of a variance

hmp_ascent hmp_begin_ascent(hmp_model *model, bool hides_numbers, hmp_arena *arena) {
    hmp_ascent ascent = {.hides_numbers = hides_numbers,
                         .state = {.height = -INFINITY, .cycle_height = -INFINITY, .longest_leap = 4}};
    ascent.parameters = hmp_list_parameters(model, &ascent.now, arena);
    const size_t count = ascent.parameters.count;
    ascent.start = hmp_copy(arena, ascent.now, count, sizeof *ascent.now);
    ascent.is_flat = HMP_ZEROED(arena, bool, count);
    ascent.before = HMP_ZEROED(arena, double, count);
    ascent.waypoint = HMP_ZEROED(arena, double, count);
    ascent.last_waypoint = HMP_ZEROED(arena, double, count);
    ascent.next = (hmp_parameter_fit){HMP_ZEROED(arena, double, count), HMP_ZEROED(arena, double, count),
                                      HMP_ZEROED(arena, bool, count)};
    hmp_set_parameters(&ascent.parameters, ascent.now);
    return ascent;
}

static void copy(const hmp_ascent *ascent, double *to, const double *from) {
    memcpy(to, from, ascent->parameters.count * sizeof *to);
}

static double tolerance(const hmp_ascent *ascent) { return settled_gain * fmax(fabs(ascent->state.height), 1); }

// The scale on which a parameter has no bounds, and its standard error is much the same everywhere.
static double straightened(const hmp_ascent *ascent, const double *values, size_t i) {
    const uint8_t kind = ascent->parameters.kind[i];
    return kind == HMP_CHANCE ? sqrt(values[i]) : kind == HMP_VARIANCE ? log(values[i]) : values[i];
}

static double moved(const hmp_ascent *ascent, const double *values, double move, size_t i) {
    const uint8_t kind = ascent->parameters.kind[i];
    if (kind == HMP_VARIANCE) return fmax(values[i] * exp(move), HMP_LEAST_VARIANCE);
    return kind != HMP_CHANCE ? values[i] + move : values[i] > 0 ? pow(sqrt(values[i]) + move, 2) : 0;
}

static double clamped(const hmp_ascent *ascent, double move, size_t i) {
    return ascent->parameters.kind[i] == HMP_VARIANCE ? fmax(fmin(move, longest_stride), -longest_stride) : move;
}

// Sets `now` to the point at that offset along the probe.
static void stride(hmp_ascent *ascent, double offset) {
    const size_t probed = ascent->state.probed, count = ascent->parameters.count;
    const double *from = ascent->next.values;
    copy(ascent, ascent->now, from);
    if (offset == 0) return;
    if (probed < count) ascent->now[probed] = moved(ascent, from, offset, probed);
    for (size_t i = 0; probed == count && i < count; i++)
        ascent->now[i] = moved(
            ascent, from,
            clamped(ascent, offset * (straightened(ascent, from, i) - straightened(ascent, ascent->waypoint, i)), i),
            i);
    if (probed == count) hmp_normalise_chances(&ascent->parameters, ascent->now);
}

static bool can_probe(const hmp_ascent *ascent, size_t i) {
    if (i == ascent->parameters.count) return ascent->state.probed_round > 0;
    const uint8_t kind = ascent->parameters.kind[i];
    return (kind == HMP_COEFFICIENT || kind == HMP_VARIANCE) && isfinite(ascent->next.errors[i]);
}

// Starts the first probe from `probed` on that there is, or ends the probing.
static void aim_probe(hmp_ascent *ascent, double sign) {
    const size_t count = ascent->parameters.count;
    while (ascent->state.probed <= count && !can_probe(ascent, ascent->state.probed)) ascent->state.probed++;
    const size_t i = ascent->state.probed;
    ascent->state.tries = 0;
    ascent->state.best_offset = ascent->state.offset = 0;
    ascent->state.move = i <= count ? HMP_PROBE : ascent->state.is_last_probe ? HMP_AT_TOP : HMP_FIRST_STEP;
    if (i < count) {
        const double most = ascent->parameters.kind[i] == HMP_VARIANCE ? 1 : INFINITY;
        const double least = 1e-12 * fabs(straightened(ascent, ascent->next.values, i));
        ascent->state.offset = sign * fmax(fmin(ascent->next.errors[i] / 10, most), least);
    } else if (i == count) {
        ascent->state.offset = 0.25;
    } else {
        copy(ascent, ascent->waypoint, ascent->last_waypoint);
        if (ascent->state.probed_round == 0) copy(ascent, ascent->waypoint, ascent->next.values);
        copy(ascent, ascent->last_waypoint, ascent->next.values);
        ascent->state.probed_round = ascent->state.rounds;
        ascent->state.cycle_height = -INFINITY;
    }
    stride(ascent, ascent->state.offset);
}

// Whether the probe at hand has gone further than any data could have put its parameter.
static bool has_gone_far(const hmp_ascent *ascent) {
    const size_t i = ascent->state.probed;
    if (ascent->parameters.kind[i] == HMP_VARIANCE) return ascent->now[i] > 1e12 * fmax(ascent->next.values[i], 1);
    return ascent->state.offset > 1e6 * (1 + fabs(ascent->next.values[i]) + ascent->next.errors[i]);
}

// Goes on in ever longer strides until the likelihood falls.
static bool follow_probe(hmp_ascent *ascent, double height, double log_likelihood, hmp_error *error) {
    const size_t i = ascent->state.probed;
    const bool is_lone = i < ascent->parameters.count;
    const bool is_variance = is_lone && ascent->parameters.kind[i] == HMP_VARIANCE;
    const bool has_vanished = is_lone && ascent->next.has_vanished[i];
    const double rise = height - ascent->state.height, noise = least_rise + tolerance(ascent);
    const double offset = ascent->state.offset;
    if (rise > noise) {
        ascent->state.height = height;
        ascent->state.log_likelihood = log_likelihood;
        ascent->state.best_offset = offset;
        ascent->state.is_last_probe = false;
    }
    if (has_vanished && ascent->state.tries == 0 && rise < -offset / 4)
        return hmp_refuse_variance(&ascent->parameters, ascent->next, i, error);
    if (is_lone && offset > 0)
        ascent->is_flat[i] = rise > -noise && ascent->state.best_offset == 0 && has_gone_far(ascent);
    if (rise > -noise && !(is_lone && ascent->is_flat[i]) &&
        ++ascent->state.tries < (is_lone ? MOST_TRIES : MOST_TRIES / 4) && !(is_variance && offset < -longest_stride)) {
        ascent->state.offset += is_variance ? copysign(fmin(3 * fabs(offset), longest_stride), offset) : 3 * offset;
        stride(ascent, ascent->state.offset);
        return true;
    }
    const bool turns_back = is_lone && offset > 0 && ascent->state.best_offset == 0 && !has_vanished;
    stride(ascent, ascent->state.best_offset);
    copy(ascent, ascent->next.values, ascent->now);
    ascent->state.probed += !turns_back;
    aim_probe(ascent, turns_back ? -1 : 1);
    return true;
}

static void leap(hmp_ascent *ascent) {
    double step = 0, bend = 0;
    for (size_t i = 0; i < ascent->parameters.count; i++) {
        const double middle = straightened(ascent, ascent->now, i),
                     first = middle - straightened(ascent, ascent->before, i);
        step += pow(first / ascent->next.errors[i], 2);
        bend += pow((straightened(ascent, ascent->next.values, i) - middle - first) / ascent->next.errors[i], 2);
    }
    const double wanted = step > bend ? sqrt(step / bend) : 1, length = fmin(wanted, ascent->state.longest_leap);
    ascent->state.was_held_back = length < wanted;
    ascent->state.longest_leap = fmax(ascent->state.longest_leap, 4 * length);
    ascent->state.offset = length;
    ascent->state.move = HMP_LEAP;
    for (size_t i = 0; i < ascent->parameters.count; i++) {
        const double start = straightened(ascent, ascent->before, i),
                     first = straightened(ascent, ascent->now, i) - start;
        const double end = straightened(ascent, ascent->next.values, i);
        const double move = clamped(ascent, 2 * length * first + length * length * (end - start - 2 * first), i);
        const bool stays = ascent->next.values[i] == ascent->now[i] || ascent->next.values[i] == 0;
        ascent->now[i] = stays ? ascent->next.values[i] : moved(ascent, ascent->before, move, i);
    }
    hmp_normalise_chances(&ascent->parameters, ascent->now);
}

// A probability that is all but 0 adds nothing to the likelihood for many rounds, however fast it grows.
static bool has_growing_chance(const hmp_ascent *ascent) {
    for (size_t i = 0; i < ascent->parameters.count; i++)
        if (ascent->parameters.kind[i] == HMP_CHANCE && ascent->next.values[i] > 1.01 * ascent->now[i]) return true;
    return false;
}

static bool stands_still(const hmp_ascent *ascent) {
    for (size_t i = 0; i < ascent->parameters.count; i++)
        if (ascent->next.values[i] != ascent->now[i] &&
            fabs(straightened(ascent, ascent->next.values, i) - straightened(ascent, ascent->now, i)) >
                no_step * ascent->next.errors[i])
            return false;
    return true;
}

// EM never descends, so a loss is rounding, and as good as no gain.
static bool has_settled(hmp_ascent *ascent) {
    if (ascent->state.move == HMP_FIRST_STEP) {
        const bool is_calm = ascent->state.height - ascent->state.cycle_height <= tolerance(ascent);
        ascent->state.calm_cycles = is_calm ? ascent->state.calm_cycles + !ascent->state.was_held_back : 0;
        ascent->state.cycle_height = ascent->state.height;
    }
    return (ascent->state.calm_cycles >= CALM_CYCLES || stands_still(ascent)) && !has_growing_chance(ascent);
}

// The point is accepted, and `next` is EM's step from it.
static void climb(hmp_ascent *ascent, double gain) {
    const bool is_settled = has_settled(ascent);
    const size_t since_probe = (size_t)(ascent->state.rounds - ascent->state.probed_round);
    if (ascent->hides_numbers && (is_settled || since_probe > PLAIN_ROUNDS + 10 * ascent->parameters.count)) {
        copy(ascent, ascent->next.values, ascent->now);
        ascent->state.is_last_probe = is_settled;
        ascent->state.probed = 0;
        ascent->state.calm_cycles = 0;
        aim_probe(ascent, 1);
    } else if (ascent->state.move == HMP_SECOND_STEP && !is_settled) {
        leap(ascent);
    } else {
        const bool crawls = ascent->state.rounds >= PLAIN_ROUNDS || gain <= tolerance(ascent);
        copy(ascent, ascent->before, ascent->now);
        copy(ascent, ascent->now, ascent->next.values);
        if (is_settled)
            ascent->state.move = HMP_AT_TOP;
        else if (ascent->state.move == HMP_FIRST_STEP)
            ascent->state.move = HMP_SECOND_STEP;
        else if (ascent->state.move == HMP_LEAP || crawls)
            ascent->state.move = HMP_FIRST_STEP;
    }
}

static bool is_at_start(const hmp_ascent *ascent, const double *values, size_t i) {
    return fabs(straightened(ascent, values, i) - straightened(ascent, ascent->start, i)) <=
           no_step * ascent->next.errors[i];
}

// From the top, which waits in `next`.
static void nudge_idle_chances(hmp_ascent *ascent) {
    for (size_t i = 0; i < ascent->parameters.count; i++) {
        if (ascent->parameters.kind[i] != HMP_CHANCE || isinf(ascent->next.errors[i])) continue;
        if (ascent->now[i] < 1e-6 || ascent->now[i] > 1 - 1e-6 || !is_at_start(ascent, ascent->now, i)) continue;
        ascent->now[i] *= 1 + fmod((double)i * M_SQRT1_2, 1) / 4;
        ascent->state.move = HMP_NUDGE;
    }
    if (ascent->state.move == HMP_NUDGE) hmp_normalise_chances(&ascent->parameters, ascent->now);
}

static void follow_nudge(hmp_ascent *ascent, const hmp_statistics *statistics) {
    hmp_parameter_fit again = ascent->next;
    copy(ascent, again.values = ascent->before, ascent->now);
    hmp_refit_parameters(statistics, &ascent->parameters, again);
    for (size_t i = 0; i < ascent->parameters.count; i++)
        if (ascent->parameters.kind[i] == HMP_CHANCE)
            ascent->is_flat[i] =
                fabs(again.values[i] - ascent->now[i]) < 1e-9 * fabs(ascent->next.values[i] - ascent->now[i]);
    copy(ascent, ascent->now, ascent->next.values);
    ascent->state.move = HMP_AT_TOP;
}

static bool choose_point(hmp_ascent *ascent, const hmp_statistics *statistics, double log_likelihood,
                         hmp_error *error) {
    const double height = isfinite(log_likelihood) ? log_likelihood + hmp_log_prior(statistics->model) : -INFINITY;
    const double gain = height - ascent->state.height;
    if (ascent->state.move == HMP_PROBE) return follow_probe(ascent, height, log_likelihood, error);
    if (ascent->state.move == HMP_LEAP && gain < -tolerance(ascent) / 100) {
        ascent->state.longest_leap = fmax(ascent->state.offset / 4, 2);
        ascent->state.was_held_back = false;
        ascent->state.move = HMP_FIRST_STEP;
        copy(ascent, ascent->now, ascent->next.values);
        return true;
    }
    ascent->state.height = height;
    ascent->state.log_likelihood = log_likelihood;
    copy(ascent, ascent->next.values, ascent->now);
    hmp_refit_parameters(statistics, &ascent->parameters, ascent->next);
    for (size_t i = 0; i < ascent->parameters.count; i++)
        if (ascent->hides_numbers ? ascent->parameters.kind[i] == HMP_VARIANCE && ascent->next.values[i] > most_variance
                                  : ascent->next.has_vanished[i])
            return hmp_refuse_variance(&ascent->parameters, ascent->next, i, error);
    climb(ascent, gain);
    return true;
}

bool hmp_ascend(hmp_ascent *ascent, const hmp_statistics *statistics, double log_likelihood, hmp_error *error) {
    ascent->state.rounds++;
    bool is_sound = true;
    if (ascent->state.move == HMP_NUDGE)
        follow_nudge(ascent, statistics);
    else if ((is_sound = choose_point(ascent, statistics, log_likelihood, error)) && ascent->state.move == HMP_AT_TOP)
        nudge_idle_chances(ascent);
    hmp_set_parameters(&ascent->parameters, is_sound ? ascent->now : ascent->next.values);
    return is_sound;
}

bool hmp_is_trial(const hmp_ascent *ascent) {
    return ascent->state.move == HMP_LEAP || ascent->state.move == HMP_PROBE;
}

bool hmp_check_top(hmp_ascent *ascent, hmp_monitor *monitor, hmp_error *error) {
    for (size_t i = 0; i < ascent->parameters.count; i++) ascent->is_flat[i] &= is_at_start(ascent, ascent->now, i);
    return hmp_check_decided(&(hmp_final_fit){&ascent->parameters, ascent->next.errors, ascent->is_flat}, monitor,
                             error);
}

void hmp_break_off_ascent(hmp_ascent *ascent) {
    stride(ascent, ascent->state.move == HMP_PROBE ? ascent->state.best_offset : 0);
    hmp_set_parameters(&ascent->parameters, ascent->now);
}

void hmp_keep_ascent(hmp_ascent *ascent, hmp_loop *loop) {
    const size_t count = ascent->parameters.count;
    HMP_KEEP(loop, "ascent", HMP_NONE, &ascent->state, 1);
    HMP_KEEP(loop, "ascent", HMP_NONE, ascent->now, count);
    HMP_KEEP(loop, "ascent", HMP_NONE, ascent->before, count);
    HMP_KEEP(loop, "ascent", HMP_NONE, ascent->waypoint, count);
    HMP_KEEP(loop, "ascent", HMP_NONE, ascent->last_waypoint, count);
    HMP_KEEP(loop, "ascent", HMP_NONE, ascent->next.values, count);
    HMP_KEEP(loop, "ascent", HMP_NONE, ascent->next.errors, count);
    HMP_KEEP(loop, "ascent", HMP_NONE, ascent->next.has_vanished, count);
    HMP_KEEP(loop, "ascent", HMP_NONE, ascent->is_flat, count);
    if (loop->is_restoring) hmp_set_parameters(&ascent->parameters, ascent->now);
}
