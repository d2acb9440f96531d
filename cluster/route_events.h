// Moves events from the ranks that read them to the ranks that have their parts.
#pragma once

#include "model/tracks/tracks.h"

// Collective. Sets the tracks' runs. Those that stay on this rank are still in `list`, unless the roster is spread. The
// tracks then get a new roster and layout, and the old ones and `list` are of no more use.
void hmp_route_events(const hmp_team *team, const hmp_event_list *list, hmp_tracks *tracks, hmp_arena *arena);
