// Puts each belief in its rows, and writes runs of rows as they fill.

#include "model/laws/series_tables.h"

#include "message/table.h"

enum { SEQUENCE, STEP, VARIABLE, PART, VALUE, VARIANCE };
enum { ROWS_AT_ONCE = 1 << 14 };

static int64_t rows_of(const hmp_series_tables *tables, const hmp_model_variable *variable) {
    return variable->is_discrete && tables->request.decodes ? 1 : variable->size;
}

static hmp_column name_column(const char *name) { return (hmp_column){name, HMP_COLUMN_TEXT, .description = "name"}; }

static void write_names(hmp_series_tables *tables, const hmp_team *team) {
    const hmp_series *series = tables->series;
    const size_t count = series->model->variables.count;
    const hmp_model_variable *variables = series->model->variables.items;
    hmp_index *first = tables->first_state = HMP_ZEROED(&tables->arena, hmp_index, count + 1);
    for (size_t v = 0; v < count; v++) first[v + 1] = first[v] + variables[v].size;
    const char **names = HMP_NEW(&tables->arena, const char *, HMP_MAX(first[count], series->names.count));
    for (size_t v = 0; v < count; v++) names[v] = variables[v].name;
    hmp_write_column(tables->sink, team, "variables", name_column("variable"), names, count);
    for (size_t v = 0; v < count; v++)
        for (hmp_index i = 0; i < variables[v].size; i++)
            names[first[v] + i] = variables[v].parts ? variables[v].parts[i] : "0";
    hmp_write_column(tables->sink, team, "states", name_column("state"), names, (size_t)first[count]);
    for (hmp_index s = 0; s < series->names.count; s++) names[s] = hmp_name(&series->names, s);
    if (series->names.count)
        hmp_write_column(tables->sink, team, "sequences", name_column("sequence"), names, (size_t)series->names.count);
}

static hmp_table_form form_of(const hmp_series_tables *tables, bool is_discrete) {
    const hmp_series *series = tables->series;
    const char *discrete_name = tables->request.decodes ? "assignment" : "marginals";
    hmp_table_form form = {
        is_discrete ? discrete_name : "estimates",
        {{series->count > 1 ? "sequence" : NULL, HMP_COLUMN_INTEGER, .description = "its number, from 1"},
         {series->model->has_steps ? "step" : NULL, HMP_COLUMN_REAL,
          .description = "none for a variable of the whole sequence"},
         {"variable", HMP_COLUMN_CODE, .description = "its name", .names = "variables/variable"},
         {is_discrete ? "state" : "component", HMP_COLUMN_CODE, .description = "its name", .names = "states/state"},
         {is_discrete ? "probability" : "mean", HMP_COLUMN_REAL, .description = "given the evidence"},
         {is_discrete ? NULL : "variance", HMP_COLUMN_REAL, .description = "given the evidence"}}};
    if (series->names.count)
        form.columns[SEQUENCE] =
            (hmp_column){"sequence", HMP_COLUMN_CODE, .description = "its name", .names = "sequences/sequence"};
    if (is_discrete && tables->request.decodes) form.columns[VALUE].name = NULL;
    return form;
}

static int64_t first_row_of(const hmp_series_tables *tables, const hmp_belief_table *table, int64_t sequence) {
    return sequence * table->lasting + tables->steps_before[sequence] * table->recurring;
}

void hmp_open_series_tables(hmp_series_tables *tables, const hmp_team *team) {
    const hmp_series *series = tables->series;
    const int64_t every = tables->request.every;
    write_names(tables, team);
    tables->steps_before = HMP_ZEROED(&tables->arena, int64_t, series->count + 1);
    for (int64_t s = 0; s < series->count; s++)
        tables->steps_before[s + 1] = tables->steps_before[s] + (hmp_step_count(series, s) + every - 1) / every;
    tables->place = HMP_ZEROED(&tables->arena, int64_t, series->model->variables.count);
    for (size_t v = 0; v < series->model->variables.count; v++) {
        const hmp_model_variable *variable = &series->model->variables.items[v];
        hmp_belief_table *table = &tables->tables[variable->is_discrete];
        int64_t *rows = variable->recurs ? &table->recurring : &table->lasting;
        tables->place[v] = *rows;
        if (tables->request.is_wanted[v]) *rows += rows_of(tables, variable);
    }
    for (int is_discrete = 1; is_discrete >= 0; is_discrete--) {
        hmp_belief_table *table = &tables->tables[is_discrete];
        if (table->lasting + table->recurring == 0) continue;
        table->form = form_of(tables, is_discrete);
        table->room = ROWS_AT_ONCE + table->lasting + table->recurring;
        table->rows = hmp_new_rows(&table->form, (size_t)table->room, &tables->arena);
        hmp_declare_form(tables->sink, &table->form, first_row_of(tables, table, series->count));
    }
}

