// Radial factors as forces on clouds. A hard edge becomes a ramp, whose force is capped so that draws can cross it.
#pragma once

#include "factor/kind.h"
#include "solve/crowd/cloud.h"

// With d = own - other + gap, it pushes `own` along d by stiffness × (rest - |d|), kept between least and most.
typedef struct {
    hmp_index own, other; // places
    float gap[2];
    float rest, stiffness, least, most;
} hmp_spring;

// A spring that is far slacker if its reading is an outlier.
typedef struct {
    hmp_spring spring;
    float slack_stiffness;
    float log_odds;   // of that, when it is at rest
    hmp_index choice; // for the caller
} hmp_doubtful_spring;

// How far the factors have been brought in.
typedef struct {
    double progress;         // from 0 to 1, by which noise falls to what is stated
    double contact, silence; // the power of each sort of edge
} hmp_temper;

// The factor is on the first outline's position less the second's. The spring's places are left to the caller.
hmp_spring hmp_make_spring(const hmp_radial_form *form, const hmp_outline *own, const hmp_outline *other,
                           const hmp_temper *temper);
hmp_doubtful_spring hmp_doubt_spring(hmp_spring spring, hmp_radial_shape shape, double outlier_variance,
                                     double outlier_odds);
// Of an edge at this distance, at full power, where the difference of its two positions has this variance.
double hmp_edge_stiffness(double distance, double spread);

// How far out its ramp can start.
double hmp_edge_reach(double distance);

// The forces on the clouds of one part. A spring's `own` is always one of them, and its `other` may be.
typedef struct {
    hmp_cloud *on;
    hmp_index first, count; // their places
} hmp_forces;

void hmp_pull_springs(const hmp_spring *springs, size_t count, const hmp_clouds *clouds, hmp_forces forces);
void hmp_pull_doubtful_springs(const hmp_doubtful_spring *springs, size_t count, const hmp_clouds *clouds,
                               hmp_forces forces);

// These are means over the lanes.
double hmp_outlier_chance(const hmp_doubtful_spring *doubtful, const hmp_clouds *clouds);
// That a draw will come within `rest`, when the difference of the two travels with this variance.
float hmp_chance_within(const hmp_cloud *own, const hmp_cloud *other, const float gap[2], float rest, float travel);
// How many standard deviations of travel away the draws must be for that to be less than `chance`.
double hmp_reach_of_chance(double chance);

// Whether it stands for an edge, and every draw is far on the wrong side.
bool hmp_is_broken(const hmp_spring *spring, const hmp_clouds *clouds);
