// The account that a tracking result gives of its agents, its input files and its model.
#pragma once

#include "base/facts.h"
#include "model/tracks/tracks.h"

// Collective. Writes the tables `agents`, `inputs` and `model`, and `walls`, `questions` and `parts` where they apply.
void hmp_write_track_account(const hmp_team *team, const hmp_tracks *tracks, hmp_sink *sink);
// Collective. Writes a table `inputs` that has only the files' paths.
void hmp_write_input_paths(const hmp_scene *scene, const hmp_team *team, hmp_sink *sink, hmp_arena *arena);

// Whether the agent has states, and nothing to say where they are.
bool hmp_is_unplaced(const hmp_tracks *tracks, hmp_index agent);
