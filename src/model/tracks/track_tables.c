// Beliefs as rows of `tracks` and `residuals`.

#include "model/tracks/track_tables.h"

#include "message/type.h"
#include "model/scene/fixes.h"
#include "model/tracks/fitted_tables.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// A state with a larger variance than this has not been tied to any position.
static const double unplaced_variance = 1e22;

enum { VX = HMP_PLACE_COLUMNS, VY, VAR_VX, VAR_VY, MESSAGE_TYPE };
enum { MOST_READINGS = 16 }; // columns, of all the sensors together
enum { OTHER = HMP_Y_COLUMN + 1, READINGS, SD = READINGS + MOST_READINGS, SOURCE, LINE, FATE, RESIDUAL, OUTLIER };
enum { FATE_USED, FATE_BLANK, FATE_UNPLACED, FATE_REPEAT, FATE_OUTLIER, FATE_STALE };

static hmp_column real(const char *name, const char *units, const char *description) {
    return (hmp_column){name, HMP_COLUMN_REAL, units, description};
}

static hmp_table_form states_form(const hmp_tracks *tracks) {
    const hmp_roster *roster = tracks->roster;
    hmp_table_form form = hmp_form_with_place("tracks", roster, HMP_PLACE_COLUMNS);
    if (tracks->hybrid)
        form.columns[MESSAGE_TYPE] = (hmp_column){"message_type", HMP_COLUMN_CODE,
                                                  .description = "how the belief was held", .labels = HMP_TYPE_LABELS};
    bool has_velocity = false;
    for (hmp_index a = 0; a < roster->count; a++) has_velocity |= hmp_components_of(roster->agents[a].motion) > 1;
    if (hmp_largest_in_roster(roster, has_velocity)) hmp_describe_velocity(&form.columns[VX]);
    return form;
}

static bool has_sensor(const hmp_scene *scene, const hmp_input_kind *kind) {
    for (int i = 0; i < scene->input_count; i++)
        if (scene->inputs[i].kind == kind) return true;
    return false;
}

// The column of `residuals` that keeps it, or else the first that is free.
static int column_of(const hmp_table_form *form, const hmp_reading *reading) {
    if (!reading->name) return HMP_X_COLUMN + (int)reading->role - HMP_ROLE_X;
    int column = READINGS;
    while (form->columns[column].name && strcmp(form->columns[column].name, reading->name) != 0) column++;
    return column;
}

static hmp_table_form residuals_form(const hmp_roster *roster) {
    hmp_table_form form = hmp_form_with_place("residuals", roster, OTHER);
    for (const hmp_input_kind *const *sensor = hmp_sensors; *sensor; sensor++) {
        if (!has_sensor(roster->scene, *sensor)) continue;
        if (hmp_observes_pairs(*sensor)) form.columns[OTHER] = hmp_agent_column("other", "second agent");
        for (const hmp_reading *at = (*sensor)->reading; at < (*sensor)->reading + (*sensor)->reading_count; at++)
            if (at->name) form.columns[column_of(&form, at)] = real(at->name, at->units, at->description);
    }
    form.columns[SD] = real("sd", "m", "standard deviation of the observation, stated or learnt");
    hmp_describe_origin(&form.columns[SOURCE]);
    form.columns[FATE] = (hmp_column){"fate", HMP_COLUMN_CODE, .description = "what became of the row",
                                      .labels = "used blank unplaced repeat outlier stale"};
    form.columns[RESIDUAL] = real("residual", "m", "distance between the observation and its estimate");
    form.columns[OUTLIER] = real("outlier", "1", "probability that the observation is an outlier");
    return form;
}

static bool reports_velocities(const hmp_scene *scene) {
    for (const hmp_input *input = scene->inputs; input < scene->inputs + scene->input_count; input++)
        if (input->kind->factor && input->records.roles & (HMP_ROLE_BIT(HMP_ROLE_VX) | HMP_ROLE_BIT(HMP_ROLE_SPEED)))
            return true;
    return false;
}

