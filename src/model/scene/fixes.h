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

// What a file's rows have. It is all doubles, to be reduced by maximum.
typedef struct {
    double has_ellipses, has_velocities;
    double fineness[2]; // the reciprocal of the finest lattice that any track shows along each axis, or 0
} hmp_fix_survey;

// Adds some of one agent's events to the survey.
void hmp_survey_fixes(const hmp_roster *roster, hmp_events events, hmp_fix_survey *survey, hmp_arena *scratch);

// The fixes among one agent's events. The run's own are those in the stretch.
hmp_fix_run hmp_make_fixes(const hmp_roster *roster, const hmp_stretch *stretch, hmp_events events,
                           const hmp_fix_survey *survey, hmp_arena *arena);

// Without these floors, reported speeds that repeat would drive what is learnt to zero.
hmp_traits hmp_least_traits(const hmp_space *space);
