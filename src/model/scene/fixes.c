// Speeds, courses and accuracies travel as events of their own, so that a job without them carries nothing more.

#include "model/scene/fixes.h"

#include "model/scene/rounding.h"

#include <stdlib.h>

static const double degree = M_PI / 180;
static const double finest_speed = 0.05; // in m/s: receivers give about a tenth of a knot
// The sd on one axis for each unit of what a row states. The track's own multiple of it is learnt.
static const double sd_of_radius = M_SQRT1_2, sd_of_dilution = 3;

static double cell(const hmp_records *rows, hmp_role role, size_t row) {
    return rows->value[role] ? rows->value[role][row] : NAN;
}

// East and north; or the speed and NaN, if there is no course. On a plane, a course could be from either axis.
static bool read_velocity(const hmp_records *rows, size_t row, hmp_event *event) {
    double speed = cell(rows, HMP_ROLE_SPEED, row), course = cell(rows, HMP_ROLE_COURSE, row) * degree;
    event->reading[0] = cell(rows, HMP_ROLE_VX, row);
    event->reading[1] = cell(rows, HMP_ROLE_VY, row);
    if (!isnan(event->reading[0]) && !isnan(event->reading[1])) return true;
    bool has_course = rows->geographic && !isnan(course);
    event->reading[0] = has_course ? speed * sin(course) : speed;
    event->reading[1] = has_course ? speed * cos(course) : NAN;
    return rows->geographic && !isnan(speed);
}

// The sds along the major and the minor axis. `sd` is the bearing of the major one. A dilution of precision has
// NaN for the minor.
static bool read_accuracy(const hmp_records *rows, size_t row, hmp_event *event) {
    event->reading[0] = cell(rows, HMP_ROLE_SEMI_MAJOR, row) * sd_of_radius;
    event->reading[1] = cell(rows, HMP_ROLE_SEMI_MINOR, row) * sd_of_radius;
    event->sd = cell(rows, HMP_ROLE_ORIENTATION, row) * degree;
    if (rows->geographic && event->reading[0] > 0 && event->reading[1] >= 0 && !isnan(event->sd)) return true;
    event->sd = 0;
    const double sds[] = {cell(rows, HMP_ROLE_ACCURACY, row) * sd_of_radius, cell(rows, HMP_ROLE_ARGOS_CLASS, row)};
    for (size_t i = 0; i < HMP_COUNT(sds); i++)
        if ((event->reading[0] = event->reading[1] = sds[i]) > 0) return true;
    event->reading[0] = cell(rows, HMP_ROLE_HDOP, row) * sd_of_dilution;
    event->reading[1] = NAN;
    return event->reading[0] > 0;
}

int hmp_detail_events(const hmp_records *rows, size_t row, const hmp_event *fix, hmp_event details[2]) {
    int count = 0;
    details[0] = *fix;
    details[0].use = HMP_EVENT_VELOCITY;
    count += read_velocity(rows, row, &details[0]);
    details[count] = *fix;
    details[count].use = HMP_EVENT_ACCURACY;
    return count + (isnan(fix->sd) && read_accuracy(rows, row, &details[count]));
}

static int compare_rows(const void *left, const void *right) {
    const hmp_event *a = left, *b = right;
    if (a->use != b->use) return HMP_COMPARE(a->use, b->use);
    return a->input != b->input ? HMP_COMPARE(a->input, b->input) : HMP_COMPARE(a->line, b->line);
}

// The details of all the fixes at one time. They are sorted after those fixes.
typedef HMP_LIST(hmp_event) detail_list;

static void list_details(detail_list *details, const hmp_event *first, const hmp_event *end) {
    details->count = 0;
    for (const hmp_event *event = first; event < end && event->time == first->time; event++)
        if (hmp_is_detail(event)) HMP_PUSH(*details, *event);
    if (details->count > 1) qsort(details->items, details->count, sizeof *details->items, compare_rows);
}

static const hmp_event *detail_of(const detail_list *details, hmp_event fix, uint8_t use) {
    fix.use = use;
    return details->count ? bsearch(&fix, details->items, details->count, sizeof fix, compare_rows) : NULL;
}

