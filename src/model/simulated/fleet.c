// Draws a fleet's reports from the constant-velocity model.

#include "model/simulated/fleet.h"

#include "base/random.h"

#include <math.h>

#define TICK (HMP_SECOND / 1000)
#define SHORTEST_STEP (HMP_SECOND / 5)
#define NEVER INT64_MAX
static const double harbour_side = 10000, starting_speed = 5; // m, and m/s on each axis

// The queue is a binary heap of these.
struct hmp_fleet_turn {
    hmp_time time;
    hmp_index agent;
};

static bool earlier(struct hmp_fleet_turn a, struct hmp_fleet_turn b) {
    return a.time != b.time ? a.time < b.time : a.agent < b.agent;
}

static void sink(hmp_fleet *fleet, int64_t place) {
    struct hmp_fleet_turn *queue = fleet->queue, sinking = queue[place];
    for (int64_t child = 2 * place + 1; child < fleet->agents; place = child, child = 2 * place + 1) {
        if (child + 1 < fleet->agents) child += earlier(queue[child + 1], queue[child]);
        if (!earlier(queue[child], sinking)) break;
        queue[place] = queue[child];
    }
    queue[place] = sinking;
}

static hmp_time draw_wait(hmp_random *random) {
    const uint64_t choices = (HMP_FLEET_LONGEST_STEP - SHORTEST_STEP) / TICK + 1;
    return SHORTEST_STEP + (hmp_time)(hmp_random_bits(random) % choices) * TICK;
}

// Makes the report of `report->step`, from the one before. With q = noise², the change in velocity has variance q dt,
// and the move differs from dt × the mean of the two velocities by an independent amount of variance q dt³ / 12.
static void draw(const hmp_fleet *fleet, hmp_fleet_report *report) {
    hmp_random random = hmp_random_stream(fleet->seed, (uint64_t)report->agent, (uint64_t)report->step);
    hmp_time wait = draw_wait(&random);
    report->time += wait;
    double dt = hmp_seconds(wait), spread = fleet->noise * sqrt(dt);
    // These come from a stream of their own, so that they change nothing else.
    hmp_random events = hmp_random_stream(~fleet->seed, (uint64_t)report->agent, (uint64_t)report->step);
    if (fleet->manoeuvres > 0 && hmp_random_uniform(&events) < fleet->manoeuvres) spread *= HMP_FLEET_MANOEUVRE;
    bool is_outlier = fleet->outliers > 0 && hmp_random_uniform(&events) < fleet->outliers;
    double sd = is_outlier ? HMP_FLEET_OUTLIER * fleet->sd : fleet->sd;
    for (int axis = 0; axis < 2; axis++) {
        if (report->step == 0) {
            report->position[axis] = harbour_side * hmp_random_uniform(&random);
            report->velocity[axis] = starting_speed * hmp_random_normal(&random);
        } else {
            double change = spread * hmp_random_normal(&random), wander = spread * hmp_random_normal(&random);
            report->position[axis] += dt * (report->velocity[axis] + change / 2 + wander / sqrt(12));
            report->velocity[axis] += change;
        }
        report->fix[axis] = report->position[axis] + sd * hmp_random_normal(&random);
    }
}

void hmp_fleet_start(hmp_fleet *fleet, hmp_arena *arena) {
    fleet->coming = HMP_NEW(arena, hmp_fleet_report, fleet->agents);
    fleet->queue = HMP_NEW(arena, struct hmp_fleet_turn, fleet->agents);
    for (hmp_index agent = fleet->agents - 1; agent >= 0; agent--) {
        fleet->coming[agent] = (hmp_fleet_report){.agent = agent};
        draw(fleet, &fleet->coming[agent]);
        fleet->queue[agent] = (struct hmp_fleet_turn){fleet->coming[agent].time, agent};
        sink(fleet, agent);
    }
}

bool hmp_fleet_next(hmp_fleet *fleet, hmp_fleet_report *report) {
    struct hmp_fleet_turn *first = &fleet->queue[0];
    if (first->time == NEVER) return false;
    hmp_fleet_report *coming = &fleet->coming[first->agent];
    *report = *coming;
    if (++coming->step < fleet->steps) draw(fleet, coming);
    first->time = coming->step < fleet->steps ? coming->time : NEVER;
    sink(fleet, 0);
    return true;
}
