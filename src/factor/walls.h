// A map of straight walls in the plane, with a spatial index. It is the context of the walled kinds of motion.
#pragma once

#include "base/memory.h"

typedef struct hmp_wall_map hmp_wall_map;

typedef struct {
    double x, y;
} hmp_place;

typedef struct {
    hmp_place from, to;
} hmp_segment;

typedef struct {
    hmp_place low, high;
} hmp_box;

typedef HMP_LIST(hmp_segment) hmp_segments;

// Each wall is x1, y1, x2, y2. They are copied, and may touch, cross or repeat one another.
hmp_wall_map *hmp_new_wall_map(const double (*walls)[4], size_t count, hmp_arena *arena);
// Those that have any length, in an order that does not depend on the one that they came in.
const hmp_segment *hmp_walls_of(const hmp_wall_map *map, size_t *count);

// Replaces the list's contents by the walls whose bounding boxes meet `box`.
void hmp_walls_near(const hmp_wall_map *map, hmp_box box, hmp_segments *found);
// The same, but it gives up, and returns false, once it has more than `most`.
bool hmp_few_walls_near(const hmp_wall_map *map, hmp_box box, size_t most, hmp_segments *found);
// A map of just those walls, which is quicker for many questions about one place. NULL if there are none.
const hmp_wall_map *hmp_map_near(const hmp_wall_map *map, hmp_box box, hmp_arena *arena);
bool hmp_crosses_a_wall(const hmp_wall_map *map, hmp_segment move);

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

// Positive if the place lies to the left of the segment's line. It is the distance times the segment's length.
static inline double hmp_side_of(hmp_segment line, hmp_place place) {
    return (line.to.x - line.from.x) * (place.y - line.from.y) - (line.to.y - line.from.y) * (place.x - line.from.x);
}

// A move may start or end on a wall. It may not slip through the point where two walls meet.
static inline bool hmp_crosses(hmp_segment move, hmp_segment wall) {
    return (hmp_side_of(wall, move.from) * hmp_side_of(wall, move.to) < 0) &
           (hmp_side_of(move, wall.from) * hmp_side_of(move, wall.to) <= 0);
}
