// Tracking with a lag, in memory that does not grow with the archive.
#pragma once

#include "model/scene/hybrid_scene.h"
#include "model/tracks/tracks.h"
#include "run/settings.h"

// Collective. The scene's rows are in its spool. Writes the tables of states and observations, and leaves in `tracks`
// what hmp_write_track_account needs. `hybrid` is NULL for a linear scene.
bool hmp_track_in_windows(const hmp_context *context, hmp_scene *scene, hmp_roster *roster, hmp_hybrid_scene *hybrid,
                          hmp_arena *arena, hmp_tracks *tracks, hmp_error *error);
