// Moves events from the ranks that read them to the ranks that have their parts.
#pragma once

#include "model/tracks/tracks.h"

// Collective. Sets the tracks' runs. Those that stay on this rank are still in `list`.
void hmp_route_events(const hmp_team *team, const hmp_event_list *list, hmp_tracks *tracks, hmp_arena *arena);
