// From the user's coordinates to a tangent plane, and back.

#include "model/scene/tangent_plane.h"

#include "base/dense.h"

hmp_tangent_plane hmp_plane_at(const hmp_space *space, const double coordinates[2]) {
    hmp_tangent_plane plane = {*space};
    hmp_point_in(space, coordinates, plane.origin);
    plane.spot = hmp_place_in(space, plane.origin);
    return plane;
}

// On the Earth, a place is projected from the centre, since hmp_place_in goes back that way.
void hmp_offset_of(const hmp_tangent_plane *plane, const double coordinates[2], double offset[2]) {
    const double *east = plane->spot.east, *north = plane->spot.north;
    double point[3], up[3];
    hmp_point_in(&plane->space, coordinates, point);
    for (int i = 0; i < 3; i++) up[i] = hmp_up_along(&plane->spot, i);
    const double height = hmp_dot(plane->origin, up, 3);
    const double scale = hmp_is_geographic(&plane->space) ? height / fmax(hmp_dot(point, up, 3), 1) : 1;
    for (int i = 0; i < 3; i++) point[i] = scale * point[i] - plane->origin[i];
    offset[0] = hmp_dot(point, east, 3);
    offset[1] = hmp_dot(point, north, 3);
}

void hmp_coordinates_of(const hmp_tangent_plane *plane, const double offset[2], double coordinates[2]) {
    double point[3];
    for (int i = 0; i < 3; i++)
        point[i] = plane->origin[i] + offset[0] * plane->spot.east[i] + offset[1] * plane->spot.north[i];
    const hmp_spot spot = hmp_place_in(&plane->space, point);
    coordinates[0] = spot.longitude;
    coordinates[1] = spot.latitude;
}
