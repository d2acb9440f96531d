// Speeds, courses and accuracies travel as events of their own, so that a job without them carries nothing more.

#include "model/scene/fixes.h"

#include <stdlib.h>

static const double degree = M_PI / 180, metres_per_degree = 111195;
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

// The sds along the major and the minor axis. `sd` is the bearing of the major one.
static bool read_accuracy(const hmp_records *rows, size_t row, hmp_event *event) {
    event->reading[0] = cell(rows, HMP_ROLE_SEMI_MAJOR, row) * sd_of_radius;
    event->reading[1] = cell(rows, HMP_ROLE_SEMI_MINOR, row) * sd_of_radius;
    event->sd = cell(rows, HMP_ROLE_ORIENTATION, row) * degree;
    if (rows->geographic && event->reading[0] > 0 && event->reading[1] >= 0 && !isnan(event->sd)) return true;
    const double sds[] = {cell(rows, HMP_ROLE_ACCURACY, row) * sd_of_radius, cell(rows, HMP_ROLE_ARGOS_CLASS, row),
                          cell(rows, HMP_ROLE_HDOP, row) * sd_of_dilution};
    event->sd = 0;
    for (size_t i = 0; i < HMP_COUNT(sds); i++)
        if ((event->reading[0] = event->reading[1] = sds[i]) > 0) return true;
    return false;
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

// The details of all the fixes at one time.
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
    for (int i = 0; i < 2 && accuracy; i++) fix.accuracy[i] = (float)(accuracy->reading[i] * accuracy->reading[i]);
    on_ground(&place, accuracy ? sin(accuracy->sd) : 1, accuracy ? cos(accuracy->sd) : 0, fix.fit.major);
    return fix;
}

// From the latest three fixes, the newest first.
static void look_for_lattice(const hmp_event *const latest[3], double metres_per_unit, hmp_fix_survey *survey) {
    if (!latest[1]) return;
    bool is_still = latest[0]->time != latest[1]->time;
    for (int axis = 0; axis < 2; axis++) {
        double value = latest[1]->reading[axis], step = latest[0]->reading[axis] - value;
        const double differences[] = {fabs(step), latest[2] ? fabs(step - (value - latest[2]->reading[axis])) : 0};
        for (size_t i = 0; i < HMP_COUNT(differences); i++)
            if (differences[i] > 1e-12 * fabs(value))
                survey->fineness = fmax(survey->fineness, 1 / (differences[i] * metres_per_unit));
        is_still &= step == 0;
    }
    if (is_still) survey->stands_still = 1;
}

hmp_fix_run hmp_make_fixes(const hmp_roster *roster, const hmp_stretch *stretch, hmp_events events,
                           hmp_fix_survey *survey, hmp_arena *arena) {
    hmp_fix_run run = {HMP_NEW(arena, hmp_fix, events.end - events.first)};
    detail_list details = {0};
    const hmp_event *latest[3] = {0};
    for (const hmp_event *event = events.first; event < events.end; event++) {
        if (event == events.first || event->time != event[-1].time) list_details(&details, event, events.end);
        if (!hmp_is_fix(roster->scene, events, event)) continue;
        hmp_fix *fix = &run.fixes[run.count++];
        *fix = make_fix(&roster->space, event, &details);
        if (run.count > 1) fix[-1].fit.next_time = event->time;
        if (event->time <= stretch->after) run.first = run.count;
        if (event->time <= stretch->until) run.end = run.count;
        if (fix->accuracy[0] != fix->accuracy[1]) survey->has_ellipses = 1;
        if (!isnan(fix->velocity_doubt)) survey->has_velocities = 1;
        latest[2] = latest[1], latest[1] = latest[0], latest[0] = event;
        look_for_lattice(latest, hmp_is_geographic(&roster->space) ? metres_per_degree : 1, survey);
    }
    free(details.items);
    return run;
}

hmp_traits hmp_least_traits(const hmp_space *space, const hmp_fix_survey *survey) {
    hmp_traits least = {0};
    if (survey->stands_still > 0 && survey->fineness > 0)
        least.of[HMP_PLAIN_FIX] = least.of[HMP_ACCURACY_FLOOR] = 1 / (12 * survey->fineness * survey->fineness);
    if (hmp_is_geographic(space)) least.of[HMP_VELOCITY_FLOOR] = finest_speed * finest_speed / 12;
    return least;
}