hmp_track_tables hmp_declare_track_tables(const hmp_tracks *tracks, hmp_sink *sink) {
    hmp_track_tables tables = {sink, states_form(tracks), residuals_form(tracks->roster)};
    hmp_first_rows total = tracks->first_rows[tracks->layout->stretch_count];
    hmp_declare_form(sink, &tables.states, total.state);
    hmp_declare_form(sink, &tables.residuals, total.observation);
    if (!tracks->adaptation) return tables;
    tables.fitted_steps = hmp_fitted_steps_form();
    tables.fitted_fixes = hmp_fitted_fixes_form(tracks->adaptation->space, reports_velocities(tracks->scene));
    hmp_declare_form(sink, &tables.fitted_steps, total.state);
    hmp_declare_form(sink, &tables.fitted_fixes, total.observation);
    return tables;
}

typedef struct {
    const hmp_track_tables *tables;
    const hmp_solved_part *solved;
    const hmp_roster *roster;
    const hmp_index *next_observed;
    hmp_index next_choice;
    const hmp_fit *next_fit;
    hmp_rows steps; // of each state
} writer;

static inline bool is_placed(const writer *write, const hmp_agent *agent, hmp_index state) {
    if (agent->placed_from == HMP_NO_TIME) return false;
    if (!write->solved->part->timeline) return true;
    bool is_too_early = write->roster->scene->filter &&
                        agent->placed_from - write->solved->kept->time[state] > write->roster->scene->lag;
    return !is_too_early && hmp_belief_at(write->solved, state).values[0] < unplaced_variance;
}

static inline void fill_state(const writer *write, const hmp_agent *agent, hmp_state_belief belief,
                              const hmp_cells *cells, size_t row) {
    hmp_spot place =
        hmp_fill_place(hmp_space_of(write->roster, (hmp_index)(agent - write->roster->agents)), belief, cells, row);
    if (!hmp_has_velocity(belief)) {
        for (int column = VX; column <= VAR_VY; column++)
            cells[column].real[row] = agent->motion == HMP_MOTION_STATIC ? 0 : NAN;
        return;
    }
    hmp_fill_velocity(&place, belief, &cells[VX], row);
}

// Fills the block from `row` on, and returns the next free row.
typedef size_t filler(writer *write, const hmp_piece *piece, const hmp_cells *cells, size_t row);

static size_t fill_states(writer *write, const hmp_piece *piece, const hmp_cells *cells, size_t row) {
    const hmp_solved_part *solved = write->solved;
    hmp_index number = hmp_agent_of(solved->tracks, piece);
    const hmp_agent *agent = &write->roster->agents[number];
    for (hmp_index state = piece->first_state; state < piece->end_state; state++, row++) {
        cells[HMP_AGENT_COLUMN].code[row] = hmp_agent_id(write->roster, number);
        cells[HMP_TIME_COLUMN].integer[row] = solved->kept->time[state];
        if (solved->posterior->type) cells[MESSAGE_TYPE].code[row] = solved->posterior->type[state];
        if (is_placed(write, agent, state))
            fill_state(write, agent, hmp_belief_at(solved, state), cells, row);
        else
            for (int column = HMP_X_COLUMN; column <= VAR_VY; column++) cells[column].real[row] = NAN;
        for (int column = HMP_VAR_X_COLUMN; column <= HMP_VAR_Y_COLUMN && solved->tracks->adaptation; column++)
            cells[column].real[row] += write->steps.cells[HMP_STEP_LASTING].real[state];
    }
    return row;
}

