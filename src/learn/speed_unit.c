// Noise makes a step longer, and the steps that agree by chance are the longest. So speeds are compared over the
// longest legs on which agreement is common.

#include "learn/speed_unit.h"

enum { LONGEST_LEG = 64, MOST_SAMPLES = 64 };
static const double slack = 0.1; // in a direction, or in the logarithm of a ratio
static const double least_share = 0.25, least_steps = 5;

// The way that the fixes went over the way that their velocities give, or NaN if those are not in one direction.
static double ratio_over(const hmp_fix *first, hmp_index steps) {
    double went[3], claimed[3] = {0};
    for (const hmp_fix *fix = first + 1; fix <= first + steps; fix++) {
        if (fix->velocity_doubt != 0 || fix[-1].velocity_doubt != 0 || fix->fit.is_stale) return NAN;
        for (int axis = 0; axis < 3; axis++)
            claimed[axis] += (fix[-1].fit.velocity[axis] + fix->fit.velocity[axis]) * hmp_seconds_before(fix) / 2;
    }
    for (int axis = 0; axis < 3; axis++) went[axis] = first[steps].fit.point[axis] - first->fit.point[axis];
    const double along = hmp_dot3(went, claimed), squared = hmp_dot3(claimed, claimed);
    return along * fabs(along) > (1 - slack * slack) * hmp_dot3(went, went) * squared ? along / squared : NAN;
}

void hmp_compare_speeds(const hmp_fix_run *run, hmp_speed_ratios *ratios) {
    for (hmp_index leg = LONGEST_LEG; leg >= 1; leg /= 4) {
        const hmp_index stride = HMP_MAX((run->end - run->first) / MOST_SAMPLES + 1, leg);
        hmp_speed_ratios found = {0};
        int tried = 0;
        for (hmp_index i = run->first; i < run->end && i + 2 * leg < run->count; i += stride) {
            const double before = ratio_over(&run->fixes[i], leg), after = ratio_over(&run->fixes[i + leg], leg);
            tried += hmp_dot3(run->fixes[i].fit.velocity, run->fixes[i].fit.velocity) > 0;
            if (!(fabs(before - after) < slack * after)) continue;
            found.logs += log((before + after) / 2);
            found.count++;
        }
        if (found.count <= least_share * tried) continue;
        *ratios = (hmp_speed_ratios){ratios->logs + leg * found.logs, ratios->count + leg * found.count};
        return;
    }
}

double hmp_speed_gain(const hmp_speed_ratios *ratios) {
    const bool differs = ratios->count >= least_steps && fabs(ratios->logs) >= slack * ratios->count;
    return differs ? exp(ratios->logs / ratios->count) : 1;
}

void hmp_scale_speeds(const hmp_fix_run *run, double gain) {
    for (hmp_fix *fix = run->fixes; fix < run->fixes + run->count; fix++) {
        for (int axis = 0; axis < 3; axis++) fix->fit.velocity[axis] *= gain;
        fix->velocity_doubt *= (float)(gain * gain);
    }
}
