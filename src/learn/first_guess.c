// The guesses are geometric means, which a few wild fixes hardly move.

#include "learn/first_guess.h"

#include "learn/chains.h"
#include "learn/fix_noise.h"

enum { MOST_SAMPLES = 128 }; // of a run

enum { JUMP_CONTEXT = 6 }; // steps on either side. A shorter stay in a far place is left to be judged as outliers
static const double least_jump = 25; // squared, in units of other steps

// A fix and the nearest at other times on either side, but for stale ones. A track's ends lack one of those.
typedef struct {
    const hmp_fit *before, *at, *after;
    double seconds[2], velocity[2][3]; // of the steps to it and from it
} corner;

static void measure_step(const hmp_fit *from, const hmp_fit *to, double *seconds, double velocity[3]) {
    *seconds = hmp_seconds(to->time - from->time);
    for (int axis = 0; axis < 3; axis++) velocity[axis] = (to->point[axis] - from->point[axis]) / *seconds;
}

static corner corner_at(const hmp_fix_run *run, hmp_index number) {
    corner found = {.at = &run->fixes[number].fit};
    hmp_index before = number, after = number;
    while (before >= 0 && (run->fixes[before].fit.time == found.at->time || run->fixes[before].fit.is_stale)) before--;
    while (after < run->count && (run->fixes[after].fit.time == found.at->time || run->fixes[after].fit.is_stale))
        after++;
    if (before >= 0) measure_step(found.before = &run->fixes[before].fit, found.at, found.seconds, found.velocity[0]);
    if (after < run->count)
        measure_step(found.at, found.after = &run->fixes[after].fit, found.seconds + 1, found.velocity[1]);
    return found;
}

static hmp_index stride_of(const hmp_fix_run *run) { return (run->end - run->first) / MOST_SAMPLES + 1; }

static void guess(hmp_guesses *guesses, int trait, double value, double weight) {
    if (!(value > 0) || isinf(value)) return;
    guesses->logs[trait] += weight * log(value);
    guesses->count[trait] += weight;
}

// How far a fix is from the line between its neighbours is shared out among all that could explain it.
static void guess_from_miss(hmp_guesses *guesses, double squared_miss, double seconds, double weight) {
    guess(guesses, HMP_PLAIN_FIX, squared_miss * 0.15, weight);
    guess(guesses, HMP_ACCURACY_FLOOR, squared_miss * 0.01, weight);
    guess(guesses, HMP_WANDERING, squared_miss / seconds * 0.1, weight);
    guess(guesses, HMP_MANOEUVRE, squared_miss / (seconds * seconds * seconds) * 0.5, weight);
}

static void guess_at(const hmp_fix *fix, const corner *turn, double weight, hmp_guesses *guesses) {
    // A step's length is a poor stand-in for the miss, but it is all that a straight or very short track has.
    const double last_resort = 1e-3;
    double seconds = turn->seconds[1], speed_squared = hmp_dot3(turn->velocity[1], turn->velocity[1]), squared_miss = 0;
    guess(guesses, HMP_USUAL_SPEED, speed_squared, weight);
    guess(guesses, HMP_DAMPING, 0.1 / seconds, weight);
    if (fix->velocity_doubt == 0)
        guess(guesses, HMP_VELOCITY_FLOOR, hmp_squared_distance(fix->fit.velocity, turn->velocity[1]) * 0.25, weight);
    if (turn->before) {
        double lever = turn->seconds[0] * seconds / (turn->seconds[0] + seconds);
        squared_miss = hmp_squared_distance(turn->velocity[0], turn->velocity[1]) * lever * lever;
    }
    double squared_step = speed_squared * seconds * seconds;
    if (squared_miss > 1e-16 * squared_step)
        guess_from_miss(guesses, squared_miss, turn->before ? (turn->seconds[0] + seconds) / 2 : seconds, weight);
    else
        guess_from_miss(guesses, squared_step * (turn->before ? 1e-6 : 1e-2), seconds, weight * last_resort);
}

void hmp_guess_traits(const hmp_fix_run *run, hmp_guesses *guesses) {
    hmp_index stride = stride_of(run);
    for (hmp_index i = run->first; i < run->end; i += stride) {
        hmp_index fresh = i;
        while (fresh > 0 && run->fixes[fresh].fit.is_stale) fresh--;
        const corner turn = corner_at(run, fresh);
        if (turn.after && !turn.at->is_stale) guess_at(&run->fixes[fresh], &turn, stride, guesses);
    }
}

