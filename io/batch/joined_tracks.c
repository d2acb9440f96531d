// The rows are copied, and not mapped by a virtual dataset. HDF5 keeps every source of one of those open, and once it
// runs out of descriptors it reads fill values without a word. Agents' codes have to be renumbered in any case.
//
// Each rank takes a run of the sources. It looks at them once to find the table's shape, and again to copy them.

#include "io/batch/joined_tracks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_ROWS = 1 << 15, MOST_COLUMNS = 64 };
enum { FILE_COLUMN, AGENT_COLUMN };
static const char *const needed_tables[] = {"tracks", "agents", NULL};

// A column with its texts in place, so that it can be sent.
typedef struct {
    hmp_column_type type;
    hmp_time_style time_style;
    char name[64], units[32], description[160], labels[256];
} column_form;

typedef struct {
    int64_t states, agents;
} extent;

typedef struct {
    hmp_sink *sink;
    column_form forms[MOST_COLUMNS];
    int column_count;
    size_t name_width;
    extent next; // rows
    hmp_arena arena, scratch;
} joiner;

static void add_form(joiner *self, const column_form *form) {
    column_form *known = self->forms;
    while (known < self->forms + self->column_count && strcmp(known->name, form->name) != 0) known++;
    if (known == self->forms + MOST_COLUMNS) return;
    if (known == self->forms + self->column_count) self->forms[self->column_count++] = *form;
    if (known->time_style.unit != form->time_style.unit) known->time_style.unit = HMP_SECOND;
    known->time_style.calendar |= form->time_style.calendar;
}

static void add_column(joiner *self, const hmp_column *column) {
    if (column->names || column->type == HMP_COLUMN_TEXT) return;
    column_form form = {column->type, column->time_style};
    (void)snprintf(form.name, sizeof form.name, "%s", column->name);
    (void)snprintf(form.units, sizeof form.units, "%s", column->units ? column->units : "");
    (void)snprintf(form.description, sizeof form.description, "%s", column->description ? column->description : "");
    (void)snprintf(form.labels, sizeof form.labels, "%s", column->labels ? column->labels : "");
    add_form(self, &form);
}

typedef struct {
    hmp_result *result;
    const hmp_table *tracks;
    const hmp_column *names;
    extent rows; // none if the source is of no use
} opened;

static opened open_source(const hmp_track_source *source) {
    opened from = {hmp_result_open_tables(source->path, needed_tables, &(hmp_error){0})};
    const hmp_table *agents = from.result ? hmp_find_table(from.result, "agents") : NULL;
    from.tracks = agents ? hmp_find_table(from.result, "tracks") : NULL;
    from.names = from.tracks ? hmp_find_column(agents, "agent") : NULL;
    if (from.names && from.names->width) from.rows = (extent){from.tracks->rows, agents->rows};
    return from;
}

static extent measure(joiner *self, const hmp_track_source *source) {
    opened from = open_source(source);
    for (int i = 0; from.rows.agents && i < from.tracks->column_count; i++) add_column(self, &from.tracks->columns[i]);
    if (from.rows.agents) self->name_width = HMP_MAX(self->name_width, from.names->width);
    if (from.result) hmp_result_close(from.result);
    return from.rows;
}

static void declare_tables(joiner *self, const hmp_team *team, extent total) {
    size_t bytes = (size_t)self->column_count * sizeof(column_form);
    const column_form *forms = team->gather(team, self->forms, bytes, &self->arena, &bytes);
    self->column_count = 0;
    for (size_t i = 0; i < bytes / sizeof *forms; i++) add_form(self, &forms[i]);

    hmp_column columns[MOST_COLUMNS] = {
        {"file", HMP_COLUMN_CODE, .description = "the input that it came from", .names = "files/file"},
        {"agent", HMP_COLUMN_TEXT, .description = "agent"},
    };
    columns[AGENT_COLUMN].width = (size_t)hmp_largest(team, (double)self->name_width);
    self->sink->declare(self->sink, &(hmp_table){"agents", columns, 2, total.agents});
    columns[AGENT_COLUMN] = (hmp_column){"agent", HMP_COLUMN_CODE, .description = "agent", .names = "agents/agent"};
    for (int i = AGENT_COLUMN + 1; i < self->column_count; i++) {
        const column_form *form = &self->forms[i];
        columns[i] = (hmp_column){form->name,
                                  form->type,
                                  form->units,
                                  form->description,
                                  *form->labels ? form->labels : NULL,
                                  .time_style = form->time_style};
    }
    self->sink->declare(self->sink, &(hmp_table){"tracks", columns, self->column_count, total.states});
}

