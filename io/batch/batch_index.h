// A batch's index.h5: a result that lists every file's outcome, and joins all their tracks in one table.
#pragma once

#include "base/team.h"
#include "io/batch/ledger.h"

#define HMP_INDEX_NAME "index.h5"

// Fails if another file has the index's name.
bool hmp_may_write_index(const char *folder, hmp_arena *arena, hmp_error *error);
// Collective. Only rank 0 may have refreshed the ledger. Does nothing if the index is up to date.
bool hmp_write_index(const hmp_team *team, hmp_ledger *ledger, bool joins_tracks, hmp_error *error);

// One line on a job's state.
const char *hmp_describe_job(hmp_ledger_entry entry, hmp_arena *arena);
