// Robots' tracks at their own poses and at any other times, and what was learnt of their sensors.

#include "run/poses/robot_tables.h"

#include "model/scene/borrowed_times.h"
#include "model/tracks/track_account.h"
#include "run/poses/pose_tables.h"
#include "run/poses/tangent_tables.h"

#include <stdlib.h>

enum { MOST_STATES = 100000000 };

typedef struct {
    const hmp_context *context;
    const hmp_robots *robots;
    const hmp_robot_noise *noise;
    const hmp_least_squares *fit;
    double doubt;
    hmp_arena *arena;
    hmp_times *times; // of each agent's rows in tracks
    bool *is_solved;  // of each agent
    hmp_tangent_rows places;
} report;

static hmp_time grid_end(const hmp_scene *scene, const hmp_robot *robot, int end) {
    return scene->span[end] != HMP_NO_TIME ? scene->span[end] : robot->times.items[end ? robot->times.count - 1 : 0];
}

// Those of its poses, those that are asked for, and the grid. A landmark has only those that name it.
static bool list_times(const report *out, hmp_index agent, size_t *total) {
    const hmp_robots *robots = out->robots;
    const hmp_robot *robot = &robots->robots[agent];
    const hmp_scene *scene = robots->roster.scene;
    hmp_time_list times = {0};
    if (scene->step && hmp_is_robot(robot)) {
        const hmp_time first = grid_end(scene, robot, 0), last = grid_end(scene, robot, 1);
        if ((last - first) / scene->step + (int64_t)*total > MOST_STATES) return false;
        for (hmp_time time = first / scene->step * scene->step; time <= last; time += scene->step)
            if (time >= first) HMP_PUSH(times, time);
    }
    for (size_t i = 0; i < robot->times.count; i++) HMP_PUSH(times, robot->times.items[i]);
    for (const hmp_robot_row *row = robots->rows; row < robots->rows + robots->row_count && row->agent <= agent; row++)
        if (hmp_input_of(robots, row)->kind == &hmp_at_input &&
            (row->agent == agent || (row->agent == HMP_NONE && hmp_is_robot(robot))))
            HMP_PUSH(times, row->time);
    out->times[agent] = hmp_pool_times(&hmp_solo, &times, out->arena);
    *total += out->times[agent].count;
    return true;
}

// A doubt of a in the heading swings a pose along an arc, by r a, and so also r a² / 2 off the tangent, which
// linearising leaves out. The mean square of that is 3/4 of the product of the other two variances.
static hmp_pose_belief belief_of(const report *out, hmp_index variable) {
    hmp_pose_belief belief = hmp_pose_belief_of(out->fit, variable);
    for (int i = 0; i < HMP_POSE_SIZE; i++)
        for (int j = 0; j < HMP_POSE_SIZE; j++) belief.covariance[i][j] *= out->doubt;
    const double swing = belief.covariance[0][0] + belief.covariance[1][1];
    for (int i = 0; i < 2; i++)
        belief.covariance[i][i] += 0.75 * swing * fmin(belief.covariance[HMP_HEADING][HMP_HEADING], 1);
    return belief;
}

static hmp_pose_belief landmark_belief(const report *out, hmp_index agent) {
    const hmp_index variable = out->robots->robots[agent].first;
    const double *position = out->robots->roster.agents[agent].prior->position;
    hmp_pose_belief belief = {{position[0], position[1]}};
    if (variable != HMP_NONE) belief = hmp_pose_belief_of(out->fit, variable);
    belief.mean.heading = belief.covariance[HMP_HEADING][HMP_HEADING] = NAN;
    return belief;
}

// Between two poses a robot follows its odometry, and makes up evenly for where that ends. Beyond them all, it stays
// put and may have gone anywhere at its usual rates.
static hmp_pose_belief belief_at(const report *out, const hmp_robot *robot, hmp_time time) {
    const hmp_index state = hmp_pose_before(robot, time);
    hmp_pose_belief belief = belief_of(out, robot->first + state);
    const double seconds = hmp_seconds(time - robot->times.items[state]);
    if (seconds <= 0 || (size_t)state + 1 == robot->times.count) {
        for (int i = 0; i < HMP_POSE_SIZE; i++)
            belief.covariance[i][i] += pow(seconds * (i == HMP_HEADING ? robot->turn_rate : robot->speed), 2);
        return belief;
    }
    const hmp_pose_belief next = belief_of(out, robot->first + state + 1);
    const double *calibration = hmp_values_of(out->fit, robot->calibration);
    hmp_leg leg = out->robots->legs[robot->first_leg + state];
    const double share = seconds / hmp_seconds(robot->times.items[state + 1] - robot->times.items[state]);
    const hmp_pose end = hmp_pose_after(belief.mean, hmp_reckon(&leg, calibration, NULL));
    leg.to = leg.from + seconds;
    belief.mean = hmp_pose_after(belief.mean, hmp_reckon(&leg, calibration, NULL));
    belief.mean.x += share * (next.mean.x - end.x);
    belief.mean.y += share * (next.mean.y - end.y);
    belief.mean.heading += share * hmp_wrap_angle(next.mean.heading - end.heading);
    for (int i = 0; i < HMP_POSE_SIZE; i++)
        for (int j = 0; j < HMP_POSE_SIZE; j++)
            belief.covariance[i][j] += share * (next.covariance[i][j] - belief.covariance[i][j]);
    return belief;
}

