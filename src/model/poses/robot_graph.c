// Turns robots' rows into paths, poses and factors.

#include "model/poses/robots.h"

#include "model/scene/borrowed_times.h"

#include <inttypes.h>
#include <stdlib.h>

// A robot has a pose at each sighting by it or of it, and at enough of its waypoints to keep its legs this short.
static const double longest_leg = 1; // second

typedef struct {
    hmp_robots *robots;
    hmp_arena *arena;
    hmp_error *error;
} builder;

static bool refuse(const builder *build, const hmp_robot_row *row, hmp_index agent, const char *cause) {
    return hmp_fail_at(build->error, hmp_input_of(build->robots, row)->path, row->line, "agent \"%.80s\" %s",
                       build->robots->roster.agents[agent].name, cause);
}

// A rate holds until the next row, and a step is the move since the last. So the first step only says when it starts.
static bool reckon_path(const builder *build, const hmp_robot_row *const *rows, hmp_index count) {
    hmp_robot *robot = &build->robots->robots[rows[0]->agent];
    hmp_waypoint *points = HMP_ZEROED(build->arena, hmp_waypoint, count), *at = points;
    const bool has_rates = rows[0]->value[2] != 0;
    double length = 0, turn = 0;
    at->time = hmp_seconds(rows[0]->time - build->robots->epoch);
    for (hmp_index i = 1; i < count; i++) {
        if (hmp_input_of(build->robots, rows[i])->entry != hmp_input_of(build->robots, rows[0])->entry ||
            rows[i]->value[2] != rows[0]->value[2])
            return refuse(build, rows[i], rows[i]->agent, "has odometry from two sensors");
        const double time = hmp_seconds(rows[i]->time - build->robots->epoch), seconds = time - at->time;
        length += has_rates ? rows[i - 1]->value[0] * seconds : rows[i]->value[0];
        turn += has_rates ? rows[i - 1]->value[1] * seconds : rows[i]->value[1];
        if (seconds == 0) continue;
        at->speed = length / seconds;
        at->turn_rate = turn / seconds;
        robot->speed += length * at->speed;
        robot->turn_rate += turn * at->turn_rate;
        at[1] = (hmp_waypoint){time, hmp_pose_after(at->pose, hmp_arc_move(length, turn))};
        at++;
        length = turn = 0;
    }
    if (at == points) return refuse(build, rows[0], rows[0]->agent, "needs odometry at two times or more");
    robot->path = (hmp_path){points, (hmp_index)(at - points) + 1};
    robot->speed = fmax(sqrt(robot->speed / (at->time - points->time)), 1e-3);
    robot->turn_rate = fmax(sqrt(robot->turn_rate / (at->time - points->time)), 1e-3);
    return true;
}

static bool reckon_paths(const builder *build) {
    hmp_robots *robots = build->robots;
    const hmp_robot_row **own = HMP_NEW(build->arena, const hmp_robot_row *, robots->row_count);
    const hmp_robot_row *end = robots->rows + robots->row_count;
    robots->epoch = HMP_NO_TIME;
    hmp_index count = 0;
    for (const hmp_robot_row *row = robots->rows; row < end; row++) {
        if (hmp_input_of(robots, row)->kind == &hmp_odometry_input) own[count++] = row;
        if (count == 0 || (row + 1 < end && row[1].agent == row->agent)) continue;
        if (robots->epoch == HMP_NO_TIME) robots->epoch = own[0]->time;
        if (!reckon_path(build, own, count)) return false;
        count = 0;
    }
    return robots->epoch != HMP_NO_TIME ||
           hmp_fail(build->error, HMP_BAD_INPUT, "%s: no agent has any odometry", robots->roster.scene->inputs->path);
}

static bool is_known(const hmp_robots *robots, hmp_index agent) {
    const hmp_prior *prior = robots->roster.agents[agent].prior;
    if (hmp_is_robot(&robots->robots[agent])) return true;
    return prior && !isnan(prior->position[0]) && prior->motion == HMP_MOTION_STATIC;
}

