// A track is read as stays, each of one position that is reported once or more, and as the moves between them.

#include "learn/stale_fixes.h"

enum { NEARBY_MOVES = 3 };
enum { SURE_CLAIMS = 5 };                // rows in a stay that say that it is under way, after which it has surely left
static const double least_cells = 3;     // in a move that rounding does not explain
static const double alike = 0.25;        // the squared relative difference within which two velocities agree
static const double least_jump = 1.5;    // in length and in speed, over the moves nearby
static const double widest_detour = 4;   // the way that an object went, over the straight line
static const double widest_mismatch = 4; // between a speed and its report
static const double regular = 0.1;       // the share by which the times between updates may differ
static const double no_say = 1e3;        // a stale fix's sd, over how far its object may have gone

// With the move to the next stay, which is timed from the first fix of each, as if all repeats were stale.
typedef struct {
    hmp_fix *first, *end;
    double length, speed, velocity[3]; // all 0 for the last stay
} stay;

typedef struct {
    const stay *first, *last;
} stays;

static double seconds_between(const hmp_fix *from, const hmp_fix *to) {
    return hmp_seconds(to->fit.time - from->fit.time);
}

static bool is_brief(const stay *at) { return at->end[-1].fit.time == at->first->fit.time; }

static stays list_stays(const hmp_fix_run *run, hmp_arena *arena) {
    stay *first = HMP_NEW(arena, stay, run->count), *last = first;
    *last = (stay){run->fixes, run->fixes + 1};
    for (hmp_fix *fix = run->fixes + 1; fix < run->fixes + run->count; last->end = ++fix) {
        if (hmp_squared_step_to(fix) == 0) continue;
        const double seconds = seconds_between(last->first, fix);
        last->length = sqrt(hmp_squared_step_to(fix));
        last->speed = last->length / seconds;
        for (int axis = 0; axis < 3; axis++)
            last->velocity[axis] = (fix->fit.point[axis] - last->first->fit.point[axis]) / seconds;
        *++last = (stay){fix};
    }
    return (stays){first, last};
}

static bool really_moves(const stay *from) {
    return from->length * from->length > least_cells * least_cells * 12 * from->first->rounding;
}

// Whether the moves from a stay and from the next have much the same velocity.
static bool is_steady(const stay *from) {
    return really_moves(from) && really_moves(from + 1) &&
           hmp_squared_distance(from->velocity, from[1].velocity) < alike * hmp_dot3(from->velocity, from[1].velocity);
}

// A vehicle is slow in the step before a stop and in a step after it. So one move on either side is enough only where
// positions are repeated all along.
static bool goes_on_steadily(stays all, const stay *at) {
    if (at == all.first || all.last - at < 2) return false;
    const int reach = is_brief(at - 1) || is_brief(at + 1) ? 2 : 1;
    const stay *first = at - HMP_MIN(at - all.first, reach), *last = at + HMP_MIN(all.last - 1 - at, reach);
    for (const stay *from = first; from < last; from++)
        if (!is_steady(from)) return false;
    return true;
}

// How many seconds before the next stay the object must have left, to judge by the moves nearby. After a real stop it
// is late, and sets off at a usual speed. After a freeze it is on time, or else comes by a jump.
static double seconds_unseen(stays all, const stay *at) {
    if (at == all.last || !really_moves(at)) return 0;
    if (goes_on_steadily(all, at)) return INFINITY;
    const stay *first = at - HMP_MIN(at - all.first, NEARBY_MOVES), *last = at + HMP_MIN(all.last - at, NEARBY_MOVES);
    double longest = 0, fastest = 0;
    for (const stay *other = first; other <= last; other++) {
        if (other == at) continue;
        longest = fmax(longest, other->length);
        fastest = fmax(fastest, other->speed);
    }
    const bool is_live_nearby = (at - all.first >= 2 && is_brief(at - 1) && is_brief(at - 2)) ||
                                (all.last - at >= 2 && is_brief(at + 1) && is_brief(at + 2));
    const bool jumps = at->length > least_jump * fmax(longest, fastest * seconds_between(at->end - 1, at->end));
    // A first position may be one that the receiver kept from long before.
    const bool could_get_there = at == all.first || at->speed < widest_detour * fastest;
    return is_live_nearby && jumps && could_get_there ? widest_detour * at->length / fastest : 0;
}