// Whether the step to a fix is far longer and faster than each on one side of it. One position that is only repeated,
// as by a receiver with no fix, says nothing.
static bool dwarfs_side(const hmp_fix *to, ptrdiff_t side) {
    bool moves = false;
    for (const hmp_fix *other = to + side; other != to + side * (JUMP_CONTEXT + 1); other += side) {
        double seconds = hmp_seconds_before(other),
               longer = seconds > 0 ? fmax(hmp_seconds_before(to) / seconds, 1) : 1;
        if (hmp_squared_step_to(to) <= least_jump * longer * longer * hmp_squared_step_to(other)) return false;
        moves |= hmp_squared_step_to(other) > 0;
    }
    return moves;
}

static bool is_jump(const hmp_fix_run *run, hmp_index to) {
    return to > JUMP_CONTEXT && to + JUMP_CONTEXT < run->count && !run->fixes[to - 1].fit.is_stale &&
           dwarfs_side(&run->fixes[to], -1) && dwarfs_side(&run->fixes[to], 1);
}

// Whether the steps to a fix and from it are alike, and far faster than is usual. An outlier's are opposed.
static bool is_swift(const hmp_fix_run *run, hmp_index i, const hmp_traits *traits) {
    if (i < 0 || i >= run->count || !hmp_starts_state(run, i) || run->fixes[i].fit.is_stale) return false;
    const corner turn = corner_at(run, i);
    const double slower =
        fmin(hmp_dot3(turn.velocity[0], turn.velocity[0]), hmp_dot3(turn.velocity[1], turn.velocity[1]));
    return slower > least_jump * traits->of[HMP_USUAL_SPEED] &&
           hmp_squared_distance(turn.velocity[0], turn.velocity[1]) < slower;
}

// Two outliers may line up by chance, so one swift fix is not enough.
static bool is_in_dash(const hmp_fix_run *run, hmp_index i, const hmp_traits *traits) {
    return is_swift(run, i, traits) && (is_swift(run, i - 1, traits) || is_swift(run, i + 1, traits) ||
                                        is_swift(run, i - 2, traits) || is_swift(run, i + 2, traits));
}

static void raise_drift(hmp_fix *from, int drift, double least) {
    if (!(least > from->fit.drift[drift])) return;
    from->burst[drift] = hmp_bounded_scale(from->burst[drift] * least / from->fit.drift[drift]);
    from->fit.drift[drift] = least;
}

void hmp_guess_bursts(const hmp_fix_run *run, const hmp_traits *traits) {
    for (hmp_index i = 1; i < run->count; i++) {
        if (!hmp_starts_state(run, i)) continue;
        hmp_fix *fix = &run->fixes[i];
        if (is_jump(run, i)) raise_drift(fix - 1, HMP_WANDERING, hmp_squared_step_to(fix) / hmp_seconds_before(fix));
        if (!is_in_dash(run, i, traits)) continue;
        const corner turn = corner_at(run, i);
        for (int side = 0; side < 2; side++)
            raise_drift(fix - 1 + side, HMP_MANOEUVRE,
                        hmp_dot3(turn.velocity[side], turn.velocity[side]) / turn.seconds[side]);
    }
}

// The change of velocity at a fix, and the turn, which is upward if it is to the left.
enum { ACCELERATION, TURN, MANOEUVRE_SIGNS };
static void find_manoeuvre(const hmp_fix *fix, double signs[MANOEUVRE_SIGNS][3]) {
    double seconds, before[3], after[3];
    measure_step(&fix[-1].fit, &fix->fit, &seconds, before);
    measure_step(&fix->fit, &fix[1].fit, &seconds, after);
    for (int axis = 0; axis < 3; axis++) signs[ACCELERATION][axis] = after[axis] - before[axis];
    hmp_cross3(before, after, signs[TURN]);
}

// Manoeuvres that are three fixes apart share no fix, so under the model they go the same way only by chance. Signs
// that agree by a share s come from a correlation of sin(π s / 2), which is r³ if it is r from one fix to the next.
// Such accelerations have (1 - r) / (1 + r) of the roughness of white ones.
double hmp_find_smoothness(const hmp_fix_run *run) {
    double signs[4][MANOEUVRE_SIGNS][3], votes[MANOEUVRE_SIGNS] = {0};
    for (hmp_index i = 1; i + 1 < run->count; i++) {
        find_manoeuvre(&run->fixes[i], signs[i % 4]);
        for (int kind = 0; kind < MANOEUVRE_SIGNS && i > 3; kind++) {
            const double agreement = hmp_dot3(signs[i % 4][kind], signs[(i - 3) % 4][kind]);
            votes[kind] += (agreement > 0) - (agreement < 0);
        }
    }
    const double share = hmp_beyond_chance(fmax(votes[ACCELERATION], votes[TURN]), run->count - 5, 3);
    const double correlation = share > 0 ? cbrt(sin(M_PI_2 * share)) : 0;
    return 2 * correlation / (1 + correlation);
}
