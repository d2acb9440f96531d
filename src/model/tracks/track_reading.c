// The columns that tracking tables share.

#include "model/tracks/track_reading.h"

hmp_column hmp_agent_column(const char *name, const char *description) {
    return (hmp_column){name, HMP_COLUMN_CODE, .description = description, .names = "agents/agent"};
}

void hmp_describe_origin(hmp_column *columns) {
    columns[0] = (hmp_column){"file", HMP_COLUMN_CODE, .description = "input file", .names = "inputs/file"};
    columns[1] = (hmp_column){"line", HMP_COLUMN_INTEGER, .description = "line in that file"};
}

void hmp_describe_velocity(hmp_column *columns) {
    columns[0] = (hmp_column){"vx", HMP_COLUMN_REAL, "m s-1", "velocity along x, or east"};
    columns[1] = (hmp_column){"vy", HMP_COLUMN_REAL, "m s-1", "velocity along y, or north"};
    columns[2] = (hmp_column){"var_vx", HMP_COLUMN_REAL, "m2 s-2", "variance of vx"};
    columns[3] = (hmp_column){"var_vy", HMP_COLUMN_REAL, "m2 s-2", "variance of vy"};
}

hmp_table_form hmp_form_with_place(const char *name, const hmp_roster *roster, int count) {
    hmp_table_form form = {name,
                           {
                               hmp_agent_column("agent", "agent"),
                               {"time", HMP_COLUMN_TIME, .description = "time", .time_style = roster->time_style},
                               {"x", HMP_COLUMN_REAL, "m", "position along x"},
                               {"y", HMP_COLUMN_REAL, "m", "position along y"},
                               {"var_x", HMP_COLUMN_REAL, "m2", "variance of the position along x, or east"},
                               {"var_y", HMP_COLUMN_REAL, "m2", "variance of the position along y, or north"},
                               {"cov_x_y", HMP_COLUMN_REAL, "m2", "covariance of the position"},
                           }};
    if (hmp_is_geographic(&roster->space)) {
        form.columns[HMP_X_COLUMN] = (hmp_column){"longitude", HMP_COLUMN_REAL, "degrees_east", "longitude"};
        form.columns[HMP_Y_COLUMN] = (hmp_column){"latitude", HMP_COLUMN_REAL, "degrees_north", "latitude"};
    }
    for (int column = count; column < HMP_PLACE_COLUMNS; column++) form.columns[column] = (hmp_column){0};
    return form;
}
