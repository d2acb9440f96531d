// The space that a scene is solved in, and how the user's coordinates lie in it.
#pragma once

#include "model/scene/earth.h"

#include <stdbool.h>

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

// A point's coordinates, and the directions in this space that the user's two axes have there.
static inline hmp_spot hmp_place_in(const hmp_space *space, const double *point) {
    if (hmp_is_geographic(space)) return hmp_geographic_place(space, point);
    return (hmp_spot){point[0], point[1], {1, 0, 0}, {0, 1, 0}};
}
