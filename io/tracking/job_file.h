// A tracking job from its YAML file.
#pragma once

#include "io/tracking/archive_reader.h"

// A scene whose files are named but not yet read.
typedef struct {
    hmp_scene scene;
    hmp_reading_hints *hints; // for each input
    size_t input_capacity, hint_capacity;
    int entry_count;
    // Archives that are yet to be placed. They replace the files of the job file's first position sensor.
    const char *const *archives;
    int archive_count;
    hmp_arena arena;
} hmp_job;

// Fills in what the file states. The job's texts belong to the arena.
bool hmp_read_job(const char *path, hmp_arena *arena, hmp_job *job, hmp_error *error);

void hmp_job_add_input(hmp_job *job, hmp_input input, hmp_reading_hints hints);
// Places those archives as the files of a position sensor of their own.
void hmp_job_add_archives(hmp_job *job);
// Frees the inputs, with any records that they still hold.
void hmp_job_free(hmp_job *job);