static void on_ground(const hmp_spot *place, double east, double north, double vector[3]) {
    for (int axis = 0; axis < 3; axis++) vector[axis] = east * place->east[axis] + north * place->north[axis];
}

static hmp_fix make_fix(const hmp_space *space, const hmp_event *event, const detail_list *details) {
    hmp_fix fix = {{event->time, INT64_MAX}, event->sd * event->sd, .velocity_doubt = NAN};
    hmp_point_in(space, event->reading, fix.fit.point);
    hmp_spot place = hmp_place_in(space, fix.fit.point);
    const hmp_event *velocity = detail_of(details, *event, HMP_EVENT_VELOCITY);
    const hmp_event *accuracy = detail_of(details, *event, HMP_EVENT_ACCURACY);
    if (velocity) {
        bool has_course = !isnan(velocity->reading[1]);
        if (has_course) on_ground(&place, velocity->reading[0], velocity->reading[1], fix.fit.velocity);
        fix.velocity_doubt = has_course ? 0 : (float)(velocity->reading[0] * velocity->reading[0] / 2);
    }
    fix.is_relative = accuracy && isnan(accuracy->reading[1]);
    for (int i = 0; i < 2 && accuracy; i++) {
        const double sd = accuracy->reading[fix.is_relative ? 0 : i];
        fix.accuracy[i] = (float)(sd * sd);
    }
    double major[3];
    on_ground(&place, accuracy ? sin(accuracy->sd) : 1, accuracy ? cos(accuracy->sd) : 0, major);
    for (int axis = 0; axis < 3; axis++) fix.fit.major[axis] = (float)major[axis];
    return fix;
}

static hmp_fix_rows list_rows(const hmp_roster *roster, hmp_events events, hmp_arena *arena) {
    hmp_fix_rows track = {HMP_NEW(arena, const hmp_event *, events.end - events.first), 0,
                          hmp_is_geographic(&roster->space)};
    for (const hmp_event *event = events.first; event < events.end; event++)
        if (hmp_is_fix(roster->scene, events, event)) track.rows[track.count++] = event;
    return track;
}

void hmp_survey_fixes(const hmp_roster *roster, hmp_events events, hmp_fix_survey *survey, hmp_arena *scratch) {
    for (const hmp_event *event = events.first; event < events.end; event++) {
        if (event->use == HMP_EVENT_VELOCITY) survey->has_velocities = 1;
        if (event->use == HMP_EVENT_ACCURACY && islessgreater(event->reading[0], event->reading[1]))
            survey->has_ellipses = 1;
    }
    const hmp_fix_rows track = list_rows(roster, events, scratch);
    for (int axis = 0; axis < 2; axis++) {
        const double lattice = hmp_find_lattice(track, axis);
        if (lattice > 0) survey->fineness[axis] = fmax(survey->fineness[axis], 1 / lattice);
    }
}

hmp_fix_run hmp_make_fixes(const hmp_roster *roster, const hmp_stretch *stretch, hmp_events events,
                           const hmp_fix_survey *survey, hmp_arena *arena) {
    const hmp_fix_rows track = list_rows(roster, events, arena);
    hmp_fix_run run = {HMP_NEW(arena, hmp_fix, track.count), .count = track.count};
    detail_list details = {0};
    for (hmp_index i = 0; i < track.count; i++) {
        const hmp_event *event = track.rows[i];
        if (i == 0 || event->time != track.rows[i - 1]->time) list_details(&details, event, events.end);
        run.fixes[i] = make_fix(&roster->space, event, &details);
        if (i > 0) run.fixes[i - 1].fit.next_time = event->time;
        if (event->time <= stretch->after) run.first = i + 1;
        if (event->time <= stretch->until) run.end = i + 1;
    }
    free(details.items);
    double lattice[2];
    for (int axis = 0; axis < 2; axis++) lattice[axis] = survey->fineness[axis] > 0 ? 1 / survey->fineness[axis] : 0;
    hmp_find_rounding(&run, track, lattice);
    return run;
}

hmp_traits hmp_least_traits(const hmp_space *space) {
    hmp_traits least = {0};
    if (hmp_is_geographic(space)) least.of[HMP_VELOCITY_FLOOR] = finest_speed * finest_speed / 12;
    return least;
}
