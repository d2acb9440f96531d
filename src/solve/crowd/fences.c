// A wall has no gradient, so each draw of a run is given the side of the wall that it belongs on. Straying from that
// side meets a ramp, and changing sides pays a toll, which falls to nothing at an open end and so leads to a door. The
// cheapest sides are found by a pass along the run and one back.
//
// A ramp alone would keep a random walk well away from the wall, as if those that touched it died. Moves are drawn
// again instead, so there is a shallow well before the ramp. Lengths are in grains, which are a little over one step.

#include "solve/crowd/fences.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// For this ramp and width, the depth makes the walk's leading eigenvalue 1, so that it fills a room evenly, and the
// setback gives the room its true area.
static const float ramp = 0.6F, well_width = 2, well_depth = 0.162F, setback = 0.29F;
static const float ramp_length = 5;   // beyond which its force grows no more
static const float highest_toll = 30; // nats
static const float solid_toll = 4;    // where the toll is less, the ramp and the well fade with it
static const float overhang = 1.5F;   // past an end that meets another wall, which seals the corner
static const double travel_reach = 2; // standard deviations

struct hmp_fence {
    hmp_index first, count;
    float along[2]; // the wall's direction
    float half_length;
    bool is_closed[2]; // at each end
    bool has_well;
};

struct hmp_fence_post {
    float across, along; // where the variable's origin is, from the middle of the wall
    float per_grain;
    float weight; // the step's variance in square grains, shared among walls that lie on each other
};

// Walls need be no sharper than a fraction of what is known of a position, and softer ones let the draws move faster.
static float grain_of(float step_variance, float spread) {
    return sqrtf(HMP_MAX(2 * step_variance, spread / 50) + 1e-12F);
}

double hmp_fence_stiffness(float step_variance, float spread) {
    double grain = grain_of(step_variance, spread);
    return ramp * step_variance / (grain * grain * grain * grain);
}

typedef struct {
    hmp_place middle, along;
    double half_length;
} frame;

static frame frame_of(hmp_segment wall) {
    double x = wall.to.x - wall.from.x, y = wall.to.y - wall.from.y, length = sqrt(x * x + y * y);
    return (frame){{wall.from.x + x / 2, wall.from.y + y / 2}, {x / length, y / length}, length / 2};
}

// x is along the wall, and y across it.
static hmp_place seen_from(const frame *wall, hmp_place place) {
    double x = place.x - wall->middle.x, y = place.y - wall->middle.y;
    return (hmp_place){wall->along.x * x + wall->along.y * y, wall->along.x * y - wall->along.y * x};
}

static double distance_from(const frame *wall, hmp_place place) {
    hmp_place seen = seen_from(wall, place);
    double past = HMP_MAX(fabs(seen.x) - wall->half_length, 0);
    return sqrt(past * past + seen.y * seen.y);
}

// The variables from `first` up to `end` that come near a wall.
typedef struct {
    hmp_segment wall;
    hmp_index first, end;
} approach;

typedef struct {
    const hmp_walled_chain *chain;
    const hmp_cloud *clouds;
    const hmp_outline *outlines;
    hmp_segments walls;
    HMP_LIST(approach) approaches;
} search;

static float grain_at(const search *self, hmp_index variable) {
    return grain_of(self->chain->step_variance[variable], self->outlines[variable].spread);
}

HMP_INLINE bool is_near(const search *self, const frame *wall, hmp_index variable) {
    const hmp_cloud *cloud = &self->clouds[variable];
    hmp_place origin = seen_from(wall, self->outlines[variable].origin);
    float reach = well_width * grain_at(self, variable) + (float)travel_reach * sqrtf(self->outlines[variable].travel);
    float c = (float)wall->along.x, s = (float)wall->along.y, half_length = (float)wall->half_length;
    int near = 0;
    for (int lane = 0; lane < HMP_LANES; lane++) {
        float along = c * cloud->x[lane] + s * cloud->y[lane] + (float)origin.x;
        float across = c * cloud->y[lane] - s * cloud->x[lane] + (float)origin.y;
        near |= HMP_MAX(fabsf(along) - half_length, fabsf(across)) < reach;
    }
    return near;
}

HMP_KERNEL static void search_block(search *self, hmp_index first, int count) {
    hmp_index variables[HMP_BLOCK];
    float grain = 0;
    for (int i = 0; i < count; i++) {
        variables[i] = first + i;
        grain = fmaxf(grain, grain_at(self, first + i));
    }
    hmp_box box = hmp_box_of_clouds(self->clouds, self->outlines, variables, count, travel_reach);
    hmp_walls_near(self->chain->map, hmp_box_around((hmp_segment){box.low, box.high}, well_width * grain),
                   &self->walls);
    for (size_t w = 0; w < self->walls.count; w++) {
        approach found = {self->walls.items[w], first, first + count};
        frame wall = frame_of(found.wall);
        if (wall.half_length == 0) continue;
        while (found.first < found.end && !is_near(self, &wall, found.first)) found.first++;
        while (found.first < found.end && !is_near(self, &wall, found.end - 1)) found.end--;
        if (found.first < found.end) HMP_PUSH(self->approaches, found);
    }
}

