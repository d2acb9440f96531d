// A tracking job from rows to result tables, on a team of ranks.
#pragma once

#include "base/monitor.h"
#include "model/scene/scene.h"
#include "run/settings.h"

// Collective. Uses up the scene's records. Writes every table but `run`, whose facts it adds to `run`.
// HMP_INCOMPLETE comes back as an error, although the result is then worth keeping.
bool hmp_track(const hmp_context *context, hmp_scene *scene, hmp_error *error);

// Whether the scene should be given a spool before its sensors' files are read into it.
bool hmp_streams(const hmp_context *context, const hmp_scene *scene);
