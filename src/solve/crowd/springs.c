// The ramp of an edge has the slope and the height of a logistic detector's, so that contact and silence still sum
// to one. It is narrower than the uncertainty of the two positions, so it blurs little that the data could resolve.

#include "solve/crowd/springs.h"

#include "base/elementary.h"

static const double widest_ramp = 0.5, narrowest_ramp = 0.01; // as shares of the edge's distance
static const double least_variance = 1e-8;                    // as a share of where the spring starts
static const float tiny = 1e-20F;                             // gives a direction to draws that coincide

enum { LOOK_AHEAD = 16 }; // springs; the other end of one is seldom in cache

static double ramp_width(double distance, double spread) {
    return HMP_MAX(HMP_MIN(sqrt(spread / 2), widest_ramp * distance), narrowest_ramp * distance);
}

double hmp_edge_stiffness(double distance, double spread) {
    double width = ramp_width(distance, spread);
    return 4 / (width * width);
}

double hmp_edge_reach(double distance) { return distance * (1 + widest_ramp / 2); }

// A reading starts as vague as the draws, or as a ring must be to have no hole, and sharpens by equal factors.
static double tempered_variance(const hmp_radial_form *form, double first_spread, double progress) {
    double first = form->variance + first_spread + form->distance * form->distance / 16 + least_variance;
    double last = HMP_MAX(form->variance, least_variance * first);
    return last * pow(first / last, 1 - progress);
}

hmp_spring hmp_make_spring(const hmp_radial_form *form, const hmp_outline *own, const hmp_outline *other,
                           const hmp_temper *temper) {
    hmp_spring spring = {.gap = {(float)(own->origin.x - other->origin.x - form->offset[0]),
                                 (float)(own->origin.y - other->origin.y - form->offset[1])},
                         (float)form->distance,
                         .least = -INFINITY,
                         INFINITY};
    if (isinf(own->spread + other->spread)) return (hmp_spring){.least = -INFINITY, INFINITY};
    if (form->shape == HMP_AT_POINT || form->shape == HMP_ON_RING) {
        spring.stiffness =
            (float)(1 / tempered_variance(form, own->first_spread + other->first_spread, temper->progress));
        return spring;
    }
    bool is_within = form->shape == HMP_WITHIN;
    double width = ramp_width(form->distance, own->spread + other->spread);
    double height = 4 * (is_within ? temper->contact : temper->silence) / width;
    spring.rest += (float)(is_within ? -width / 2 : width / 2);
    spring.stiffness = (float)(height / width);
    spring.least = is_within ? (float)-height : 0;
    spring.most = is_within ? 0 : (float)height;
    return spring;
}

hmp_doubtful_spring hmp_doubt_spring(hmp_spring spring, hmp_radial_shape shape, double outlier_variance,
                                     double outlier_odds) {
    double stiffness = spring.stiffness + tiny, slack = HMP_MIN(1 / outlier_variance, stiffness);
    double dimensions = shape == HMP_AT_POINT ? 2 : 1;
    return (hmp_doubtful_spring){spring, (float)slack,
                                 (float)(log(outlier_odds) + dimensions * log(slack / stiffness) / 2)};
}

typedef struct {
    hmp_cloud apart;
    float length[HMP_LANES], per_length[HMP_LANES];
} span;

// To a part in a million: a guess from the bits, sharpened by Kadlec's step and then by Newton's. It is several times
// quicker than a root and a division, and unlike the processors' own estimates it is the same on all of them.
HMP_INLINE float inverse_root(float square) {
    uint32_t bits;
    float guess;
    memcpy(&bits, &square, sizeof bits);
    bits = 0x5f1ffff9 - (bits >> 1);
    memcpy(&guess, &bits, sizeof guess);
    guess *= 0.703952253F * (2.38924456F - square * guess * guess);
    return guess * (1.5F - 0.5F * square * guess * guess);
}

HMP_INLINE void measure(const hmp_cloud *own, const hmp_cloud *other, const float gap[2], span *restrict out) {
    HMP_EACH_LANE(lane, HMP_LANES) {
        float x = own->x[lane] - other->x[lane] + gap[0], y = own->y[lane] - other->y[lane] + gap[1];
        out->apart.x[lane] = x;
        out->apart.y[lane] = y;
        float square = x * x + y * y + tiny;
        out->per_length[lane] = inverse_root(square);
        out->length[lane] = square * out->per_length[lane];
    }
}

HMP_INLINE void measure_spring(const hmp_spring *spring, const hmp_clouds *clouds, span *out) {
    measure(&clouds->own[spring->own], hmp_cloud_at(clouds, spring->other), spring->gap, out);
}

