// The draws of one position: one from each of several runs of a sampler, which go side by side in vector lanes.
#pragma once

#include "base/kernel.h"
#include "factor/walls.h"

// Draws are kept as offsets from an origin nearby, so single precision is enough however large the map.
typedef struct {
    _Alignas(64) float x[HMP_LANES];
    float y[HMP_LANES];
} hmp_cloud;

// What changes seldom about a cloud. Variances are on each axis.
typedef struct {
    hmp_place origin;
    float spread;       // the variance of its draws; INFINITY if nothing says where it is
    float first_spread; // and of those that it started with
    float travel;       // the variance of where a draw may soon be; 0 if it is pinned
} hmp_outline;

// Clouds are numbered by their places: those of this rank, and then its ghosts, which are copies of other ranks'.
typedef struct {
    const hmp_cloud *own, *ghosts;
    hmp_index own_count;
} hmp_clouds;

HMP_INLINE const hmp_cloud *hmp_cloud_at(const hmp_clouds *clouds, hmp_index place) {
    return place < clouds->own_count ? clouds->own + place : clouds->ghosts + (place - clouds->own_count);
}

HMP_INLINE float hmp_clamp_float(float value, float least, float most) {
    float raised = value > least ? value : least;
    return raised < most ? raised : most;
}

// Halving gives the same bits at every vector width, which a reduction that the compiler arranges does not.
HMP_INLINE float hmp_lane_mean(const float *values) {
    float half[HMP_LANES / 2], quarter[HMP_LANES / 4];
    HMP_EACH_LANE(lane, HMP_LANES / 2) half[lane] = values[lane] + values[lane + HMP_LANES / 2];
    HMP_EACH_LANE(lane, HMP_LANES / 4) quarter[lane] = half[lane] + half[lane + HMP_LANES / 4];
    _Static_assert(HMP_LANES == 16, "four sums are left");
    return ((quarter[0] + quarter[2]) + (quarter[1] + quarter[3])) / HMP_LANES;
}

// Clouds are searched this many at a time.
enum { HMP_BLOCK = 16 };

// The box around the draws of some variables, widened by `reach` standard deviations of their travel.
hmp_box hmp_box_of_clouds(const hmp_cloud *clouds, const hmp_outline *outlines, const hmp_index *variables, int count,
                          double reach);
