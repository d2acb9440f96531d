// The variances that the adaptive model gave to each step and each fix, as rows.

#include "model/tracks/fitted_tables.h"

#include "model/scene/fixes.h"

hmp_table_form hmp_fitted_steps_form(void) {
    return (hmp_table_form){
        "fitted_steps",
        {
            [HMP_STEP_PP] = {"var_position", HMP_COLUMN_REAL, "m2", "noise of the step to this state, on each axis"},
            [HMP_STEP_PV] = {"covariance", HMP_COLUMN_REAL, "m2 s-1", "noise of the step to this state, on each axis"},
            [HMP_STEP_VV] = {"var_velocity", HMP_COLUMN_REAL, "m2 s-2",
                             "noise of the step to this state, on each axis"},
            [HMP_STEP_LASTING] = {"var_lasting", HMP_COLUMN_REAL, "m2", "lasting error that var_x and var_y include"},
        }};
}

// A state has that of the latest fix. One that a prior places owes little to the fixes, and has at most the prior's.
static void fill_lasting(const hmp_tracks *tracks, const hmp_track_part *kept, const hmp_piece *piece, double *cells) {
    const hmp_index agent = hmp_agent_of(tracks, piece);
    const hmp_prior *prior = tracks->roster->agents[agent].prior;
    hmp_fits fits = tracks->adaptation->fits[piece->stretch];
    double lasting = tracks->adaptation->traits[agent].first_lasting;
    for (hmp_index state = piece->first_state; state < piece->end_state; state++) {
        for (; fits.first < fits.end && fits.first->time <= kept->time[state]; fits.first++)
            lasting = fits.first->lasting;
        cells[state] = prior && prior->time == kept->time[state] ? fmin(lasting, prior->sd * prior->sd) : lasting;
    }
}

// Each state of an adaptive part is a variable. A step that runs backward has its covariance negated.
hmp_rows hmp_fitted_steps(const hmp_table_form *form, const hmp_tracks *tracks, const hmp_part *part,
                          hmp_arena *arena) {
    const hmp_graph *graph = &part->graph;
    const hmp_rows rows = hmp_new_rows(form, (size_t)graph->variable_count, arena);
    const hmp_track_part *kept = part->model;
    for (const hmp_piece *piece = kept->pieces; piece < kept->pieces + kept->piece_count; piece++)
        fill_lasting(tracks, kept, piece, rows.cells[HMP_STEP_LASTING].real);
    for (int c = HMP_STEP_PP; c <= HMP_STEP_VV; c++) {
        double *cells = rows.cells[c].real;
        for (hmp_index state = 0; state < graph->variable_count; state++) cells[state] = NAN;
        for (const hmp_factors *group = graph->groups; group < graph->groups + graph->group_count; group++) {
            if (group->kind != &hmp_damped_velocity) continue;
            const double *noise = group->column[offsetof(hmp_step, pp) / sizeof(double) + c];
            for (hmp_index f = 0; f < group->count; f++)
                cells[HMP_MAX(group->variables[2 * f], group->variables[2 * f + 1])] = fabs(noise[f]);
        }
    }
    return rows;
}

hmp_table_form hmp_fitted_fixes_form(hmp_fix_space space, bool has_velocities) {
    static const char *const majors[] = {"major_x", "major_y", "major_z"}, *const velocities[] = {"vx", "vy", "vz"};
    hmp_table_form form = {"fitted_fixes"};
    hmp_column *columns = form.columns;
    columns[HMP_FIX_VARIANCE] = (hmp_column){"var_position", .units = "m2", "variance that the fix was given"};
    if (space.has_ellipses)
        columns[HMP_FIX_MINOR_VARIANCE] = (hmp_column){"var_minor", .units = "m2", "the same, across its ellipse"};
    if (has_velocities)
        columns[HMP_FIX_VELOCITY_VARIANCE] =
            (hmp_column){"var_velocity", .units = "m2 s-2", "variance that its velocity was given"};
    for (int axis = 0; axis < space.axes; axis++) {
        if (space.has_ellipses)
            columns[HMP_FIX_MAJOR + axis] = (hmp_column){majors[axis], .units = "1", "direction of its ellipse"};
        if (has_velocities)
            columns[HMP_FIX_VELOCITY + axis] = (hmp_column){velocities[axis], .units = "m s-1", "reported velocity"};
    }
    return form;
}

size_t hmp_fill_fitted_fixes(const hmp_tracks *tracks, const hmp_piece *piece, const hmp_cells *cells, size_t row) {
    static const hmp_fit none = {
        .variance = {NAN, NAN}, .major = {NAN, NAN, NAN}, .velocity = {NAN, NAN, NAN}, .velocity_variance = NAN};
    const hmp_fit *next = hmp_first_fit(tracks, piece->stretch);
    const bool is_placed = hmp_is_placed(tracks, hmp_agent_of(tracks, piece));
    for (const hmp_event *event = piece->events.first; event < piece->events.end; event++) {
        if (!hmp_is_listed_row(event)) continue;
        const hmp_fit *fit = is_placed && hmp_is_fix(tracks->scene, piece->events, event) ? next++ : &none;
        cells[HMP_FIX_VARIANCE].real[row] = fit->variance[0];
        cells[HMP_FIX_MINOR_VARIANCE].real[row] = fit->variance[1];
        cells[HMP_FIX_VELOCITY_VARIANCE].real[row] = fit->velocity_variance;
        for (int axis = 0; axis < HMP_MAX_AXES; axis++) {
            cells[HMP_FIX_MAJOR + axis].real[row] = fit->major[axis];
            cells[HMP_FIX_VELOCITY + axis].real[row] = fit->velocity[axis];
        }
        row++;
    }
    return row;
}

double *hmp_first_velocity_variances(const hmp_team *team, const hmp_tracks *tracks, hmp_arena *arena) {
    const hmp_layout *layout = tracks->layout;
    double *variances = HMP_ZEROED(arena, double, tracks->roster->count);
    for (hmp_index a = 0; a < tracks->roster->count; a++) {
        const hmp_time start = tracks->roster->agents[a].first_evidence;
        const hmp_index stretch = hmp_stretch_at(layout, a, start);
        if (!hmp_is_placed(tracks, a) ||
            hmp_share_owner(layout->part_count, layout->stretches[stretch].part, team->size) != team->rank)
            continue;
        const hmp_traits *traits = &tracks->adaptation->traits[a];
        const hmp_fit *first = hmp_first_fit(tracks, stretch), usual = hmp_usual_fit(traits);
        const bool is_fixed = first < tracks->adaptation->fits[stretch].end && first->time == start;
        variances[a] = hmp_first_velocity_variance(traits, is_fixed ? first : &usual);
    }
    team->reduce(team, variances, (size_t)tracks->roster->count, HMP_MAX_DOUBLE);
    return variances;
}