static bool check_row(const builder *build, const hmp_robot_row *row) {
    const hmp_robots *robots = build->robots;
    const hmp_input_kind *kind = hmp_input_of(robots, row)->kind;
    const hmp_index named[] = {row->agent, row->other};
    for (size_t i = 0; i < HMP_COUNT(named); i++)
        if (named[i] != HMP_NONE && !is_known(robots, named[i]))
            return refuse(build, row, named[i], "has no odometry, and is no landmark in the file of agents");
    if (!kind->factor) return true;
    bool moves = hmp_is_robot(&robots->robots[row->agent]);
    bool other_moves = row->other != HMP_NONE && hmp_is_robot(&robots->robots[row->other]);
    if (row->agent == row->other) return refuse(build, row, row->agent, "sees itself");
    if (!moves && !(kind == &hmp_range_input && other_moves))
        return refuse(build, row, row->agent, "is a landmark, so all that it can measure is a robot's range");
    if (kind == &hmp_relative_pose_input && !other_moves)
        return refuse(build, row, row->other, "is a landmark, so it has no heading");
    if (kind == &hmp_range_bearing_input && fabs(row->value[1]) > 2 * M_PI + 0.1)
        return refuse(build, row, row->agent, "has a bearing of over 2π; head a column of degrees \"bearing (deg)\"");
    return true;
}

// The rows come by agent, so an agent's sensors are the last ones.
static hmp_index sensor_of(hmp_robots *robots, const hmp_robot_row *row) {
    const hmp_input *inputs = robots->roster.scene->inputs;
    for (hmp_index s = robots->sensor_count - 1; s >= 0 && robots->sensors[s].agent == row->agent; s--)
        if (inputs[robots->sensors[s].input].entry == inputs[row->input].entry) return s;
    robots->sensors[robots->sensor_count] = (hmp_robot_sensor){row->agent, row->input};
    return robots->sensor_count++;
}

static void add_sightings(hmp_robots *robots, const hmp_robot_row *row) {
    const hmp_input_kind *kind = hmp_input_of(robots, row)->kind;
    const bool is_turned_round = !hmp_is_robot(&robots->robots[row->agent]);
    hmp_seen first = kind == &hmp_relative_pose_input ? HMP_SEEN_AHEAD : HMP_SEEN_RANGE;
    if (row->other == HMP_NONE) first = HMP_SEEN_X;
    const hmp_index sensor = sensor_of(robots, row);
    for (int i = 0; i < HMP_POSE_SIZE && !isnan(row->value[i]); i++) {
        const hmp_seen quantity = first + i;
        const bool is_angle = hmp_is_angle(quantity);
        robots->sensors[sensor].measures[quantity] = true;
        robots->origins[robots->sighting_count++] = (hmp_sighting_origin){
            row, sensor, is_turned_round ? row->other : row->agent, is_turned_round ? row->agent : row->other,
            .sighting = {quantity, is_angle || isnan(row->sd), is_angle ? hmp_wrap_angle(row->value[i]) : row->value[i],
                         is_angle ? NAN : fmax(row->sd, 1e-9), 1,
                         kind == &hmp_range_bearing_input ? row->value[1] : 0}};
    }
}

static int compare_origins(const void *left, const void *right) {
    const hmp_sighting_origin *a = left, *b = right;
    if (a->sensor != b->sensor) return HMP_COMPARE(a->sensor, b->sensor);
    if (a->sighting.quantity != b->sighting.quantity) return HMP_COMPARE(a->sighting.quantity, b->sighting.quantity);
    return a->row->other != b->row->other ? HMP_COMPARE(a->row->other, b->row->other) : HMP_COMPARE(a->row, b->row);
}

static bool is_sighting(const hmp_robots *robots, const hmp_robot_row *row) {
    const hmp_input_kind *kind = hmp_input_of(robots, row)->kind;
    if (kind == &hmp_agents_input) return hmp_is_robot(&robots->robots[row->agent]);
    return kind->factor && kind != &hmp_odometry_input;
}

