// Picks a table's rows by agent and time. Only the blocks that hold a wanted row are passed on.

#include "io/results/result_selection.h"

#include "io/results/result_browser.h"

#include <string.h>

enum { BLOCK_BYTES = 1 << 19 };

typedef struct {
    hmp_result *result;
    const hmp_selection *selection;
    const hmp_column *agent, *time; // NULL where the selection does not ask
    hmp_index code;                 // of the agent, if its column holds codes
    hmp_arena arena;
    hmp_error *error;
} search;

static bool begin(search *self) {
    const hmp_selection *selection = self->selection;
    const char *path = self->result->path, *table = selection->table->name;
    if (selection->timed) {
        self->time = hmp_find_column(selection->table, "time");
        if (!self->time || self->time->type != HMP_COLUMN_TIME)
            return hmp_fail(self->error, HMP_BAD_INPUT, "%s: the table %s has no time to select by", path, table);
    }
    if (!selection->agent) return true;
    self->agent = hmp_find_column(selection->table, "agent");
    if (self->agent && self->agent->type == HMP_COLUMN_TEXT) return true;
    if (!self->agent || self->agent->type != HMP_COLUMN_CODE)
        return hmp_fail(self->error, HMP_BAD_INPUT, "%s: the table %s has no agent to select by", path, table);
    if (!hmp_find_code(self->result, self->agent, selection->agent, &self->code, self->error)) return false;
    return self->code != HMP_NONE ||
           hmp_fail(self->error, HMP_BAD_INPUT, "%s: there is no agent \"%s\"", path, selection->agent);
}

// Narrows the rows, in which the column ascends, to those from `least` to `most`.
static bool narrow(search *self, const hmp_column *column, int64_t least, int64_t most, hmp_row_span *rows) {
    const hmp_browser browser = {self->result, &self->arena, self->error};
    const hmp_paged values = hmp_browse(&browser, self->selection->table->name, column->name, column->type);
    *rows = hmp_rows_between(&values, *rows, least, most);
    return self->error->status == HMP_OK;
}

// The format promises that `tracks` is ordered by agent code and then by time.
static bool find_candidates(search *self, hmp_row_span *rows) {
    const hmp_selection *selection = self->selection;
    *rows = (hmp_row_span){0, (size_t)selection->table->rows};
    if (!self->agent || self->agent->type != HMP_COLUMN_CODE || strcmp(selection->table->name, "tracks") != 0)
        return true;
    return narrow(self, self->agent, self->code, self->code, rows) &&
           (!self->time || narrow(self, self->time, selection->from, selection->to, rows));
}

static bool *mark(search *self, hmp_row_span rows) {
    const hmp_selection *selection = self->selection;
    bool *wanted = memset(HMP_NEW(&self->arena, bool, rows.count), true, rows.count);
    if (self->time) {
        const hmp_time *times = hmp_read_values(self->result, self->time, rows, &self->arena, self->error);
        if (!times) return NULL;
        for (size_t i = 0; i < rows.count; i++) wanted[i] = times[i] >= selection->from && times[i] <= selection->to;
    }
    if (!self->agent) return wanted;
    const void *agents = hmp_read_values(self->result, self->agent, rows, &self->arena, self->error);
    if (!agents) return NULL;
    for (size_t i = 0; i < rows.count; i++)
        wanted[i] &= self->agent->type == HMP_COLUMN_CODE
                         ? ((const hmp_index *)agents)[i] == self->code
                         : strcmp(((const char *const *)agents)[i], selection->agent) == 0;
    return wanted;
}

static size_t rows_in_a_block(const hmp_table *table) {
    size_t row_bytes = 1;
    for (int i = 0; i < table->column_count; i++) row_bytes += sizeof(int64_t) + table->columns[i].width;
    return BLOCK_BYTES / row_bytes + 1;
}

static bool visit_candidates(search *self, hmp_row_visitor *visit, void *context) {
    hmp_row_span left = {0};
    bool going = find_candidates(self, &left);
    while (going && left.count) {
        hmp_row_span block = {left.first, HMP_MIN(left.count, rows_in_a_block(self->selection->table))};
        hmp_arena_reset(&self->arena);
        const bool *wanted = mark(self, block);
        going = wanted && (!memchr(wanted, true, block.count) || visit(context, block, wanted, self->error));
        left = (hmp_row_span){left.first + (int64_t)block.count, left.count - block.count};
    }
    return going;
}

// In a batch's index, an agent has a code for each file that it is in.
bool hmp_visit_rows(hmp_result *result, const hmp_selection *selection, hmp_row_visitor *visit, void *context,
                    hmp_error *error) {
    search self = {.result = result, .selection = selection, .code = HMP_NONE, .error = error};
    bool going = begin(&self) && visit_candidates(&self, visit, context);
    while (going && self.code != HMP_NONE)
        going = hmp_find_code(result, self.agent, selection->agent, &self.code, error) &&
                (self.code == HMP_NONE || visit_candidates(&self, visit, context));
    hmp_arena_free(&self.arena);
    return going;
}
