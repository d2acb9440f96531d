// How the tracks are cut into stretches, and which part has each. It covers the agents of the rank's roster.
#pragma once

#include "model/scene/spread.h"
#include "model/scene/states.h"

// One agent's states later than `after` and no later than `until`. Where two stretches meet, there is a state.
typedef struct {
    hmp_index agent;
    int32_t part;
    hmp_time after, until; // HMP_NO_TIME and INT64_MAX at the ends of the track
} hmp_stretch;

typedef struct {
    int32_t part_count;
    hmp_index stretch_count;
    hmp_stretch *stretches;   // by agent and then time
    hmp_index *first_stretch; // of each agent, and one past the last
} hmp_layout;

static inline hmp_index hmp_stretch_at(const hmp_layout *layout, hmp_index agent, hmp_time time) {
    hmp_index low = layout->first_stretch[agent], high = layout->first_stretch[agent + 1] - 1;
    HMP_BISECT(low, high, s, layout->stretches[s].until < time);
    return low;
}

// Each agent is one stretch, in part 0.
hmp_layout hmp_uncut_layout(hmp_index agent_count, hmp_arena *arena);
// Collective. In such a layout, tells each agent's part from the rank that answers for it to the others, which have 0.
void hmp_share_parts(const hmp_team *team, const hmp_roster *roster, hmp_layout *layout);

// Numbers the stretches of all ranks in order. Those of a spread roster are uncut.
static inline hmp_index hmp_stretch_id(const hmp_roster *roster, hmp_index stretch) {
    return hmp_agent_id(roster, stretch);
}

hmp_buckets hmp_stretches_by_part(const hmp_layout *layout, hmp_arena *arena);

// Those of its agent's events that fall in a stretch.
static inline hmp_events hmp_events_in(const hmp_stretch *stretch, hmp_events events) {
    return (hmp_events){stretch->after == HMP_NO_TIME ? events.first : hmp_first_after(events, stretch->after),
                        stretch->until == INT64_MAX ? events.end : hmp_first_after(events, stretch->until)};
}

// In a track that goes on, the state to cut at is the first whose next step is not far shorter than the longest
// nearby. States on either side of the cut are solved given both, and two that are very close lose digits.
enum { HMP_CUT_CANDIDATES = 32 };
int hmp_choose_cut(const hmp_time *times, int count);
