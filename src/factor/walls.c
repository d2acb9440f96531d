// The index of a wall map: a binary tree of boxes over the walls, which are sorted along a Z-order curve.

#include "factor/walls.h"

#include <math.h>
#include <stdlib.h>

enum { WALLS_IN_LEAF = 4, CURVE_BITS = 31 };

struct hmp_wall_map {
    size_t count, leaves;
    size_t leftmost; // leaf, as a node
    hmp_segment *walls;
    hmp_box *boxes; // the root is 1, the children of n are 2n and 2n + 1, and the leaves start at `leaves`
};

static const hmp_box nowhere = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};

typedef struct {
    uint64_t along_curve;
    const double *ends;
} ranked_wall;

static int compare_walls(const void *first, const void *second) {
    const ranked_wall *a = first, *b = second;
    if (a->along_curve != b->along_curve) return HMP_COMPARE(a->along_curve, b->along_curve);
    for (int i = 0; i < 4; i++)
        if (a->ends[i] != b->ends[i]) return HMP_COMPARE(a->ends[i], b->ends[i]);
    return 0;
}

// Moves bit i to 2i.
static uint64_t spaced(uint64_t bits) {
    for (int shift = 16; shift > 0; shift /= 2)
        bits = (bits | bits << shift) & UINT64_MAX / ((UINT64_C(1) << shift) + 1);
    return bits;
}

static uint64_t place_on_curve(hmp_segment wall, hmp_box all) {
    double scale = ldexp(1, CURVE_BITS - 1) / HMP_MAX(all.high.x - all.low.x, all.high.y - all.low.y);
    uint64_t x = (uint64_t)(((wall.from.x + wall.to.x) / 2 - all.low.x) * scale);
    uint64_t y = (uint64_t)(((wall.from.y + wall.to.y) / 2 - all.low.y) * scale);
    return spaced(x) | spaced(y) << 1;
}

static hmp_segment segment_of(const double *ends) { return (hmp_segment){{ends[0], ends[1]}, {ends[2], ends[3]}}; }

// Leaves out walls of no length, which stop nothing.
static void sort_walls(hmp_wall_map *map, const double (*walls)[4], size_t count, hmp_arena *scratch) {
    ranked_wall *ranked = HMP_NEW(scratch, ranked_wall, count);
    hmp_box all = nowhere;
    for (size_t i = 0; i < count; i++) {
        hmp_segment wall = segment_of(walls[i]);
        if (wall.from.x == wall.to.x && wall.from.y == wall.to.y) continue;
        ranked[map->count++] = (ranked_wall){.ends = walls[i]};
        all = hmp_join_boxes(all, hmp_box_around(wall, 0));
    }
    for (size_t i = 0; i < map->count; i++) ranked[i].along_curve = place_on_curve(segment_of(ranked[i].ends), all);
    qsort(ranked, map->count, sizeof *ranked, compare_walls);
    for (size_t i = 0; i < map->count; i++) map->walls[i] = segment_of(ranked[i].ends);
}

// The leaves of the deepest level come first.
static size_t first_wall_in(const hmp_wall_map *map, size_t leaf) {
    return (leaf + (leaf < map->leftmost ? map->leaves : 0) - map->leftmost) * WALLS_IN_LEAF;
}

static hmp_wall_map *index_walls(hmp_wall_map *map, hmp_arena *arena) {
    map->leaves = HMP_MAX((map->count + WALLS_IN_LEAF - 1) / WALLS_IN_LEAF, 1);
    for (map->leftmost = 1; map->leftmost < map->leaves;) map->leftmost *= 2;
    map->boxes = HMP_NEW(arena, hmp_box, 2 * map->leaves);
    for (size_t node = map->leaves; node < 2 * map->leaves; node++) {
        map->boxes[node] = nowhere;
        for (size_t first = first_wall_in(map, node), i = first; i < HMP_MIN(first + WALLS_IN_LEAF, map->count); i++)
            map->boxes[node] = hmp_join_boxes(map->boxes[node], hmp_box_around(map->walls[i], 0));
    }
    for (size_t node = map->leaves - 1; node > 0; node--)
        map->boxes[node] = hmp_join_boxes(map->boxes[2 * node], map->boxes[2 * node + 1]);
    return map;
}

hmp_wall_map *hmp_new_wall_map(const double (*walls)[4], size_t count, hmp_arena *arena) {
    hmp_wall_map *map = HMP_NEW(arena, hmp_wall_map, 1);
    *map = (hmp_wall_map){.walls = HMP_NEW(arena, hmp_segment, count)};
    hmp_arena scratch = {0};
    sort_walls(map, walls, count, &scratch);
    hmp_arena_free(&scratch);
    return index_walls(map, arena);
}

const hmp_segment *hmp_walls_of(const hmp_wall_map *map, size_t *count) {
    *count = map->count;
    return map->walls;
}

// The node that follows all of this one's descendants, or 0.
static size_t node_after(size_t node) {
    while (node & 1) node /= 2;
    return node ? node + 1 : 0;
}

// Walls `first` up to `end` are those of a leaf that meets the box.
typedef struct {
    hmp_box box;
    size_t node, first, end;
} leaf_search;

static bool next_leaf(const hmp_wall_map *map, leaf_search *search) {
    while (search->node) {
        size_t node = search->node;
        bool meets = hmp_boxes_meet(map->boxes[node], search->box);
        search->node = meets && node < map->leaves ? 2 * node : node_after(node);
        if (!meets || node < map->leaves) continue;
        search->first = first_wall_in(map, node);
        search->end = HMP_MIN(search->first + WALLS_IN_LEAF, map->count);
        return true;
    }
    return false;
}

bool hmp_few_walls_near(const hmp_wall_map *map, hmp_box box, size_t most, hmp_segments *found) {
    found->count = 0;
    for (leaf_search search = {box, 1}; found->count <= most && next_leaf(map, &search);)
        for (size_t i = search.first; i < search.end; i++)
            if (hmp_boxes_meet(hmp_box_around(map->walls[i], 0), box)) HMP_PUSH(*found, map->walls[i]);
    return found->count <= most;
}

void hmp_walls_near(const hmp_wall_map *map, hmp_box box, hmp_segments *found) {
    (void)hmp_few_walls_near(map, box, SIZE_MAX, found);
}

const hmp_wall_map *hmp_map_near(const hmp_wall_map *map, hmp_box box, hmp_arena *arena) {
    hmp_segments found = {0};
    hmp_walls_near(map, box, &found);
    if (found.count == 0) return NULL;
    hmp_wall_map near = {found.count, .walls = hmp_copy(arena, found.items, found.count, sizeof *found.items)};
    free(found.items);
    return index_walls(hmp_copy(arena, &near, 1, sizeof near), arena);
}

bool hmp_crosses_a_wall(const hmp_wall_map *map, hmp_segment move) {
    for (leaf_search search = {hmp_box_around(move, 0), 1}; next_leaf(map, &search);)
        for (size_t i = search.first; i < search.end; i++)
            if (hmp_crosses(move, map->walls[i])) return true;
    return false;
}