static int compare_walls(hmp_segment a, hmp_segment b) {
    const double these[] = {a.from.x, a.from.y, a.to.x, a.to.y}, those[] = {b.from.x, b.from.y, b.to.x, b.to.y};
    for (int i = 0; i < 4; i++)
        if (these[i] != those[i]) return HMP_COMPARE(these[i], those[i]);
    return 0;
}

static int compare_approaches(const void *first, const void *second) {
    const approach *a = first, *b = second;
    int order = compare_walls(a->wall, b->wall);
    return order ? order : HMP_COMPARE(a->first, b->first);
}

// Whether another wall touches this end, and leads somewhere else.
static bool is_closed(search *self, const frame *wall, hmp_place end, double grain) {
    hmp_walls_near(self->chain->map, hmp_box_around((hmp_segment){end, end}, grain / 4), &self->walls);
    for (const hmp_segment *other = self->walls.items; other < self->walls.items + self->walls.count; other++) {
        frame touching = frame_of(*other);
        if (distance_from(&touching, end) < grain / 4 &&
            fmax(distance_from(wall, other->from), distance_from(wall, other->to)) > grain)
            return true;
    }
    return false;
}

// How many different walls run side by side at the foot of `place`, as the two faces of a thick one do.
static int count_layers(search *self, const frame *wall, hmp_place place, double grain) {
    double along = fmax(fmin(seen_from(wall, place).x, 0.99 * wall->half_length), -0.99 * wall->half_length);
    hmp_place foot = {wall->middle.x + along * wall->along.x, wall->middle.y + along * wall->along.y};
    hmp_walls_near(self->chain->map, hmp_box_around((hmp_segment){foot, foot}, grain), &self->walls);
    int layers = 0;
    for (size_t i = 0; i < self->walls.count; i++) {
        frame other = frame_of(self->walls.items[i]);
        hmp_place seen = seen_from(&other, foot);
        bool is_new = fabs(other.along.x * wall->along.x + other.along.y * wall->along.y) > 0.9 &&
                      fabs(seen.x) < other.half_length && fabs(seen.y) < grain;
        for (size_t j = 0; j < i; j++) is_new &= compare_walls(self->walls.items[i], self->walls.items[j]) != 0;
        layers += is_new;
    }
    return HMP_MAX(layers, 1);
}

static void add_run(hmp_fences *fences, search *self, approach run) {
    frame wall = frame_of(run.wall);
    hmp_index middle = run.first + (run.end - run.first) / 2;
    double grain = grain_at(self, middle);
    float layers = (float)count_layers(self, &wall, self->outlines[middle].origin, grain);
    struct hmp_fence fence = {
        run.first,
        run.end - run.first,
        {(float)wall.along.x, (float)wall.along.y},
        (float)wall.half_length,
        {is_closed(self, &wall, run.wall.from, grain), is_closed(self, &wall, run.wall.to, grain)},
        self->chain->is_random_walk};
    if (self->chain->skips_open_walls && !(fence.is_closed[0] && fence.is_closed[1])) return;
    HMP_PUSH(fences->runs, fence);
    fences->longest = HMP_MAX(fences->longest, fence.count);
    for (hmp_index variable = run.first; variable < run.end; variable++) {
        hmp_place origin = seen_from(&wall, self->outlines[variable].origin);
        float per_grain = 1 / grain_at(self, variable);
        HMP_PUSH(fences->posts,
                 (struct hmp_fence_post){(float)origin.y, (float)origin.x, per_grain,
                                         self->chain->step_variance[variable] * per_grain * per_grain / layers});
    }
}

void hmp_find_fences(hmp_fences *fences, const hmp_walled_chain *chain, const hmp_cloud *clouds,
                     const hmp_outline *outlines) {
    search self = {chain, clouds, outlines};
    for (hmp_index done = 0; done < chain->count; done += HMP_BLOCK)
        search_block(&self, chain->first + done, HMP_MIN(HMP_BLOCK, chain->count - done));
    approach *found = self.approaches.items;
    if (found) qsort(found, self.approaches.count, sizeof *found, compare_approaches);
    for (size_t i = 0; i < self.approaches.count;) {
        approach run = found[i++];
        while (i < self.approaches.count && found[i].first <= run.end && compare_walls(found[i].wall, run.wall) == 0)
            run.end = found[i++].end;
        add_run(fences, &self, run);
    }
    free(self.walls.items);
    free(self.approaches.items);
}

void hmp_clear_fences(hmp_fences *fences) { fences->runs.count = fences->posts.count = 0; }

void hmp_fences_free(hmp_fences *fences) {
    free(fences->runs.items);
    free(fences->posts.items);
}

