// Links detections into tracks, under a given model.
#pragma once

#include "base/checkpoint.h"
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
    size_t rounds; // that have been done
} hmp_linking;

hmp_linking hmp_new_linking(const hmp_detections *detections, hmp_arena *arena);
// Collective. Goes on from the rounds that have been done, with a checkpoint of the loop after each.
bool hmp_link_detections(const hmp_detections *detections, const hmp_detector_model *model, hmp_linking *linking,
                         hmp_loop *loop, hmp_error *error);
void hmp_keep_linking(const hmp_detections *detections, hmp_linking *linking, hmp_loop *loop);

// The chains that are at least this likely to be real.
hmp_detection_chains hmp_lay_likely_chains(const hmp_detections *detections, const hmp_linking *linking, double least,
                                           bool fills_gaps, hmp_arena *arena);
