// Each rank remembers what the others have asked of it.

#include "base/lookup.h"

#include "base/mail.h"
#include "base/random.h"

#include <math.h>
#include <string.h>

// An id that is asked for again and again, as a hub's is, is found among the recent ones and fetched once.
enum { RECENT = 1 << 12 };
// A rank sends about this many replies at a time, so that one small buffer serves for all of them.
enum { REPLIES_A_TURN = 1 << 17 };
enum { MOST_NEIGHBOURS = 32 };

typedef struct {
    hmp_index source, ghost;
} request;

typedef struct {
    int64_t ghost, value;
} reply;

hmp_lookup hmp_lookup_new(const hmp_team *team, hmp_id total, const hmp_id *ids, size_t id_count, hmp_arena *arena) {
    hmp_id first = hmp_own_start(team, total);
    hmp_index count = (hmp_index)hmp_own_count(team, total);
    hmp_lookup lookup = {team, first, count, count, HMP_NEW(arena, hmp_index, id_count)};
    struct {
        hmp_id id;
        hmp_index ghost;
    } recent[RECENT];
    memset(recent, HMP_NONE, sizeof recent);
    hmp_mail mail = {0};
    for (size_t i = 0; i < id_count; i++) {
        hmp_id id = ids[i];
        if (id >= first && id < first + count) {
            lookup.place[i] = (hmp_index)(id - first);
            continue;
        }
        size_t slot = hmp_scramble((uint64_t)id) % RECENT;
        if (recent[slot].id != id) {
            int owner = hmp_share_owner(total, id, team->size);
            HMP_POST(&mail, owner, request, (hmp_index)(id - hmp_share_start(total, owner, team->size)), lookup.length);
            recent[slot].id = id;
            recent[slot].ghost = lookup.length++;
        }
        lookup.place[i] = recent[slot].ghost;
    }
    lookup.owners = hmp_mail_addressees(&mail, arena);
    lookup.requests = hmp_mail_deliver(&mail, team, arena); // none is from this rank, so none points into the mail
    hmp_mail_free(&mail);
    size_t asked = 0;
    for (size_t p = 0; p < lookup.requests.count; p++) asked += lookup.requests.items[p].bytes / sizeof(request);
    lookup.turns = (size_t)ceil(hmp_largest(team, (double)asked) / REPLIES_A_TURN);
    lookup.is_scattered = hmp_largest(team, (double)lookup.owners.count) > MOST_NEIGHBOURS;
    return lookup;
}

static void fetch_some(const hmp_lookup *lookup, size_t turn, int64_t *values, hmp_arena *scratch) {
    hmp_parcels parcels = {HMP_NEW(scratch, hmp_parcel, lookup->requests.count), lookup->requests.count};
    for (size_t p = 0; p < parcels.count; p++) {
        hmp_parcel asked = lookup->requests.items[p];
        size_t all = asked.bytes / sizeof(request), first = all * turn / lookup->turns;
        size_t count = all * (turn + 1) / lookup->turns - first;
        const request *requests = (const request *)asked.data + first;
        reply *replies = HMP_NEW(scratch, reply, count);
        for (size_t i = 0; i < count; i++) replies[i] = (reply){requests[i].ghost, values[requests[i].source]};
        parcels.items[p] = (hmp_parcel){asked.rank, replies, count * sizeof *replies};
    }
    const hmp_team *team = lookup->team;
    parcels =
        lookup->is_scattered ? team->swap(team, parcels, scratch) : team->trade(team, parcels, lookup->owners, scratch);
    for (const hmp_parcel *parcel = parcels.items; parcel < parcels.items + parcels.count; parcel++) {
        const reply *replies = parcel->data;
        for (size_t i = 0; i < parcel->bytes / sizeof *replies; i++) values[replies[i].ghost] = replies[i].value;
    }
}

void hmp_lookup_fetch(const hmp_lookup *lookup, int64_t *values) {
    hmp_arena scratch = {0};
    for (size_t turn = 0; turn < lookup->turns; turn++) {
        fetch_some(lookup, turn, values, &scratch);
        hmp_arena_reset(&scratch);
    }
    hmp_arena_free(&scratch);
}
