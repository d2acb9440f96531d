// All that is kept of a scene's past when the window moves on: Gaussian messages on the last state of each agent.
#pragma once

#include "base/checkpoint.h"
#include "graph/part.h"
#include "model/scene/roster.h"

typedef struct {
    hmp_index count;
    hmp_index *agents;
    const double *values;
} hmp_carried_message;

typedef struct {
    hmp_time *time; // of each agent's state, or HMP_NO_TIME if it has none here
    hmp_carried_message *messages;
    hmp_buckets led_by;       // the messages whose first agent is each
    hmp_parcel words, values; // all the luggage that it was made from
} hmp_carry;

// One rank's share of the next carry. A zeroed one is empty.
typedef struct {
    hmp_time cut; // only agents that go on from here are carried
    HMP_LIST(int64_t) words;
    HMP_LIST(double) values;
} hmp_luggage;

bool hmp_goes_on(const hmp_roster *roster, hmp_index agent, hmp_time cut);
void hmp_pack_message(hmp_luggage *luggage, hmp_index count, const hmp_index *agents, const hmp_time *times,
                      const double *values, size_t length);
// Collective. Every rank gets all of it, and the luggage is freed.
hmp_carry hmp_pool_luggage(const hmp_team *team, hmp_luggage *luggage, hmp_index agent_count, hmp_arena *arena);

// It is restored into the arena.
void hmp_keep_carry(hmp_loop *loop, hmp_carry *carry, hmp_index agent_count, hmp_arena *arena);

// The roster and scene of the window from `from` to `until`, inclusive, whose agents start at their carried states.
hmp_roster hmp_roster_between(const hmp_roster *whole, const hmp_carry *carry, hmp_time from, hmp_time until,
                              hmp_arena *arena);
