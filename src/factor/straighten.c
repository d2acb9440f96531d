// Short walls are followed from end to end, as far as a junction or a free end. Each such line is then cut into chords,
// by the method of Douglas and Peucker, which finds its corners.

#include "factor/straighten.h"

#include "base/grouping.h"
#include "base/names.h"

#include <math.h>
#include <stdlib.h>

// End e is of scrap e / 2.
typedef struct {
    double tolerance;
    hmp_segments scraps, walls; // the short ones, and the outcome
    hmp_index *joint;           // of each end
    hmp_buckets ends_at;        // each joint
    HMP_LIST(hmp_place) line;
    HMP_LIST(size_t) stops; // places in the line that chords are still to reach, the nearest last
    bool *is_used;          // each scrap
} straightener;

static hmp_place place_of(const straightener *self, hmp_index end) {
    return end % 2 ? self->scraps.items[end / 2].to : self->scraps.items[end / 2].from;
}

// The end that meets this one, if just one does.
static hmp_index partner_of(const straightener *self, hmp_index end) {
    const hmp_index *start = self->ends_at.start + self->joint[end], *ends = self->ends_at.items + start[0];
    return start[1] - start[0] == 2 ? ends[ends[0] == end] : HMP_NONE;
}

static double square_distance(hmp_segment chord, hmp_place place) {
    hmp_place foot = hmp_nearest_on(chord, place);
    return (place.x - foot.x) * (place.x - foot.x) + (place.y - foot.y) * (place.y - foot.y);
}

// The place that strays farthest from a chord, or `first` if none strays too far. A slight liking for the middle keeps
// a long zigzag from being taken one tooth at a time.
static size_t find_corner(const straightener *self, size_t first, size_t last) {
    const hmp_segment chord = {self->line.items[first], self->line.items[last]};
    size_t corner = first;
    double farthest = self->tolerance * self->tolerance;
    for (size_t i = first + 1; i < last; i++) {
        double liking = 1 + 1e-3 * (double)HMP_MIN(i - first, last - i) / (double)(last - first);
        double square = liking * square_distance(chord, self->line.items[i]);
        if (square > farthest) farthest = square, corner = i;
    }
    return corner;
}

static void cut_line(straightener *self, size_t first, size_t last) {
    HMP_PUSH(self->stops, last);
    while (self->stops.count) {
        size_t stop = self->stops.items[self->stops.count - 1], corner = find_corner(self, first, stop);
        if (corner > first) {
            HMP_PUSH(self->stops, corner);
            continue;
        }
        HMP_PUSH(self->walls, (hmp_segment){self->line.items[first], self->line.items[stop]});
        first = stop;
        self->stops.count--;
    }
}

// A ring is listed on past its start, so that it can be cut from a corner to the same corner.
static void follow(straightener *self, hmp_index end) {
    if (self->is_used[end / 2]) return;
    self->line.count = 0;
    HMP_PUSH(self->line, place_of(self, end));
    for (; end != HMP_NONE && !self->is_used[end / 2]; end = partner_of(self, end ^ 1)) {
        self->is_used[end / 2] = true;
        HMP_PUSH(self->line, place_of(self, end ^ 1));
    }
    size_t scraps = self->line.count - 1, first = end == HMP_NONE ? 0 : find_corner(self, 0, scraps);
    for (size_t i = 1; i <= first; i++) HMP_PUSH(self->line, self->line.items[i]);
    cut_line(self, first, first + scraps);
}

static bool is_short(hmp_segment wall, double shortest) {
    double x = wall.to.x - wall.from.x, y = wall.to.y - wall.from.y;
    return x * x + y * y < shortest * shortest;
}

static void join_scraps(straightener *self, hmp_arena *scratch) {
    hmp_index end_count = 2 * (hmp_index)self->scraps.count;
    hmp_names joints = {0};
    self->joint = HMP_NEW(scratch, hmp_index, end_count);
    for (hmp_index end = 0; end < end_count; end++) {
        hmp_place place = place_of(self, end);
        self->joint[end] = hmp_names_add(&joints, &(hmp_place){place.x + 0.0, place.y + 0.0}, sizeof place); // -0 is 0
    }
    self->ends_at = hmp_bucket(self->joint, end_count, joints.count, scratch);
    self->is_used = HMP_ZEROED(scratch, bool, self->scraps.count);
    hmp_names_free(&joints);
    for (hmp_index end = 0; end < end_count; end++)
        if (partner_of(self, end) == HMP_NONE) follow(self, end);
    for (hmp_index end = 0; end < end_count; end += 2) follow(self, end); // what is left is rings
}

const hmp_wall_map *hmp_straighten_walls(const hmp_wall_map *map, double shortest, double tolerance, hmp_arena *arena) {
    size_t count = 0;
    const hmp_segment *walls = hmp_walls_of(map, &count);
    straightener self = {tolerance};
    for (size_t i = 0; i < count; i++)
        if (is_short(walls[i], shortest)) HMP_PUSH(self.scraps, walls[i]);
    if (self.scraps.count == 0) return map;
    for (size_t i = 0; i < count; i++)
        if (!is_short(walls[i], shortest)) HMP_PUSH(self.walls, walls[i]);
    hmp_arena scratch = {0};
    join_scraps(&self, &scratch);
    map = hmp_new_wall_map((const double(*)[4])self.walls.items, self.walls.count, arena);
    hmp_arena_free(&scratch);
    free(self.scraps.items);
    free(self.walls.items);
    free(self.line.items);
    free(self.stops.items);
    return map;
}
