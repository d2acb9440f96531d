// Poses with their covariances, as columns.

#include "run/poses/pose_tables.h"

#include "solve/sites/sites.h"

hmp_pose_belief hmp_pose_belief_of(const hmp_least_squares *fit, hmp_index variable) {
    hmp_pose_belief belief = {hmp_pose_at(hmp_values_of(fit, variable))};
    const double *values = fit->beliefs.values + fit->beliefs.start[variable];
    for (int i = 0; i < HMP_POSE_SIZE; i++)
        for (int j = 0; j < HMP_POSE_SIZE; j++) {
            double covariance = hmp_gaussian_covariance(values, (hmp_triangle){HMP_POSE_SIZE, 1}, i, j);
            belief.covariance[i][j] = fabs(covariance) < 2 / HMP_PINNED ? 0 : covariance;
        }
    return belief;
}

bool hmp_is_determined(const hmp_pose_belief *belief) {
    return belief->covariance[0][0] + belief->covariance[1][1] + belief->covariance[2][2] < HMP_VAGUE;
}

hmp_table_form hmp_form_with_pose(const char *name, hmp_time_style time_style) {
    hmp_table_form form = hmp_form_with_place(name, &(hmp_roster){.time_style = time_style}, HMP_PLACE_COLUMNS);
    const hmp_column columns[] = {
        {"heading", HMP_COLUMN_REAL, "rad", "anticlockwise from the x axis"},
        {"var_heading", HMP_COLUMN_REAL, "rad2", "variance of the heading"},
        {"cov_x_heading", HMP_COLUMN_REAL, "m rad", "covariance of x and the heading"},
        {"cov_y_heading", HMP_COLUMN_REAL, "m rad", "covariance of y and the heading"},
    };
    memcpy(&form.columns[HMP_HEADING_COLUMN], columns, sizeof columns);
    return form;
}

void hmp_fill_pose(const hmp_pose_belief *belief, const hmp_cells *cells, size_t row) {
    const double(*covariance)[HMP_POSE_SIZE] = belief->covariance;
    const double values[] = {belief->mean.x,   belief->mean.y,   covariance[0][0],
                             covariance[1][1], covariance[0][1], hmp_wrap_angle(belief->mean.heading),
                             covariance[2][2], covariance[0][2], covariance[1][2]};
    for (size_t i = 0; i < HMP_COUNT(values); i++) cells[HMP_X_COLUMN + i].real[row] = values[i];
}

bool hmp_record_fit(const hmp_context *context, const hmp_least_squares *fit, bool is_settled, hmp_error *error) {
    hmp_write_rounds(context->sink, context->team, "fall in chi2", fit->log.change, fit->log.count);
    hmp_facts *run = context->run;
    hmp_fact_text(run, "exact", "false");
    hmp_fact_text(run, "converged", is_settled ? "true" : "false");
    hmp_fact_real(run, "chi2", fit->cost);
    hmp_fact_integer(run, "parts", 1);
    hmp_fact_integer(run, "rounds", fit->steps);
    hmp_fact_integer(run, "variables", fit->graph->variable_count);
    hmp_fact_integer(run, "factors", hmp_factor_count(fit->graph));
    hmp_fact_integer(run, "messages", fit->region->message_count * 2 * fit->steps);
    hmp_fact_integer(run, "bytes_sent", 0);
    if (!isfinite(fit->cost))
        return hmp_fail(error, HMP_BAD_INPUT,
                        "the values or noises are so large or small that the arithmetic overflows");
    return is_settled || hmp_fail(error, HMP_INCOMPLETE,
                                  "the poses had not settled after %d rounds; --rounds allows more", fit->steps);
}
