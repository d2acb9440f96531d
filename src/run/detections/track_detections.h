// A tracking job whose rows name no agent.
#pragma once

#include "model/scene/scene.h"
#include "run/settings.h"

// Collective, and as hmp_track.
bool hmp_track_detections(const hmp_context *context, hmp_scene *scene, hmp_error *error);
