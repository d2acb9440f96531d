// A chart is the projection, from a point one diameter under its centre, onto the plane that touches the Earth there.
// It keeps angles. Its scale grows away from the centre: by 0.1% at 400 km, and by 1% at 1,300 km.

#include "model/scene/space.h"

#include "base/dense.h"

#include <math.h>

static const double diameter = HMP_EARTH_DIAMETER;

hmp_space hmp_chart_at(const double point[3]) {
    hmp_space chart = {HMP_ON_CHART, .frame = hmp_earth_place(point)};
    hmp_earth_point(chart.frame.longitude, chart.frame.latitude, chart.centre);
    return chart;
}

void hmp_geographic_point(const hmp_space *space, const double coordinates[2], double point[3]) {
    hmp_earth_point(coordinates[0], coordinates[1], point);
    if (space->kind == HMP_ON_EARTH) return;
    double away[3], height = 0;
    for (int axis = 0; axis < 3; axis++) {
        away[axis] = point[axis] - space->centre[axis];
        height += away[axis] * hmp_up_along(&space->frame, axis);
    }
    double scale = diameter / fmax(diameter + height, 1);
    point[0] = scale * hmp_dot(away, space->frame.east, 3);
    point[1] = scale * hmp_dot(away, space->frame.north, 3);
    point[2] = 0;
}

hmp_spot hmp_geographic_place(const hmp_space *space, const double *point) {
    if (space->kind == HMP_ON_EARTH) return hmp_earth_place(point);
    const hmp_spot *frame = &space->frame;
    double eye[3], ray[3], surface[3];
    for (int axis = 0; axis < 3; axis++) {
        eye[axis] = space->centre[axis] - diameter * hmp_up_along(frame, axis);
        ray[axis] = diameter * hmp_up_along(frame, axis) + point[0] * frame->east[axis] + point[1] * frame->north[axis];
    }
    hmp_earth_exit(eye, ray, surface);
    hmp_spot place = hmp_earth_place(surface);
    double turn = atan2(hmp_dot(place.east, frame->north, 3) - hmp_dot(place.north, frame->east, 3),
                        hmp_dot(place.east, frame->east, 3) + hmp_dot(place.north, frame->north, 3));
    const double cosine = cos(turn) / hmp_scale_of(space, point), sine = sin(turn) / hmp_scale_of(space, point);
    return (hmp_spot){place.longitude, place.latitude, {cosine, sine, 0}, {-sine, cosine, 0}};
}