static void flush(hmp_series_tables *tables, hmp_belief_table *table) {
    if (table->start == table->end) return;
    const hmp_phase phase = tables->monitor->phase;
    hmp_rows waiting = table->rows;
    for (int c = 0; c <= VARIANCE; c++)
        waiting.cells[c].any =
            (char *)waiting.cells[c].any + (size_t)table->start * hmp_cell_size(table->form.columns[c].type);
    hmp_enter(tables->monitor, HMP_WRITING);
    hmp_write_rows(tables->sink, &waiting, table->first_row + table->start, (size_t)(table->end - table->start));
    hmp_enter(tables->monitor, phase);
    table->start = table->end;
}

// The place of these rows in the block. Where they come just before those that wait, as on a pass back, more will.
static int64_t claim(hmp_series_tables *tables, hmp_belief_table *table, int64_t first, int64_t count) {
    int64_t place = first - table->first_row;
    if (place < 0 || place + count > table->room || place > table->end || place + count < table->start) {
        const bool goes_back = place + count == table->start;
        flush(tables, table);
        table->start = table->end = place = goes_back ? table->room - count : 0;
        table->first_row = first - place;
    }
    table->start = HMP_MIN(table->start, place);
    table->end = HMP_MAX(table->end, place + count);
    return place;
}

void hmp_expect_sequence(hmp_series_tables *tables, int64_t sequence) {
    for (hmp_belief_table *table = tables->tables; table < tables->tables + 2; table++) {
        const int64_t first = first_row_of(tables, table, sequence);
        const int64_t count = first_row_of(tables, table, sequence + 1) - first;
        if (count <= table->room) claim(tables, table, first, count);
    }
}

static int64_t first_row_at(const hmp_series_tables *tables, const hmp_belief_table *table, hmp_when when) {
    const int64_t every = tables->request.every; // to divide by 1 would take longer than all the rest
    return first_row_of(tables, table, when.sequence) + table->lasting +
           (every > 1 ? when.step / every : when.step) * table->recurring;
}

int64_t hmp_expect_steps(hmp_series_tables *tables, hmp_when first, int64_t count) {
    const int64_t widest = HMP_MAX(tables->tables[0].recurring, tables->tables[1].recurring);
    if (count * widest > ROWS_AT_ONCE) count = HMP_MAX(ROWS_AT_ONCE / widest, 1);
    for (hmp_belief_table *table = tables->tables; table < tables->tables + 2; table++)
        if (table->recurring) claim(tables, table, first_row_at(tables, table, first), count * table->recurring);
    return count;
}

// All but the values of a variable's rows at one time.
HMP_INLINE void fill_keys(const hmp_series_tables *tables, const hmp_cells *cells, hmp_index variable, hmp_when when,
                          double step, int64_t row, int count) {
    const hmp_index first_state = tables->first_state[variable];
    const bool has_names = tables->series->names.count, has_numbers = !has_names && tables->series->count > 1;
    if (has_names) HMP_EACH_LANE(i, count) cells[SEQUENCE].code[row + i] = (hmp_index)when.sequence;
    if (has_numbers) HMP_EACH_LANE(i, count) cells[SEQUENCE].integer[row + i] = when.sequence + 1;
    HMP_EACH_LANE(i, count) {
        cells[STEP].real[row + i] = step;
        cells[VARIABLE].code[row + i] = variable;
        cells[PART].code[row + i] = first_state + i;
    }
}