static inline double residual_of(const writer *write, const hmp_input_kind *kind, const hmp_event *event) {
    if (kind != &hmp_position_input && !kind->miss) return NAN;
    const hmp_space *space = hmp_space_of(write->roster, event->agent);
    double estimate[HMP_MAX_AXES], apart[HMP_MAX_AXES];
    hmp_mean_of(hmp_belief_at(write->solved, write->next_observed[0]), HMP_POSITION, estimate);
    if (event->other == HMP_NONE)
        hmp_point_in(space, event->reading, apart);
    else
        hmp_mean_of(hmp_belief_at(write->solved, write->next_observed[1]), HMP_POSITION, apart);
    const double scale = hmp_scale_of(space, estimate) * hmp_scale_of(space, apart);
    for (int axis = 0; axis < HMP_MAX_AXES; axis++) apart[axis] -= estimate[axis];
    if (!kind->miss) return sqrt(hmp_dot(apart, apart, HMP_MAX_AXES) / scale);
    for (int axis = 0; axis < HMP_MAX_AXES; axis++) apart[axis] /= sqrt(scale);
    return kind->miss(event->reading, apart);
}

// Every second state of the row's choice is an outlier.
static double outlier_probability(writer *write, const hmp_input *input) {
    if (!hmp_makes_choices(input)) return 0;
    const hmp_beliefs *choices = &write->solved->posterior->choices;
    const size_t *start = &choices->start[write->next_choice++];
    double probability = 0;
    for (size_t i = start[0] + 1; i < start[1] && input->outliers.probability > 0; i += 2)
        probability += choices->values[i];
    return probability;
}

static inline void fill_reading(const writer *write, const hmp_input_kind *kind, const hmp_event *event,
                                const hmp_cells *cells, size_t row) {
    const hmp_roster *roster = write->roster;
    const hmp_table_form *form = &write->tables->residuals;
    cells[HMP_AGENT_COLUMN].code[row] = hmp_agent_id(roster, event->is_reversed ? event->other : event->agent);
    cells[OTHER].code[row] = hmp_agent_id(roster, event->is_reversed ? event->agent : event->other);
    cells[HMP_TIME_COLUMN].integer[row] = event->time;
    cells[HMP_X_COLUMN].real[row] = cells[HMP_Y_COLUMN].real[row] = NAN;
    for (int column = READINGS; column < SD && form->columns[column].name; column++) cells[column].real[row] = NAN;
    for (int i = 0; i < kind->reading_count; i++)
        cells[column_of(form, &kind->reading[i])].real[row] = event->reading[i];
    cells[SOURCE].code[row] = event->input;
    cells[LINE].integer[row] = event->line;
}

// An sd of 0 is a very large weight, so the solver splits the difference between such rows where they disagree.
static void check_pin(const hmp_input *input, const hmp_event *event, double residual, hmp_error *error) {
    double rounding = 1e-6 + 1e-12 * (fabs(event->reading[0]) + fabs(event->reading[1]));
    if (residual > rounding)
        hmp_fail(error, HMP_IMPOSSIBLE,
                 "%s, line %" PRId64
                 ": the evidence is impossible: this row has an sd of 0, and so has another row or a "
                 "prior that disagrees with it",
                 input->path, event->line);
}

// For a row that has its place in the graph. A repeat has the same account as the row before it.
static inline void judge_row(writer *write, const hmp_piece *piece, const hmp_event *event, const hmp_cells *cells,
                             size_t row) {
    const hmp_tracks *tracks = write->solved->tracks;
    const hmp_input *input = &tracks->scene->inputs[event->input];
    double sd = event->sd, outlier = 0;
    if (hmp_is_repeat(tracks->scene, piece->events, event)) {
        cells[FATE].code[row] = FATE_REPEAT;
        sd = cells[SD].real[row - 1];
        outlier = cells[OUTLIER].real[row - 1];
    } else if (tracks->adaptation && hmp_is_fix(tracks->scene, piece->events, event)) {
        if (isnan(sd)) sd = write->next_fit->sd;
        if (write->next_fit->is_stale) cells[FATE].code[row] = FATE_STALE;
        outlier = write->next_fit++->outlier;
        if (outlier > 0.5) cells[FATE].code[row] = FATE_OUTLIER;
    } else {
        if (isnan(sd)) sd = sqrt(tracks->variances[HMP_FIRST_SENSOR_VARIANCE + input->entry]);
        outlier = outlier_probability(write, input);
    }
    if (hmp_has_noise(input->kind)) cells[SD].real[row] = sd;
    cells[RESIDUAL].real[row] = residual_of(write, input->kind, event);
    cells[OUTLIER].real[row] = outlier;
    if (sd == 0 && write->tables->contradiction)
        check_pin(input, event, cells[RESIDUAL].real[row], write->tables->contradiction);
}

