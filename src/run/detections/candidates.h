// The links that could join one chain's end to another's start, and their weights.
#pragma once

#include "run/detections/linking.h"
#include "solve/matching.h"

// One round's chains, in the order of their first detections.
typedef struct {
    const hmp_detections *detections;
    const hmp_detector_model *model;
    const hmp_channel_model *channels; // the model's near or far ones
    const hmp_linking *linking;
    hmp_index longest_gap;
    hmp_detection_chains chains; // smoothed
} hmp_link_round;

// A piece for each chain, and no links yet.
hmp_matching hmp_weigh_pieces(const hmp_link_round *round, hmp_arena *arena);
// Collective. Adds the links that are not negligible, given how likely the last round found each chain to be real.
void hmp_find_links(const hmp_team *team, const hmp_link_round *round, hmp_matching *matching, hmp_arena *arena);