static void find_reaches(const builder *build) {
    const hmp_robots *robots = build->robots;
    double *logs = HMP_ZEROED(build->arena, double, robots->sensor_count);
    double *count = HMP_ZEROED(build->arena, double, robots->sensor_count);
    for (const hmp_sighting_origin *at = robots->origins; at < robots->origins + robots->sighting_count; at++) {
        if (hmp_distance_of(at) == 0) continue;
        logs[at->sensor] += log(hmp_distance_of(at));
        count[at->sensor]++;
    }
    for (hmp_index s = 0; s < robots->sensor_count; s++) robots->sensors[s].reach = exp(logs[s] / fmax(count[s], 1));
}

static bool list_sightings(const builder *build) {
    hmp_robots *robots = build->robots;
    const hmp_robot_row *end = robots->rows + robots->row_count;
    size_t most = 0;
    for (const hmp_robot_row *row = robots->rows; row < end; row++) {
        if (!check_row(build, row)) return false;
        most += is_sighting(robots, row);
    }
    robots->sensors = HMP_NEW(build->arena, hmp_robot_sensor, most);
    robots->origins = HMP_NEW(build->arena, hmp_sighting_origin, HMP_POSE_SIZE * most);
    for (const hmp_robot_row *row = robots->rows; row < end; row++)
        if (is_sighting(robots, row)) add_sightings(robots, row);
    qsort(robots->origins, (size_t)robots->sighting_count, sizeof *robots->origins, compare_origins);
    find_reaches(build);
    return true;
}

static hmp_times choose_times(const builder *build, const hmp_path *path, hmp_times sightings) {
    const hmp_time *seen = sightings.items;
    const hmp_index seen_count = (hmp_index)sightings.count;
    hmp_time *times = HMP_NEW(build->arena, hmp_time, seen_count + path->count);
    size_t count = 0;
    for (hmp_index i = 0, j = 0; i < path->count || j < seen_count;) {
        hmp_time next = i < path->count ? build->robots->epoch + llround(path->points[i].time * HMP_SECOND) : INT64_MAX;
        bool is_wanted = true;
        if (j < seen_count && seen[j] <= next) {
            next = seen[j++];
        } else {
            i++;
            is_wanted = i == 1 || i == path->count ||
                        path->points[i].time - hmp_seconds(times[count - 1] - build->robots->epoch) > longest_leg;
        }
        if (is_wanted && (count == 0 || next > times[count - 1])) times[count++] = next;
    }
    return (hmp_times){times, count};
}

static void number_variables(const builder *build) {
    hmp_robots *robots = build->robots;
    const hmp_index end_count = 2 * robots->sighting_count;
    hmp_index *ends = HMP_NEW(build->arena, hmp_index, end_count), count = 0;
    for (hmp_index i = 0; i < end_count; i++)
        ends[i] = i % 2 ? robots->origins[i / 2].target : robots->origins[i / 2].robot;
    const hmp_buckets seen = hmp_bucket(ends, end_count, robots->roster.count, build->arena);
    for (hmp_index a = 0; a < robots->roster.count; a++) {
        hmp_robot *robot = &robots->robots[a];
        hmp_time_list times = {0};
        for (hmp_index i = seen.start[a]; i < seen.start[a + 1] && hmp_is_robot(robot); i++)
            HMP_PUSH(times, robots->origins[seen.items[i] / 2].row->time);
        if (hmp_is_robot(robot))
            robot->times = choose_times(build, &robot->path, hmp_pool_times(&hmp_solo, &times, build->arena));
        bool is_variable = hmp_is_robot(robot) || (is_known(robots, a) && robots->roster.agents[a].prior->sd > 0);
        robot->first = is_variable ? count : HMP_NONE;
        count += is_variable ? HMP_MAX((hmp_index)robot->times.count, 1) : 0;
    }
    robots->pose_count = count;
    for (hmp_index a = 0; a < robots->roster.count; a++)
        robots->robots[a].calibration = hmp_is_robot(&robots->robots[a]) ? count++ : HMP_NONE;
    for (hmp_index s = 0; s < robots->sensor_count; s++) robots->sensors[s].calibration = count++;
    robots->first_offset = count++;
    for (hmp_index a = 0; a < robots->roster.count; a++) robots->robots[a].offset = HMP_NONE;
    for (const hmp_sighting_origin *at = robots->origins; at < robots->origins + robots->sighting_count; at++)
        if (at->sighting.quantity == HMP_SEEN_RANGE && robots->robots[at->row->other].offset == HMP_NONE)
            robots->robots[at->row->other].offset = count++;
    hmp_index *size = HMP_NEW(build->arena, hmp_index, count);
    for (hmp_index v = 0; v < count; v++)
        size[v] = v < robots->pose_count ? HMP_POSE_SIZE : v < robots->first_offset ? HMP_CALIBRATION_SIZE : 1;
    robots->graph = (hmp_graph){count, size, .axes = 1, .freedom = 1, .group_count = HMP_ROBOT_GROUPS};
}

