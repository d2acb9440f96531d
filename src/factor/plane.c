// Slices of a Gaussian, and their sums in the plane.

#include "factor/plane.h"

#include "base/dense.h"
#include "base/elementary.h"
#include "base/weights.h"

#include <stdlib.h>

const hmp_node hmp_nodes[HMP_NODE_COUNT] = {
    {0.0198550717512319, 0.0506142681451881}, {0.1016667612931866, 0.1111905172266872},
    {0.2372337950418355, 0.1568533229389436}, {0.4082826787521751, 0.1813418916891810},
    {0.5917173212478249, 0.1813418916891810}, {0.7627662049581645, 0.1568533229389436},
    {0.8983332387068134, 0.1111905172266872}, {0.9801449282487681, 0.0506142681451881},
};

static const double far = 7;         // standard deviations, past which there is no mass to speak of
static const double negligible = 15; // nats below a peak

// From the raw moments of (t - origin) / unit.
static hmp_slice central(double log_mass, const double raw[3], double origin, double unit) {
    double mean = raw[0], variance = raw[1] - mean * mean, skew = raw[2] - mean * (3 * variance + mean * mean);
    return (hmp_slice){log_mass, origin + unit * mean, unit * unit * variance, unit * unit * unit * skew};
}

// Where the slice is thin or far out in a tail the closed form cancels, but the density is nearly an exponential.
static hmp_slice slice_by_nodes(double precision, double shift, double low, double high) {
    double peak = shift <= precision * low ? low : shift >= precision * high ? high : shift / precision;
    double slope = shift - precision * peak;
    double reach = 2 * negligible / (fabs(slope) + sqrt(slope * slope + 2 * negligible * precision));
    double from = fmax(low - peak, -reach), width = fmin(high - peak, reach) - from;
    double mass = 0, raw[3] = {0};
    for (const hmp_node *node = hmp_nodes; node < hmp_nodes + HMP_NODE_COUNT; node++) {
        double t = from + width * node->place, weight = node->weight * hmp_exp(t * (slope - precision * t / 2));
        mass += weight;
        raw[0] += weight * t;
        raw[1] += weight * t * t;
        raw[2] += weight * t * t * t;
    }
    for (int i = 0; i < 3; i++) raw[i] /= mass;
    return central(peak * (shift - precision * peak / 2) + log(mass * width), raw, peak, 1);
}

hmp_slice hmp_slice_of(double precision, double shift, double low, double high) {
    if (!(precision > 0)) return slice_by_nodes(0, shift, low, high);
    double root = sqrt(precision), sd = 1 / root, mean = shift * sd * sd;
    double a = (low - mean) * root, b = (high - mean) * root, log_whole = (shift * mean + HMP_LOG_TWO_PI) / 2;
    if (a < -far && b > far) return (hmp_slice){log_whole + log(sd), mean, sd * sd, 0};
    if (b - a < 0.5 || a > 5 || b < -5) return slice_by_nodes(precision, shift, low, high);

    a = HMP_MAX(a, -2 * far);
    b = HMP_MIN(b, 2 * far);
    double mass = hmp_normal_mass(a, b);
    double at_a = exp(-(a * a + HMP_LOG_TWO_PI) / 2) / mass, at_b = exp(-(b * b + HMP_LOG_TWO_PI) / 2) / mass;
    const double raw[] = {at_a - at_b, 1 + a * at_a - b * at_b, (2 + a * a) * at_a - (2 + b * b) * at_b};
    return central(log_whole + log(mass * sd), raw, mean, sd);
}

void hmp_add_streak(hmp_plane_sum *sum, const hmp_streak *streak) {
    if (!(streak->log_mass > -INFINITY)) return;
    if (sum->mass == 0 || streak->log_mass > sum->log_unit + 100) *sum = (hmp_plane_sum){streak->log_mass};
    double mass = hmp_exp(streak->log_mass - sum->log_unit), share = mass / (sum->mass + mass);
    const double step[] = {streak->mean[0] - sum->mean[0], streak->mean[1] - sum->mean[1]};
    hmp_add_outer(sum->scatter, sum->mass * share, step, 2);
    hmp_add_outer(sum->scatter, mass * streak->variance, streak->direction, 2);
    for (int i = 0; i < 2; i++) sum->mean[i] += share * step[i];
    sum->mean_log_density += share * (streak->mean_log_density - sum->mean_log_density);
    sum->mass += mass;
}

