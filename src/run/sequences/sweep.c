// The pass forward leaves a mark before each stretch: the messages that come into it. The pass back solves each
// stretch again from there, unless there was room to keep it as the mark's cache. A lag is a short sweep of this kind
// from every step.

#include "run/sequences/sweep.h"

// The steps from the trail's first mark on, which use nothing after them.
typedef struct {
    int64_t sequence, end_sequence, end;
    hmp_trail *trail;
    hmp_reporting reporting;
    bool may_break;
} course;

static bool must_break(const hmp_sweep *sweep, const course *way) {
    return way->may_break && hmp_is_meeting_due(sweep->loop);
}

static hmp_stretch stretch_between(const course *way, int64_t first, int64_t end) {
    return (hmp_stretch){way->sequence, way->end_sequence, first, end, end < way->end};
}

static hmp_stretch stretch_from(const hmp_sweep *sweep, const course *way, int64_t first) {
    const hmp_stretch rest = stretch_between(way, first, way->end);
    return stretch_between(way, first, sweep->solver->cut(sweep, &rest));
}

// Solves the stretch at the last mark, and leaves the next. Without `keeps_marks`, that takes the place of all others.
static bool advance(hmp_sweep *sweep, hmp_trail *trail, hmp_stretch stretch, bool keeps_marks, hmp_error *error) {
    const size_t room = HMP_MIN(sweep->kept_bytes, (size_t)sweep->engine.memory / 8);
    const bool is_kept = keeps_marks && (!stretch.goes_on || hmp_arena_bytes(&sweep->kept) < room);
    hmp_mark *in = &trail->marks.items[trail->marks.count - 1];
    hmp_arena_reset(&sweep->passing);
    if (!sweep->solver->collect(sweep, &stretch, *in, is_kept ? &sweep->kept : &sweep->passing, error)) return false;
    if (is_kept) in->cache = hmp_copy(&sweep->kept, &stretch, 1, sizeof stretch);
    hmp_mark out = sweep->solver->send(sweep, &stretch);
    out.step = stretch.end;
    if (!keeps_marks) hmp_erase_marks(trail);
    hmp_leave_mark(trail, out);
    trail->evidence.log_evidence += stretch.log_weight;
    trail->is_returning = !stretch.goes_on;
    return true;
}

static bool go_forward(hmp_sweep *sweep, const course *way, hmp_error *error) {
    for (hmp_trail *trail = way->trail; !trail->is_returning;) {
        const hmp_stretch stretch = stretch_from(sweep, way, trail->marks.items[trail->marks.count - 1].step);
        if (!advance(sweep, trail, stretch, true, error) || must_break(sweep, way)) return false;
    }
    return true;
}

static bool go_back(hmp_sweep *sweep, const course *way, hmp_error *error) {
    for (hmp_trail *trail = way->trail; trail->marks.count > 1;) {
        const hmp_mark out = trail->marks.items[--trail->marks.count], in = trail->marks.items[trail->marks.count - 1];
        const bool is_last = trail->marks.count == 1;
        hmp_stretch stretch = in.cache ? *(const hmp_stretch *)in.cache : stretch_between(way, in.step, out.step);
        hmp_arena_reset(&sweep->passing);
        if (!in.cache && !sweep->solver->collect(sweep, &stretch, in, &sweep->passing, error)) return false;
        sweep->solver->distribute(sweep, &stretch, out, in,
                                  (hmp_reporting){way->reporting.end, way->reporting.is_last && is_last});
        if (!is_last && must_break(sweep, way)) return false;
    }
    return true;
}

static void set_out(hmp_sweep *sweep, hmp_trail *trail, hmp_mark first) {
    hmp_arena_reset(&sweep->kept);
    hmp_leave_mark(trail, first);
}

static bool look_ahead(hmp_sweep *sweep, const hmp_stretch *step, hmp_mark in, hmp_error *error) {
    const hmp_request *request = &sweep->tables->request;
    if (step->first % request->every != 0) return true;
    const course ahead = {step->sequence, step->end_sequence, step->end + request->lag, &sweep->ahead, {step->end}};
    hmp_trail_reset(ahead.trail);
    set_out(sweep, ahead.trail, in);
    return go_forward(sweep, &ahead, error) && go_back(sweep, &ahead, error);
}

// Reports steps under a lag, and moves the only mark past them. It may leave those whose lag reaches the end.
static bool slide(hmp_sweep *sweep, const course *way, hmp_error *error) {
    const bool can_filter = sweep->solver->filter != NULL;
    for (hmp_trail *trail = way->trail; !trail->is_returning;) {
        const hmp_mark in = trail->marks.items[0];
        if (!can_filter && sweep->tables->request.lag >= way->end - in.step - 1) break;
        const hmp_stretch stretch =
            can_filter ? stretch_from(sweep, way, in.step) : stretch_between(way, in.step, in.step + 1);
        if (!(can_filter ? sweep->solver->filter : look_ahead)(sweep, &stretch, in, error) ||
            !advance(sweep, trail, stretch, false, error) || must_break(sweep, way))
            return false;
    }
    return true;
}

bool hmp_sweep_along(hmp_sweep *sweep, int64_t first, int64_t end, hmp_trail *trail, hmp_error *error) {
    const int64_t length = hmp_step_count(sweep->series, first);
    const course way = {first, end, length, trail, {length, true}, length > sweep->short_length};
    if (trail->marks.count == 0) set_out(sweep, trail, (hmp_mark){0});
    if (sweep->tables && !way.may_break) hmp_expect_sequence(sweep->tables, first);
    const bool lags = sweep->tables && sweep->tables->request.lag != HMP_NONE;
    return (!lags || slide(sweep, &way, error)) && go_forward(sweep, &way, error) && go_back(sweep, &way, error);
}

void hmp_sweep_free(hmp_sweep *sweep) {
    hmp_trail_free(&sweep->ahead);
    hmp_arena_free(&sweep->engine.scratch);
    hmp_arena_free(&sweep->kept);
    hmp_arena_free(&sweep->passing);
}
