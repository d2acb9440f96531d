// The space that a scene is solved in, and how the user's coordinates lie in it.
#pragma once

#include "model/scene/earth.h"

#include <stdbool.h>

#define HMP_EARTH_DIAMETER (2 * 6371000.0)

typedef enum {
    HMP_ON_PLANE,
    HMP_ON_EARTH, // in Earth-centred space, with three axes
    HMP_ON_CHART, // on a stereographic chart of the Earth, for factors that need a plane
} hmp_space_kind;

typedef struct {
    hmp_space_kind kind;
    double centre[3]; // of a chart
    hmp_spot frame;   // there
} hmp_space;

static inline bool hmp_is_geographic(const hmp_space *space) { return space->kind != HMP_ON_PLANE; }
static inline int hmp_axes_of(const hmp_space *space) { return space->kind == HMP_ON_EARTH ? 3 : 2; }

// The chart that is centred under a point of Earth-centred space.
hmp_space hmp_chart_at(const double point[3]);

void hmp_geographic_point(const hmp_space *space, const double coordinates[2], double point[3]);
hmp_spot hmp_geographic_place(const hmp_space *space, const double *point);

// The point for x and y, or for longitude and latitude.
static inline void hmp_point_in(const hmp_space *space, const double coordinates[2], double point[3]) {
    point[0] = coordinates[0];
    point[1] = coordinates[1];
    point[2] = 0;
    if (hmp_is_geographic(space)) hmp_geographic_point(space, coordinates, point);
}

// How many of the space's metres one on the ground is, at a point or at the user's coordinates.
static inline double hmp_scale_of(const hmp_space *space, const double *point) {
    if (space->kind != HMP_ON_CHART) return 1;
    return 1 + (point[0] * point[0] + point[1] * point[1]) / (HMP_EARTH_DIAMETER * HMP_EARTH_DIAMETER);
}
static inline double hmp_scale_at(const hmp_space *space, const double coordinates[2]) {
    double point[3] = {0};
    if (space->kind == HMP_ON_CHART) hmp_geographic_point(space, coordinates, point);
    return hmp_scale_of(space, point);
}

// A point's coordinates, and the vectors whose products with a step in this space are its metres along the user's two
// axes.
static inline hmp_spot hmp_place_in(const hmp_space *space, const double *point) {
    if (hmp_is_geographic(space)) return hmp_geographic_place(space, point);
    return (hmp_spot){point[0], point[1], {1, 0, 0}, {0, 1, 0}};
}