static double determinant(const double a[4]) { return a[0] * a[3] - a[1] * a[2]; }

// The entropy of the Gaussian with the same moments, less the belief's own.
double hmp_plane_misfit(const hmp_cavity *cavity, const hmp_tilted *tilted, double mean_log_density) {
    double pulled[2];
    hmp_apply(pulled, cavity->precision, tilted->mean, 2, 2);
    double squares = hmp_dot(pulled, tilted->mean, 2) + hmp_dot(cavity->precision, tilted->covariance, 4);
    double entropy = tilted->log_mass - mean_log_density - hmp_dot(cavity->shift, tilted->mean, 2) + squares / 2;
    return fmax(1 + HMP_LOG_TWO_PI + log(determinant(tilted->covariance)) / 2 - entropy, 0);
}

bool hmp_finish_sum(const hmp_plane_sum *sum, const hmp_cavity *cavity, hmp_tilted *tilted) {
    if (sum->mass == 0) return false;
    tilted->log_mass = sum->log_unit + log(sum->mass);
    for (int i = 0; i < 2; i++) tilted->mean[i] = sum->mean[i];
    for (int i = 0; i < 4; i++) tilted->covariance[i] = sum->scatter[i] / sum->mass;
    tilted->misfit = hmp_plane_misfit(cavity, tilted, sum->mean_log_density);
    return true;
}

bool hmp_untilted(const hmp_cavity *cavity, hmp_tilted *tilted) {
    const double *p = cavity->precision, volume = determinant(p);
    if (!(volume > 1e-14 * p[0] * p[3])) return false;
    const double adjugate[] = {p[3], -p[1], -p[2], p[0]}, inverse = 1 / volume;
    for (int i = 0; i < 4; i++) tilted->covariance[i] = adjugate[i] * inverse;
    hmp_apply(tilted->mean, tilted->covariance, cavity->shift, 2, 2);
    tilted->log_mass = HMP_LOG_TWO_PI + (hmp_dot(cavity->shift, tilted->mean, 2) - log(volume)) / 2;
    tilted->misfit = 0;
    return true;
}

// A ray from the origin, with the mass for each radian.
typedef struct {
    double angle;
    hmp_streak streak;
} ray;

static ray cast_ray(const hmp_radial *radial, const hmp_cavity *cavity, double start, double angle) {
    const double e[] = {cos(angle), sin(angle)};
    const double u[] = {start * e[0] - cavity->centre[0], start * e[1] - cavity->centre[1]};
    double pull_e[2], pull_u[2];
    hmp_apply(pull_e, cavity->precision, e, 2, 2);
    hmp_apply(pull_u, cavity->precision, u, 2, 2);
    hmp_slice along =
        hmp_slice_of(hmp_dot(e, pull_e, 2) + radial->precision, hmp_dot(e, cavity->shift, 2) - hmp_dot(e, pull_u, 2),
                     radial->low - start, radial->high - start);
    // The element of area weights the slice by the distance from the origin.
    double distance = start + along.mean, outward = along.variance / distance, t = along.mean + outward;
    double variance = along.variance + along.skew / distance - outward * outward;
    double log_start = radial->log_peak + hmp_dot(u, cavity->shift, 2) - hmp_dot(u, pull_u, 2) / 2;
    return (ray){angle,
                 {log_start + along.log_mass + log(distance),
                  {u[0] + t * e[0], u[1] + t * e[1]},
                  {e[0], e[1]},
                  variance,
                  radial->log_peak - radial->precision * (t * t + variance) / 2}};
}

// A bound on how sharply the log mass of a ray can peak, as a second derivative in its angle.
static double sharpness(const hmp_radial *radial, const hmp_cavity *cavity) {
    const double *p = cavity->precision;
    double pull[2], uneven = hypot(p[0] - p[3], 2 * p[1]);
    hmp_apply(pull, p, cavity->centre, 2, 2);
    double spread = 1 / sqrt(radial->precision + fmax(p[0] + p[3] - uneven, 0) / 2);
    double furthest = fmax(fmax(radial->distance, radial->low), hypot(cavity->centre[0], cavity->centre[1]));
    furthest = fmin(furthest + 3 * spread, radial->high);
    return furthest * (uneven * furthest + hypot(pull[0] + cavity->shift[0], pull[1] + cavity->shift[1]));
}

