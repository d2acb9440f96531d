// The rows of a result that were finished at a checkpoint.
//
// Saving them copies nothing, so it fits in a warning's few seconds: the unfinished result gets a second name, and the
// checkpoint lists its finished rows, with their checksums. A resumed run copies them into its own result.
#pragma once

#include "io/results/result_reader.h"
#include "io/results/result_writer.h"

typedef struct {
    hmp_row_run rows;
    uint64_t checksum;
} hmp_checked_run;

typedef struct {
    const hmp_team *team;
    hmp_sink *result;
    // Each run takes the name that the last did not, so the older checkpoint stays whole until the newer is there.
    const char *names[2];
    int64_t name;
    bool is_named;
    HMP_LIST(hmp_checked_run) runs; // this rank's, in this result

    // What a checkpoint has, until it is restored
    hmp_column_store earlier;
    const hmp_checked_run *earlier_runs; // this rank's share
    size_t earlier_count;
    hmp_arena arena;
} hmp_kept_rows;

hmp_kept_rows hmp_new_kept_rows(const hmp_team *team, hmp_sink *result, const char *checkpoint, hmp_arena *arena);
// The rows that have been written so far will not be saved.
void hmp_forget_rows(hmp_kept_rows *kept);

// Collective. Adds the rows' tables to a checkpoint; they are empty unless `has_rows`.
bool hmp_save_rows(hmp_kept_rows *kept, bool has_rows, hmp_sink *checkpoint, hmp_error *error);
// That checkpoint has replaced the older one.
void hmp_confirm_rows(hmp_kept_rows *kept);

// Collective. Whether the checkpoint's rows are all there and sound.
bool hmp_load_rows(hmp_kept_rows *kept, hmp_result *checkpoint);
// Copies this rank's share of them into the result, whose tables have been declared.
void hmp_restore_rows(hmp_kept_rows *kept, hmp_error *error);

// Closes the checkpoint's rows, if they have not been restored.
void hmp_drop_earlier_rows(hmp_kept_rows *kept);

void hmp_end_kept_rows(hmp_kept_rows *kept, bool removes_files);