hmp_index hmp_pose_before(const hmp_robot *robot, hmp_time time) {
    hmp_index after = 1;
    HMP_BISECT(after, (hmp_index)robot->times.count, i, robot->times.items[i] <= time);
    return after - 1;
}

static hmp_factors new_group(const hmp_factor_kind *kind, int arity, hmp_index most, void *context, hmp_arena *arena) {
    return (hmp_factors){kind, 0, arity, HMP_NEW(arena, hmp_index, (size_t)arity * (size_t)most), .context = context};
}

static hmp_index add_factor(hmp_factors *group, const hmp_index *variables) {
    for (int i = 0; i < group->arity; i++)
        group->variables[(size_t)group->count * (size_t)group->arity + i] = variables[i];
    return group->count++;
}

static void add_legs(const builder *build) {
    hmp_robots *robots = build->robots;
    hmp_factors *group = &robots->graph.groups[HMP_LEGS];
    robots->legs = HMP_NEW(build->arena, hmp_leg, robots->pose_count);
    *group = new_group(&hmp_odometry, 3, robots->pose_count, robots->legs, build->arena);
    for (hmp_robot *robot = robots->robots; robot < robots->robots + robots->roster.count; robot++) {
        robot->first_leg = group->count;
        for (hmp_index i = 0; i + 1 < (hmp_index)robot->times.count; i++)
            robots->legs[add_factor(group, (hmp_index[]){robot->first + i, robot->first + i + 1, robot->calibration})] =
                (hmp_leg){&robot->path, hmp_seconds(robot->times.items[i] - robots->epoch),
                          hmp_seconds(robot->times.items[i + 1] - robots->epoch)};
    }
}

static hmp_index pose_of(const hmp_robots *robots, hmp_index agent, hmp_time time) {
    if (agent == HMP_NONE || robots->robots[agent].first == HMP_NONE) return HMP_NONE;
    return robots->robots[agent].first + hmp_pose_before(&robots->robots[agent], time);
}

static void add_sighting_factors(const builder *build) {
    hmp_robots *robots = build->robots;
    const hmp_index count = robots->sighting_count;
    robots->sightings = HMP_NEW(build->arena, hmp_sighting, count);
    hmp_index *entries[HMP_ROBOT_GROUPS] = {0};
    for (int g = HMP_FIXED_SIGHTINGS; g <= HMP_MUTUAL_SIGHTINGS; g++) {
        robots->graph.groups[g] =
            new_group(&hmp_sighting_factor, g == HMP_FIXED_SIGHTINGS ? 3 : 4, count, robots->sightings, build->arena);
        robots->graph.groups[g].entry = entries[g] = HMP_NEW(build->arena, hmp_index, count);
    }
    for (hmp_index i = 0; i < count; i++) {
        hmp_sighting_origin *origin = &robots->origins[i];
        origin->pose = pose_of(robots, origin->robot, origin->row->time);
        origin->target_pose = pose_of(robots, origin->target, origin->row->time);
        robots->sightings[i] = origin->sighting;
        if (origin->target != HMP_NONE && origin->target_pose == HMP_NONE) {
            const double *position = robots->roster.agents[origin->target].prior->position;
            robots->sightings[i].target = (hmp_pose){position[0], position[1]};
        }
        const int g = origin->target_pose == HMP_NONE ? HMP_FIXED_SIGHTINGS : HMP_MUTUAL_SIGHTINGS;
        const hmp_index offset = origin->sighting.quantity == HMP_SEEN_RANGE ? robots->robots[origin->row->other].offset
                                                                             : robots->first_offset;
        const hmp_index variables[] = {origin->pose, robots->sensors[origin->sensor].calibration, offset,
                                       origin->target_pose};
        origin->factor = (hmp_factor_id){g, add_factor(&robots->graph.groups[g], variables)};
        entries[g][origin->factor.index] = i;
    }
}

