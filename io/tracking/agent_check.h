// Checks a guess about the agents against the fixes themselves: that a file with no heading for them has only one, or
// that its column "id" does not just number the rows.
#pragma once

#include "io/tracking/columns.h"
#include "io/tracking/record_builder.h"

enum { HMP_MOST_SUSPECTS = 32 };

// A zeroed struct checks nothing.
typedef struct {
    hmp_delimited *file;
    bool is_chosen;                         // the one suspect is the column that was taken for the agent
    int suspects[HMP_MOST_SUSPECTS], count; // columns
    int64_t thinning;                       // the sample is of every 2^thinning-th run of lines, whatever the ranks
    HMP_LIST(struct hmp_sampled_fix) sample;
} hmp_agent_check;

hmp_agent_check hmp_start_agent_check(hmp_delimited *file, const hmp_columns *columns);
// For each row that has a position.
void hmp_sample_fix(hmp_agent_check *check, const hmp_row *row, const hmp_record *found);
// Collective. Notes a fault if the fixes belie the guess, and frees the sample.
void hmp_finish_agent_check(hmp_agent_check *check, hmp_date_order order);
