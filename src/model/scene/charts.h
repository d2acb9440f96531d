// The charts that a geographic scene is solved on, if its factors need a plane.
#pragma once

#include "factor/inside.h"
#include "model/scene/events.h"

// Collective. Each set of agents that bear on each other gets a chart about the mean of its positions, unless it has
// one from an earlier window. The roster must have room for them.
void hmp_choose_charts(const hmp_team *team, const hmp_event_list *list, hmp_roster *roster);

// On a chart, its edges are cut into pieces, so that they are straight in longitude and latitude.
hmp_polygon hmp_polygon_in(const hmp_space *space, const hmp_query *query, hmp_arena *arena);
