// The rows are copied, and not mapped by a virtual dataset. HDF5 keeps every source of one of those open, and once it
// runs out of descriptors it reads fill values without a word. Agents' codes have to be renumbered in any case.
//
// Each rank looks at its sources once to find the table's shape, and again to copy them. Rows are gathered into blocks,
// since a small write through MPI-IO costs as much as a large one.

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

// Rows that wait to be written.
typedef struct {
    const char *table;
    int64_t first;
    size_t count;
    char *values[MOST_COLUMNS];
    hmp_arena texts;
} block;

typedef struct {
    hmp_sink *sink;
    column_form forms[MOST_COLUMNS];
    int column_count;
    size_t name_width;
    extent next; // rows
    block states, agents;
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

static void flush(const joiner *self, block *rows) {
    self->sink->write(self->sink, rows->table, rows->first, rows->count, (const void *const *)rows->values);
    rows->first += (int64_t)rows->count;
    rows->count = 0;
    hmp_arena_reset(&rows->texts);
}

// As many of the rows from `first` up to `end` as the block has room for.
static hmp_row_span next_rows(const joiner *self, block *to, int64_t first, int64_t end) {
    if (to->count == BLOCK_ROWS) flush(self, to);
    return (hmp_row_span){first, HMP_MIN((size_t)(end - first), BLOCK_ROWS - to->count)};
}

static bool copy_states(joiner *self, const opened *from, hmp_index file, hmp_row_span rows, hmp_error *error) {
    block *to = &self->states;
    for (int i = 0; i < self->column_count; i++) {
        const hmp_column_type type = self->forms[i].type;
        const hmp_column *column = hmp_find_column(from->tracks, self->forms[i].name);
        const void *values = i == FILE_COLUMN ? hmp_filled(&self->scratch, rows.count, file)
                             : column && column->type == type
                                 ? hmp_read_values(from->result, column, rows, &self->scratch, error)
                                 : blanks(type, rows.count, &self->scratch);
        if (!values) return false;
        memcpy(to->values[i] + to->count * hmp_cell_size(type), values, rows.count * hmp_cell_size(type));
        hmp_arena_reset(&self->scratch);
    }
    for (size_t i = 0; i < rows.count; i++)
        ((hmp_index *)to->values[AGENT_COLUMN])[to->count++] += (hmp_index)self->next.agents;
    return true;
}

static bool copy_agents(joiner *self, const opened *from, hmp_index file, hmp_row_span rows, hmp_error *error) {
    block *to = &self->agents;
    const char **names = hmp_read_values(from->result, from->names, rows, &to->texts, error);
    for (size_t i = 0; names && i < rows.count; i++, to->count++) {
        ((hmp_index *)to->values[FILE_COLUMN])[to->count] = file;
        ((const char **)to->values[AGENT_COLUMN])[to->count] = names[i];
    }
    return names != NULL;
}

static bool copy_source(joiner *self, const hmp_track_source *source, extent rows, hmp_error *error) {
    if (rows.agents == 0) return true;
    opened from = open_source(source);
    if (from.rows.agents != rows.agents || from.rows.states != rows.states)
        hmp_fail(error, HMP_FAILED, "%s changed while it was being added to the index", source->path);
    for (hmp_row_span span = {0}; span.first < rows.agents && error->status == HMP_OK;
         span.first += (int64_t)span.count)
        copy_agents(self, &from, source->file, span = next_rows(self, &self->agents, span.first, rows.agents), error);
    for (hmp_row_span span = {0}; span.first < rows.states && error->status == HMP_OK;
         span.first += (int64_t)span.count)
        copy_states(self, &from, source->file, span = next_rows(self, &self->states, span.first, rows.states), error);
    if (from.result) hmp_result_close(from.result);
    self->next = (extent){self->next.states + rows.states, self->next.agents + rows.agents};
    return error->status == HMP_OK;
}

static void copy_sources(joiner *self, const hmp_track_source *sources, const extent *extents, size_t count,
                         hmp_error *error) {
    self->states = (block){"tracks", self->next.states};
    self->agents = (block){"agents", self->next.agents};
    for (int i = 0; i < self->column_count; i++)
        self->states.values[i] = hmp_allocate(&self->arena, BLOCK_ROWS, sizeof(int64_t));
    for (int i = 0; i <= AGENT_COLUMN; i++)
        self->agents.values[i] = hmp_allocate(&self->arena, BLOCK_ROWS, sizeof(char *));
    for (size_t i = 0; i < count && copy_source(self, &sources[i], extents[i], error);) i++;
    flush(self, &self->states);
    flush(self, &self->agents);
    hmp_arena_free(&self->agents.texts);
}

bool hmp_join_tracks(const hmp_team *team, const hmp_track_source *sources, size_t count, hmp_sink *sink,
                     hmp_error *error) {
    joiner self = {sink, {{HMP_COLUMN_CODE, .name = "file"}, {HMP_COLUMN_CODE, .name = "agent"}}, 2};
    extent *extents = HMP_NEW(&self.arena, extent, count), own = {0};
    for (size_t i = 0; i < count; i++) {
        extents[i] = measure(&self, &sources[i]);
        own = (extent){own.states + extents[i].states, own.agents + extents[i].agents};
    }
    self.next = (extent){hmp_sum_below(team, own.states), hmp_sum_below(team, own.agents)};
    extent total = {hmp_sum(team, own.states), hmp_sum(team, own.agents)};
    if (total.agents > INT32_MAX)
        hmp_fail(error, HMP_BAD_INPUT, "the files have too many agents for one table; add --no-joined-tracks");
    else if (total.agents > 0)
        declare_tables(&self, team, total);
    if (error->status == HMP_OK) copy_sources(&self, sources, extents, count, error);
    hmp_arena_free(&self.arena);
    hmp_arena_free(&self.scratch);
    return hmp_agree(team, error);
}
