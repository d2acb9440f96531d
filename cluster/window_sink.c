// A batch is successive rows of one table that stay together in the result. In the spool it is its columns in turn.
// Each window ends by giving its batches their places, and adds their list to a chain of such lists in the spool.
// The lists are in the order of the result. At the end they are merged, so that it is written in long runs.

#include "cluster/window_sink.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_TABLES = 8, MOST_COLUMNS = 32, ROWS_AT_ONCE = 1 << 13 };

typedef struct {
    int32_t table;
    hmp_index group; // its agent in `tracks`, and otherwise 0
    int64_t row;     // in the window's table; and after the window, within its group
    int64_t count, start;
} batch;

typedef struct {
    int64_t previous, count;
} link;

typedef HMP_LIST(batch) batch_list;

typedef struct {
    hmp_table table;
    int time_column, agent_column; // the second is HMP_NONE unless it orders the rows
    int64_t *rows;                 // of each group so far, from [1] on
} growing_table;

struct hmp_window_sink {
    hmp_sink sink;
    const hmp_team *team;
    hmp_spool *spool;
    hmp_index agent_count;
    hmp_time from, cut;
    growing_table tables[MOST_TABLES];
    int table_count;
    batch_list batches; // of this window
    HMP_LIST(char) bytes;
    int64_t last_link;
    hmp_arena arena;
};

static growing_table *find(hmp_window_sink *self, const char *name) {
    for (int t = 0; t < self->table_count; t++)
        if (strcmp(self->tables[t].table.name, name) == 0) return &self->tables[t];
    return NULL;
}

static hmp_index groups_in(const hmp_window_sink *self, const growing_table *grown) {
    return grown->agent_column == HMP_NONE ? 1 : self->agent_count;
}

// The texts that describe a tracking table are constants, and none of its columns is text.
static void declare(hmp_sink *sink, const hmp_table *table) {
    hmp_window_sink *self = (hmp_window_sink *)sink;
    if (find(self, table->name)) return;
    growing_table grown = {*table, HMP_NONE, HMP_NONE};
    grown.table.columns = hmp_copy(&self->arena, table->columns, (size_t)table->column_count, sizeof *table->columns);
    for (int c = 0; c < table->column_count; c++) {
        if (strcmp(table->columns[c].name, "time") == 0) grown.time_column = c;
        if (strcmp(table->columns[c].name, "agent") == 0 && strcmp(table->name, "tracks") == 0) grown.agent_column = c;
    }
    grown.rows = HMP_ZEROED(&self->arena, int64_t, 1 + groups_in(self, &grown));
    if (grown.time_column != HMP_NONE && self->table_count < MOST_TABLES) self->tables[self->table_count++] = grown;
}

static void keep_rows(hmp_sink *sink, const char *name, int64_t first_row, size_t count, const void *const *values) {
    hmp_window_sink *self = (hmp_window_sink *)sink;
    const growing_table *grown = find(self, name);
    if (!grown) return;
    const hmp_time *time = values[grown->time_column];
    const hmp_index *agent = grown->agent_column == HMP_NONE ? NULL : values[grown->agent_column];
    for (size_t first = 0, end = 0; first < count; first = HMP_MAX(end, first + 1)) {
        for (end = first;
             end < count && time[end] >= self->from && time[end] < self->cut && (!agent || agent[end] == agent[first]);)
            end++;
        if (end == first) continue;
        self->bytes.count = 0;
        for (int c = 0; c < grown->table.column_count; c++) {
            size_t size = hmp_cell_size(grown->table.columns[c].type), bytes = (end - first) * size;
            HMP_RESERVE(self->bytes, self->bytes.count + bytes + sizeof(int64_t));
            memcpy(self->bytes.items + self->bytes.count, (const char *)values[c] + first * size, bytes);
            self->bytes.count += bytes;
        }
        HMP_PUSH(self->batches, (batch){(int32_t)(grown - self->tables), agent ? agent[first] : 0,
                                        first_row + (int64_t)first, (int64_t)(end - first),
                                        self->spool->append(self->spool, self->bytes.items, self->bytes.count)});
    }
}

hmp_window_sink *hmp_window_sink_new(const hmp_team *team, hmp_spool *spool, hmp_index agent_count) {
    hmp_arena arena = {0};
    hmp_window_sink *self = HMP_NEW(&arena, hmp_window_sink, 1);
    *self = (hmp_window_sink){{declare, keep_rows}, team, spool, agent_count, .last_link = HMP_NONE, .arena = arena};
    return self;
}

hmp_sink *hmp_begin_window(hmp_window_sink *self, hmp_time from, hmp_time cut) {
    self->from = from;
    self->cut = cut;
    self->batches.count = 0;
    return &self->sink;
}

