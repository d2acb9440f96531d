// The changes of an iteration's first rounds.

#include "base/round_log.h"

#include "base/rows.h"

#include <math.h>

void hmp_log_round(hmp_round_log *log, double change) {
    if (log->count < HMP_MOST_LOGGED_ROUNDS) log->change[log->count++] = change;
}

void hmp_merge_round_logs(hmp_round_log *log, const hmp_round_log *other) {
    for (int64_t round = 0; round < other->count; round++)
        log->change[round] = fmax(log->change[round], other->change[round]);
    log->count = HMP_MAX(log->count, other->count);
}

void hmp_pool_round_logs(hmp_round_log *log, const hmp_team *team) {
    team->reduce(team, &log->count, 1, HMP_MAX_INT64);
    team->reduce(team, log->change, (size_t)log->count, HMP_MAX_DOUBLE);
}

void hmp_write_rounds(hmp_sink *sink, const hmp_team *team, const char *meaning, const double *changes, int64_t count) {
    if (sink && count)
        hmp_write_column(sink, team, "rounds", (hmp_column){"change", .description = meaning}, changes, (size_t)count);
}