static size_t fill_residuals(writer *write, const hmp_piece *piece, const hmp_cells *cells, size_t row) {
    const hmp_tracks *tracks = write->solved->tracks;
    if (tracks->adaptation) write->next_fit = hmp_first_fit(tracks, piece->stretch);
    for (const hmp_event *event = piece->events.first; event < piece->events.end; event++) {
        if (!hmp_is_listed_row(event)) continue;
        const hmp_input *input = &tracks->scene->inputs[event->input];
        fill_reading(write, input->kind, event, cells, row);
        int fate = event->use == HMP_EVENT_BLANK ? FATE_BLANK : FATE_USED;
        if (fate == FATE_USED && !hmp_is_placed(tracks, event->agent)) fate = FATE_UNPLACED;
        cells[FATE].code[row] = fate;
        cells[SD].real[row] = hmp_has_noise(input->kind) ? event->sd : NAN;
        cells[RESIDUAL].real[row] = cells[OUTLIER].real[row] = NAN;
        if (fate == FATE_USED) judge_row(write, piece, event, cells, row);
        if (fate != FATE_BLANK) write->next_observed += 1 + (event->other != HMP_NONE);
        row++;
    }
    return row;
}

static size_t fill_fitted_steps(writer *write, const hmp_piece *piece, const hmp_cells *cells, size_t row) {
    const size_t count = (size_t)(piece->end_state - piece->first_state);
    for (int c = 0; c < HMP_STEP_COLUMNS; c++)
        memcpy(cells[c].real + row, write->steps.cells[c].real + piece->first_state, count * sizeof(double));
    return row + count;
}

static size_t fill_fitted_fixes(writer *write, const hmp_piece *piece, const hmp_cells *cells, size_t row) {
    return hmp_fill_fitted_fixes(write->solved->tracks, piece, cells, row);
}

// Pieces that follow each other in the table are written together.
static void write_table(writer *write, const hmp_table_form *form, filler *fill, bool is_states, hmp_arena *scratch) {
    const hmp_first_rows *first_rows = write->solved->tracks->first_rows;
    const hmp_piece *pieces = write->solved->kept->pieces, *end = pieces + write->solved->kept->piece_count;
    for (const hmp_piece *first = pieces, *last = pieces; first < end; first = ++last) {
        while (last + 1 < end && last[1].stretch == last->stretch + 1) last++;
        hmp_first_rows from = first_rows[first->stretch], to = first_rows[last->stretch + 1];
        int64_t first_row = is_states ? from.state : from.observation;
        size_t count = (size_t)((is_states ? to.state : to.observation) - first_row), row = 0;
        hmp_arena mark = *scratch;
        hmp_rows rows = hmp_new_rows(form, count, scratch);
        for (const hmp_piece *piece = first; piece <= last; piece++) row = fill(write, piece, rows.cells, row);
        hmp_write_rows(write->tables->sink, &rows, first_row, count);
        hmp_arena_rewind(scratch, mark);
    }
}

void hmp_write_track_part(const hmp_track_tables *tables, const hmp_solved_part *solved, hmp_arena *scratch) {
    if (solved->tracks->luggage) {
        hmp_pack_beliefs(solved);
        return;
    }
    writer write = {tables, solved, solved->tracks->roster, solved->kept->observed};
    if (solved->tracks->adaptation)
        write.steps = hmp_fitted_steps(&tables->fitted_steps, solved->tracks, solved->part, scratch);
    write_table(&write, &tables->states, fill_states, true, scratch);
    write_table(&write, &tables->residuals, fill_residuals, false, scratch);
    if (!solved->tracks->adaptation) return;
    write_table(&write, &tables->fitted_fixes, fill_fitted_fixes, false, scratch);
    write_table(&write, &tables->fitted_steps, fill_fitted_steps, true, scratch);
}