// Drops the rays whose sectors cannot hold any mass to speak of, and returns how many are left.
static int drop_faint_rays(ray *rays, int count, double slack) {
    double best = -INFINITY, margin = sqrt(negligible) + slack;
    for (int i = 0; i < count; i++) best = fmax(best, rays[i].streak.log_mass);
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (rays[i].streak.log_mass >= best - margin * margin) rays[kept++] = rays[i];
    return kept;
}

enum { FEWEST_RAYS = 10, MOST_RAYS = 600, MOST_SPLITS = 24 };

typedef struct {
    ray rays[MOST_RAYS];
    int count;
    double sector; // that each stands for
} fan;

// Evenly spaced rays converge very fast once they are closer than the narrowest peak. Sectors are split in three until
// then, and those with no mass are dropped on the way, so a narrow cavity costs only the logarithm of its width.
static void spread_rays(const hmp_radial *radial, const hmp_cavity *cavity, double curvature, fan *out) {
    double wanted = FEWEST_RAYS + 2 * M_PI * sqrt(curvature / 2);
    int splits = 0;
    for (; wanted > 3 * FEWEST_RAYS && splits < MOST_SPLITS; splits++) wanted /= 3;
    int count = (int)fmin(wanted + 1, 3 * FEWEST_RAYS);
    double sector = 2 * M_PI / count, start = radial->distance;
    if (radial->precision == 0)
        start = hmp_clamp(hypot(cavity->centre[0], cavity->centre[1]), radial->low, radial->high);

    ray *rays = out->rays;
    for (int i = 0; i < count; i++) rays[i] = cast_ray(radial, cavity, start, sector * i);
    for (; splits > 0; splits--) {
        int kept = count = drop_faint_rays(rays, count, sqrt(curvature / 8) * sector);
        if (3 * kept > MOST_RAYS) break;
        sector /= 3;
        for (int i = 0; i < kept; i++)
            for (int side = -1; side <= 1; side += 2)
                rays[count++] = cast_ray(radial, cavity, start, rays[i].angle + side * sector);
    }
    out->count = count;
    out->sector = sector;
}

bool hmp_radial_moments(const hmp_radial *radial, const hmp_cavity *cavity, hmp_tilted *tilted) {
    fan all;
    spread_rays(radial, cavity, sharpness(radial, cavity), &all);
    hmp_plane_sum sum = {0};
    for (int i = 0; i < all.count; i++) hmp_add_streak(&sum, &all.rays[i].streak);
    sum.log_unit += log(all.sector);
    return hmp_finish_sum(&sum, cavity, tilted);
}

// Rays that are one standard deviation apart have a second difference of 1 in their log masses. At 2.5, their sum is
// still right to 0.1%.
bool hmp_arc_moments(const hmp_radial *ring, const hmp_cavity *cavity, double angle, double spread,
                     hmp_tilted *tilted) {
    enum { MOST_A_SIDE = 16 };
    const double sector = 1.2 * spread, sharpest = 2.5, faint = 10, fair = 4;
    const hmp_streak middle = cast_ray(ring, cavity, ring->distance, angle).streak;
    hmp_plane_sum sum = {0};
    hmp_add_streak(&sum, &middle);
    double best = middle.log_mass, first_rise = NAN;
    for (int side = -1; side <= 1; side += 2) {
        double last = middle.log_mass, rise = -first_rise;
        for (int i = 1; last > best - faint; i++) {
            const hmp_streak next = cast_ray(ring, cavity, ring->distance, angle + side * i * sector).streak;
            if (i > MOST_A_SIDE || (last > best - fair && rise - (next.log_mass - last) > sharpest)) return false;
            hmp_add_streak(&sum, &next);
            rise = next.log_mass - last;
            if (i == 1) first_rise = rise;
            last = next.log_mass;
            best = fmax(best, last);
        }
    }
    sum.log_unit += log(sector);
    return hmp_finish_sum(&sum, cavity, tilted);
}

