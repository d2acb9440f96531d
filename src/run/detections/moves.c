// In clutter, the nearest detection in the next scan is mostly there by chance. The nearest in a detection's own scan
// always is. So objects show as an excess of short distances of the first sort over those of the second.

#include "run/detections/moves.h"

#include "base/grouping.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SAMPLED = 50000 };
static const double significant = 4; // standard errors

// The square of the distance to the nearest other detection in a scan, which is sorted along x.
static double nearest_in(const hmp_detections *detections, hmp_index scan, const hmp_detection *from) {
    const hmp_detection *first = detections->items + detections->scan_start[scan], *middle = first;
    const hmp_detection *end = detections->items + detections->scan_start[scan + 1];
    HMP_BISECT(middle, end, at, at->value[0] < from->value[0]);
    double nearest = INFINITY;
    for (int side = -1; side <= 1; side += 2)
        for (ptrdiff_t i = middle - first - (side < 0); i >= 0 && i < end - first; i += side) {
            const double dx = first[i].value[0] - from->value[0], dy = first[i].value[1] - from->value[1];
            if (dx * dx >= nearest) break;
            if (first + i != from) nearest = fmin(nearest, dx * dx + dy * dy);
        }
    return nearest / (from->scale * from->scale);
}

// Sorted squares of distances, from the same detections.
typedef struct {
    double *to_next, *by_chance;
    size_t count;
} samples;

static samples take_samples(const hmp_detections *detections, hmp_arena *arena) {
    samples found = {HMP_NEW(arena, double, 2 * MOST_SAMPLED), HMP_NEW(arena, double, 2 * MOST_SAMPLED)};
    const hmp_index end = detections->scan_start[detections->scan_count - 1];
    for (hmp_index i = 0; i < end; i += HMP_MAX(1, end / MOST_SAMPLED)) {
        const hmp_detection *from = &detections->items[i];
        const double square = nearest_in(detections, from->scan + 1, from);
        if (square == 0 || isinf(square)) continue;
        found.to_next[found.count] = square;
        found.by_chance[found.count++] = nearest_in(detections, from->scan, from);
    }
    qsort(found.to_next, found.count, sizeof *found.to_next, hmp_compare_reals);
    qsort(found.by_chance, found.count, sizeof *found.by_chance, hmp_compare_reals);
    return found;
}

hmp_moves hmp_survey_moves(const hmp_detections *detections, hmp_arena *scratch) {
    const samples seen = take_samples(detections, scratch);
    if (seen.count == 0) return (hmp_moves){1e-4, 1};
    const double count = (double)seen.count;
    double *share = HMP_NEW(scratch, double, seen.count); // that moved no further than each distance
    double clearest = significant, all = 0;
    for (size_t near = 1, chance = 0; near <= seen.count; near++) {
        while (chance < seen.count - 1 && seen.by_chance[chance] <= seen.to_next[near - 1]) chance++;
        const double excess = (double)near - (double)chance, clearness = excess / sqrt((double)(near + chance));
        share[near - 1] = excess / (count - (double)chance);
        if (clearness <= clearest) continue;
        clearest = clearness;
        all = share[near - 1];
    }
    // If none show, there are no more than chance could hide.
    const double hidden = significant / sqrt(count);
    if (all == 0) return (hmp_moves){seen.to_next[(size_t)(count * fmin(hidden, 1.0 / 3))], hidden};
    size_t usual = 0;
    while (share[usual] < fmin(all / 2, 1.0 / 3)) usual++;
    return (hmp_moves){seen.to_next[usual], all};
}
