// What the results of pose graphs and of robots share.
#pragma once

#include "factor/pose.h"
#include "model/tracks/track_reading.h"
#include "run/settings.h"
#include "solve/gaussian/least_squares.h"

// These follow the columns of a place.
enum {
    HMP_HEADING_COLUMN = HMP_PLACE_COLUMNS,
    HMP_VAR_HEADING_COLUMN,
    HMP_COV_X_HEADING_COLUMN,
    HMP_COV_Y_HEADING_COLUMN
};

typedef struct {
    hmp_pose mean;
    double covariance[HMP_POSE_SIZE][HMP_POSE_SIZE];
} hmp_pose_belief;

hmp_pose_belief hmp_pose_belief_of(const hmp_least_squares *fit, hmp_index variable);
// Whether the evidence settles every one of its components.
bool hmp_is_determined(const hmp_pose_belief *belief);

hmp_table_form hmp_form_with_pose(const char *name, hmp_time_style time_style);
void hmp_fill_pose(const hmp_pose_belief *belief, const hmp_cells *cells, size_t row);

// Adds the facts of a fit to the run. Fails with HMP_INCOMPLETE if it did not settle.
bool hmp_record_fit(const hmp_context *context, const hmp_least_squares *fit, bool is_settled, hmp_error *error);
