// A format of tracking rows. Each is one file, and one line in the list in archive_reader.c.
#pragma once

#include "io/tracking/archive_reader.h"
#include "io/tracking/record_builder.h"

typedef struct {
    const hmp_team *team;
    const hmp_reading_hints *hints;
    hmp_input *input;
    hmp_monitor *monitor;
    hmp_error *error;
    hmp_record_builder rows;
} hmp_archive;

typedef struct {
    const char *const *endings; // of its files' names, ended by NULL
    // Collective. Starts `rows` on every rank, and adds each row on one. With no role for the agent, the file has one.
    bool (*read)(hmp_archive *archive);
} hmp_archive_format;
