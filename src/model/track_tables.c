// Beliefs as rows of `tracks` and `residuals`.

#include "model/track_tables.h"

#include "model/earth.h"

#include <math.h>

// In a filter, a state with a larger variance than this has not yet been tied to any position.
static const double unplaced_variance = 1e22;

enum { AGENT, TIME, X, Y };
enum { VAR_X = Y + 1, VAR_Y, COV_X_Y, VX, VY, VAR_VX, VAR_VY };
enum { OTHER = Y + 1, DX, DY, SD, SOURCE, LINE, FATE, RESIDUAL, OUTLIER };
enum { FATE_USED, FATE_BLANK, FATE_UNPLACED };

static hmp_column real(const char *name, const char *units, const char *description) {
    return (hmp_column){name, HMP_COLUMN_REAL, units, description};
}

static hmp_table_form form_with_place(const char *name, const hmp_roster *roster) {
    return (hmp_table_form){
        name,
        {
            [AGENT] = {"agent", HMP_COLUMN_CODE, .description = "agent", .names = "agents/agent"},
            [TIME] = {"time", HMP_COLUMN_TIME, .description = "time", .time_style = roster->time_style},
            [X] = roster->geographic ? real("longitude", "degrees_east", "longitude")
                                     : real("x", "m", "position along x"),
            [Y] =
                roster->geographic ? real("latitude", "degrees_north", "latitude") : real("y", "m", "position along y"),
        }};
}

static hmp_table_form states_form(const hmp_roster *roster) {
    hmp_table_form form = form_with_place("tracks", roster);
    form.columns[VAR_X] = real("var_x", "m2", "variance of the position along x, or east");
    form.columns[VAR_Y] = real("var_y", "m2", "variance of the position along y, or north");
    form.columns[COV_X_Y] = real("cov_x_y", "m2", "covariance of the position");
    bool has_velocity = false;
    for (hmp_index a = 0; a < roster->count; a++) has_velocity |= hmp_components_of(roster->agents[a].motion) > 1;
    if (!has_velocity) return form;
    form.columns[VX] = real("vx", "m s-1", "velocity along x, or east");
    form.columns[VY] = real("vy", "m s-1", "velocity along y, or north");
    form.columns[VAR_VX] = real("var_vx", "m2 s-2", "variance of vx");
    form.columns[VAR_VY] = real("var_vy", "m2 s-2", "variance of vy");
    return form;
}

static hmp_table_form residuals_form(const hmp_roster *roster) {
    hmp_table_form form = form_with_place("residuals", roster);
    if (roster->link_count) {
        form.columns[OTHER] =
            (hmp_column){"other", HMP_COLUMN_CODE, .description = "second agent", .names = "agents/agent"};
        form.columns[DX] = real("dx", "m", "measured offset along x");
        form.columns[DY] = real("dy", "m", "measured offset along y");
    }
    form.columns[SD] = real("sd", "m", "standard deviation of the observation, stated or learnt");
    form.columns[SOURCE] = (hmp_column){"file", HMP_COLUMN_CODE, .description = "input file", .names = "inputs/file"};
    form.columns[LINE] = (hmp_column){"line", HMP_COLUMN_INTEGER, .description = "line in that file"};
    form.columns[FATE] =
        (hmp_column){"fate", HMP_COLUMN_CODE, .description = "what became of the row", .labels = "used blank unplaced"};
    form.columns[RESIDUAL] = real("residual", "m", "distance between the observation and its estimate");
    form.columns[OUTLIER] = real("outlier", "1", "probability that the observation is an outlier");
    return form;
}

hmp_track_tables hmp_declare_track_tables(const hmp_tracks *tracks, hmp_sink *sink) {
    hmp_track_tables tables = {tracks, sink, states_form(tracks->roster), residuals_form(tracks->roster)};
    hmp_first_rows total = tracks->first_rows[tracks->layout->stretch_count];
    hmp_declare_form(sink, &tables.states, total.state);
    hmp_declare_form(sink, &tables.residuals, total.observation);
    return tables;
}

typedef struct {
    const hmp_track_tables *tables;
    const hmp_roster *roster;
    const hmp_part *part;
    const hmp_track_part *kept;
    const hmp_beliefs *beliefs;
    const hmp_index *next_observed;
} writer;

typedef struct {
    const double *values;
    hmp_triangle shape;
} belief;

static inline belief belief_of(const writer *write, hmp_index state) {
    hmp_index variable = write->kept->variable[state];
    return (belief){write->beliefs->values + write->beliefs->start[write->part->timeline ? state : variable],
                    {write->part->graph.size[variable], write->part->graph.axes}};
}

static inline const double *mean_of(belief of, int component) {
    return of.values + hmp_triangle_at(of.shape, component, of.shape.components);
}

static inline double variance_of(belief of, int component) {
    return hmp_gaussian_covariance(of.values, of.shape, component, component);
}

static inline bool is_placed(const writer *write, const hmp_agent *agent, hmp_index state) {
    if (agent->placed_from == HMP_NO_TIME) return false;
    return !write->part->timeline || (write->kept->time[state] >= agent->placed_from &&
                                      variance_of(belief_of(write, state), 0) < unplaced_variance);
}

static double dot(const double a[3], const double b[3]) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

