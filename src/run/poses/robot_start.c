// Robots are placed one at a time, against the landmarks and the robots before them. A pose is followed forward from
// several headings and places around the first thing seen, and the likeliest is then followed back to the start.

#include "run/poses/robot_start.h"

#include "base/dense.h"

#include <stdlib.h>

enum { SIZE = HMP_POSE_SIZE, HEADINGS = 6, PLACES = 6 };
static const double close_surprise = 10; // twice a log likelihood ratio
static const double far_apart = 25;      // squared, in standard deviations

typedef struct {
    hmp_pose pose;
    double covariance[SIZE * SIZE];
    double surprise;
} hypothesis;

// A sighting between the robot at hand and something that has a place.
typedef struct {
    hmp_index state, sighting;
    bool is_of_robot;
    hmp_pose anchor;
} clue;

typedef struct {
    const hmp_robots *robots;
    const hmp_beliefs *point;
    const hmp_robot *robot;
    const hmp_pose *moves; // over each of its legs
    clue *clues;
    hmp_index clue_count;
} search;

static double *values_of(const hmp_beliefs *point, hmp_index variable) {
    return point->values + point->start[variable];
}

static void advance(hypothesis *guess, hmp_pose move, const hmp_leg *leg) {
    const hmp_pose from = guess->pose, to = guess->pose = hmp_pose_after(from, move);
    const double swing[] = {from.y - to.y, to.x - from.x};
    double *p = guess->covariance;
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < SIZE; j++) p[i * SIZE + j] += swing[i] * p[HMP_HEADING * SIZE + j];
    for (int i = 0; i < SIZE; i++)
        for (int j = 0; j < 2; j++) p[i * SIZE + j] += swing[j] * p[i * SIZE + HMP_HEADING];
    for (int i = 0; i < SIZE; i++) p[i * SIZE + i] += pow(leg->sd[i == HMP_HEADING ? i : HMP_POSE_X], 2);
}

// A surprising clue counts for less, but never for nothing, so that a lost hypothesis can find its way back.
static void correct(const search *at, hypothesis *guess, const clue *seen) {
    const hmp_sighting *sighting = &at->robots->sightings[seen->sighting];
    double terms[HMP_SIGHTING_TERMS] = {0}, slopes[HMP_SIGHTING_TERMS], pull[SIZE];
    const int own = seen->is_of_robot ? HMP_TARGET_TERM : 0;
    hmp_set_pose(terms + own, guess->pose);
    hmp_set_pose(terms + HMP_TARGET_TERM - own, seen->anchor);
    const double error = hmp_sighting_error(sighting, terms, slopes);
    hmp_apply(pull, guess->covariance, slopes + own, SIZE, SIZE);
    const double sd = fmax(sighting->sd, sighting->quantity == HMP_SEEN_RANGE ? 0.04 * fabs(sighting->value) : 0);
    double variance = hmp_dot(pull, slopes + own, SIZE) + sd * sd, squares = error * error / variance;
    guess->surprise += log(variance) + (HMP_SIGHTING_FREEDOM + 1) * log1p(squares / HMP_SIGHTING_FREEDOM);
    variance *= fmax(1, squares / HMP_SIGHTING_FREEDOM);
    for (int i = 0; i < SIZE; i++) terms[own + i] -= pull[i] * error / variance;
    guess->pose = hmp_pose_at(terms + own);
    hmp_add_outer(guess->covariance, -1 / variance, pull, SIZE);
}

static hypothesis first_guess(const search *at, int heading, int place) {
    const clue *first = at->clues;
    const hmp_sighting_origin *origin = &at->robots->origins[first->sighting];
    const double radius = hmp_distance_of(origin), facing = 2 * M_PI * heading / HEADINGS;
    const double toward = facing + origin->sighting.bearing + 2 * M_PI * place / PLACES;
    hmp_pose centre = first->anchor;
    if (origin->target == HMP_NONE) centre = (hmp_pose){origin->row->value[0], origin->row->value[1]};
    const double spread = pow(radius / 2, 2) + pow(at->robots->sightings[first->sighting].sd, 2);
    return (hypothesis){{centre.x - radius * cos(toward), centre.y - radius * sin(toward), facing},
                        {spread, 0, 0, 0, spread, 0, 0, 0, pow(M_PI / HEADINGS, 2)}};
}

static hypothesis follow_forward(const search *at, hypothesis guess) {
    const clue *seen = at->clues, *end = seen + at->clue_count;
    for (hmp_index state = seen->state;; state++) {
        for (; seen < end && seen->state == state; seen++) correct(at, &guess, seen);
        if (state + 1 == (hmp_index)at->robot->times.count) return guess;
        advance(&guess, at->moves[state], &at->robots->legs[at->robot->first_leg + state]);
    }
}

static void follow_back(const search *at, hypothesis guess) {
    hmp_index left = at->clue_count;
    for (hmp_index state = (hmp_index)at->robot->times.count - 1;; state--) {
        for (; left > 0 && at->clues[left - 1].state == state; left--) correct(at, &guess, &at->clues[left - 1]);
        hmp_set_pose(values_of(at->point, at->robot->first + state), guess.pose);
        if (state == 0) return;
        advance(&guess, hmp_pose_between(at->moves[state - 1], (hmp_pose){0}, NULL),
                &at->robots->legs[at->robot->first_leg + state - 1]);
    }
}