static void add_prior(hmp_factors *group, hmp_index variable, hmp_component_prior prior) {
    ((hmp_component_prior *)group->context)[add_factor(group, &variable)] = prior;
}

void hmp_hold_pose(const hmp_robots *robots, hmp_index variable, hmp_component_prior prior) {
    add_prior(&robots->graph.groups[HMP_POSE_PRIORS], variable, prior);
}

static void expect_calibration(const hmp_robots *robots, hmp_index variable, const double *sd) {
    for (int i = 0; i < HMP_CALIBRATION_SIZE; i++)
        add_prior(&robots->graph.groups[HMP_CALIBRATION_PRIORS], variable, (hmp_component_prior){i, 0, sd[i]});
}

// The calibrations' priors are wide. They matter only where the data is silent.
static void add_priors(const builder *build) {
    hmp_robots *robots = build->robots;
    const hmp_index most = HMP_CALIBRATION_SIZE * (robots->roster.count + robots->sensor_count);
    for (int g = HMP_POSE_PRIORS; g <= HMP_OFFSET_PRIORS; g++)
        robots->graph.groups[g] =
            new_group(&hmp_prior_on_component, 1, most, HMP_NEW(build->arena, hmp_component_prior, most), build->arena);
    for (hmp_index a = 0; a < robots->roster.count; a++) {
        const hmp_robot *robot = &robots->robots[a];
        const hmp_prior *prior = robots->roster.agents[a].prior;
        if (hmp_is_robot(robot))
            expect_calibration(robots, robot->calibration, (double[]){0.1, 0.1, 0.01, 0.01 / robot->speed, 0.5});
        for (int i = 0; i < HMP_POSE_SIZE && !hmp_is_robot(robot) && robot->first != HMP_NONE; i++)
            hmp_hold_pose(robots, robot->first,
                          i == HMP_HEADING ? (hmp_component_prior){i}
                                           : (hmp_component_prior){i, prior->position[i], prior->sd});
    }
    for (const hmp_robot_sensor *sensor = robots->sensors; sensor < robots->sensors + robots->sensor_count; sensor++)
        expect_calibration(robots, sensor->calibration, (double[]){0.1, 0.1 * sensor->reach, 1, 0.1, 0.1});
    robots->offset_priors = (hmp_component_prior *)robots->graph.groups[HMP_OFFSET_PRIORS].context;
    for (hmp_index v = robots->first_offset; v < robots->graph.variable_count; v++)
        add_prior(&robots->graph.groups[HMP_OFFSET_PRIORS], v, (hmp_component_prior){0});
}

bool hmp_build_robots(hmp_robots *robots, hmp_arena *arena, hmp_error *error) {
    const builder build = {robots, arena, error};
    robots->robots = HMP_ZEROED(arena, hmp_robot, robots->roster.count);
    if (!reckon_paths(&build) || !list_sightings(&build)) return false;
    number_variables(&build);
    robots->graph.groups = HMP_NEW(arena, hmp_factors, HMP_ROBOT_GROUPS);
    add_legs(&build);
    add_sighting_factors(&build);
    add_priors(&build);
    return true;
}
