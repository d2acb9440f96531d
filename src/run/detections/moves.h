// How far objects move from scan to scan, and how many there are, before any detection is linked.
#pragma once

#include "model/scene/detections.h"

typedef struct {
    double square;  // of a usual move, in the detection's own scale
    double fastest; // the same, of a long move by the fastest objects that stand out from chance
    double share;   // of the detections that have a successor in the next scan
} hmp_moves;

hmp_moves hmp_survey_moves(const hmp_detections *detections, hmp_arena *scratch);
