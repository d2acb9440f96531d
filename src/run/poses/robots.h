// A tracking job with odometry, from its rows to its tables.
#pragma once

#include "model/scene/scene.h"
#include "run/settings.h"

// Collective, and as hmp_track. Every rank finds the same, and rank 0 writes it.
bool hmp_track_robots(const hmp_context *context, hmp_scene *scene, hmp_error *error);
