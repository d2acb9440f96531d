// Keeps a run's checkpoints beside its result, as RESULT.checkpoint.
#pragma once

#include "base/checkpoint.h"
#include "io/files/file_stamps.h"

typedef struct {
    const hmp_team *team;
    hmp_monitor *monitor;
    hmp_sink *result; // from hmp_result_create, or NULL if the result is not of that kind
    const char *result_path;
    hmp_files inputs;
    uint64_t recipe; // a hash of all else that decides the result
    double interval;
    int (*stop_signal)(void);                            // not 0 if the run is to stop
    void (*allow_abrupt_stop)(bool allows, bool speaks); // or NULL. It is allowed except while saving
} hmp_checkpointing;

// Both are collective. A checkpoint that is damaged, or is of other inputs, gets a note and is not used.
hmp_keeper *hmp_open_keeper(const hmp_checkpointing *job);
// For a result that finds the disk full. Removes its checkpoint, and returns whether there was one. Not collective.
bool hmp_remove_checkpoint(const char *result_path);
// Removes the checkpoint if the job has its result. Returns its path if it is left for a later run, or else NULL.
const char *hmp_close_keeper(hmp_keeper *keeper, bool has_result, hmp_arena *arena);
