// Finds the boxes that meet, in time that grows with their number and not with its square.
#pragma once

#include "factor/geometry.h"
#include "model/scene/roster.h"

typedef HMP_LIST(hmp_link) hmp_links;

// Replaces the list's contents by each pair that meets, once, with a < b. The boxes must be finite.
void hmp_find_overlaps(const hmp_box *boxes, hmp_index count, hmp_links *found, hmp_arena *scratch);