// A ring is shared out among arcs round evenly spaced posts. Their windows are Gaussian, and overlap enough that the
// arcs' own Gaussians add up without a ripple.
static const double window_sd = 0.55;  // in spaces between posts
static const double most_sag = 0.1;    // of an arc at one sd, in the ring's sd
static const double faintest_arc = 12; // in nats under the brightest ray
enum { FEWEST_POSTS = 8, POSTS_IN_REACH = 4 };

typedef struct {
    int64_t posts; // round the whole ring
    int count;
    int64_t post[HMP_MOST_SHARDS];
    hmp_plane_sum sum[HMP_MOST_SHARDS];
} arcs;

// Adds the ray to those arcs in its reach that are open, and opens any that it gives a log mass of `least`. False if
// that would make more than `most`.
static bool share_ray(arcs *all, const ray *one, double least, int most) {
    const double place = one->angle / (2 * M_PI) * (double)all->posts, first = floor(place) - 1;
    double logs[POSTS_IN_REACH], total = 0;
    for (int k = 0; k < POSTS_IN_REACH; k++) {
        logs[k] = -(place - first - k) * (place - first - k) / (2 * window_sd * window_sd);
        total += hmp_exp(logs[k]);
    }
    for (int k = 0; k < POSTS_IN_REACH; k++) {
        hmp_streak share = one->streak;
        share.log_mass += logs[k] - hmp_log(total);
        const int64_t post = ((int64_t)first + k + 2 * all->posts) % all->posts;
        int arc = 0;
        while (arc < all->count && all->post[arc] != post) arc++;
        if (arc == all->count) {
            if (share.log_mass < least) continue;
            if (all->count == most) return false;
            all->post[all->count] = post;
            all->sum[all->count++] = (hmp_plane_sum){0};
        }
        hmp_add_streak(&all->sum[arc], &share);
    }
    return true;
}

static int compare_rays(const void *a, const void *b) {
    return HMP_COMPARE(((const ray *)b)->streak.log_mass, ((const ray *)a)->streak.log_mass);
}

int hmp_split_ring(const hmp_radial *ring, const hmp_cavity *cavity, int most, hmp_tilted *shards) {
    const double sd = 1 / sqrt(ring->precision), radius = fmax(ring->distance, sd);
    const double space = fmin(sqrt(2 * most_sag * sd / radius) / window_sd, 2 * M_PI / FEWEST_POSTS);
    fan all;
    spread_rays(ring, cavity, 2 * sharpness(ring, cavity) + 6 / (space * space), &all);
    qsort(all.rays, (size_t)all.count, sizeof *all.rays, compare_rays);

    arcs found;
    found.posts = (int64_t)(2 * M_PI / fmax(space, 1.5 * all.sector));
    for (int shared = 0;; found.posts -= 1 + found.posts / 8, shared = 0) {
        found.count = 0;
        while (shared < all.count &&
               share_ray(&found, &all.rays[shared], all.rays[0].streak.log_mass - faintest_arc, most))
            shared++;
        if (shared == all.count) break;
    }
    int count = 0;
    for (int arc = 0; arc < found.count; arc++) {
        // An arc that one ray dominates still has that ray's width.
        const double angle = 2 * M_PI * (double)found.post[arc] / (double)found.posts, width = radius * all.sector / 20;
        hmp_add_outer(found.sum[arc].scatter, found.sum[arc].mass * width * width, (double[]){-sin(angle), cos(angle)},
                      2);
        found.sum[arc].log_unit += log(all.sector);
        count += hmp_finish_sum(&found.sum[arc], cavity, &shards[count]);
    }
    return count;
}

HMP_KERNEL void hmp_place_at_distances(const hmp_points *points, int slot, hmp_random *random) {
    double *const *to = points->term + 2 * slot, *const *from = points->term + 2 * (1 - slot);
    double cosine[128];
    for (size_t first = 0; first < points->count; first += HMP_COUNT(cosine)) {
        const size_t count = HMP_MIN(points->count - first, HMP_COUNT(cosine));
        double *x = to[0] + first, *y = to[1] + first;
        hmp_fill_directions(random, cosine, y, count);
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            y[i] = from[1][first + i] + x[i] * y[i];
            x[i] = from[0][first + i] + x[i] * cosine[i];
        }
    }
}
