// Learns the adaptive model of every track, on a team of ranks.
#pragma once

#include "model/tracks/adaptive_part.h"
#include "run/settings.h"

// Collective. Makes the scene's motion adaptive if it can be, and fails if it is said to be and cannot.
bool hmp_choose_motion(const hmp_context *context, hmp_scene *scene, hmp_error *error);

// Collective. Sets the tracks' adaptation, which depends on the fixes in `list` alone: on no other state that is asked
// for, and on neither the parts nor the ranks. The caller ends `loop` once the tracks are solved, so that
// checkpoints have the adaptation until then.
bool hmp_adapt(const hmp_context *context, const hmp_event_list *list, hmp_tracks *tracks, hmp_arena *arena,
               hmp_loop *loop, hmp_error *error);
