// Checks that a scene can be one of robots, and brings all its rows to every rank.

#include "model/poses/robots.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_ROWS = 100000000 };

static bool needs_heading(const hmp_input_kind *kind) {
    return kind->factor == &hmp_odometry || kind->factor == &hmp_sighting_factor;
}

bool hmp_has_robots(const hmp_scene *scene) {
    for (const hmp_input *input = scene->inputs; input < scene->inputs + scene->input_count; input++)
        if (needs_heading(input->kind)) return true;
    return false;
}

static bool has(const hmp_input *input, hmp_role role) { return input->records.roles & HMP_ROLE_BIT(role); }

static const char *fault_in(const hmp_input *input) {
    const hmp_input_kind *kind = input->kind;
    if (!needs_heading(kind) && kind != &hmp_position_input && kind != &hmp_range_input && kind != &hmp_agents_input &&
        kind != &hmp_at_input)
        return "a job with robots takes no map, and no sensor but odometry, range, range_bearing, relative_pose and "
               "position";
    if (input->records.geographic) return "robots need x and y in metres, not longitude and latitude";
    if (input->outliers.probability > 0 || input->wrong_identity > 0)
        return "a robot's sensor takes no outliers or wrong_identity; with no sd, its noise has heavy tails";
    bool has_steps = has(input, HMP_ROLE_RANGE) && has(input, HMP_ROLE_TURN);
    bool has_rates = has(input, HMP_ROLE_FORWARD_SPEED) && has(input, HMP_ROLE_TURN_RATE);
    if (kind == &hmp_odometry_input && has_steps == has_rates)
        return "odometry needs the columns distance and turn, or else forward_speed and turn_rate";
    return NULL;
}

static bool check_scene(const hmp_scene *scene, hmp_error *error) {
    for (const hmp_input *input = scene->inputs; input < scene->inputs + scene->input_count; input++)
        if (fault_in(input)) return hmp_fail(error, HMP_BAD_INPUT, "%s: %s", input->path, fault_in(input));
    bool has_more = scene->filter || scene->lag || scene->ahead || scene->motion || !isnan(scene->noise) ||
                    scene->query_count || scene->holds_out;
    return !has_more || hmp_fail(error, HMP_BAD_INPUT,
                                 "%s: robots are smoothed, and move as their odometry says, so they take no mode, lag, "
                                 "ahead, motion, noise, queries or holdout",
                                 scene->inputs->path);
}

// A position with no time is a landmark's, and is exact unless it has an sd.
static void complete_landmarks(hmp_records *records) {
    const hmp_role roles[] = {HMP_ROLE_SD, HMP_ROLE_MOTION};
    const double usual[] = {0, HMP_MOTION_STATIC};
    for (size_t i = 0; i < HMP_COUNT(roles); i++) {
        const double *stated = records->value[roles[i]];
        double *value = records->value[roles[i]] = HMP_NEW(&records->arena, double, records->count);
        for (size_t row = 0; row < records->count; row++) {
            value[row] = stated ? stated[row] : NAN;
            if (isnan(value[row]) && records->time[row] == HMP_NO_TIME) value[row] = usual[i];
        }
    }
}

