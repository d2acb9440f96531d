// Tilted moments in the plane, summed over straight slices along each of which they have a closed form.
#pragma once

#include "factor/kind.h"

// Gauss-Legendre points on [0, 1].
typedef struct {
    double place, weight;
} hmp_node;
enum { HMP_NODE_COUNT = 8 };
extern const hmp_node hmp_nodes[HMP_NODE_COUNT];

typedef struct {
    double log_mass, mean, variance;
    double skew; // the third central moment
} hmp_slice;

// Of exp(shift t - precision t² / 2) from `low` to `high`, where its integral must be finite.
hmp_slice hmp_slice_of(double precision, double shift, double low, double high);

// Some mass, spread along a line.
typedef struct {
    double log_mass;
    double mean[2], direction[2], variance;
    double mean_log_density; // of the factor
} hmp_streak;

// A zeroed struct is an empty sum.
typedef struct {
    double log_unit, mass;
    double mean[2], scatter[4], mean_log_density;
} hmp_plane_sum;

void hmp_add_streak(hmp_plane_sum *sum, const hmp_streak *streak);
// False if the sum is empty.
bool hmp_finish_sum(const hmp_plane_sum *sum, const hmp_cavity *cavity, hmp_tilted *tilted);
// The misfit of a tilted belief whose mass and moments are set, given the mean log density of its factor.
double hmp_plane_misfit(const hmp_cavity *cavity, const hmp_tilted *tilted, double mean_log_density);

// The cavity's own mass and moments. False if it is flat in some direction.
bool hmp_untilted(const hmp_cavity *cavity, hmp_tilted *tilted);

// The function exp(log_peak - precision (ρ - distance)² / 2) of the distance ρ from the origin, from `low` to `high`.
typedef struct {
    double log_peak, precision, distance;
    double low, high;
} hmp_radial;

// The product with the cavity must have a finite integral.
bool hmp_radial_moments(const hmp_radial *radial, const hmp_cavity *cavity, hmp_tilted *tilted);
// The same, far sooner, for a product that lies along one arc with no deep gap, near `angle` and about `spread` wide.
// False if it turns out to be much narrower or wider somewhere.
bool hmp_arc_moments(const hmp_radial *ring, const hmp_cavity *cavity, double angle, double spread, hmp_tilted *tilted);
// As a kind's `split`, for a radial function that is a ring.
int hmp_split_ring(const hmp_radial *ring, const hmp_cavity *cavity, int most, hmp_tilted *shards);

// The squared distance between the two positions of point i.
static inline double hmp_squared_gap(const hmp_points *points, size_t i) {
    double dx = points->term[2][i] - points->term[0][i], dy = points->term[3][i] - points->term[1][i];
    return dx * dx + dy * dy;
}

// The first term of position `slot` holds a distance. Puts the position that far from the other, in a random direction.
void hmp_place_at_distances(const hmp_points *points, int slot, hmp_random *random);
