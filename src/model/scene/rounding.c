// Rounding to a grid of width g adds an error of variance g² / 12. That is new at each fix of a track that crosses many
// cells, but one that stays in a cell has the same error again and again.

#include "model/scene/rounding.h"

#include <float.h>

enum { NEARBY_STEPS = 16, LEAST_CROSSINGS = 3, LEAST_CHANGES = 8, MOST_CELLS = 8 };
static const double metres_per_degree = 111195;
static const double straight = 0.98;      // a chord over its two steps
static const double lattice_slack = 0.05; // of a cell, for a lattice that was then printed in decimals

static double step_to(hmp_fix_rows track, hmp_index i, int axis) {
    return fabs(track.rows[i]->reading[axis] - track.rows[i - 1]->reading[axis]);
}

static bool is_multiple(double value, double unit, double slack) {
    return fabs(value - unit * rint(value / unit)) <= slack;
}

// The largest of 1, 0.1, 0.01... that divides `value` and is no more than `grid`. It is 0 if a double of this size is
// too coarse to tell.
static double refine(double grid, double value, double size) {
    const double slack = 16 * DBL_EPSILON * size;
    while (grid > 100 * slack && !is_multiple(value, grid, slack)) grid /= 10;
    return grid > 100 * slack ? grid : 0;
}

static double refine_by_step(double grid, hmp_fix_rows track, hmp_index i) {
    for (int axis = 0; axis < 2; axis++) {
        const double step = step_to(track, i, axis);
        if (step > 0) grid = refine(grid, step, step + fabs(track.rows[i]->reading[axis]));
    }
    return grid;
}

// From the steps, so that the origin does not matter, unless there are none.
static double decimal_grid(hmp_fix_rows track) {
    double grid = 1;
    bool moves = false;
    for (hmp_index i = 1; i < track.count && grid > 0; i++) {
        grid = refine_by_step(grid, track, i);
        moves |= step_to(track, i, 0) + step_to(track, i, 1) > 0;
    }
    for (int axis = 0; axis < 2 && !moves; axis++)
        grid = refine(grid, track.rows[0]->reading[axis], fabs(track.rows[0]->reading[axis]));
    return grid;
}

// Whether short steps are common, and each is a whole number of cells.
static bool fits_lattice(hmp_fix_rows track, int axis, double cell) {
    hmp_index short_steps = 0;
    for (hmp_index i = 1; i < track.count; i++) {
        const double step = step_to(track, i, axis);
        if (step > MOST_CELLS * cell) continue;
        if (!is_multiple(step, cell, lattice_slack * step)) return false;
        short_steps++;
    }
    return short_steps > track.count / 8;
}

// A grid such as seconds of arc or single precision shows where it matters, in the short steps. The least of them must
// come alone now and then, or it may be a steady speed.
double hmp_find_lattice(hmp_fix_rows track, int axis) {
    double least = INFINITY;
    for (hmp_index i = 1; i < track.count; i++)
        if (step_to(track, i, axis) > 0) least = HMP_MIN(least, step_to(track, i, axis));
    int crossings = 0;
    for (hmp_index i = 2; i + 1 < track.count; i++) {
        if (!(fabs(step_to(track, i, axis) - least) < least / 2)) continue;
        crossings += fabs(step_to(track, i - 1, axis) - least) > least / 2 &&
                     fabs(step_to(track, i + 1, axis) - least) > least / 2;
    }
    return crossings >= LEAST_CROSSINGS && fits_lattice(track, axis, least) ? least : 0;
}

// A coordinate that stays the same in a share s of the steps nearby has errors whose correlation is about 2 s - 1.
// A cell on the Earth is narrower than it is tall: the fix has the mean variance, and what lasts has the greater.
// A stated sd is the whole of a fix's error, so it leaves rounding nothing to add.
static void round_positions(hmp_fix *fixes, hmp_fix_rows track, double grid) {
    const double cell = track.is_geographic ? grid * metres_per_degree : grid, variance = cell * cell / 12;
    int stays[2] = {0};
    for (hmp_index i = 0, first = 1, end = 1; i < track.count; i++) {
        for (; end < HMP_MIN(i + NEARBY_STEPS + 1, track.count); end++)
            for (int axis = 0; axis < 2; axis++) stays[axis] += step_to(track, end, axis) == 0;
        for (; first <= i - NEARBY_STEPS; first++)
            for (int axis = 0; axis < 2; axis++) stays[axis] -= step_to(track, first, axis) == 0;
        const int excess = 2 * HMP_MAX(stays[0], stays[1]) - (end - first);
        hmp_fix *fix = &fixes[i];
        const double narrowing = track.is_geographic ? cos(track.rows[i]->reading[1] * (M_PI / 180)) : 1;
        fix->rounding = hmp_bounded_scale(variance * (1 + narrowing * narrowing) / 2);
        fix->fit.lasting = excess > 0 && isnan(fix->stated) ? hmp_bounded_scale(variance * excess / (end - first)) : 0;
    }
}