static hmp_robot_row read_row(const hmp_roster *roster, int number, size_t row) {
    const hmp_input *input = &roster->scene->inputs[number];
    const hmp_records *records = &input->records;
    const hmp_index *number_of = roster->number_of[number];
    double *const *value = records->value;
    hmp_robot_row found = {records->time[row],
                           records->line[row],
                           number,
                           number_of[records->agent[row]],
                           records->other ? number_of[records->other[row]] : HMP_NONE,
                           {NAN, NAN, NAN},
                           value[HMP_ROLE_SD] && !input->sd_overrides ? value[HMP_ROLE_SD][row] : NAN};
    if (isnan(found.sd)) found.sd = input->sd;
    for (int i = 0; i < input->kind->reading_count; i++) found.value[i] = value[input->kind->reading[i].role][row];
    if (input->kind == &hmp_relative_pose_input) found.value[HMP_HEADING] = value[HMP_ROLE_TURN][row];
    for (int axis = 0; axis < 2 && input->kind == &hmp_agents_input && value[HMP_ROLE_X]; axis++)
        found.value[axis] = value[HMP_ROLE_X + axis][row];
    if (input->kind != &hmp_odometry_input) return found;
    bool has_rates = has(input, HMP_ROLE_FORWARD_SPEED) && has(input, HMP_ROLE_TURN_RATE);
    found.value[0] = value[has_rates ? HMP_ROLE_FORWARD_SPEED : HMP_ROLE_RANGE][row];
    found.value[1] = value[has_rates ? HMP_ROLE_TURN_RATE : HMP_ROLE_TURN][row];
    found.value[2] = has_rates;
    return found;
}

static bool says_something(const hmp_robot_row *row, const hmp_input_kind *kind) {
    if (row->time == HMP_NO_TIME) return false;
    return kind == &hmp_at_input || (!isnan(row->value[0]) && (kind == &hmp_range_input || !isnan(row->value[1])));
}

// A rate can go on holding, but a step that is passed over would be missing from the whole path after it.
static bool is_half_a_step(const hmp_robot_row *row, const hmp_input_kind *kind) {
    return kind == &hmp_odometry_input && row->value[2] == 0 && !isnan(row->value[0]) != !isnan(row->value[1]);
}

static int compare_rows(const void *left, const void *right) {
    const hmp_robot_row *a = left, *b = right;
    if (a->agent != b->agent) return HMP_COMPARE(a->agent, b->agent);
    if (a->time != b->time) return HMP_COMPARE(a->time, b->time);
    return a->input != b->input ? HMP_COMPARE(a->input, b->input) : HMP_COMPARE(a->line, b->line);
}

bool hmp_gather_robots(const hmp_team *team, hmp_scene *scene, hmp_arena *arena, hmp_robots *robots, hmp_error *error) {
    *robots = (hmp_robots){0};
    if (!check_scene(scene, error)) return false;
    for (int i = 0; i < scene->input_count; i++)
        if (scene->inputs[i].kind == &hmp_agents_input) complete_landmarks(&scene->inputs[i].records);
    if (!hmp_call_roster(team, scene, arena, &robots->roster, error)) return false;
    HMP_LIST(hmp_robot_row) mine = {0};
    for (int i = 0; i < scene->input_count; i++) {
        const hmp_input *input = &scene->inputs[i];
        for (size_t row = 0; row < input->records.count; row++) {
            hmp_robot_row found = read_row(&robots->roster, i, row);
            if (is_half_a_step(&found, input->kind))
                hmp_fail_at(error, input->path, found.line, "a step of odometry needs both its distance and its turn");
            if (says_something(&found, input->kind))
                HMP_PUSH(mine, found);
            else
                robots->blanks += input->kind != &hmp_agents_input && input->kind != &hmp_at_input;
        }
        hmp_records_free(&scene->inputs[i].records);
        if (!hmp_agree(team, error)) return free(mine.items), false;
    }
    robots->blanks = hmp_sum(team, robots->blanks);
    int64_t total = hmp_sum(team, (int64_t)mine.count);
    if (total <= MOST_ROWS) {
        robots->rows = team->gather(team, mine.items, mine.count * sizeof *mine.items, arena, &(size_t){0});
        robots->row_count = (hmp_index)total;
        if (total > 0) qsort(robots->rows, (size_t)total, sizeof *robots->rows, compare_rows);
    }
    free(mine.items);
    return total <= MOST_ROWS || hmp_fail(error, HMP_BAD_INPUT, "%s: a job with robots takes at most %d rows",
                                          scene->inputs->path, MOST_ROWS);
}
