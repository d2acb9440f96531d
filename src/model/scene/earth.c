// Between longitude and latitude, and Earth-centred space.

#include "model/scene/earth.h"

#include <math.h>

static const double equatorial_radius = 6378137;
static const double eccentricity_squared = 6.69437999014132e-3;
static const double degree = M_PI / 180;

void hmp_earth_point(double longitude, double latitude, double point[3]) {
    double sine = sin(latitude * degree), cosine = cos(latitude * degree);
    double normal_radius = equatorial_radius / sqrt(1 - eccentricity_squared * sine * sine);
    point[0] = normal_radius * cosine * cos(longitude * degree);
    point[1] = normal_radius * cosine * sin(longitude * degree);
    point[2] = normal_radius * (1 - eccentricity_squared) * sine;
}

hmp_spot hmp_earth_place(const double point[3]) {
    double from_axis = sqrt(point[0] * point[0] + point[1] * point[1]);
    double cos_longitude = from_axis > 0 ? point[0] / from_axis : 1,
           sin_longitude = from_axis > 0 ? point[1] / from_axis : 0;
    double out = (1 - eccentricity_squared) * from_axis, up = point[2]; // the direction of the surface's normal
    double length = sqrt(out * out + up * up), cos_latitude = out / length, sin_latitude = up / length;
    return (hmp_spot){
        .longitude = atan2(sin_longitude, cos_longitude) / degree,
        .latitude = atan2(up, out) / degree,
        .east = {-sin_longitude, cos_longitude, 0},
        .north = {-sin_latitude * cos_longitude, -sin_latitude * sin_longitude, cos_latitude},
    };
}

void hmp_earth_exit(const double start[3], const double direction[3], double point[3]) {
    double a = 0, b = 0, c = -equatorial_radius * equatorial_radius; // a t² + 2 b t + c = 0
    for (int axis = 0; axis < 3; axis++) {
        double weight = axis < 2 ? 1 : 1 / (1 - eccentricity_squared);
        a += weight * direction[axis] * direction[axis];
        b += weight * direction[axis] * start[axis];
        c += weight * start[axis] * start[axis];
    }
    double t = (sqrt(fmax(b * b - a * c, 0)) - b) / a;
    for (int axis = 0; axis < 3; axis++) point[axis] = start[axis] + t * direction[axis];
}