// Whether the few stays before one, or the first few, are alike in rows and in time, as when a receiver is read more
// often than it updates. Returns the seconds between updates, or 0.
static double cadence_at(stays all, const stay *at) {
    if (all.last - all.first < NEARBY_MOVES) return 0;
    const stay *first = at - HMP_MIN(at - all.first, NEARBY_MOVES);
    const double period = seconds_between(first->first, first->end);
    for (const stay *other = first; other < first + NEARBY_MOVES; other++) {
        const double slip = fabs(seconds_between(other->first, other->end) - period);
        if (other->end - other->first != first->end - first->first || slip > regular * period) return 0;
        if (is_brief(other) || !really_moves(other)) return 0;
    }
    return period;
}

// NaN if there is none.
static double reported_speed(const hmp_fix *fix) {
    return sqrt(hmp_dot3(fix->fit.velocity, fix->fit.velocity) + 2 * fix->velocity_doubt);
}

// The speed at which the object came to a stay, if its rows bore that out, to within a doubtful unit. Otherwise 0.
static double speed_under_way(stays all, const stay *at) {
    if (at == all.first || !really_moves(at - 1)) return 0;
    const hmp_fix *from = (at - HMP_MIN(at - all.first, NEARBY_MOVES))->first;
    const double speed =
        sqrt(hmp_squared_distance(from->fit.point, at->first->fit.point)) / seconds_between(from, at->first);
    const double ratio = speed / reported_speed(at[-1].first);
    return ratio > 1 / widest_mismatch && ratio < widest_mismatch ? speed : 0;
}

// Its velocity is kept if that has not frozen too, or dropped to nothing.
static void set_aside(hmp_fix *fix, const hmp_fix *fresh, double reach) {
    fix->fit.is_stale = true;
    fix->stated = no_say * no_say * reach * reach;
    const bool is_frozen = hmp_squared_distance(fix->fit.velocity, fresh->fit.velocity) == 0 &&
                           fix->velocity_doubt == fresh->velocity_doubt;
    if (is_frozen || reported_speed(fix) == 0) fix->velocity_doubt = NAN;
}

static void judge_stay(stays all, const stay *at, bool looks_ahead) {
    const double unseen = looks_ahead ? seconds_unseen(all, at) : 0, speed = speed_under_way(all, at);
    const double cadence = cadence_at(all, at);
    int claims = 0;
    for (hmp_fix *fix = at->first + 1; fix < at->end; fix++) {
        const double seconds = seconds_between(at->first, fix);
        if (seconds == 0 || fix->stated == 0) continue;
        const bool claims_to_move = speed > 0 && reported_speed(fix) > reported_speed(at[-1].first) / 2;
        claims += claims_to_move;
        if (unseen > 0 && seconds_between(fix, at->end) < unseen)
            set_aside(fix, at->first, at->length);
        else if (seconds < cadence)
            set_aside(fix, at->first, at == all.first ? at->length : at[-1].length);
        else if (claims_to_move || claims >= SURE_CLAIMS)
            set_aside(fix, at->first, speed * seconds);
        else
            fix->copy = (hmp_index)(fix - at->first);
    }
}

hmp_index hmp_judge_repeats(const hmp_fix_run *run, bool looks_ahead, hmp_arena *scratch) {
    if (run->count == 0) return 0;
    const stays all = list_stays(run, scratch);
    for (const stay *at = all.first; at <= all.last; at++)
        if (!is_brief(at)) judge_stay(all, at, looks_ahead);
    hmp_index stale = 0;
    for (hmp_index i = run->first; i < run->end; i++) stale += run->fixes[i].fit.is_stale;
    return stale;
}
