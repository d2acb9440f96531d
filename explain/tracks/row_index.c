// The rows are ordered by agent and then by time. But a row about a pair lies with only one of the two, and a lag
// repeats that order for each of its windows. Such a table is indexed by one pass over its agents and times.

#include "explain/tracks/row_index.h"

#include <stdlib.h>

enum { ROWS_AT_ONCE = 1 << 15 };

typedef struct {
    const hmp_stored_tracks *stored;
    HMP_LIST(hmp_mentions) all;
    HMP_LIST(hmp_index) agents; // of each of those
    hmp_index *latest;          // of each agent, among them
    int64_t run_start;          // times have not fallen since this row
    hmp_time time;
} indexer;

static inline void mention(indexer *self, hmp_index agent, int64_t row) {
    if (agent < 0 || agent >= self->stored->agent_count) return;
    hmp_index *latest = &self->latest[agent];
    if (*latest == HMP_NONE || self->all.items[*latest].rows.first < self->run_start) {
        *latest = (hmp_index)self->all.count;
        HMP_PUSH(self->all, (hmp_mentions){{row}, self->time});
        HMP_PUSH(self->agents, agent);
    }
    hmp_mentions *mentions = &self->all.items[*latest];
    mentions->rows.count = (size_t)(row + 1 - mentions->rows.first);
    mentions->until = self->time;
}

static const void *read_block(const hmp_paged *paged, hmp_row_span rows, hmp_arena *scratch) {
    const hmp_browser *browser = paged->browser;
    return paged->column ? hmp_read_values(browser->result, paged->column, rows, scratch, browser->error) : NULL;
}

static bool index_block(indexer *self, hmp_row_span rows, hmp_arena *scratch) {
    const hmp_browser *browser = self->stored->browser;
    const hmp_index *agents = read_block(&self->stored->rows.agent, rows, scratch);
    const hmp_index *others = read_block(&self->stored->rows.other, rows, scratch);
    const hmp_time *times = read_block(&self->stored->rows.time, rows, scratch);
    if (self->all.count > INT32_MAX / 2)
        hmp_fail(browser->error, HMP_BAD_INPUT, "%s: its observations are too many to index", browser->result->path);
    if (browser->error->status != HMP_OK) return false;
    for (size_t i = 0; i < rows.count; i++) {
        if (times[i] < self->time) self->run_start = rows.first + (int64_t)i;
        self->time = times[i];
        mention(self, agents[i], rows.first + (int64_t)i);
        if (others) mention(self, others[i], rows.first + (int64_t)i);
    }
    return true;
}

hmp_row_index hmp_index_rows(const hmp_stored_tracks *stored) {
    if (!stored->rows.other.column && !hmp_stored_fact(stored->browser, "run", "windows"))
        return (hmp_row_index){stored};
    hmp_arena scratch = {0}, *arena = stored->browser->arena;
    indexer self = {stored, .latest = hmp_filled(arena, (size_t)stored->agent_count, HMP_NONE), .time = HMP_NO_TIME};
    const int64_t total = stored->rows.time.rows;
    for (int64_t first = 0; first < total; first += ROWS_AT_ONCE) {
        hmp_arena_reset(&scratch);
        if (!index_block(&self, (hmp_row_span){first, (size_t)HMP_MIN(total - first, ROWS_AT_ONCE)}, &scratch)) break;
    }
    const hmp_row_index index = {stored, hmp_copy(arena, self.all.items, self.all.count, sizeof *self.all.items),
                                 hmp_bucket(self.agents.items, (hmp_index)self.all.count, stored->agent_count, arena)};
    free(self.all.items);
    free(self.agents.items);
    hmp_arena_free(&scratch);
    return index;
}

const hmp_mentions *hmp_mentions_of(const hmp_row_index *index, hmp_index agent, size_t *count) {
    const hmp_stored_tracks *stored = index->stored;
    const hmp_index *start = index->by_agent.start;
    *count = index->all ? (size_t)(start[agent + 1] - start[agent]) : 1;
    hmp_mentions *found = HMP_NEW(stored->browser->arena, hmp_mentions, *count);
    if (index->all) {
        for (size_t i = 0; i < *count; i++) found[i] = index->all[index->by_agent.items[(size_t)start[agent] + i]];
        return found;
    }
    const hmp_row_span table = {0, (size_t)stored->rows.agent.rows};
    *found = (hmp_mentions){hmp_rows_between(&stored->rows.agent, table, agent, agent), HMP_NO_TIME, INT64_MAX};
    return found;
}