static void write_tracks(const report *out, size_t count) {
    const hmp_table_form form = hmp_form_with_pose("tracks", out->robots->roster.time_style);
    const hmp_rows rows = hmp_new_rows(&form, count, out->arena);
    size_t row = 0;
    for (hmp_index a = 0; a < out->robots->roster.count; a++)
        for (size_t i = 0; i < out->times[a].count; i++, row++) {
            const hmp_robot *robot = &out->robots->robots[a];
            const hmp_time time = rows.cells[HMP_TIME_COLUMN].integer[row] = out->times[a].items[i];
            const hmp_pose_belief belief = hmp_is_robot(robot) ? belief_at(out, robot, time) : landmark_belief(out, a);
            rows.cells[HMP_AGENT_COLUMN].code[row] = a;
            hmp_fill_pose(&belief, rows.cells, row);
            const hmp_index pose = hmp_pose_before(robot, time);
            if (hmp_is_robot(robot) && robot->times.items[pose] == time)
                out->places.state[robot->first + pose] = (int64_t)row;
            for (int c = HMP_X_COLUMN; c <= HMP_COV_Y_HEADING_COLUMN && !out->is_solved[a]; c++)
                rows.cells[c].real[row] = NAN;
        }
    hmp_write_whole(out->context->sink, out->context->team, &rows, count);
}

static void write_agents(const report *out) {
    enum { NAME, STATUS, MESSAGE_TYPE, MOTION, STATES };
    const size_t count = (size_t)out->robots->roster.count;
    hmp_table_form form = {
        "agents",
        {{"agent", HMP_COLUMN_TEXT, .description = "its name"},
         {"status", HMP_COLUMN_CODE, .description = "whether the data places it", .labels = "solved unsolved"},
         {"message_type", HMP_COLUMN_CODE, .description = "how its beliefs were held", .labels = "gaussian"},
         {"motion", HMP_COLUMN_CODE, .description = "a landmark or a robot", .labels = "static odometry"},
         {"states", HMP_COLUMN_INTEGER, .description = "its rows in tracks"}}};
    const hmp_rows rows = hmp_new_rows(&form, count, out->arena);
    for (size_t a = 0; a < count; a++) {
        rows.cells[NAME].text[a] = out->robots->roster.agents[a].name;
        rows.cells[STATUS].code[a] = !out->is_solved[a];
        rows.cells[MESSAGE_TYPE].code[a] = 0;
        rows.cells[MOTION].code[a] = hmp_is_robot(&out->robots->robots[a]);
        rows.cells[STATES].integer[a] = (int64_t)out->times[a].count;
    }
    form.columns[NAME].width = hmp_text_width(rows.cells[NAME].text, count);
    hmp_write_whole(out->context->sink, out->context->team, &rows, count);
}

static void trace_sightings(const report *out, const int64_t *residual_of_row) {
    const hmp_robots *robots = out->robots;
    int64_t *of_group[HMP_ROBOT_GROUPS] = {out->places.observation};
    for (int g = 1; g < HMP_ROBOT_GROUPS; g++) of_group[g] = of_group[g - 1] + robots->graph.groups[g - 1].count;
    for (const hmp_sighting_origin *at = robots->origins; at < robots->origins + robots->sighting_count; at++)
        of_group[at->factor.group][at->factor.index] = residual_of_row[at->row - robots->rows];
}