// What the pass along a run leaves for the pass back, at one variable.
typedef struct {
    _Alignas(64) float across[HMP_LANES]; // in grains
    float toll[HMP_LANES];                // for having changed sides since the variable before
    float lure[HMP_LANES];                // the force along the wall, if it has
    float well[HMP_LANES];                // how much of the well is here
    float lead[HMP_LANES];                // how much cheaper the run so far is if it ends on the positive side
} trace;

// Given constant bounds, gcc makes a clamp of comparisons and blends, and not of one minimum and one maximum.
typedef struct {
    float zero, one, highest_toll, ramp_length;
} bounds;
static const volatile bounds unknown_to_the_compiler = {0, 1, highest_toll, ramp_length};

HMP_INLINE void pass_along(const struct hmp_fence *fence, const struct hmp_fence_post *posts, float rate,
                           const hmp_cloud *clouds, trace *restrict traces) {
    const float c = fence->along[0], s = fence->along[1];
    const bounds most = unknown_to_the_compiler;
    const float *lead = (const float[HMP_LANES]){0};
    float slope[2], bonus[2];
    for (int end = 0; end < 2; end++) {
        slope[end] = fence->is_closed[end] ? highest_toll : rate;
        bonus[end] = fence->is_closed[end] ? overhang : 0;
    }
    const float lure_back = fence->is_closed[0] ? 0 : -rate, lure_on = fence->is_closed[1] ? 0 : rate;
    for (hmp_index i = 0; i < fence->count; lead = traces[i++].lead) {
        const struct hmp_fence_post post = posts[i];
        const float half = fence->half_length * post.per_grain, stiffness = post.weight * ramp;
        HMP_EACH_LANE(lane, HMP_LANES) {
            float along = (c * clouds[i].x[lane] + s * clouds[i].y[lane] + post.along) * post.per_grain;
            float across = (c * clouds[i].y[lane] - s * clouds[i].x[lane] + post.across) * post.per_grain;
            float low = (half + bonus[0] + along) * slope[0], high = (half + bonus[1] - along) * slope[1];
            float toll = hmp_clamp_float(HMP_MIN(low, high), most.zero, most.highest_toll);
            float depth = hmp_clamp_float(across, -most.ramp_length, most.ramp_length);
            float gain = stiffness * depth * (fabsf(across) - fabsf(depth) / 2 + setback);
            traces[i].lead[lane] = hmp_clamp_float(lead[lane], -toll, toll) + gain;
            traces[i].across[lane] = across;
            traces[i].toll[lane] = toll;
            float lure = low < high ? lure_back : lure_on;
            lure = toll > most.zero ? lure : 0;
            traces[i].lure[lane] = toll < most.highest_toll ? lure : 0;
            traces[i].well[lane] = hmp_clamp_float(half - fabsf(along) + 0.5F, most.zero, most.one);
        }
    }
}

HMP_INLINE void pass_back(const struct hmp_fence *fence, const struct hmp_fence_post *posts,
                          const trace *restrict traces, hmp_cloud *forces) {
    const float c = fence->along[0], s = fence->along[1], pull = fence->has_well ? 6 * well_depth / well_width : 0;
    const bounds most = unknown_to_the_compiler;
    float side[HMP_LANES];
    HMP_EACH_LANE(lane, HMP_LANES) side[lane] = traces[fence->count - 1].lead[lane] > 0 ? 1 : -1;
    for (hmp_index i = fence->count - 1; i >= 0; i--) {
        const trace *at = &traces[i], *before = &traces[HMP_MAX(i - 1, 0)];
        const float scale = posts[i].per_grain, weight = scale * posts[i].weight;
        HMP_EACH_LANE(lane, HMP_LANES) {
            float clearance = side[lane] * at->across[lane] - setback;
            float in_well = hmp_clamp_float(clearance * (1 / well_width), most.zero, most.one);
            float outward = ramp * hmp_clamp_float(-clearance, most.zero, most.ramp_length) -
                            pull * at->well[lane] * in_well * (1 - in_well);
            float across = side[lane] * weight * HMP_MIN(at->toll[lane] * (1 / solid_toll), most.one) * outward;
            bool has_crossed = side[lane] * before->lead[lane] < -at->toll[lane];
            float along = has_crossed ? scale * at->lure[lane] : 0;
            side[lane] = has_crossed ? -side[lane] : side[lane];
            forces[i].x[lane] += c * along - s * across;
            forces[i].y[lane] += s * along + c * across;
        }
    }
}

HMP_KERNEL void hmp_pull_fences(const hmp_fences *fences, float rate, const hmp_cloud *clouds, hmp_cloud *forces,
                                hmp_arena *scratch) {
    hmp_arena mark = *scratch;
    trace *traces = HMP_NEW(scratch, trace, fences->longest);
    const struct hmp_fence_post *posts = fences->posts.items;
    for (size_t i = 0; i < fences->runs.count; i++) {
        const struct hmp_fence *fence = &fences->runs.items[i];
        pass_along(fence, posts, rate, clouds + fence->first, traces);
        pass_back(fence, posts, traces, forces + fence->first);
        posts += fence->count;
    }
    hmp_arena_rewind(scratch, mark);
}
