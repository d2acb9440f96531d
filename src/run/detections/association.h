// Tracks from detections with no identity, with the model learnt on the way.
#pragma once

#include "run/detections/linking.h"
#include "run/settings.h"

typedef struct {
    hmp_detector_model model;
    hmp_linking linking;
    hmp_detection_chains tracks; // the chains that are objects, with a state at every scan
    int rounds;
} hmp_association;

// Collective. Every rank finds the same.
bool hmp_associate(const hmp_context *context, const hmp_detections *detections, hmp_arena *arena,
                   hmp_association *association, hmp_error *error);