// One row for each row of sightings, whose worst number speaks for it.
static void write_residuals(const report *out) {
    enum { OTHER = HMP_TIME_COLUMN + 1, SOURCE, LINE, SDS, OUTLIER };
    const hmp_robots *robots = out->robots;
    hmp_table_form form = hmp_form_with_place("residuals", &robots->roster, OTHER);
    form.columns[OTHER] = hmp_agent_column("other", "what the agent saw");
    hmp_describe_origin(&form.columns[SOURCE]);
    form.columns[SDS] = (hmp_column){"sds", HMP_COLUMN_REAL, "1", "the row's largest residual, in units of its noise"};
    form.columns[OUTLIER] =
        (hmp_column){"outlier", HMP_COLUMN_REAL, "1", "probability of over three times the usual noise"};
    double *worst = HMP_NEW(out->arena, double, robots->row_count);
    double *outlier = HMP_ZEROED(out->arena, double, robots->row_count);
    for (hmp_index i = 0; i < robots->row_count; i++) worst[i] = NAN;
    for (const hmp_sighting_origin *at = robots->origins; at < robots->origins + robots->sighting_count; at++) {
        const ptrdiff_t i = at->row - robots->rows;
        double residual = 0;
        hmp_residuals_at(out->fit, at->factor, &residual);
        worst[i] = fmax(worst[i], fabs(residual));
        if (at->sighting.is_robust) outlier[i] = fmax(outlier[i], hmp_wild_sighting_probability(residual * residual));
    }
    const hmp_rows rows = hmp_new_rows(&form, (size_t)robots->sighting_count, out->arena);
    int64_t *residual_of_row = HMP_NEW(out->arena, int64_t, robots->row_count);
    size_t count = 0;
    for (hmp_index i = 0; i < robots->row_count; i++) {
        if (isnan(worst[i])) continue;
        residual_of_row[i] = (int64_t)count;
        rows.cells[HMP_AGENT_COLUMN].code[count] = robots->rows[i].agent;
        rows.cells[HMP_TIME_COLUMN].integer[count] = robots->rows[i].time;
        rows.cells[OTHER].code[count] = robots->rows[i].other;
        rows.cells[SOURCE].code[count] = robots->rows[i].input;
        rows.cells[LINE].integer[count] = robots->rows[i].line;
        rows.cells[SDS].real[count] = worst[i];
        rows.cells[OUTLIER].real[count++] = outlier[i];
    }
    trace_sightings(out, residual_of_row);
    hmp_write_whole(out->context->sink, out->context->team, &rows, count);
}

enum { OWNER, SENSOR, PARAMETER, VALUE, SD };

typedef struct {
    hmp_rows rows;
    size_t count;
    hmp_index agent;
    const char *sensor;
} parameters;

static void add_parameter(parameters *list, const char *name, double value, double sd) {
    const hmp_cells *cells = list->rows.cells;
    cells[OWNER].code[list->count] = list->agent;
    cells[SENSOR].text[list->count] = list->sensor;
    cells[PARAMETER].text[list->count] = name;
    cells[VALUE].real[list->count] = value;
    cells[SD].real[list->count++] = sd;
}

// A scale is reported as a factor.
static void add_component(const report *out, parameters *list, const char *name, hmp_index variable, int component) {
    const double *belief = out->fit->beliefs.values + out->fit->beliefs.start[variable];
    add_parameter(list, name, hmp_values_of(out->fit, variable)[component] + (strstr(name, "scale") != NULL),
                  sqrt(out->doubt * hmp_gaussian_covariance(belief, (hmp_triangle){out->fit->graph->size[variable], 1},
                                                            component, component)));
}

static void add_odometer(const report *out, parameters *list) {
    static const char *const names[] = {"distance_scale", "turn_scale", "turn_per_second", "turn_per_metre", "lag"};
    static const char *const errors[] = {"ahead", "left", "turn"}, *const units[] = {"second", "metre", "radian"};
    for (int i = 0; i < HMP_CALIBRATION_SIZE; i++)
        add_component(out, list, names[i], out->robots->robots[list->agent].calibration, i);
    for (int r = 0; r < HMP_POSE_SIZE; r++)
        for (int k = 0; k < HMP_ROBOT_NOISE_TERMS; k++)
            add_parameter(list, hmp_format(out->arena, "%s_sd_in_a_%s", errors[r], units[k]),
                          sqrt(out->noise->of_legs[list->agent][r].coefficient[k]), NAN);
}

