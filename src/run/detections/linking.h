// Links detections into tracks, under a given model.
#pragma once

#include "run/detections/chains.h"

enum { HMP_LONGEST_GAP = 64 }; // scans

// How objects come and go, and what the detector makes of them. Rates are for one scan.
typedef struct {
    // A detector errs alike in successive scans, so what fits the next scan is too restless for a long gap.
    hmp_channel_model near[HMP_CHANNELS], far[HMP_CHANNELS];
    double objects, clutter;
    double births[2], deaths[2]; // away from the edge, and at it. Births are as if every detection were such
    double detected;             // that an object which was seen, and lives on, is seen in the next scan
} hmp_detector_model;

// For each detection.
typedef struct {
    hmp_index *next, *previous; // or HMP_NONE
    double *link_weight;        // of the link to the next
    double *real;               // the probability that its chain is an object
    int64_t messages;
} hmp_linking;

bool hmp_link_detections(const hmp_detections *detections, const hmp_detector_model *model, hmp_arena *arena,
                         hmp_linking *linking, hmp_error *error);

// The first detection of each chain that is at least this likely to be real.
hmp_index *hmp_chain_heads(const hmp_detections *detections, const hmp_linking *linking, double least, hmp_arena *arena,
                           hmp_index *count);