static void hold_at_origin(const search *at) {
    hmp_pose pose = {0};
    for (hmp_index state = 1; state < (hmp_index)at->robot->times.count; state++) {
        pose = hmp_pose_after(pose, at->moves[state - 1]);
        hmp_set_pose(values_of(at->point, at->robot->first + state), pose);
    }
    for (int i = 0; i < SIZE; i++) hmp_hold_pose(at->robots, at->robot->first, (hmp_component_prior){i});
}

static int compare_clues(const void *left, const void *right) {
    const clue *a = left, *b = right;
    return a->state != b->state ? HMP_COMPARE(a->state, b->state) : HMP_COMPARE(a->sighting, b->sighting);
}

// Whether a hypothesis ends somewhere else than the best, and explains the clues about as well.
static bool is_rival(const hypothesis *other, const hypothesis *best) {
    const double squared_gap = pow(other->pose.x - best->pose.x, 2) + pow(other->pose.y - best->pose.y, 2);
    const double variance = best->covariance[0] + best->covariance[SIZE + 1];
    return other->surprise < best->surprise + close_surprise && squared_gap > far_apart * variance;
}

// Returns whether it has a rival placing.
static bool place(search *at, hmp_arena *scratch) {
    hmp_pose *moves = HMP_NEW(scratch, hmp_pose, at->robot->times.count);
    for (hmp_index i = 0; i + 1 < (hmp_index)at->robot->times.count; i++)
        moves[i] =
            hmp_reckon(&at->robots->legs[at->robot->first_leg + i], values_of(at->point, at->robot->calibration), NULL);
    at->moves = moves;
    if (at->clue_count == 0) {
        hold_at_origin(at);
        return false;
    }
    qsort(at->clues, (size_t)at->clue_count, sizeof *at->clues, compare_clues);
    const hmp_sighting_origin *first = &at->robots->origins[at->clues->sighting];
    const bool has_bearing = !at->clues->is_of_robot && at->robots->sensors[first->sensor].measures[HMP_SEEN_BEARING];
    const int count = HEADINGS * (has_bearing || first->target == HMP_NONE ? 1 : PLACES);
    hypothesis found[HEADINGS * PLACES], *best = found;
    for (int k = 0; k < count; k++) {
        found[k] = follow_forward(at, first_guess(at, k % HEADINGS, k / HEADINGS));
        if (found[k].surprise < best->surprise) best = &found[k];
    }
    follow_back(at, *best);
    for (int k = 0; k < count; k++)
        if (is_rival(&found[k], best)) return true;
    return false;
}

static bool has_place(const bool *is_placed, hmp_index agent) { return agent == HMP_NONE || is_placed[agent]; }

// The robot with the most clues, or HMP_NONE if all are placed.
static hmp_index choose_next(const hmp_robots *robots, const bool *is_placed, hmp_arena *scratch) {
    hmp_index *clues = HMP_ZEROED(scratch, hmp_index, robots->roster.count), best = HMP_NONE;
    for (const hmp_sighting_origin *at = robots->origins; at < robots->origins + robots->sighting_count; at++) {
        clues[at->robot] += has_place(is_placed, at->target);
        if (at->target != HMP_NONE) clues[at->target] += is_placed[at->robot];
    }
    for (hmp_index a = 0; a < robots->roster.count; a++)
        if (!is_placed[a] && (best == HMP_NONE || clues[a] > clues[best])) best = a;
    return best;
}

// Returns whether any clue leads to the map.
static bool find_clues(search *at, hmp_index agent, const bool *is_placed) {
    bool is_anchored = false;
    for (hmp_index i = 0; i < at->robots->sighting_count; i++) {
        const hmp_sighting_origin *origin = &at->robots->origins[i];
        const bool is_of_robot = origin->target == agent;
        const hmp_index partner = is_of_robot ? origin->robot : origin->target;
        if ((!is_of_robot && origin->robot != agent) || !has_place(is_placed, partner)) continue;
        const hmp_index anchor = is_of_robot ? origin->pose : origin->target_pose;
        at->clues[at->clue_count++] =
            (clue){(is_of_robot ? origin->target_pose : origin->pose) - at->robot->first, i, is_of_robot,
                   anchor == HMP_NONE ? at->robots->sightings[i].target : hmp_pose_at(values_of(at->point, anchor))};
        is_anchored |= partner == HMP_NONE || !at->robots->robots[partner].is_adrift;
    }
    return is_anchored;
}

void hmp_start_robots(const hmp_robots *robots, const hmp_beliefs *point, hmp_arena *scratch) {
    bool *is_placed = HMP_NEW(scratch, bool, robots->roster.count), has_frame = false;
    for (hmp_index a = 0; a < robots->roster.count; a++) {
        is_placed[a] = !hmp_is_robot(&robots->robots[a]);
        if (is_placed[a] && robots->robots[a].first != HMP_NONE)
            memcpy(values_of(point, robots->robots[a].first), robots->roster.agents[a].prior->position,
                   sizeof(double[2]));
        has_frame |= is_placed[a] && robots->roster.agents[a].prior;
    }
    clue *clues = HMP_NEW(scratch, clue, robots->sighting_count);
    const hmp_arena mark = *scratch;
    for (hmp_index agent = 0; (agent = choose_next(robots, is_placed, scratch)) != HMP_NONE;) {
        search at = {robots, point, &robots->robots[agent], .clues = clues};
        robots->robots[agent].is_adrift = !find_clues(&at, agent, is_placed) && has_frame;
        robots->robots[agent].is_ambiguous = place(&at, scratch);
        is_placed[agent] = has_frame = true;
        hmp_arena_rewind(scratch, mark);
    }
}
