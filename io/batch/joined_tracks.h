// Copies the tracks of many results into one table.
#pragma once

#include "base/team.h"
#include "io/results/result_reader.h"

typedef struct {
    const char *path;
    hmp_index file; // its row of the table `files`
} hmp_track_source;

// Collective, with each rank's own sources. Writes `agents`, with a row for each agent of each source, and `tracks`,
// with every column that any source has. A source that can't be opened is left out.
bool hmp_join_tracks(const hmp_team *team, const hmp_track_source *sources, size_t count, hmp_sink *sink,
                     hmp_error *error);