HMP_INLINE void report_steps(const hmp_series_tables *tables, hmp_index variable, hmp_when first, hmp_belief_run run,
                             const hmp_index size) {
    const hmp_belief_table *table = &tables->tables[true];
    hmp_cells cells[VALUE + 1];
    memcpy(cells, table->rows.cells, sizeof cells);
    const hmp_beliefs beliefs = *run.beliefs;
    const int64_t first_step = hmp_step_name(tables->series, first), recurring = table->recurring;
    const bool decodes = tables->request.decodes;
    int64_t row = first_row_at(tables, table, first) + tables->place[variable] - table->first_row;
    for (int64_t i = 0; i < run.count; i++, row += recurring) {
        const double *belief = beliefs.values + beliefs.start[run.nodes[(size_t)i * run.stride]];
        if (decodes) {
            hmp_index chosen = 0;
            for (hmp_index state = 1; state < size; state++) chosen += state * (belief[state] > 0);
            fill_keys(tables, cells, variable, first, (double)(first_step + i), row, 1);
            cells[PART].code[row] += chosen;
        } else {
            fill_keys(tables, cells, variable, first, (double)(first_step + i), row, size);
            HMP_EACH_LANE(state, size) cells[VALUE].real[row + state] = belief[state];
        }
    }
}

HMP_KERNEL static void report_run(const hmp_series_tables *tables, hmp_index variable, hmp_when first,
                                  hmp_belief_run run) {
    const hmp_index size = tables->series->model->variables.items[variable].size;
    switch (size) {
    case 2: report_steps(tables, variable, first, run, 2); break;
    case 3: report_steps(tables, variable, first, run, 3); break;
    case 4: report_steps(tables, variable, first, run, 4); break;
    default: report_steps(tables, variable, first, run, size);
    }
}

void hmp_report_run(hmp_series_tables *tables, hmp_index variable, hmp_when first, hmp_belief_run run) {
    report_run(tables, variable, first, run);
}

static void fill_values(hmp_series_tables *tables, hmp_index v, hmp_when when, const double *belief, int64_t row) {
    const hmp_model_variable *variable = &tables->series->model->variables.items[v];
    const hmp_cells *cells = tables->tables[variable->is_discrete].rows.cells;
    const double *known = belief ? NULL : hmp_value_of(tables->series, v, when);
    const hmp_triangle shape = {variable->size, 1};
    double *value = cells[VALUE].real + row;
    if (variable->is_discrete && !belief && !known) return;
    if (variable->is_discrete && tables->request.decodes) {
        cells[PART].code[row] += known ? (hmp_index)*known : (hmp_index)hmp_heaviest(belief, (size_t)variable->size);
    } else if (variable->is_discrete) {
        for (hmp_index i = 0; i < variable->size; i++) value[i] = known ? i == *known : belief[i];
    } else {
        const double *data = belief ? NULL : hmp_cells_of(tables->series, v, when);
        for (int i = 0; i < variable->size; i++) {
            const double variance = belief                    ? hmp_gaussian_covariance(belief, shape, i, i)
                                    : data && !isnan(data[i]) ? 0
                                                              : HMP_UNKNOWN;
            const bool is_unknown = variance >= HMP_LEAST_UNKNOWN;
            value[i] = is_unknown ? NAN : data ? data[i] : hmp_gaussian_mean(belief, shape, i, 0);
            cells[VARIANCE].real[row + i] = is_unknown ? INFINITY : variance;
            tables->has_lost_digits |= variance < 0 && !tables->series->noiseless.may_occur;
        }
    }
}

void hmp_report_belief(hmp_series_tables *tables, hmp_index variable, hmp_when when, const double *belief) {
    const hmp_series *series = tables->series;
    const hmp_model_variable *own = &series->model->variables.items[variable];
    hmp_belief_table *table = &tables->tables[own->is_discrete];
    const int64_t first = own->recurs ? first_row_at(tables, table, when) : first_row_of(tables, table, when.sequence);
    const int64_t count = rows_of(tables, own), row = claim(tables, table, first + tables->place[variable], count);
    fill_keys(tables, table->rows.cells, variable, when, own->recurs ? (double)hmp_step_name(series, when) : NAN, row,
              (int)count);
    fill_values(tables, variable, when, belief, row);
}

void hmp_flush_series_tables(hmp_series_tables *tables) {
    flush(tables, &tables->tables[0]);
    flush(tables, &tables->tables[1]);
}

void hmp_close_series_tables(hmp_series_tables *tables) {
    hmp_flush_series_tables(tables);
    hmp_arena_free(&tables->arena);
}