static void *blanks(hmp_column_type type, size_t count, hmp_arena *arena) {
    if (type == HMP_COLUMN_CODE) return hmp_filled(arena, count, HMP_NONE);
    void *values = HMP_NEW(arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        if (type == HMP_COLUMN_REAL)
            ((double *)values)[i] = NAN;
        else
            ((int64_t *)values)[i] = type == HMP_COLUMN_TIME ? HMP_NO_TIME : 0;
    return values;
}

static bool copy_states(joiner *self, const opened *from, hmp_index file, hmp_row_span rows, hmp_error *error) {
    void *values[MOST_COLUMNS] = {hmp_filled(&self->scratch, rows.count, file)};
    for (int i = AGENT_COLUMN; i < self->column_count; i++) {
        const hmp_column *column = hmp_find_column(from->tracks, self->forms[i].name);
        values[i] = column && column->type == self->forms[i].type
                        ? hmp_read_values(from->result, column, rows, &self->scratch, error)
                        : blanks(self->forms[i].type, rows.count, &self->scratch);
        if (!values[i]) return false;
    }
    for (size_t i = 0; i < rows.count; i++) ((hmp_index *)values[AGENT_COLUMN])[i] += (hmp_index)self->next.agents;
    self->sink->write(self->sink, "tracks", self->next.states + rows.first, rows.count, (const void *const *)values);
    return true;
}

static bool copy_source(joiner *self, const hmp_track_source *source, extent rows, hmp_error *error) {
    if (rows.agents == 0) return true;
    opened from = open_source(source);
    const void *names = NULL;
    if (from.rows.agents != rows.agents || from.rows.states != rows.states)
        hmp_fail(error, HMP_FAILED, "%s changed while it was being added to the index", source->path);
    else
        names = hmp_read_values(from.result, from.names, (hmp_row_span){0, (size_t)rows.agents}, &self->scratch, error);
    if (names)
        self->sink->write(self->sink, "agents", self->next.agents, (size_t)rows.agents,
                          (const void *[]){hmp_filled(&self->scratch, (size_t)rows.agents, source->file), names});
    for (int64_t first = 0; first < rows.states && error->status == HMP_OK; first += BLOCK_ROWS) {
        hmp_row_span block = {first, (size_t)HMP_MIN(rows.states - first, BLOCK_ROWS)};
        copy_states(self, &from, source->file, block, error);
        hmp_arena_reset(&self->scratch);
    }
    if (from.result) hmp_result_close(from.result);
    self->next = (extent){self->next.states + rows.states, self->next.agents + rows.agents};
    return error->status == HMP_OK;
}

bool hmp_join_tracks(const hmp_team *team, const hmp_track_source *sources, size_t count, hmp_sink *sink,
                     hmp_error *error) {
    joiner self = {sink, {{HMP_COLUMN_CODE, .name = "file"}, {HMP_COLUMN_CODE, .name = "agent"}}, 2};
    int64_t first = hmp_share_start((int64_t)count, team->rank, team->size);
    int64_t end = hmp_share_start((int64_t)count, team->rank + 1, team->size);
    extent *extents = HMP_NEW(&self.arena, extent, count), own = {0};
    for (int64_t i = first; i < end; i++) {
        extents[i] = measure(&self, &sources[i]);
        own = (extent){own.states + extents[i].states, own.agents + extents[i].agents};
    }
    self.next = (extent){hmp_sum_below(team, own.states), hmp_sum_below(team, own.agents)};
    extent total = {hmp_sum(team, own.states), hmp_sum(team, own.agents)};
    if (total.agents > INT32_MAX)
        hmp_fail(error, HMP_BAD_INPUT, "the files have too many agents for one table; add --no-joined-tracks");
    else if (total.agents > 0)
        declare_tables(&self, team, total);
    for (int64_t i = first; i < end && error->status == HMP_OK; i++) copy_source(&self, &sources[i], extents[i], error);
    hmp_arena_free(&self.arena);
    hmp_arena_free(&self.scratch);
    return hmp_agree(team, error);
}
