// In luggage, a message is its arity, its length, and then an agent and a time for each variable.

#include "model/scene/carry.h"

#include "model/scene/states.h"

#include <stdlib.h>

bool hmp_goes_on(const hmp_roster *roster, hmp_index number, hmp_time cut) {
    const hmp_agent *agent = &roster->agents[number];
    for (int q = 0; q < roster->scene->query_count; q++)
        if (roster->asked[q].b == number) return true;
    return agent->motion == HMP_MOTION_STATIC || HMP_MAX(agent->live_until, agent->horizon) >= cut;
}

void hmp_pack_message(hmp_luggage *luggage, hmp_index count, const hmp_index *agents, const hmp_time *times,
                      const double *values, size_t length) {
    HMP_PUSH(luggage->words, count);
    HMP_PUSH(luggage->words, (int64_t)length);
    for (hmp_index i = 0; i < count; i++) {
        HMP_PUSH(luggage->words, agents[i]);
        HMP_PUSH(luggage->words, times[i]);
    }
    for (size_t i = 0; i < length; i++) HMP_PUSH(luggage->values, values[i]);
}

static hmp_carry unpack(hmp_parcel words, hmp_parcel packed_values, hmp_index agent_count, hmp_arena *arena) {
    const double *values = packed_values.data;
    const int64_t *word = words.data, *end = word + words.bytes / sizeof *word;
    size_t most = words.bytes / sizeof *word / 4;
    hmp_carry carry = {HMP_NEW(arena, hmp_time, agent_count), HMP_NEW(arena, hmp_carried_message, most), .words = words,
                       packed_values};
    for (hmp_index agent = 0; agent < agent_count; agent++) carry.time[agent] = HMP_NO_TIME;
    hmp_index count = 0, *leader = HMP_NEW(arena, hmp_index, most), *agents = HMP_NEW(arena, hmp_index, 2 * most);
    for (; word < end; count++) {
        hmp_carried_message message = carry.messages[count] = (hmp_carried_message){(hmp_index)*word++, agents, values};
        values += *word++;
        for (hmp_index i = 0; i < message.count; i++, word += 2) carry.time[ *agents++ = (hmp_index)word[0]] = word[1];
        leader[count] = message.agents[0];
    }
    carry.led_by = hmp_bucket(leader, count, agent_count, arena);
    return carry;
}

hmp_carry hmp_pool_luggage(const hmp_team *team, hmp_luggage *luggage, hmp_index agent_count, hmp_arena *arena) {
    hmp_parcel words = {0}, values = {0};
    words.data = team->gather(team, luggage->words.items, luggage->words.count * sizeof(int64_t), arena, &words.bytes);
    values.data =
        team->gather(team, luggage->values.items, luggage->values.count * sizeof(double), arena, &values.bytes);
    free(luggage->words.items);
    free(luggage->values.items);
    return unpack(words, values, agent_count, arena);
}

void hmp_keep_carry(hmp_loop *loop, hmp_carry *carry, hmp_index agent_count, hmp_arena *arena) {
    hmp_parcel *arrays[] = {&carry->words, &carry->values};
    for (size_t i = 0; i < HMP_COUNT(arrays); i++) {
        HMP_KEEP(loop, "carry", HMP_NONE, &arrays[i]->bytes, 1);
        if (loop->is_restoring) arrays[i]->data = hmp_allocate(arena, arrays[i]->bytes, 1);
        hmp_keep(loop, "carry", HMP_NONE, (void *)arrays[i]->data, arrays[i]->bytes);
    }
    if (loop->is_restoring) *carry = unpack(carry->words, carry->values, agent_count, arena);
}

static hmp_time if_between(hmp_time time, hmp_time from, hmp_time until) {
    return time >= from && time <= until ? time : HMP_NO_TIME;
}

static void clip_agent(const hmp_scene *scene, hmp_agent *agent, hmp_time from, hmp_time until, hmp_arena *arena) {
    if (agent->prior && if_between(hmp_prior_time(agent), from, until) == HMP_NO_TIME) {
        hmp_prior *role = hmp_copy(arena, agent->prior, 1, sizeof *role);
        role->time = HMP_NO_TIME;
        role->has_velocity_elsewhere = !isnan(role->velocity_sd);
        role->position[0] = role->position[1] = role->velocity[0] = role->velocity[1] = role->velocity_sd = NAN;
        agent->prior = role;
    }
    int64_t before = from == HMP_NO_TIME ? 0 : hmp_grid_count(scene, agent, from - 1),
            within = hmp_grid_count(scene, agent, until) - before;
    agent->grid_start = within ? agent->grid_start + before * scene->step : HMP_NO_TIME;
    agent->grid_end = within ? agent->grid_start + (within - 1) * scene->step : HMP_NO_TIME;
    agent->first_evidence = if_between(agent->first_evidence, from, until);
    agent->horizon = if_between(agent->horizon, from, until);
    agent->live_from = if_between(agent->live_from, from, until);
}

hmp_roster hmp_roster_between(const hmp_roster *whole, const hmp_carry *carry, hmp_time from, hmp_time until,
                              hmp_arena *arena) {
    hmp_roster roster = *whole;
    hmp_scene *scene = hmp_copy(arena, whole->scene, 1, sizeof *scene);
    bool has_span = scene->span[0] != HMP_NO_TIME;
    scene->span[0] = HMP_MAX(has_span ? scene->span[0] : -HMP_TIME_LIMIT, from); // so no silence is counted twice
    scene->span[1] = HMP_MIN(has_span ? scene->span[1] : HMP_TIME_LIMIT, until);
    roster.scene = scene;
    roster.agents = hmp_copy(arena, whole->agents, (size_t)whole->count, sizeof *whole->agents);
    for (hmp_index a = 0; a < roster.count; a++) {
        clip_agent(scene, &roster.agents[a], from, until, arena);
        if (carry->time[a] != HMP_NO_TIME) roster.agents[a].live_from = carry->time[a];
    }
    return roster;
}
