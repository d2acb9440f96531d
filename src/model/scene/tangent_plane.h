// The plane that touches a scene's space at one place, in metres east and north of it.
#pragma once

#include "model/scene/space.h"

typedef struct {
    hmp_space space;
    double origin[3];
    hmp_spot spot;
} hmp_tangent_plane;

hmp_tangent_plane hmp_plane_at(const hmp_space *space, const double coordinates[2]);
void hmp_offset_of(const hmp_tangent_plane *plane, const double coordinates[2], double offset[2]);
void hmp_coordinates_of(const hmp_tangent_plane *plane, const double offset[2], double coordinates[2]);
