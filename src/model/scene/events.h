// The rows of all of a scene's files in one form, ordered by agent and time.
#pragma once

#include "model/scene/roster.h"

#include <math.h>

enum {
    HMP_EVENT_OBSERVATION, // makes a factor, in the part that has this agent at this time
    HMP_EVENT_ECHO,        // tells the other agent of an observation of two
    HMP_EVENT_REQUEST,     // asks for a state
    HMP_EVENT_BLANK,       // a sensor's row with no reading. It makes no state
    HMP_EVENT_VELOCITY,    // these two add to the fix of the same row; see model/scene/fixes.h
    HMP_EVENT_ACCURACY,
};

typedef struct {
    hmp_time time;
    int64_t line;
    double reading[2]; // a contact's is its detector's range, and 1
    double sd;         // NaN if it is to be learnt
    hmp_index agent;
    hmp_index other; // or HMP_NONE
    int32_t input;
    uint8_t use;
    bool is_reversed; // the file has `agent` and `other` the other way round
} hmp_event;

typedef struct {
    const hmp_event *first, *end;
} hmp_events;

// One rank's events, as it read them.
typedef struct {
    hmp_event *events;
    size_t *start; // of each agent's
} hmp_event_list;

// Collective. Frees the scene's records.
bool hmp_list_events(const hmp_team *team, hmp_scene *scene, const hmp_roster *roster, hmp_arena *arena,
                     hmp_event_list *list, hmp_error *error);

// The events of the records that one input holds at present, by agent but not by time.
bool hmp_list_block(const hmp_roster *roster, int input, hmp_arena *arena, hmp_event_list *list, hmp_error *error);
// Those of some events, of any agents, that are no later than `until`.
hmp_event_list hmp_list_until(hmp_events events, hmp_time until, hmp_index agent_count, hmp_arena *arena);

// Sorts one agent's events by time, and then by what they say, so that the order of the rows changes no bit.
void hmp_sort_events(hmp_event *events, size_t count);

// An observation of two agents goes with the one that moves, so that a beacon does not draw every row to its part.
// Otherwise it goes with the earlier in the roster, so that all rows about one pair meet.
static inline bool hmp_holds_pair(const hmp_agent *agents, hmp_index agent, hmp_index other) {
    bool moves = agents[agent].motion != HMP_MOTION_STATIC, other_moves = agents[other].motion != HMP_MOTION_STATIC;
    return moves == other_moves ? agent < other : moves;
}

// Returns the other agent's event for an observation of two. Whichever does not hold the pair becomes the echo.
hmp_event hmp_mirror_pair(const hmp_agent *agents, hmp_event *ours);

// Whether an observation among sorted `events` says just what the one before it does. It is then one report, if its sd
// is learnt: counted twice, it would drive that to zero.
static inline bool hmp_is_repeat(const hmp_scene *scene, hmp_events events, const hmp_event *event) {
    const hmp_event *last = event > events.first ? event - 1 : NULL;
    return last && last->time == event->time && last->use == event->use && isnan(last->sd) && isnan(event->sd) &&
           last->reading[0] == event->reading[0] && last->reading[1] == event->reading[1] &&
           last->other == event->other && last->is_reversed == event->is_reversed &&
           scene->inputs[last->input].entry == scene->inputs[event->input].entry;
}

static inline hmp_events hmp_events_of(const hmp_event_list *list, hmp_index agent) {
    return (hmp_events){list->events + list->start[agent], list->events + list->start[agent + 1]};
}

// The first of one agent's events that is later than `time`.
const hmp_event *hmp_first_after(hmp_events events, hmp_time time);
