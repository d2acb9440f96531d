// Position fixes from the tracks of a GPX file.
#pragma once

#include "base/monitor.h"
#include "model/scene/scene.h"

// By its name, which may also end as a packed file's does.
bool hmp_is_gpx(const char *path);

// Collective. Rank 0 gets every row.
bool hmp_read_gpx(const hmp_team *team, hmp_input *input, hmp_monitor *monitor, hmp_error *error);
