// Detections with no identity: points, or boxes in an image, in scans.
#pragma once

#include "model/scene/scene.h"
#include "model/scene/space.h"

// What is measured. A point has the first two.
enum { HMP_CENTRE_X, HMP_CENTRE_Y, HMP_LOG_WIDTH, HMP_LOG_HEIGHT, HMP_CHANNELS };

typedef struct {
    hmp_time time;
    double value[HMP_CHANNELS];
    double score; // NaN if there is none
    int64_t line;
    int32_t input;

    hmp_index scan;
    double scale;       // of its noise and motion: a box's height, or 1
    double log_density; // of all detections, at its values
    double merit;       // the log odds, from its score and its neighbours, that it is of an object
    bool is_at_edge;    // of the field of view
} hmp_detection;

typedef struct {
    const hmp_scene *scene;
    hmp_space space;
    hmp_time_style time_style;
    int channels;
    bool has_merits; // scores tell some from others
    int64_t blanks;
    double usual_density; // the geometric mean of their densities, each in units of its own scale

    hmp_index count;
    hmp_detection *items; // by scan, and then along x

    // Where detections come at a regular interval, the scans that found nothing are here too.
    hmp_index scan_count;
    hmp_time *scan_time;
    hmp_index *scan_start;
    double interval; // the usual seconds between scans
} hmp_detections;

// Collective. Every rank gets all the rows, and the scene's records are freed.
bool hmp_gather_detections(const hmp_team *team, hmp_scene *scene, hmp_arena *arena, hmp_detections *detections,
                           hmp_error *error);

// From one scan to another, in usual intervals.
static inline double hmp_scans_apart(const hmp_detections *detections, hmp_index from, hmp_index to) {
    return hmp_seconds(detections->scan_time[to] - detections->scan_time[from]) / detections->interval;
}
