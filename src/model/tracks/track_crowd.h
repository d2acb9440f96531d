// A tracking scene as a crowd, whose silence is stated and not listed.
#pragma once

#include "graph/crowd.h"
#include "model/tracks/track_part.h"

// Collective. Whether some agents are tied together in a cluster of more than `limit` numbers, which is 0 for the usual
// limit, and the scene has nothing that a crowd cannot. With silence, the roster need not have been surveyed.
bool hmp_is_crowded(const hmp_team *team, const hmp_roster *roster, int64_t limit);
// Whether a few agents, which fit in a cluster, have so much silence between them that they are better taken as a
// crowd. They are not if there may be a noise to learn that a crowd cannot.
bool hmp_has_long_silence(const hmp_roster *roster);

// For tracks whose layout cuts none in time. The first is collective.
hmp_crowd hmp_crowd_of(const hmp_team *team, const hmp_tracks *tracks, hmp_arena *arena);
void hmp_build_crowd_part(const hmp_tracks *tracks, const hmp_crowd *crowd, int32_t number, hmp_arena *arena,
                          hmp_crowd_part *part);