static inline void fill_state(const writer *write, const hmp_agent *agent, belief state, const hmp_cells *cells,
                              size_t row) {
    static const double still[HMP_MAX_AXES] = {0}, unknown[HMP_MAX_AXES] = {NAN, NAN, NAN};
    const double *position = mean_of(state, 0), *velocity = agent->motion == HMP_MOTION_STATIC ? still : unknown;
    double velocity_variance = velocity[0];
    if (state.shape.components > 1) {
        velocity = mean_of(state, 1);
        velocity_variance = variance_of(state, 1);
    }
    if (write->roster->geographic) {
        hmp_place place = hmp_earth_place(position);
        cells[X].real[row] = place.longitude;
        cells[Y].real[row] = place.latitude;
        cells[VX].real[row] = dot(velocity, place.east);
        cells[VY].real[row] = dot(velocity, place.north);
    } else {
        cells[X].real[row] = position[0];
        cells[Y].real[row] = position[1];
        cells[VX].real[row] = velocity[0];
        cells[VY].real[row] = velocity[1];
    }
    cells[VAR_X].real[row] = cells[VAR_Y].real[row] = variance_of(state, 0);
    cells[COV_X_Y].real[row] = 0;
    cells[VAR_VX].real[row] = cells[VAR_VY].real[row] = velocity_variance;
}

// These two fill the block from `row` on, and return the next free row.

static size_t fill_states(writer *write, const hmp_piece *piece, const hmp_cells *cells, size_t row) {
    hmp_index number = write->tables->tracks->layout->stretches[piece->stretch].agent;
    const hmp_agent *agent = &write->roster->agents[number];
    for (hmp_index state = piece->first_state; state < piece->end_state; state++, row++) {
        cells[AGENT].code[row] = number;
        cells[TIME].integer[row] = write->kept->time[state];
        if (is_placed(write, agent, state))
            fill_state(write, agent, belief_of(write, state), cells, row);
        else
            for (int column = X; column <= VAR_VY; column++) cells[column].real[row] = NAN;
    }
    return row;
}

static inline double residual_of(const writer *write, const hmp_event *event, const hmp_index *states) {
    double point[HMP_MAX_AXES], square = 0;
    hmp_model_point(write->roster, event->reading, point);
    for (int axis = 0; axis < write->part->graph.axes; axis++) {
        double estimate = mean_of(belief_of(write, states[0]), 0)[axis];
        if (event->other != HMP_NONE) estimate = mean_of(belief_of(write, states[1]), 0)[axis] - estimate;
        square += (point[axis] - estimate) * (point[axis] - estimate);
    }
    return sqrt(square);
}

static size_t fill_residuals(writer *write, const hmp_piece *piece, const hmp_cells *cells, size_t row) {
    const hmp_tracks *tracks = write->tables->tracks;
    for (const hmp_event *event = piece->events.first; event < piece->events.end; event++) {
        if (!hmp_is_listed_row(event)) continue;
        bool is_pair = event->other != HMP_NONE;
        cells[AGENT].code[row] = event->is_reversed ? event->other : event->agent;
        cells[OTHER].code[row] = event->is_reversed ? event->agent : event->other;
        cells[TIME].integer[row] = event->time;
        for (int axis = 0; axis < 2; axis++) {
            cells[X + axis].real[row] = is_pair ? NAN : event->reading[axis];
            cells[DX + axis].real[row] = is_pair ? event->reading[axis] : NAN;
        }
        const double *learnt =
            &tracks->variances[HMP_FIRST_SENSOR_VARIANCE + tracks->scene->inputs[event->input].entry];
        cells[SOURCE].code[row] = event->input;
        cells[LINE].integer[row] = event->line;
        int fate = event->use == HMP_EVENT_BLANK ? FATE_BLANK : FATE_USED;
        if (fate == FATE_USED && write->roster->agents[event->agent].placed_from == HMP_NO_TIME) fate = FATE_UNPLACED;
        cells[FATE].code[row] = fate;
        cells[SD].real[row] = fate == FATE_USED && isnan(event->sd) ? sqrt(*learnt) : event->sd;
        cells[RESIDUAL].real[row] = fate == FATE_USED ? residual_of(write, event, write->next_observed) : NAN;
        cells[OUTLIER].real[row] = fate == FATE_USED ? 0 : NAN;
        if (fate != FATE_BLANK) write->next_observed += 1 + is_pair;
        row++;
    }
    return row;
}

// Pieces that follow each other in the table are written together.
static void write_table(writer *write, bool is_states, hmp_arena *scratch) {
    const hmp_first_rows *first_rows = write->tables->tracks->first_rows;
    const hmp_piece *pieces = write->kept->pieces, *end = pieces + write->kept->piece_count;
    for (const hmp_piece *first = pieces, *last = pieces; first < end; first = ++last) {
        while (last + 1 < end && last[1].stretch == last->stretch + 1) last++;
        hmp_first_rows from = first_rows[first->stretch], to = first_rows[last->stretch + 1];
        int64_t first_row = is_states ? from.state : from.observation;
        size_t count = (size_t)((is_states ? to.state : to.observation) - first_row), row = 0;
        hmp_arena mark = *scratch;
        hmp_rows rows = hmp_new_rows(is_states ? &write->tables->states : &write->tables->residuals, count, scratch);
        for (const hmp_piece *piece = first; piece <= last; piece++)
            row = (is_states ? fill_states : fill_residuals)(write, piece, rows.cells, row);
        hmp_write_rows(write->tables->sink, &rows, first_row, count);
        hmp_arena_rewind(scratch, mark);
    }
}

void hmp_write_track_part(const hmp_track_tables *tables, const hmp_part *part, const hmp_beliefs *beliefs,
                          hmp_arena *scratch) {
    const hmp_track_part *kept = part->model;
    writer write = {tables, tables->tracks->roster, part, kept, beliefs, kept->observed};
    write_table(&write, true, scratch);
    write_table(&write, false, scratch);
}