HMP_INLINE void push(const hmp_spring *spring, span *restrict along, const float *size, hmp_forces forces) {
    hmp_cloud *own = &forces.on[spring->own - forces.first];
    HMP_EACH_LANE(lane, HMP_LANES) {
        float scale = size[lane] * along->per_length[lane];
        own->x[lane] += along->apart.x[lane] *= scale;
        own->y[lane] += along->apart.y[lane] *= scale;
    }
    if ((uint32_t)(spring->other - forces.first) >= (uint32_t)forces.count) return;
    hmp_cloud *other = &forces.on[spring->other - forces.first];
    HMP_EACH_LANE(lane, HMP_LANES) {
        other->x[lane] -= along->apart.x[lane];
        other->y[lane] -= along->apart.y[lane];
    }
}

HMP_KERNEL void hmp_pull_springs(const hmp_spring *springs, size_t count, const hmp_clouds *clouds, hmp_forces forces) {
    for (size_t i = 0; i < count; i++) {
        const hmp_cloud *coming = hmp_cloud_at(clouds, springs[HMP_MIN(i + LOOK_AHEAD, count - 1)].other);
        __builtin_prefetch(coming->x);
        __builtin_prefetch(coming->y);
        const hmp_spring spring = springs[i];
        span along;
        float size[HMP_LANES];
        measure_spring(&spring, clouds, &along);
        HMP_EACH_LANE(lane, HMP_LANES) {
            size[lane] =
                hmp_clamp_float(spring.stiffness * (spring.rest - along.length[lane]), spring.least, spring.most);
        }
        push(&spring, &along, size, forces);
    }
}

HMP_INLINE void weigh_outliers(const hmp_doubtful_spring *doubtful, const span *along, float *chance) {
    float excess = (doubtful->spring.stiffness - doubtful->slack_stiffness) / 2;
    HMP_EACH_LANE(lane, HMP_LANES) {
        float error = doubtful->spring.rest - along->length[lane];
        chance[lane] = (float)(1 / (1 + hmp_exp(-doubtful->log_odds - excess * error * error)));
    }
}

HMP_KERNEL void hmp_pull_doubtful_springs(const hmp_doubtful_spring *springs, size_t count, const hmp_clouds *clouds,
                                          hmp_forces forces) {
    for (size_t i = 0; i < count; i++) {
        const hmp_spring spring = springs[i].spring;
        span along;
        float chance[HMP_LANES], size[HMP_LANES];
        measure_spring(&spring, clouds, &along);
        weigh_outliers(&springs[i], &along, chance);
        HMP_EACH_LANE(lane, HMP_LANES) {
            size[lane] = ((1 - chance[lane]) * spring.stiffness + chance[lane] * springs[i].slack_stiffness) *
                         (spring.rest - along.length[lane]);
        }
        push(&spring, &along, size, forces);
    }
}

HMP_KERNEL double hmp_outlier_chance(const hmp_doubtful_spring *doubtful, const hmp_clouds *clouds) {
    span along;
    float chance[HMP_LANES];
    measure_spring(&doubtful->spring, clouds, &along);
    weigh_outliers(doubtful, &along, chance);
    return hmp_lane_mean(chance);
}

// (1 + z² / 16)⁻⁸ stands in for exp(-z² / 2). It is cheaper, and errs on the side of keeping an edge.
HMP_KERNEL float hmp_chance_within(const hmp_cloud *own, const hmp_cloud *other, const float gap[2], float rest,
                                   float travel) {
    span along;
    float chance[HMP_LANES], scale = 16 * travel + tiny;
    measure(own, other, gap, &along);
    HMP_EACH_LANE(lane, HMP_LANES) {
        float clearance = HMP_MAX(along.length[lane] - rest, 0);
        float root = HMP_MAX(scale / (scale + clearance * clearance), 1e-3F), square = root * root;
        chance[lane] = (square * square) * (square * square);
    }
    return hmp_lane_mean(chance);
}

double hmp_reach_of_chance(double chance) { return 4 * sqrt(pow(chance, -1.0 / 8) - 1); }

bool hmp_is_broken(const hmp_spring *spring, const hmp_clouds *clouds) {
    if (isinf(spring->least)) return false;
    span along;
    measure_spring(spring, clouds, &along);
    float height = spring->least + spring->most; // one of them is 0
    for (int lane = 0; lane < HMP_LANES; lane++)
        if (spring->stiffness * (spring->rest - along.length[lane]) / height < 2) return false;
    return true;
}
