// Reads a part's beliefs as what users know: coordinates, and east and north.
#pragma once

#include "base/dense.h"
#include "base/rows.h"
#include "graph/beliefs.h"
#include "model/tracks/track_part.h"

typedef struct {
    const hmp_tracks *tracks;
    const hmp_part *part;
    const hmp_track_part *kept; // part->model
    const hmp_posterior *posterior;
} hmp_solved_part;

typedef struct {
    const double *values;
    hmp_triangle shape;
    int fold;
} hmp_state_belief;

static inline hmp_state_belief hmp_belief_at(const hmp_solved_part *solved, hmp_index state) {
    const hmp_graph *graph = &solved->part->graph;
    const hmp_beliefs *beliefs = &solved->posterior->beliefs;
    hmp_index variable = solved->kept->variable[state];
    return (hmp_state_belief){beliefs->values + beliefs->start[solved->part->timeline ? state : variable],
                              {graph->size[variable], graph->axes},
                              hmp_fold_of(graph)};
}

enum { HMP_POSITION, HMP_VELOCITY };

static inline bool hmp_has_velocity(hmp_state_belief belief) { return belief.shape.components > belief.fold; }

// The mean of the position or the velocity, in the scene's space.
static inline void hmp_mean_of(hmp_state_belief belief, int which, double mean[HMP_MAX_AXES]) {
    mean[2] = 0;
    for (int axis = 0; axis < belief.shape.axes; axis++)
        mean[axis] = hmp_gaussian_mean(belief.values, belief.shape, which * belief.fold, axis);
    for (int axis = 1; axis < belief.fold; axis++)
        mean[axis] = hmp_gaussian_mean(belief.values, belief.shape, which * belief.fold + axis, 0);
}

// The covariance of the position or the velocity, between two unit directions that are equal or at right angles.
static inline double hmp_covariance_along(hmp_state_belief belief, int which, const double *a, const double *b) {
    if (belief.fold == 1) return a == b ? hmp_gaussian_covariance(belief.values, belief.shape, which, which) : 0;
    double sum = 0;
    for (int i = 0; i < belief.fold; i++)
        for (int j = 0; j < belief.fold; j++)
            sum +=
                a[i] * b[j] *
                hmp_gaussian_covariance(belief.values, belief.shape, which * belief.fold + i, which * belief.fold + j);
    return sum;
}

// The columns that several tables start with. Those from X on are left out of some.
enum {
    HMP_AGENT_COLUMN,
    HMP_TIME_COLUMN,
    HMP_X_COLUMN,
    HMP_Y_COLUMN,
    HMP_VAR_X_COLUMN,
    HMP_VAR_Y_COLUMN,
    HMP_COV_X_Y_COLUMN,
    HMP_PLACE_COLUMNS
};

// A table with the first `count` of them.
hmp_table_form hmp_form_with_place(const char *name, const hmp_roster *roster, int count);
hmp_column hmp_agent_column(const char *name, const char *description);
// The two columns that say where a row of input is.
void hmp_describe_origin(hmp_column *columns);

// Fills in the position and its covariance, and returns the place.
static inline hmp_spot hmp_fill_place(const hmp_space *space, hmp_state_belief belief, const hmp_cells *cells,
                                      size_t row) {
    double position[HMP_MAX_AXES];
    hmp_mean_of(belief, HMP_POSITION, position);
    hmp_spot place = hmp_place_in(space, position);
    cells[HMP_X_COLUMN].real[row] = place.longitude;
    cells[HMP_Y_COLUMN].real[row] = place.latitude;
    cells[HMP_VAR_X_COLUMN].real[row] = hmp_covariance_along(belief, HMP_POSITION, place.east, place.east);
    cells[HMP_VAR_Y_COLUMN].real[row] = hmp_covariance_along(belief, HMP_POSITION, place.north, place.north);
    cells[HMP_COV_X_Y_COLUMN].real[row] = hmp_covariance_along(belief, HMP_POSITION, place.east, place.north);
    return place;
}

// Four columns: vx, vy, and their variances.
void hmp_describe_velocity(hmp_column *columns);

static inline void hmp_fill_velocity(const hmp_spot *place, hmp_state_belief belief, const hmp_cells *cells,
                                     size_t row) {
    double velocity[HMP_MAX_AXES];
    hmp_mean_of(belief, HMP_VELOCITY, velocity);
    cells[0].real[row] = hmp_dot(velocity, place->east, HMP_MAX_AXES);
    cells[1].real[row] = hmp_dot(velocity, place->north, HMP_MAX_AXES);
    cells[2].real[row] = hmp_covariance_along(belief, HMP_VELOCITY, place->east, place->east);
    cells[3].real[row] = hmp_covariance_along(belief, HMP_VELOCITY, place->north, place->north);
}

// The piece's last state, if its agent goes on into the next window. Otherwise HMP_NONE.
hmp_index hmp_state_to_carry(const hmp_tracks *tracks, const hmp_piece *piece);
// Puts the belief at each such state in the tracks' luggage.
void hmp_pack_beliefs(const hmp_solved_part *solved);
