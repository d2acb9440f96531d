// A map of straight walls in the plane, with a spatial index. It is the context of the walled kinds of motion.
#pragma once

#include "base/memory.h"
#include "factor/geometry.h"

typedef struct hmp_wall_map hmp_wall_map;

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
