// Gives each variable of a discrete network a home part.
#pragma once

#include "model/networks/network.h"
#include "partition/labels.h"

// This rank's share of a network, as a view that owns nothing.
hmp_network hmp_network_share(const hmp_network *network, const hmp_team *team);

// Collective. As many parts as let each stay in cache.
int32_t hmp_choose_part_count(const hmp_network *share, const hmp_team *team);
// Collective.
bool hmp_cut_network(const hmp_network *share, const hmp_team *team, int32_t part_count, hmp_arena *arena,
                     hmp_label_cut *cut, hmp_error *error);
