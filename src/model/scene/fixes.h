// All that the rows of an archive say, as the adaptive model takes it.
#pragma once

#include "factor/fix.h"
#include "model/scene/layout.h"

// The events that go with the fix in a row, for its velocity and its accuracy. Returns how many there are.
int hmp_detail_events(const hmp_records *rows, size_t row, const hmp_event *fix, hmp_event details[2]);

static inline bool hmp_is_detail(const hmp_event *event) {
    return event->use == HMP_EVENT_VELOCITY || event->use == HMP_EVENT_ACCURACY;
}

// Whether an event is a fix that has any say.
static inline bool hmp_is_fix(const hmp_scene *scene, hmp_events events, const hmp_event *event) {
    return event->use == HMP_EVENT_OBSERVATION && !isinf(event->sd) && !hmp_is_repeat(scene, events, event);
}

// What a file's rows have, and how finely. It is all doubles, to be reduced by maximum.
typedef struct {
    double has_ellipses, has_velocities;
    // Coordinates that were rounded lie on a lattice, and a track that moves slowly then seems to stand still.
    double stands_still, fineness; // the reciprocal of the least difference that is not zero
} hmp_fix_survey;

// The fixes among one agent's events. The run's own are those in the stretch.
hmp_fix_run hmp_make_fixes(const hmp_roster *roster, const hmp_stretch *stretch, hmp_events events,
                           hmp_fix_survey *survey, hmp_arena *arena);

// The variances that rounding alone leaves. Without them, reports that repeat would drive what is learnt to zero.
hmp_traits hmp_least_traits(const hmp_space *space, const hmp_fix_survey *survey);
