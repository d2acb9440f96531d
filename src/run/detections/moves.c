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
        if (isinf(square)) continue;
        found.to_next[found.count] = square;
        found.by_chance[found.count++] = nearest_in(detections, from->scan, from);
    }
    qsort(found.to_next, found.count, sizeof *found.to_next, hmp_compare_reals);
    qsort(found.by_chance, found.count, sizeof *found.by_chance, hmp_compare_reals);
    return found;
}

// Objects that move alike.
typedef struct {
    size_t near, chance; // how many samples of each sort are as short as their moves, or shorter
    double share;        // of the samples that slower objects have left; 0 if there are none
    double usual, fast;  // squares of their moves
} group;

// The clearest excess beyond the slower objects.
static group next_group(const samples *seen, const group *slower, double *shares) {
    const double left = (double)(seen->count - slower->near), scale = left / (double)(seen->count - slower->chance);
    group found = {0};
    double clearest = significant;
    for (size_t near = slower->near + 1, chance = slower->chance; near <= seen->count; near++) {
        while (chance < seen->count - 1 && seen->by_chance[chance] <= seen->to_next[near - 1]) chance++;
        const double count = (double)(near - slower->near), expected = scale * (double)(chance - slower->chance);
        const double clearness = (count - expected) / sqrt(count + expected);
        shares[near - 1] = (count - expected) / (left - expected);
        if (clearness <= clearest) continue;
        clearest = clearness;
        found = (group){near, chance, shares[near - 1]};
    }
    if (found.share == 0) return found;
    size_t at = slower->near;
    while (shares[at] < fmin(found.share / 2, 1.0 / 3)) at++;
    found.usual = seen->to_next[at];
    while (shares[at] < 0.9 * found.share) at++;
    found.fast = seen->to_next[at];
    return found;
}

hmp_moves hmp_survey_moves(const hmp_detections *detections, hmp_arena *scratch) {
    const samples seen = take_samples(detections, scratch);
    // Detections that are repeated to the last digit are of objects, but give no scale.
    group found = {0};
    while (found.near < seen.count && seen.to_next[found.near] == 0) found.near++;
    if (found.near == seen.count) return (hmp_moves){1e-4, 1e-4, 1};
    const double still = (double)found.near / (double)seen.count, *moved = seen.to_next + found.near;
    const double count = (double)(seen.count - found.near);
    double *shares = HMP_NEW(scratch, double, seen.count);
    found = next_group(&seen, &found, shares);
    // If none show, there are no more than chance could hide, and any still ones are best served by the least move.
    const double hidden = significant / sqrt(count), share = found.share > 0 ? found.share : hidden;
    const double quantile = still > hidden / 2 ? 0 : fmin(hidden, 1.0 / 3);
    const double usual = found.share > 0 ? found.usual : moved[(size_t)(count * quantile)];
    hmp_moves moves = {usual, usual, still + (1 - still) * share};
    for (; found.share > 0; found = next_group(&seen, &found, shares)) moves.fastest = found.fast;
    return moves;
}
