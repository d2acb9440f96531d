// Where robots roughly were, with no guess to go on.
#pragma once

#include "graph/beliefs.h"
#include "model/poses/robots.h"

// Sets every pose of a point whose calibrations are zero. A robot that nothing places is held at the origin, and is
// adrift unless there is no map, and it is the first.
void hmp_start_robots(const hmp_robots *robots, const hmp_beliefs *point, hmp_arena *scratch);
