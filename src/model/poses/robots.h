// A scene with odometry: robots with headings, the landmarks that they see, and the graph of them all.
#pragma once

#include "factor/sighting.h"
#include "model/scene/roster.h"

// A row of any file. Every rank has them all, in the order of agent, time, file and line.
typedef struct {
    hmp_time time;
    int64_t line;
    hmp_index input, agent, other; // the agent may be HMP_NONE in a file of times, and the other in any
    double value[HMP_POSE_SIZE]; // as its kind has them, or NaN. For odometry: length, turn, and whether they are rates
    double sd;                   // or NaN
} hmp_robot_row;

typedef struct {
    hmp_path path;         // with no points for a landmark
    hmp_times times;       // of its poses
    hmp_index first;       // its first pose's variable; HMP_NONE for a landmark that is known exactly
    hmp_index calibration; // the variable
    hmp_index offset;      // the variable that is added to every range to it; HMP_NONE if none is measured
    hmp_index first_leg;
    double speed, turn_rate; // their root mean squares
    bool is_adrift;          // nothing ties it to the map
    bool is_ambiguous;       // it fits the map about as well in another place
} hmp_robot;

// One entry of the job, on one agent.
typedef struct {
    hmp_index agent, input; // its first file
    hmp_index calibration;  // the variable
    double reach;           // the geometric mean of the distances that it measures, or 1
    bool measures[HMP_SEEN_COUNT];
} hmp_robot_sensor;

// Where a sighting comes from, and where it is in the graph.
typedef struct {
    const hmp_robot_row *row;
    hmp_index sensor;
    hmp_index robot, target;     // agents. The target is HMP_NONE for a fix
    hmp_index pose, target_pose; // variables, or HMP_NONE
    hmp_factor_id factor;
    hmp_sighting sighting; // as it was read
} hmp_sighting_origin;

enum {
    HMP_LEGS,
    HMP_FIXED_SIGHTINGS,
    HMP_MUTUAL_SIGHTINGS,
    HMP_POSE_PRIORS,
    HMP_CALIBRATION_PRIORS,
    HMP_OFFSET_PRIORS,
    HMP_ROBOT_GROUPS
};

typedef struct {
    hmp_roster roster;
    hmp_robot_row *rows;
    hmp_index row_count;
    int64_t blanks; // sensors' rows that lack a value
    hmp_time epoch; // from which paths count their seconds

    hmp_robot *robots; // for each agent
    hmp_robot_sensor *sensors;
    hmp_index sensor_count;
    hmp_leg *legs;
    hmp_sighting *sightings; // in the order of sensor, quantity, target and time
    hmp_sighting_origin *origins;
    hmp_index sighting_count;
    hmp_graph graph; // the poses, then the calibrations, and then the offsets
    hmp_index pose_count, first_offset;
    hmp_component_prior *offset_priors; // the first is of an offset that is pinned at 0, for all but ranges
} hmp_robots;

static inline bool hmp_is_robot(const hmp_robot *robot) { return robot->path.count > 0; }

static inline const hmp_input *hmp_input_of(const hmp_robots *robots, const hmp_robot_row *row) {
    return &robots->roster.scene->inputs[row->input];
}

// To the target, as measured; 0 for a fix.
static inline double hmp_distance_of(const hmp_sighting_origin *origin) {
    const double *value = origin->row->value;
    if (origin->target == HMP_NONE) return 0;
    return origin->sighting.quantity <= HMP_SEEN_TURN ? hypot(value[0], value[1]) : fabs(value[0]);
}

// Whether it has odometry, or a sensor that needs a heading.
bool hmp_has_robots(const hmp_scene *scene);
// Collective. Finds the roster and the rows, and uses up the scene's records.
bool hmp_gather_robots(const hmp_team *team, hmp_scene *scene, hmp_arena *arena, hmp_robots *robots, hmp_error *error);
// Fills in the rest, but for the noises of legs and sightings.
bool hmp_build_robots(hmp_robots *robots, hmp_arena *arena, hmp_error *error);
// Adds a prior on one component of a pose. There is room for one on each component of each agent.
void hmp_hold_pose(const hmp_robots *robots, hmp_index variable, hmp_component_prior prior);
// The last of a robot's poses that is no later than `time`, or else its first, as a place in its times.
hmp_index hmp_pose_before(const hmp_robot *robot, hmp_time time);
