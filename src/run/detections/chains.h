// Detections linked into chains, and each chain smoothed as one object.
#pragma once

#include "base/team.h"
#include "factor/damped_velocity.h"
#include "model/scene/detections.h"

// How one channel moves and is measured, for a scale of 1, with time in scans.
typedef struct {
    double noise; // the variance of a measurement
    double drift[HMP_DRIFTS];
    double damping;
} hmp_channel_model;

// A belief on one channel and its rate, laid out as the Gaussian solver has it.
typedef struct {
    double pp, pv, p, vv, v;
} hmp_channel_belief;

// A chain's states are at its detections, or at every scan from its first to its last.
typedef struct {
    hmp_index count;
    hmp_index *first_state; // of each chain, and one past the last
    hmp_index *scan;        // of each state
    hmp_index *detection;   // the latest by then, which may be in an earlier scan
    hmp_channel_belief *beliefs[HMP_CHANNELS];
    double log_evidence;
} hmp_detection_chains;

// `heads` are the first detections of the chains, and `next` gives each detection's successor or HMP_NONE.
hmp_detection_chains hmp_lay_chains(const hmp_detections *detections, const hmp_index *heads, hmp_index count,
                                    const hmp_index *next, bool fills_gaps, hmp_arena *arena);
// Sets the beliefs. A measurement far from its chain counts for less, as under Student's t.
bool hmp_smooth_chains(const hmp_detections *detections, const hmp_channel_model *models, hmp_detection_chains *chains,
                       hmp_arena *arena, hmp_error *error);
// Collective. Fits the models to these chains by maximum likelihood.
bool hmp_fit_chains(const hmp_team *team, const hmp_detections *detections, const hmp_detection_chains *chains,
                    hmp_channel_model *models, hmp_error *error);

static inline double hmp_scale_in(const hmp_detection *detection, int channel) {
    return channel < HMP_LOG_WIDTH ? detection->scale : 1;
}
// Most steps are as long as the last, so the costly share of one is kept. A zeroed one holds none.
typedef struct {
    double scans;
    hmp_step unit;
} hmp_last_step;
hmp_step hmp_channel_step(const hmp_channel_model *model, double scale, double scans, hmp_last_step *last);
// The variance of a rate of which nothing else is known.
double hmp_usual_rate(const hmp_channel_model *model, double scale);
