// Finds the peaks of a density: terms of its mixture belong to one peak unless a valley lies between them.

#include "base/grouping.h"
#include "message/merging.h"
#include "message/operations.h"
#include "message/table.h"

#include <math.h>

enum { MOST_TERMS = 16, STOPS = 7 };
// Between two peaks, the density falls below this share of the lower one.
static const double valley = 0.8;

// Points along the line from each term's mean to that of each term before it, and then the means themselves.
static double *survey_points(const hmp_density *mixture, hmp_index count, hmp_arena *arena) {
    const hmp_triangle shape = {mixture->size, 1};
    double *points = HMP_NEW(arena, double, count * mixture->size), *next = points;
    for (int i = 0; i < mixture->size; i++) {
        for (hmp_index a = 0; a < mixture->count; a++)
            for (hmp_index b = 0; b < a; b++) {
                double from = hmp_gaussian_mean(hmp_term_of(mixture, a), shape, i, 0);
                double to = hmp_gaussian_mean(hmp_term_of(mixture, b), shape, i, 0);
                for (int stop = 1; stop <= STOPS; stop++) *next++ = from + (to - from) * stop / (STOPS + 1);
            }
        for (hmp_index a = 0; a < mixture->count; a++)
            *next++ = hmp_gaussian_mean(hmp_term_of(mixture, a), shape, i, 0);
    }
    return points;
}

// How far the line falls below the lower of the highest places on either side, in nats.
static double deepest_dip(double start, const double *stops, double end) {
    double after[STOPS], deepest = 0;
    for (int stop = STOPS - 1; stop >= 0; stop--) {
        after[stop] = end;
        end = fmax(end, stops[stop]);
    }
    for (int stop = 0; stop < STOPS; stop++) {
        deepest = fmax(deepest, fmin(start, after[stop]) - stops[stop]);
        start = fmax(start, stops[stop]);
    }
    return deepest;
}

static void absorb_light_peaks(const hmp_density *mixture, hmp_index *sets, hmp_arena *arena) {
    double *weights = HMP_ZEROED(arena, double, mixture->count);
    for (hmp_index k = 0; k < mixture->count; k++) weights[hmp_sets_leader(sets, k)] += mixture->weights[k];
    const hmp_index heaviest = (hmp_index)hmp_heaviest(weights, (size_t)mixture->count);
    for (hmp_index k = 0; k < mixture->count; k++)
        if (sets[k] == k && weights[k] < HMP_LIGHTEST_MODE) hmp_sets_join(sets, k, heaviest);
}

// Each term climbs to just one higher term, so that one which lies in a valley does not join the peaks on both sides.
static hmp_groups find_peaks(const hmp_density *mixture, hmp_arena *arena) {
    const hmp_index terms = mixture->count, count = terms * (terms - 1) / 2 * STOPS + terms;
    double *logs = HMP_NEW(arena, double, count);
    hmp_log_density_at(mixture, survey_points(mixture, count, arena), count, logs, arena);
    const double *heights = logs + count - terms;
    hmp_index *above = hmp_filled(arena, (size_t)terms, HMP_NONE);
    for (hmp_index a = 0; a < terms; a++)
        for (hmp_index b = 0; b < a; b++, logs += STOPS) {
            hmp_index low = heights[a] <= heights[b] ? a : b, high = a + b - low;
            if (deepest_dip(heights[a], logs, heights[b]) > -log(valley)) continue;
            if (above[low] == HMP_NONE || heights[high] > heights[above[low]]) above[low] = high;
        }
    hmp_groups groups = {.of = hmp_sets_new(terms, arena)};
    for (hmp_index k = 0; k < terms; k++)
        if (above[k] != HMP_NONE) hmp_sets_join(groups.of, k, above[k]);
    absorb_light_peaks(mixture, groups.of, arena);
    groups.count = hmp_sets_number(groups.of, terms);
    groups.leader = HMP_NEW(arena, hmp_index, groups.count);
    groups.weights = HMP_ZEROED(arena, double, groups.count);
    for (hmp_index k = 0; k < terms; k++) {
        groups.leader[groups.of[k]] = k;
        groups.weights[groups.of[k]] += mixture->weights[k];
    }
    return groups;
}

hmp_density hmp_find_modes(const hmp_density *density, hmp_index most, hmp_arena *arena) {
    hmp_density mixture = hmp_operations_of(density)->as_mixture(density, HMP_MAX(most, MOST_TERMS), arena);
    if (mixture.count == 1) return mixture;
    hmp_groups groups = find_peaks(&mixture, arena);
    hmp_pool peaks = hmp_pool_of(mixture.terms, mixture.size, mixture.count, arena);
    peaks = hmp_merge_groups(&peaks, mixture.weights, &groups, arena);
    const double *weights = groups.weights;
    if (peaks.count > most) peaks = hmp_shorten(&peaks, &weights, (hmp_likeness){0, most}, arena);
    hmp_index *order = HMP_NEW(arena, hmp_index, peaks.count);
    double *sorted = HMP_NEW(arena, double, peaks.count);
    for (hmp_index k = 0; k < peaks.count; k++) {
        hmp_index place = 0;
        for (hmp_index j = 0; j < peaks.count; j++) place += j < k ? weights[j] >= weights[k] : weights[j] > weights[k];
        order[place] = k;
        sorted[place] = weights[k];
    }
    peaks = hmp_pick(&peaks, order, peaks.count, arena);
    return (hmp_density){HMP_MIXTURE, mixture.size, peaks.count, sorted, hmp_pool_terms(&peaks, arena)};
}