static int compare_batches(const void *left, const void *right) {
    const batch *a = left, *b = right;
    return a->table != b->table ? HMP_COMPARE(a->table, b->table) : HMP_COMPARE(a->row, b->row);
}

static int compare_places(const void *left, const void *right) {
    const batch *a = left, *b = right;
    return a->table == b->table && a->group != b->group ? HMP_COMPARE(a->group, b->group) : compare_batches(a, b);
}

static void add_list(hmp_window_sink *self, const batch_list *list) {
    self->last_link = self->spool->append(self->spool, &(link){self->last_link, (int64_t)list->count}, sizeof(link));
    self->spool->append(self->spool, list->items, list->count * sizeof(batch));
}

// Reads the list at `*place`, and moves that on to the one before. False if there are no more.
static bool read_list(const hmp_window_sink *self, int64_t *place, batch_list *list) {
    if (*place == HMP_NONE || self->spool->error.status != HMP_OK) return false;
    link at;
    self->spool->read(self->spool, *place, &at, sizeof at);
    list->count = (size_t)at.count;
    HMP_RESERVE(*list, list->count + 1);
    self->spool->read(self->spool, *place + (int64_t)sizeof at, list->items, list->count * sizeof(batch));
    *place = at.previous;
    return true;
}

void hmp_end_window(hmp_window_sink *self) {
    hmp_arena mark = self->arena;
    size_t bytes = 0;
    batch *all =
        self->team->gather(self->team, self->batches.items, self->batches.count * sizeof *all, &self->arena, &bytes);
    size_t count = bytes / sizeof *all;
    qsort(all, count, sizeof *all, compare_batches);
    for (batch *at = all; at < all + count; at++) { // `start` is this copy's to spoil
        int64_t *rows = &self->tables[at->table].rows[1 + at->group];
        at->start = *rows;
        *rows += at->count;
    }
    for (size_t i = 0; i < self->batches.count; i++)
        self->batches.items[i].row =
            ((const batch *)bsearch(&self->batches.items[i], all, count, sizeof *all, compare_batches))->start;
    if (self->batches.count) qsort(self->batches.items, self->batches.count, sizeof(batch), compare_places);
    add_list(self, &self->batches);
    hmp_arena_rewind(&self->arena, mark);
}

static size_t bytes_of(const hmp_window_sink *self, batch rows) {
    const hmp_table *table = &self->tables[rows.table].table;
    size_t bytes = 0;
    for (int c = 0; c < table->column_count; c++) bytes += (size_t)rows.count * hmp_cell_size(table->columns[c].type);
    return bytes;
}

static int64_t row_in_result(const hmp_window_sink *self, batch rows) {
    return self->tables[rows.table].rows[rows.group] + rows.row;
}

// The batches follow each other in the result.
static void write_run(hmp_window_sink *self, const batch *first, const batch *end, hmp_sink *result) {
    const hmp_table *table = &self->tables[first->table].table;
    const int64_t first_row = row_in_result(self, *first);
    const size_t count = (size_t)(row_in_result(self, end[-1]) + end[-1].count - first_row);
    hmp_arena mark = self->arena;
    char *values[MOST_COLUMNS];
    for (int c = 0; c < table->column_count; c++)
        values[c] = hmp_allocate(&self->arena, count, hmp_cell_size(table->columns[c].type));
    for (size_t done = 0; first < end; done += (size_t)first++->count) {
        HMP_RESERVE(self->bytes, bytes_of(self, *first));
        self->spool->read(self->spool, first->start, self->bytes.items, bytes_of(self, *first));
        const char *from = self->bytes.items;
        for (int c = 0; c < table->column_count; c++) {
            const size_t size = hmp_cell_size(table->columns[c].type), bytes = (size_t)first->count * size;
            memcpy(values[c] + done * size, from, bytes);
            from += bytes;
        }
    }
    result->write(result, table->name, first_row, count, (const void *const *)values);
    hmp_arena_rewind(&self->arena, mark);
}

// What is left of one list.
typedef struct {
    int64_t place, count; // of the batches after the next
    batch next;           // of no rows, at the end
} cursor;

static void advance(const hmp_window_sink *self, cursor *at) {
    at->next.count = 0;
    if (at->count-- > 0) self->spool->read(self->spool, at->place, &at->next, sizeof at->next);
    at->place += (int64_t)sizeof at->next;
}

// Writes the table's batches that start before `end`.
static void write_until(hmp_window_sink *self, cursor *cursors, size_t count, int table, int64_t end,
                        hmp_sink *result) {
    self->batches.count = 0;
    for (cursor *at = cursors; at < cursors + count; at++)
        for (; at->next.count > 0 && at->next.table == table && row_in_result(self, at->next) < end; advance(self, at))
            HMP_PUSH(self->batches, at->next);
    batch *due = self->batches.items;
    if (self->batches.count) qsort(due, self->batches.count, sizeof *due, compare_places);
    for (size_t first = 0, next = 1; next <= self->batches.count; next++) {
        if (next < self->batches.count &&
            row_in_result(self, due[next]) == row_in_result(self, due[next - 1]) + due[next - 1].count)
            continue;
        write_run(self, due + first, due + next, result);
        first = next;
    }
}