static void add_sensor(const report *out, parameters *list, hmp_index number) {
    static const char *const names[] = {"range_scale", "range_bias", "foreshortening", "bearing_scale", "bearing_bias"};
    static const char *const quantities[] = {"dx", "dy", "turn", "range", "bearing", "x", "y"};
    const hmp_robots *robots = out->robots;
    const hmp_robot_sensor *sensor = &robots->sensors[number];
    for (int i = 0; i < HMP_CALIBRATION_SIZE; i++)
        if (sensor->measures[i < HMP_FORESHORTENING ? HMP_SEEN_RANGE : HMP_SEEN_BEARING])
            add_component(out, list, names[i], sensor->calibration, i);
    double count[HMP_SEEN_COUNT] = {0}, sd[HMP_SEEN_COUNT] = {0}, weight[HMP_SEEN_COUNT] = {0};
    for (hmp_index i = 0; i < robots->sighting_count; i++) {
        if (robots->origins[i].sensor != number) continue;
        count[robots->sightings[i].quantity]++;
        sd[robots->sightings[i].quantity] += robots->sightings[i].sd;
        weight[robots->sightings[i].quantity] += robots->sightings[i].weight;
    }
    for (int q = 0; q < HMP_SEEN_COUNT; q++) {
        if (!sensor->measures[q]) continue;
        add_parameter(list, hmp_format(out->arena, "%s_sd", quantities[q]), sd[q] / count[q], NAN);
        add_parameter(list, hmp_format(out->arena, "%s_weight", quantities[q]), weight[q] / count[q], NAN);
    }
}

static void write_calibration(const report *out) {
    enum { MOST_OF_EACH = HMP_CALIBRATION_SIZE + 2 * HMP_SEEN_COUNT };
    const hmp_robots *robots = out->robots;
    hmp_table_form form = {"calibration",
                           {hmp_agent_column("agent", "whose sensor it is"),
                            {"sensor", HMP_COLUMN_TEXT, .description = "its kind"},
                            {"parameter", HMP_COLUMN_TEXT, .description = "what was learnt"},
                            {"value", HMP_COLUMN_REAL, .description = "in metres, seconds and radians"},
                            {"sd", HMP_COLUMN_REAL, .description = "of that value, where it is known"}}};
    parameters list = {
        hmp_new_rows(&form, MOST_OF_EACH * (size_t)(robots->roster.count + robots->sensor_count), out->arena)};
    for (hmp_index s = 0; list.agent < robots->roster.count; list.agent++) {
        list.sensor = "target";
        const hmp_index offset = robots->robots[list.agent].offset;
        if (offset != HMP_NONE) add_component(out, &list, "range_offset", offset, 0);
        list.sensor = hmp_odometry_input.name;
        if (hmp_is_robot(&robots->robots[list.agent])) add_odometer(out, &list);
        for (; s < robots->sensor_count && robots->sensors[s].agent == list.agent; s++) {
            list.sensor = robots->roster.scene->inputs[robots->sensors[s].input].kind->name;
            add_sensor(out, &list, s);
        }
    }
    for (int c = SENSOR; c <= PARAMETER; c++)
        form.columns[c].width = hmp_text_width(list.rows.cells[c].text, list.count);
    hmp_write_whole(out->context->sink, out->context->team, &list.rows, list.count);
}

static bool is_placed(const report *out, const hmp_robot *robot) {
    for (hmp_index i = 0; i < (hmp_index)robot->times.count; i++) {
        const hmp_pose_belief belief = hmp_pose_belief_of(out->fit, robot->first + i);
        if (!hmp_is_determined(&belief)) return false;
    }
    return !robot->is_adrift && !robot->is_ambiguous;
}

bool hmp_write_robots(const hmp_context *context, const hmp_solved_robots *solved, hmp_error *error) {
    const hmp_robot_noise *noise = solved->noise;
    const hmp_least_squares *fit = solved->fit;
    const hmp_roster *roster = &noise->robots->roster;
    const report out = {context,
                        noise->robots,
                        noise,
                        fit,
                        solved->doubt,
                        fit->arena,
                        HMP_NEW(fit->arena, hmp_times, roster->count),
                        HMP_NEW(fit->arena, bool, roster->count),
                        hmp_new_tangent_rows(fit)};
    size_t states = 0;
    for (hmp_index a = 0; a < roster->count; a++) {
        if (list_times(&out, a, &states)) continue;
        *error = (hmp_error){0};
        return hmp_fail(error, HMP_BAD_INPUT, "the step makes over %d states", MOST_STATES);
    }
    for (hmp_index a = 0; a < roster->count; a++) {
        out.is_solved[a] = is_placed(&out, &out.robots->robots[a]);
        if (!out.is_solved[a])
            hmp_fail(error, HMP_INCOMPLETE, "too little is seen by or of agent \"%.80s\" to place it",
                     roster->agents[a].name);
    }
    write_tracks(&out, states);
    write_agents(&out);
    write_residuals(&out);
    write_calibration(&out);
    hmp_write_tangent(context, fit, out.places);
    hmp_write_input_paths(roster->scene, context->team, context->sink, fit->arena);
    return error->status == HMP_OK;
}
