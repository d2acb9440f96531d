// Seen from the start of a move, each visible piece of wall casts a shadow, and the move is free unless it ends in one.
// A shadow has three straight edges, so its Gaussian mass is a sum of Owen's T functions.
//
// Places are measured from the start, in standard deviations, and each wall has the start on its left.

#include "factor/shadows.h"

#include <stdlib.h>

#include "base/elementary.h"
#include "factor/plane.h"

static const hmp_place start = {0, 0};

static double upper_tail(double x) { return x > 8 ? 0 : erfc(x * M_SQRT1_2) / 2; }

// Owen's T(h, slope), for a slope of at most 1.
HMP_KERNEL static double narrow_sector(double h, double slope) {
    double term[HMP_NODE_COUNT], sum = 0;
    HMP_EACH_LANE(k, HMP_NODE_COUNT) {
        double secant_squared = 1 + slope * slope * hmp_nodes[k].place * hmp_nodes[k].place;
        term[k] = hmp_nodes[k].weight * hmp_exp(-h * h / 2 * secant_squared) / secant_squared;
    }
    for (int k = 0; k < HMP_NODE_COUNT; k++) sum += term[k];
    return sum * slope / (2 * M_PI);
}

// The mass behind a line at distance h from the mean, from the foot of the perpendicular to a signed length along it.
static double behind_line(double h, double tail, double along) {
    double length = fabs(along);
    if (length > HMP_WALL_REACH) return copysign(tail / 2, along);
    if (length <= h) return length > 0 ? copysign(narrow_sector(h, length / h), along) : 0;
    double far_tail = upper_tail(length);
    return copysign((tail + far_tail) / 2 - tail * far_tail - narrow_sector(length, h / length), along);
}

// The whole part is kept apart, so that a chance near 0 keeps its digits.
typedef struct {
    hmp_place mean;
    int whole;
    double fraction;
} blocked_mass;

// A convex region's mass is 1 if it holds the mean, less what lies behind each edge that has the mean on its inner
// side, plus what lies behind the others. Returns whether the mean is on the inner side, which is the right if `turn`
// is 1.
static bool add_edge(blocked_mass *mass, hmp_segment edge, double turn, bool is_endless) {
    double dx = edge.to.x - edge.from.x, dy = edge.to.y - edge.from.y, length = sqrt(dx * dx + dy * dy);
    double outward = turn * hmp_side_of(edge, mass->mean) / length, h = fabs(outward), tail = upper_tail(h);
    double first = ((edge.from.x - mass->mean.x) * dx + (edge.from.y - mass->mean.y) * dy) / length;
    double behind = behind_line(h, tail, is_endless ? INFINITY : first + length) - behind_line(h, tail, first);
    mass->fraction += outward > 0 ? behind : -behind;
    return outward <= 0;
}

static hmp_segment ray_beyond(hmp_place place) { return (hmp_segment){place, {2 * place.x, 2 * place.y}}; }

static void add_shadow(blocked_mass *mass, hmp_segment wall, hmp_shadow_span visible) {
    if (visible.high - visible.low < 1e-12) return;
    hmp_segment piece = {hmp_place_along(wall, visible.low), hmp_place_along(wall, visible.high)};
    bool holds_mean = add_edge(mass, piece, 1, false);
    if (mass->mean.x == 0 && mass->mean.y == 0) return; // the other edges point at the mean, and hide nothing
    holds_mean &= add_edge(mass, ray_beyond(piece.from), -1, true);
    holds_mean &= add_edge(mass, ray_beyond(piece.to), 1, true);
    mass->whole += holds_mean;
}

// Narrows the span to where a linear function, with these values at 0 and 1, is positive.
static bool clip(hmp_shadow_span *span, double first, double last) {
    if (first <= 0 && last <= 0) return false;
    if (first < 0) span->low = HMP_MAX(span->low, first / (first - last));
    if (last < 0) span->high = HMP_MIN(span->high, first / (first - last));
    return span->low < span->high;
}

// Where two walls lie on one another, the one that `wins_ties` hides the other.
static bool is_shaded(hmp_segment wall, hmp_segment by, bool wins_ties, hmp_shadow_span *span) {
    hmp_segment right = {start, by.from}, left = {by.to, start};
    double margin = (wins_ties ? 1e-9 : -1e-9) * hmp_side_of(by, start);
    *span = (hmp_shadow_span){0, 1};
    return clip(span, hmp_side_of(right, wall.from), hmp_side_of(right, wall.to)) &&
           clip(span, hmp_side_of(left, wall.from), hmp_side_of(left, wall.to)) &&
           clip(span, margin - hmp_side_of(by, wall.from), margin - hmp_side_of(by, wall.to));
}

static void add_visible_pieces(blocked_mass *mass, hmp_shadows *shadows, size_t number) {
    hmp_segment wall = shadows->walls.items[number];
    hmp_shadow_span span, *hidden = shadows->hidden.items;
    size_t count = 0;
    for (size_t other = 0; other < shadows->walls.count; other++) {
        if (other == number || !is_shaded(wall, shadows->walls.items[other], other < number, &span)) continue;
        if (span.low == 0 && span.high == 1) return;
        size_t place = count++;
        for (; place > 0 && hidden[place - 1].low > span.low; place--) hidden[place] = hidden[place - 1];
        hidden[place] = span;
    }
    double reached = 0;
    for (size_t i = 0; i < count; i++) {
        add_shadow(mass, wall, (hmp_shadow_span){reached, hidden[i].low});
        reached = HMP_MAX(reached, hidden[i].high);
    }
    add_shadow(mass, wall, (hmp_shadow_span){reached, 1});
}

static hmp_place measured_from(hmp_place origin, hmp_place place, double scale) {
    return (hmp_place){(place.x - origin.x) * scale, (place.y - origin.y) * scale};
}

double hmp_free_chance(const hmp_wall_map *map, hmp_segment expected, double sd, hmp_shadows *shadows) {
    hmp_segments *walls = &shadows->walls;
    hmp_walls_near(map, hmp_box_around(expected, HMP_WALL_REACH * sd), walls);
    size_t facing = 0;
    for (size_t i = 0; i < walls->count; i++) {
        double side = hmp_side_of(walls->items[i], expected.from);
        hmp_place a = measured_from(expected.from, walls->items[i].from, 1 / sd);
        hmp_place b = measured_from(expected.from, walls->items[i].to, 1 / sd);
        if (side != 0) walls->items[facing++] = side > 0 ? (hmp_segment){a, b} : (hmp_segment){b, a};
    }
    walls->count = facing;
    HMP_RESERVE(shadows->hidden, facing);
    blocked_mass mass = {measured_from(expected.from, expected.to, 1 / sd)};
    for (size_t i = 0; i < facing; i++) add_visible_pieces(&mass, shadows, i);
    return (1 - mass.whole) - mass.fraction;
}

void hmp_shadows_free(hmp_shadows *shadows) {
    free(shadows->walls.items);
    free(shadows->hidden.items);
}
