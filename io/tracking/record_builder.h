// Takes rows one at a time from the reader of any format, and makes the columns of hmp_records.
#pragma once

#include "io/text/calendar.h"
#include "model/scene/records.h"

typedef struct {
    hmp_index agent, other; // among the records' names
    hmp_time time;
    hmp_open_date open_date; // is still to be added to the time
    int64_t line;
    double value[HMP_ROLE_COUNT];
} hmp_record;

// Start with `records` set, and the rest zero.
typedef struct {
    hmp_records *records;
    hmp_date_order date_order;                 // of the open dates; it may be set at any time
    int numbers[HMP_ROLE_COUNT], number_count; // the roles that are numbers

    // By role, and then the lines and the open dates. They grow in place, so that the rows need not be counted first.
    struct {
        char *items; // NULL if there is no such column
        size_t size;
    } columns[HMP_ROLE_COUNT + 2];
    size_t capacity;
} hmp_record_builder;

void hmp_start_records(hmp_record_builder *builder, uint64_t roles);
// False if the rows have grown too many for their job to fit in memory.
bool hmp_add_record(hmp_record_builder *builder, const hmp_record *row);
#define HMP_MANY_ROWS_FAULT "the rows so far fill a third of the memory; use more ranks, or --lag"
// Hands the columns to the records, however far the reading got.
void hmp_finish_records(hmp_record_builder *builder);
