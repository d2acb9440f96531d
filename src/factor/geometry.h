// Places, segments and boxes in the plane.
#pragma once

#include "base/elementary.h"
#include "base/types.h"

typedef struct {
    double x, y;
} hmp_place;

typedef struct {
    hmp_place from, to;
} hmp_segment;

typedef struct {
    hmp_place low, high;
} hmp_box;

// The segment's bounding box, widened on every side.
static inline hmp_box hmp_box_around(hmp_segment segment, double margin) {
    hmp_place a = segment.from, b = segment.to;
    return (hmp_box){{HMP_MIN(a.x, b.x) - margin, HMP_MIN(a.y, b.y) - margin},
                     {HMP_MAX(a.x, b.x) + margin, HMP_MAX(a.y, b.y) + margin}};
}

static inline hmp_box hmp_join_boxes(hmp_box a, hmp_box b) {
    return (hmp_box){{HMP_MIN(a.low.x, b.low.x), HMP_MIN(a.low.y, b.low.y)},
                     {HMP_MAX(a.high.x, b.high.x), HMP_MAX(a.high.y, b.high.y)}};
}

static inline bool hmp_boxes_meet(hmp_box a, hmp_box b) {
    return a.low.x <= b.high.x && b.low.x <= a.high.x && a.low.y <= b.high.y && b.low.y <= a.high.y;
}

static inline hmp_place hmp_place_along(hmp_segment wall, double share) {
    return (hmp_place){wall.from.x + share * (wall.to.x - wall.from.x),
                       wall.from.y + share * (wall.to.y - wall.from.y)};
}

// The place on the segment that is nearest to another.
static inline hmp_place hmp_nearest_on(hmp_segment segment, hmp_place place) {
    const double x = segment.to.x - segment.from.x, y = segment.to.y - segment.from.y;
    const double share = ((place.x - segment.from.x) * x + (place.y - segment.from.y) * y) / (x * x + y * y);
    return hmp_place_along(segment, hmp_clamp(share, 0, 1));
}

// Positive if the place lies to the left of the segment's line. It is the distance times the segment's length.
static inline double hmp_side_of(hmp_segment line, hmp_place place) {
    return (line.to.x - line.from.x) * (place.y - line.from.y) - (line.to.y - line.from.y) * (place.x - line.from.x);
}

// A move may start or end on a wall. It may not slip through the point where two walls meet.
static inline bool hmp_crosses(hmp_segment move, hmp_segment wall) {
    return (hmp_side_of(wall, move.from) * hmp_side_of(wall, move.to) < 0) &
           (hmp_side_of(move, wall.from) * hmp_side_of(move, wall.to) <= 0);
}
