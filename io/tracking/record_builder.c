// Grows a column for each member of a record, and puts them aside in blocks if there is a spool.

#include "io/tracking/record_builder.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_NUMBER = HMP_ROLE_TIME + 1, LINES = HMP_ROLE_COUNT, OPEN_DATES, COLUMNS };
enum { FIRST_CAPACITY = 1024, SPOOLED_AT_ONCE = 8192 };

static void grow(hmp_record_builder *self, int which) {
    char **items = &self->columns[which].items;
    *items = hmp_grow(*items, &(size_t){0}, self->capacity, self->columns[which].size);
}

static void add_column(hmp_record_builder *self, int which, size_t size) {
    self->columns[which].size = size;
    grow(self, which);
    memset(self->columns[which].items, 0, self->records->count * size);
}

void hmp_start_records(hmp_record_builder *builder, uint64_t roles) {
    hmp_records *records = builder->records;
    records->roles = roles;
    builder->capacity = FIRST_CAPACITY;
    add_column(builder, HMP_ROLE_AGENT, sizeof *records->agent);
    add_column(builder, HMP_ROLE_TIME, sizeof *records->time);
    add_column(builder, LINES, sizeof *records->line);
    if (roles & HMP_ROLE_BIT(HMP_ROLE_OTHER)) add_column(builder, HMP_ROLE_OTHER, sizeof *records->other);
    for (int role = FIRST_NUMBER; role < HMP_ROLE_COUNT; role++) {
        if (!(roles & HMP_ROLE_BIT(role))) continue;
        builder->numbers[builder->number_count++] = role;
        add_column(builder, role, sizeof(double));
    }
}

// A block's open dates stand in for their days until the order is known.
static void spill(hmp_record_builder *self) {
    hmp_records *records = self->records;
    hmp_record_block block = {HMP_NONE, records->count, HMP_NONE};
    for (int which = 0; which < COLUMNS; which++) {
        const char *items = self->columns[which].items;
        if (!items) continue;
        int64_t start = records->spool->append(records->spool, items, block.count * self->columns[which].size);
        if (which == HMP_ROLE_AGENT) block.start = start;
        if (which == OPEN_DATES) block.days_start = start;
    }
    HMP_PUSH(records->blocks, block);
    records->count = 0;
}

static bool double_capacity(hmp_record_builder *self) {
    size_t bytes = 0;
    for (int which = 0; which < COLUMNS; which++) bytes += self->capacity * self->columns[which].size;
    if (bytes > (size_t)hmp_machine_memory() / 3) return false;
    self->capacity *= 2;
    for (int which = 0; which < COLUMNS; which++)
        if (self->columns[which].items) grow(self, which);
    return true;
}

static inline void put(hmp_record_builder *self, int which, const void *value, size_t size) {
    if (self->columns[which].items) memcpy(self->columns[which].items + self->records->count * size, value, size);
}

bool hmp_add_record(hmp_record_builder *builder, const hmp_record *row) {
    hmp_records *records = builder->records;
    if (records->spool && records->count == SPOOLED_AT_ONCE) spill(builder);
    if (records->count == builder->capacity && !double_capacity(builder)) return false;
    if (row->open_date.middle && !builder->columns[OPEN_DATES].items)
        add_column(builder, OPEN_DATES, sizeof row->open_date);
    put(builder, HMP_ROLE_AGENT, &row->agent, sizeof row->agent);
    put(builder, HMP_ROLE_OTHER, &row->other, sizeof row->other);
    put(builder, HMP_ROLE_TIME, &row->time, sizeof row->time);
    put(builder, OPEN_DATES, &row->open_date, sizeof row->open_date);
    put(builder, LINES, &row->line, sizeof row->line);
    for (int i = 0; i < builder->number_count; i++)
        put(builder, builder->numbers[i], &row->value[builder->numbers[i]], sizeof(double));
    records->count++;
    return true;
}

static void add_days(hmp_date_order order, const hmp_open_date *dates, size_t count, hmp_time *times) {
    for (size_t i = 0; dates && i < count; i++) times[i] = hmp_close_date(dates[i], order, times[i]);
}

static void settle_spilt_dates(const hmp_record_builder *self) {
    hmp_spool *spool = self->records->spool;
    hmp_arena scratch = {0};
    for (size_t b = 0; b < self->records->blocks.count; b++, hmp_arena_reset(&scratch)) {
        hmp_record_block *block = &self->records->blocks.items[b];
        if (block->days_start == HMP_NONE) continue;
        hmp_open_date *dates = HMP_NEW(&scratch, hmp_open_date, block->count);
        hmp_time *days = HMP_ZEROED(&scratch, hmp_time, block->count);
        spool->read(spool, block->days_start, dates, block->count * sizeof *dates);
        add_days(self->date_order, dates, block->count, days);
        block->days_start = spool->append(spool, days, block->count * sizeof *days);
    }
    hmp_arena_free(&scratch);
}

static void *hand_over(const hmp_record_builder *self, int which) {
    char *items = self->columns[which].items;
    if (items) HMP_PUSH(self->records->grown, items);
    return items;
}

void hmp_finish_records(hmp_record_builder *builder) {
    hmp_records *records = builder->records;
    records->agent = hand_over(builder, HMP_ROLE_AGENT);
    records->other = hand_over(builder, HMP_ROLE_OTHER);
    records->time = hand_over(builder, HMP_ROLE_TIME);
    records->line = hand_over(builder, LINES);
    for (int role = FIRST_NUMBER; role < HMP_ROLE_COUNT; role++) records->value[role] = hand_over(builder, role);
    add_days(builder->date_order, (const hmp_open_date *)builder->columns[OPEN_DATES].items, records->count,
             records->time);
    free(builder->columns[OPEN_DATES].items);
    settle_spilt_dates(builder);
}
