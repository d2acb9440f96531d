// A tracking job from its YAML file.
#pragma once

#include "io/archive_reader.h"

// A scene whose files are named but not yet read.
typedef struct {
    hmp_scene scene;
    hmp_reading_hints *hints; // for each input
    size_t input_capacity, hint_capacity;
    int entry_count;
} hmp_job;

// Fills in what the file states. The job's texts belong to the arena.
bool hmp_read_job(const char *path, hmp_arena *arena, hmp_job *job, hmp_error *error);

void hmp_job_add_input(hmp_job *job, hmp_input input, hmp_reading_hints hints);
// Frees the inputs, with any records that they still hold.
void hmp_job_free(hmp_job *job);
