// How much each round of an iteration changed, for a result's table `rounds`.
#pragma once

#include "base/table.h"
#include "base/team.h"

enum { HMP_MOST_LOGGED_ROUNDS = 500 };

// It has only the first rounds, so that a checkpoint can keep it as it is. A zeroed one is empty.
typedef struct {
    int64_t count;
    double change[HMP_MOST_LOGGED_ROUNDS];
} hmp_round_log;

void hmp_log_round(hmp_round_log *log, double change);
// For iterations that go side by side: each round keeps its largest change. The second is collective.
void hmp_merge_round_logs(hmp_round_log *log, const hmp_round_log *other);
void hmp_pool_round_logs(hmp_round_log *log, const hmp_team *team);

// Collective. Writes the table, if there is a sink and any round. `meaning` says what a change is.
void hmp_write_rounds(hmp_sink *sink, const hmp_team *team, const char *meaning, const double *changes, int64_t count);
