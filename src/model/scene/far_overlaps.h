// Finds the boxes that meet, when the ranks have them between them.
#pragma once

#include "model/scene/overlaps.h"

// Boxes meet only within a layer, such as a block of time.
typedef struct {
    int64_t layer;
    hmp_box box;
} hmp_layered_box;

// Records of one size, each of which starts with an hmp_layered_box.
typedef struct {
    void *items;
    hmp_index count;
    size_t size;
} hmp_boxed;

// Collective. Puts copies of other ranks' records after this rank's, in a new array, and replaces the list's contents
// by each pair that meets and has one of this rank's, once, with a < b.
void hmp_find_far_overlaps(const hmp_team *team, hmp_boxed *records, hmp_links *found, hmp_arena *arena);
