// Whatever is said of an agent goes through the rank that answers for it.

#include "model/scene/spread.h"

#include "base/mail.h"

#include <stdlib.h>
#include <string.h>

hmp_index hmp_agent_with_id(const hmp_roster *roster, hmp_index id) {
    if (!roster->spread || id == HMP_NONE) return id;
    hmp_index low = 0;
    HMP_BISECT(low, roster->count, agent, roster->spread->ids[agent] < id);
    return low;
}

hmp_own_agents hmp_own_agents_of(const hmp_team *team, const hmp_roster *roster) {
    hmp_index first_id = (hmp_index)hmp_own_start(team, hmp_agent_total(roster));
    hmp_index end_id = (hmp_index)hmp_own_end(team, hmp_agent_total(roster));
    return (hmp_own_agents){hmp_agent_with_id(roster, first_id), hmp_agent_with_id(roster, end_id), first_id};
}

int64_t hmp_largest_in_roster(const hmp_roster *roster, int64_t value) {
    if (roster->spread) roster->spread->team->reduce(roster->spread->team, &value, 1, HMP_MAX_INT64);
    return value;
}

static int64_t combined(int64_t a, int64_t b, hmp_reduction how) {
    if (how == HMP_SUM_INT64) return a + b;
    return how == HMP_MIN_INT64 ? HMP_MIN(a, b) : HMP_MAX(a, b);
}

// A report is an id and its values. Replies come from the ranks in order, and so in the order of the ids.
void hmp_combine_by_agent(const hmp_team *team, const hmp_roster *roster, int64_t *values, size_t width,
                          hmp_reduction how) {
    if (!roster->spread) {
        team->reduce(team, values, (size_t)roster->count * width, how);
        return;
    }
    const hmp_own_agents own = hmp_own_agents_of(team, roster);
    const size_t bytes = width * sizeof *values;
    hmp_arena scratch = {0};
    hmp_mail reports = {0}, replies = {0};
    for (hmp_index a = 0; a < roster->count; a++) {
        if (a >= own.first && a < own.end) continue;
        int64_t id = hmp_agent_id(roster, a);
        char *report =
            hmp_mail_room(&reports, hmp_share_owner(roster->spread->total, id, team->size), sizeof id + bytes);
        memcpy(mempcpy(report, &id, sizeof id), values + (size_t)a * width, bytes);
    }
    hmp_parcels parcels = hmp_mail_deliver(&reports, team, &scratch);
    int64_t *own_values = values + (size_t)own.first * width;
    for (int pass = 0; pass < 2; pass++)
        for (const hmp_parcel *parcel = parcels.items; parcel < parcels.items + parcels.count; parcel++)
            for (const int64_t *report = parcel->data, *end = report + parcel->bytes / sizeof *end; report < end;
                 report += 1 + width) {
                int64_t *kept = own_values + (size_t)(report[0] - own.first_id) * width;
                for (size_t i = 0; i < width && pass == 0; i++) kept[i] = combined(kept[i], report[1 + i], how);
                if (pass == 1) memcpy(hmp_mail_room(&replies, parcel->rank, bytes), kept, bytes);
            }
    size_t count = 0, before = (size_t)own.first;
    const int64_t *others = hmp_mail_collect(&replies, team, bytes, &scratch, &count);
    memcpy(values, others, before * bytes);
    memcpy(values + (size_t)own.end * width, others + before * width, (count - before) * bytes);
    hmp_mail_free(&reports);
    hmp_arena_free(&scratch);
}

// An agent on its way to another rank. Its name follows, and then its borrowed times. Its pointers mean nothing there.
typedef struct {
    hmp_agent agent;
    hmp_prior prior;
} dossier;

static size_t room_for_name(const char *name) { return (strlen(name) / sizeof(hmp_time) + 1) * sizeof(hmp_time); }

static void post_dossier(hmp_mail *mail, int rank, const hmp_agent *agent) {
    HMP_POST(mail, rank, dossier, *agent, agent->prior ? *agent->prior : (hmp_prior){0});
    size_t room = room_for_name(agent->name), bytes = agent->borrowed_times.count * sizeof(hmp_time);
    memcpy(memset(hmp_mail_room(mail, rank, room), 0, room), agent->name, strlen(agent->name));
    if (bytes) memcpy(hmp_mail_room(mail, rank, bytes), agent->borrowed_times.items, bytes);
}

