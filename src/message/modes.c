// Finds the peaks of a density: terms of its mixture belong to one peak unless a valley lies between them.

#include "base/grouping.h"
#include "base/weights.h"
#include "message/merging.h"
#include "message/operations.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_TERMS = 16, STOPS = 7 };
// Between two peaks, the density falls below this share of the lower one.
static const double valley = 0.5;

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

// The lowest place on the line between two terms.
typedef struct {
    double height;
    hmp_index a, b;
} saddle;

static int compare_saddles(const void *left, const void *right) {
    const saddle *a = left, *b = right;
    if (a->height != b->height) return HMP_COMPARE(b->height, a->height);
    return a->a != b->a ? HMP_COMPARE(a->a, b->a) : HMP_COMPARE(a->b, b->b);
}

// Lets the water down. Where two islands meet they become one, unless the saddle lies far below the top of both.
static hmp_index *find_islands(const hmp_density *mixture, hmp_arena *arena) {
    const hmp_index terms = mixture->count, pairs = terms * (terms - 1) / 2, count = pairs * STOPS + terms;
    double *logs = HMP_NEW(arena, double, count), *tops = logs + count - terms;
    hmp_log_density_at(mixture, survey_points(mixture, count, arena), count, logs, arena);
    saddle *saddles = HMP_NEW(arena, saddle, pairs), *next = saddles;
    for (hmp_index a = 0; a < terms; a++)
        for (hmp_index b = 0; b < a; b++, next++) {
            *next = (saddle){fmin(tops[a], tops[b]), a, b};
            for (int stop = 0; stop < STOPS; stop++) next->height = fmin(next->height, *logs++);
        }
    qsort(saddles, (size_t)pairs, sizeof *saddles, compare_saddles);
    hmp_index *sets = hmp_sets_new(terms, arena);
    for (next = saddles; next < saddles + pairs; next++) {
        const hmp_index a = hmp_sets_leader(sets, next->a), b = hmp_sets_leader(sets, next->b);
        if (next->height < fmin(tops[a], tops[b]) + log(valley)) continue;
        hmp_sets_join(sets, a, b);
        tops[HMP_MIN(a, b)] = fmax(tops[a], tops[b]);
    }
    return sets;
}

static void absorb_light_peaks(const hmp_density *mixture, hmp_index *sets, hmp_arena *arena) {
    double *weights = HMP_ZEROED(arena, double, mixture->count);
    for (hmp_index k = 0; k < mixture->count; k++) weights[hmp_sets_leader(sets, k)] += mixture->weights[k];
    const hmp_index heaviest = (hmp_index)hmp_heaviest(weights, (size_t)mixture->count);
    for (hmp_index k = 0; k < mixture->count; k++)
        if (sets[k] == k && weights[k] < HMP_LIGHTEST_MODE) hmp_sets_join(sets, k, heaviest);
}

static hmp_groups find_peaks(const hmp_density *mixture, hmp_arena *arena) {
    const hmp_index terms = mixture->count;
    hmp_groups groups = {.of = find_islands(mixture, arena)};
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
