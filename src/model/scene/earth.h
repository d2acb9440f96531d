// Places on the WGS 84 ellipsoid, as points in Earth-centred space. Geographic tracks are solved there, so they need
// no projection, and the date line and the poles are not special.
#pragma once

// A place, and the unit vectors of its horizontal plane.
typedef struct {
    double longitude, latitude; // degrees
    double east[3], north[3];
} hmp_spot;

// One component of the direction that is up there.
static inline double hmp_up_along(const hmp_spot *spot, int axis) {
    const int next = (axis + 1) % 3, last = (axis + 2) % 3;
    return spot->east[next] * spot->north[last] - spot->east[last] * spot->north[next];
}

// In metres.
void hmp_earth_point(double longitude, double latitude, double point[3]);
// The place on the line from the centre through `point`.
hmp_spot hmp_earth_place(const double point[3]);
// Where the line from `start` along `direction` leaves the Earth.
void hmp_earth_exit(const double start[3], const double direction[3], double point[3]);
