// Lines through beacons, from their first and second moments.

#include "solve/sites/beacons.h"

#include "base/dense.h"

#include <math.h>
#include <string.h>

enum { FEW_STEPS = 16 };
static const double hopeless = 50; // nats, against a mirror image

// Sums over a beacon for each site.
typedef struct {
    double count, origin[2], sum[2], squares[4];
} beacons;

// NULL if the site has none.
static const double *beacon_of(hmp_sites *sites, hmp_index number) {
    const hmp_index slot = hmp_site_numbered(sites, number).bank->shape.pinned_slot;
    if (slot == HMP_NONE || sites->part->graph.folded_axes != 2) return NULL;
    return sites->pinned[hmp_site_scope(sites, number).variables[slot]];
}

static void add_beacon(beacons *own, const double *point) {
    if (own->count++ == 0) memcpy(own->origin, point, sizeof own->origin);
    const double offset[] = {point[0] - own->origin[0], point[1] - own->origin[1]};
    for (int i = 0; i < 2; i++) own->sum[i] += offset[i];
    hmp_add_outer(own->squares, 1, offset, 2);
}

static beacons *find_beacons(hmp_sites *sites, hmp_pieces pieces, hmp_arena *arena) {
    beacons *all = HMP_ZEROED(arena, beacons, pieces.count);
    for (hmp_index number = 0; number < sites->count; number++) {
        const hmp_index piece = hmp_first_label(pieces.of, hmp_site_scope(sites, number));
        const double *point = beacon_of(sites, number);
        if (point && piece != HMP_NONE) add_beacon(&all[piece], point);
    }
    return all;
}

static bool has_line(const beacons *own) { return own->squares[0] + own->squares[3] > 0; }

// Where normal·x is `level`.
typedef struct {
    double normal[2], level;
    double variance; // of the beacons' distances from it
} line;

static line fit_line(beacons own) {
    hmp_add_outer(own.squares, -1 / own.count, own.sum, 2);
    const double *s = own.squares, angle = atan2(2 * s[1], s[0] - s[3]) / 2;
    line best = {{-sin(angle), cos(angle)}, .variance = (s[0] + s[3] - hypot(s[0] - s[3], 2 * s[1])) / (2 * own.count)};
    best.level = hmp_dot(best.normal, own.origin, 2) + hmp_dot(best.normal, own.sum, 2) / own.count;
    return best;
}

int *hmp_count_beacons(hmp_sites *sites, hmp_pieces pieces, hmp_arena *arena) {
    const beacons *all = find_beacons(sites, pieces, arena);
    int *found = HMP_NEW(arena, int, pieces.count);
    for (hmp_index piece = 0; piece < pieces.count; piece++)
        found[piece] = has_line(&all[piece]) ? 2 : all[piece].count > 0;
    return found;
}

void hmp_reflect(hmp_sites *sites, hmp_pieces pieces, const hmp_beliefs *point, hmp_arena *arena) {
    const beacons *all = find_beacons(sites, pieces, arena);
    for (hmp_index v = 0; v < sites->graph.variable_count; v++) {
        if (pieces.of[v] == HMP_NONE || !has_line(&all[pieces.of[v]])) continue;
        line mirror = fit_line(all[pieces.of[v]]);
        for (double *pair = point->values + point->start[v]; pair < point->values + point->start[v + 1]; pair += 2) {
            const double height = hmp_dot(mirror.normal, pair, 2) - mirror.level;
            for (int i = 0; i < 2; i++) pair[i] -= 2 * height * mirror.normal[i];
            mirror.level = 0; // what follows the position is its rates
        }
    }
}

// Some steps of one piece.
typedef struct {
    beacons seen;
    int steps;
    double blur; // the largest square of a range times its variance
} survey;

static void add_step(survey *own, hmp_sites *sites, hmp_index variable) {
    const hmp_buckets *on = &sites->by_variable;
    own->steps++;
    for (const hmp_index *site = on->items + on->start[variable]; site < on->items + on->start[variable + 1]; site++) {
        const hmp_factor factor = hmp_factor_at(&sites->part->graph, hmp_first_member(sites, *site));
        const double *point = beacon_of(sites, *site);
        if (!point || factor.group->gate || factor.group->answers || !factor.group->kind->radial) continue;
        const hmp_radial_form ring = factor.group->kind->radial(&factor);
        if (ring.shape != HMP_ON_RING) continue;
        add_beacon(&own->seen, point);
        own->blur = fmax(own->blur, ring.distance * ring.distance * ring.variance);
    }
}

// A mirror image is a mode of its own only if it is further from the line than the beacons are, at h. A range r to it
// is then out by 2 h² / r or more.
bool *hmp_find_trilaterated(hmp_sites *sites, hmp_pieces pieces, hmp_arena *arena) {
    bool *found = memset(HMP_NEW(arena, bool, pieces.count), true, (size_t)pieces.count * sizeof(bool));
    survey *surveys = HMP_ZEROED(arena, survey, pieces.count);
    for (hmp_index v = 0; v < sites->graph.variable_count; v++) {
        if (pieces.of[v] == HMP_NONE) continue;
        survey *own = &surveys[pieces.of[v]];
        add_step(own, sites, v);
        if (own->steps < FEW_STEPS) continue;
        found[pieces.of[v]] &=
            has_line(&own->seen) && 2 * own->seen.count * pow(fit_line(own->seen).variance, 2) > hopeless * own->blur;
        *own = (survey){0};
    }
    return found;
}