static bool changes_step(hmp_fix_rows track, hmp_index i, double grid) {
    return fabs(step_to(track, i, 0) - step_to(track, i - 1, 0)) +
               fabs(step_to(track, i, 1) - step_to(track, i - 1, 1)) >
           grid / 2;
}

// A track that is joined from several sources may have fewer decimals for a spell. Its steps must vary, or it may be a
// steady speed.
static void round_spells(hmp_fix *fixes, hmp_fix_rows track, double usual_grid) {
    for (hmp_index first = 0, end = 1; end < track.count; first = end++) {
        double grid = 1;
        int changes = 0;
        for (; end < track.count; end++) {
            const double finer = refine_by_step(grid, track, end);
            if (finer <= 2 * usual_grid || (finer < grid && changes >= LEAST_CHANGES)) break;
            grid = finer;
            changes += end > first + 1 && changes_step(track, end, grid);
        }
        if (changes >= LEAST_CHANGES)
            round_positions(fixes + first, (hmp_fix_rows){track.rows + first, end - first, track.is_geographic}, grid);
    }
}

static hmp_time interval_to(const hmp_fix *fix) { return fix->fit.time - fix[-1].fit.time; }

// The longest time that divides every interval.
static hmp_time tick_of(const hmp_fix_run *run) {
    hmp_time tick = 0;
    for (hmp_index i = 1; i < run->count; i++) {
        for (hmp_time other = interval_to(&run->fixes[i]); other > 0 && other != tick;) {
            const hmp_time rest = tick % other;
            tick = other;
            other = rest;
        }
    }
    return tick;
}

// Fixes at a steady rate that is not quite a whole number of ticks get an odd interval now and then, but no odd step.
// On straight runs, returns the share by which such slips outnumber the odd intervals that are real, less what chance
// could give.
static double share_of_slips(const hmp_fix_run *run, hmp_time tick) {
    double votes = 0, count = 0;
    for (const hmp_fix *fix = run->fixes + 2; fix < run->fixes + run->count; fix++) {
        const hmp_time before = interval_to(fix - 1), after = interval_to(fix);
        if (before == 0 || after == 0 || (after - before != tick && before - after != tick)) continue;
        const double lengths[] = {sqrt(hmp_squared_step_to(fix - 1)), sqrt(hmp_squared_step_to(fix))};
        const double chord = sqrt(hmp_squared_distance(fix[-2].fit.point, fix->fit.point));
        if (lengths[0] * lengths[1] == 0 || chord < straight * (lengths[0] + lengths[1])) continue;
        // Halfway between equal steps, and steps that are as their intervals.
        const double halfway = lengths[0] * sqrt((double)after / (double)before);
        votes += (lengths[1] < halfway) == (after > before) ? 1 : -1;
        count++;
    }
    return hmp_beyond_chance(votes, count, 1);
}

// A time that is off puts a fix ahead or behind. The variance of that is shared between the two axes.
static void round_times(const hmp_fix_run *run) {
    const hmp_time tick = tick_of(run);
    const double variance = share_of_slips(run, tick) * hmp_seconds(tick) * hmp_seconds(tick) / 12;
    for (hmp_index i = 0; i < run->count && variance > 0; i++) {
        const hmp_fit *from = &run->fixes[HMP_MAX(i - 2, 0)].fit, *to = &run->fixes[HMP_MIN(i + 2, run->count - 1)].fit;
        const double seconds = hmp_seconds(HMP_MAX(to->time - from->time, tick));
        const double squared_speed = hmp_squared_distance(from->point, to->point) / (seconds * seconds);
        run->fixes[i].fit.lasting += hmp_bounded_scale(squared_speed * variance / 2);
    }
}

void hmp_find_rounding(const hmp_fix_run *run, hmp_fix_rows track, const double file_lattice[2]) {
    if (run->count == 0) return;
    double grid = decimal_grid(track);
    for (int axis = 0; axis < 2; axis++) {
        if (file_lattice[axis] == 0) continue;
        grid = fmax(grid, hmp_find_lattice(track, axis));
        if (file_lattice[axis] > grid && fits_lattice(track, axis, file_lattice[axis])) grid = file_lattice[axis];
    }
    if (grid > 0) round_positions(run->fixes, track, grid);
    round_spells(run->fixes, track, grid);
    round_times(run);
}