const int64_t *hmp_write_windows(hmp_window_sink *self, hmp_sink *result) {
    for (growing_table *grown = self->tables; grown < self->tables + self->table_count; grown++) {
        hmp_index groups = groups_in(self, grown);
        for (hmp_index group = 0; group < groups; group++) grown->rows[group + 1] += grown->rows[group];
        grown->table.rows = grown->rows[groups];
        result->declare(result, &grown->table);
    }
    HMP_LIST(cursor) cursors = {0};
    for (link at = {self->last_link}; at.previous != HMP_NONE && self->spool->error.status == HMP_OK;) {
        cursor list = {at.previous + (int64_t)sizeof at};
        self->spool->read(self->spool, at.previous, &at, sizeof at);
        list.count = at.count;
        advance(self, &list);
        if (list.next.count > 0) HMP_PUSH(cursors, list);
    }
    for (int t = 0; t < self->table_count; t++)
        for (int64_t row = 0; row < self->tables[t].table.rows; row += ROWS_AT_ONCE)
            write_until(self, cursors.items, cursors.count, t, row + ROWS_AT_ONCE, result);
    free(cursors.items);
    return find(self, "tracks")->rows;
}

static void keep_table(hmp_window_sink *self, growing_table *grown, hmp_loop *loop) {
    hmp_table table = loop->is_restoring ? (hmp_table){0} : grown->table;
    hmp_column columns[MOST_COLUMNS] = {0};
    hmp_keep_text(loop, "tables", &table.name, &self->arena);
    HMP_KEEP(loop, "tables", HMP_NONE, &table.column_count, 1);
    for (int c = 0; c < table.column_count; c++) {
        hmp_column *column = &columns[c];
        if (table.columns) *column = table.columns[c];
        const char **texts[] = {&column->name, &column->units, &column->description, &column->labels, &column->names};
        for (size_t i = 0; i < HMP_COUNT(texts); i++) hmp_keep_text(loop, "tables", texts[i], &self->arena);
        HMP_KEEP(loop, "tables", HMP_NONE, &column->type, 1);
        HMP_KEEP(loop, "tables", HMP_NONE, &column->time_style, 1);
    }
    table.columns = columns;
    if (loop->is_restoring && table.name) declare(&self->sink, &table);
    if (table.name) HMP_KEEP(loop, "tables", HMP_NONE, grown->rows, 1 + groups_in(self, grown));
}

static void keep_batch(hmp_window_sink *self, batch *rows, int saver, hmp_loop *loop) {
    HMP_KEEP(loop, "rows", saver, rows, 1);
    const size_t bytes = bytes_of(self, *rows);
    HMP_RESERVE(self->bytes, bytes + 1);
    if (!loop->is_restoring) self->spool->read(self->spool, rows->start, self->bytes.items, bytes);
    hmp_keep(loop, "rows", saver, self->bytes.items, bytes);
    if (loop->is_restoring) rows->start = self->spool->append(self->spool, self->bytes.items, bytes);
}

// One rank's lists, with their rows. An empty one is left out, since that marks the end.
static void keep_lists(hmp_window_sink *self, int saver, hmp_loop *loop) {
    batch_list list = {0};
    int64_t place = self->last_link;
    do {
        list.count = 0;
        while (!loop->is_restoring && list.count == 0 && read_list(self, &place, &list)) continue;
        HMP_KEEP(loop, "rows", saver, &list.count, 1);
        HMP_RESERVE(list, list.count + 1);
        for (size_t i = 0; i < list.count; i++) keep_batch(self, &list.items[i], saver, loop);
        if (loop->is_restoring) add_list(self, &list);
    } while (list.count > 0);
    free(list.items);
}

// A batch knows its place in the result, so any rank may take up those that another saved.
void hmp_keep_windows(hmp_window_sink *self, hmp_loop *loop) {
    int savers = self->team->size, table_count = self->table_count;
    HMP_KEEP(loop, "tables", HMP_NONE, &savers, 1);
    HMP_KEEP(loop, "tables", HMP_NONE, &table_count, 1);
    for (int t = 0; t < table_count; t++) keep_table(self, &self->tables[t], loop);
    for (int saver = self->team->rank; saver < savers; saver += self->team->size) keep_lists(self, saver, loop);
}

void hmp_window_sink_free(hmp_window_sink *self) {
    free(self->batches.items);
    free(self->bytes.items);
    hmp_arena arena = self->arena;
    hmp_arena_free(&arena);
}
