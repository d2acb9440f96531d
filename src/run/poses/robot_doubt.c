// An error that many sightings share leaves little in the residuals, since the poses absorb it. It shows when some
// sightings are left out: if the model is right, the poses then move by as much as their variance grows (Hausman).
// A fault shows only in the trials that split it from the rest, so the worst trial counts.

#include "run/poses/robot_doubt.h"

#include "run/poses/pose_tables.h"

enum { RANGES, BEARINGS, FIRST_TARGETS, LAST_TARGETS, TRIALS };
static const double least_effect = 0.1; // a trial that adds a smaller share of the variances says too little

// The target that has about half of the sightings before it.
static hmp_index middle_target(const hmp_robots *robots, hmp_arena *arena) {
    hmp_index *count = HMP_ZEROED(arena, hmp_index, robots->roster.count), total = 0, middle = 0;
    for (const hmp_sighting_origin *at = robots->origins; at < robots->origins + robots->sighting_count; at++) {
        if (at->row->other == HMP_NONE) continue;
        count[at->row->other]++;
        total++;
    }
    for (hmp_index before = 0; before + count[middle] / 2 < total / 2; middle++) before += count[middle];
    return middle;
}

// Returns whether the trial leaves out some of the sightings whose noise is learnt, but not all.
static bool leave_out(const hmp_robots *robots, int trial, hmp_index middle) {
    bool leaves = false, keeps = false;
    for (hmp_index i = 0; i < robots->sighting_count; i++) {
        hmp_sighting *sighting = &robots->sightings[i];
        const hmp_index target = robots->origins[i].row->other;
        const bool is_in[] = {sighting->quantity == HMP_SEEN_RANGE, sighting->quantity == HMP_SEEN_BEARING,
                              target != HMP_NONE && target < middle, target >= middle};
        const bool is_left = sighting->is_robust && is_in[trial];
        if (is_left) sighting->weight = 0;
        leaves |= is_left;
        keeps |= !is_left;
    }
    return leaves && keeps;
}

typedef struct {
    double ratios, count;
} tally;

// A pose counts by the share of its variance that the missing sightings had taken away.
static void compare(const hmp_least_squares *whole, const hmp_least_squares *partial, hmp_index pose, tally *sum) {
    const hmp_pose_belief all = hmp_pose_belief_of(whole, pose), some = hmp_pose_belief_of(partial, pose);
    const double *step = partial->step.values + partial->step.start[pose];
    const double variance = some.covariance[0][0] + some.covariance[1][1];
    if (!hmp_is_determined(&some) || !(variance > 0)) return;
    sum->ratios += (step[0] * step[0] + step[1] * step[1]) / variance;
    sum->count += 1 - (all.covariance[0][0] + all.covariance[1][1]) / variance;
}

double hmp_doubt_robots(const hmp_robots *robots, const hmp_least_squares *fit) {
    const size_t count = (size_t)robots->sighting_count;
    const hmp_sighting *sightings = hmp_copy(fit->arena, robots->sightings, count, sizeof *sightings);
    const hmp_index middle = middle_target(robots, fit->arena);
    hmp_least_squares partial = *fit;
    partial.beliefs.values = NULL;
    double doubt = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        tally sum = {0};
        if (leave_out(robots, trial, middle)) {
            hmp_find_step(&partial);
            for (hmp_index pose = 0; pose < robots->pose_count; pose++) compare(fit, &partial, pose, &sum);
        }
        if (sum.count > least_effect * robots->pose_count) doubt = fmax(doubt, sum.ratios / sum.count);
        memcpy(robots->sightings, sightings, count * sizeof *sightings);
    }
    return doubt;
}
