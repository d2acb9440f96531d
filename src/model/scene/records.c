// Brings records back from a spool.

#include "model/scene/records.h"

#include <stdlib.h>

static void *fetch(hmp_records *records, int64_t *at, size_t size) {
    void *items = hmp_allocate(&records->arena, records->count, size);
    records->spool->read(records->spool, *at, items, records->count * size);
    *at += (int64_t)(records->count * size);
    return items;
}

bool hmp_next_records(hmp_records *records) {
    if (records->blocks.count == 0) return false;
    hmp_record_block block = records->blocks.items[--records->blocks.count];
    hmp_arena_reset(&records->arena);
    records->count = block.count;
    records->agent = fetch(records, &block.start, sizeof *records->agent);
    if (records->other) records->other = fetch(records, &block.start, sizeof *records->other);
    records->time = fetch(records, &block.start, sizeof *records->time);
    for (int role = 0; role < HMP_ROLE_COUNT; role++)
        if (records->value[role]) records->value[role] = fetch(records, &block.start, sizeof(double));
    records->line = fetch(records, &block.start, sizeof *records->line);
    if (block.days_start == HMP_NONE) return true;
    const hmp_time *days = fetch(records, &block.days_start, sizeof *days);
    for (size_t row = 0; row < records->count; row++) records->time[row] += days[row];
    return true;
}

void hmp_records_free(hmp_records *records) {
    hmp_names_free(&records->names);
    hmp_arena_free(&records->arena);
    for (size_t i = 0; i < records->grown.count; i++) free(records->grown.items[i]);
    free(records->grown.items);
    records->grown.items = NULL;
    records->grown.count = records->grown.capacity = 0;
    free(records->blocks.items);
    records->blocks.items = NULL;
    records->count = records->blocks.count = records->blocks.capacity = 0;
}