// Returns the next one.
static dossier *open_dossier(dossier *arrived, hmp_index number, hmp_agent *agent) {
    char *name = (char *)(arrived + 1);
    hmp_time *times = (hmp_time *)(name + room_for_name(name));
    *agent = arrived->agent;
    agent->name = name;
    agent->borrowed_times.items = times;
    if (agent->prior) agent->prior = &arrived->prior;
    arrived->prior.agent = number;
    return (dossier *)(times + agent->borrowed_times.count);
}

// With the rank's own, and those that are asked about. Sets the roster's count.
static hmp_index *distinct_ids(hmp_roster *roster, hmp_own_agents own, const hmp_index *wanted, size_t count,
                               hmp_arena *arena) {
    hmp_arena scratch = {0};
    size_t queries = (size_t)roster->scene->query_count;
    hmp_index *ids = HMP_NEW(&scratch, hmp_index, count + 2 * queries + (size_t)(own.end - own.first)), *end = ids;
    for (size_t i = 0; i < count; i++) *end++ = wanted[i];
    end = mempcpy(end, roster->spread->asked, queries * sizeof(hmp_link));
    for (hmp_index i = 0; i < own.end - own.first; i++) *end++ = own.first_id + i;
    hmp_sort_indices(ids, (size_t)(end - ids));
    roster->count = 0;
    for (const hmp_index *id = ids; id < end; id++)
        if (*id != HMP_NONE && (roster->count == 0 || *id != ids[roster->count - 1])) ids[roster->count++] = *id;
    ids = hmp_copy(arena, ids, (size_t)roster->count, sizeof *ids);
    hmp_arena_free(&scratch);
    return ids;
}

static dossier *fetch_dossiers(const hmp_roster *from, const hmp_roster *roster, hmp_arena *arena) {
    const hmp_spread *spread = roster->spread;
    const hmp_own_agents own = hmp_own_agents_of(spread->team, from);
    hmp_arena scratch = {0};
    hmp_mail requests = {0}, replies = {0};
    for (const hmp_index *id = spread->ids; id < spread->ids + roster->count; id++)
        HMP_POST(&requests, hmp_share_owner(spread->total, *id, spread->team->size), hmp_index, *id);
    hmp_parcels parcels = hmp_mail_deliver(&requests, spread->team, &scratch);
    for (const hmp_parcel *parcel = parcels.items; parcel < parcels.items + parcels.count; parcel++)
        for (const hmp_index *id = parcel->data, *end = id + parcel->bytes / sizeof *id; id < end; id++)
            post_dossier(&replies, parcel->rank, &from->agents[own.first + *id - own.first_id]);
    hmp_mail_free(&requests);
    hmp_arena_free(&scratch);
    return hmp_mail_collect(&replies, spread->team, 1, arena, &(size_t){0});
}

hmp_roster hmp_relist_agents(const hmp_roster *roster, const hmp_index *ids, size_t count, hmp_arena *arena) {
    size_t queries = (size_t)roster->scene->query_count;
    hmp_spread *spread = hmp_copy(arena, roster->spread, 1, sizeof *spread);
    hmp_roster listed = {roster->scene, roster->space, roster->time_style, .spread = spread};
    spread->asked = hmp_copy(arena, spread->asked, queries, sizeof *spread->asked);
    spread->ids = distinct_ids(&listed, hmp_own_agents_of(spread->team, roster), ids, count, arena);
    listed.agents = HMP_NEW(arena, hmp_agent, listed.count);
    dossier *next = fetch_dossiers(roster, &listed, arena);
    for (hmp_index a = 0; a < listed.count; a++) next = open_dossier(next, a, &listed.agents[a]);
    if (roster->charts) listed.charts = HMP_ZEROED(arena, hmp_space, listed.count); // all share the roster's space
    listed.asked = HMP_NEW(arena, hmp_link, queries);
    for (size_t q = 0; q < queries; q++)
        listed.asked[q] =
            (hmp_link){hmp_agent_with_id(&listed, spread->asked[q].a), hmp_agent_with_id(&listed, spread->asked[q].b)};
    return listed;
}
