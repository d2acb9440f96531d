// To deal names, a sample of them divides the order into a range for each rank, which sorts the names in its range.

#include "model/scene/naming.h"

#include "base/mail.h"
#include "base/random.h"

#include <stdlib.h>
#include <string.h>

enum { SAMPLES_A_RANK = 4 };

typedef struct {
    const char *name;
    hmp_index number;
} entry;

static int compare_entries(const void *a, const void *b) {
    return strverscmp(((const entry *)a)->name, ((const entry *)b)->name);
}

// Of one rank's names.
static hmp_naming sort_names(const hmp_names *names, hmp_arena *arena) {
    hmp_naming sorted = {HMP_NEW(arena, hmp_index, names->count), names->count, 0, names->count,
                         HMP_NEW(arena, const char *, names->count)};
    const char *text = hmp_copy(arena, names->bytes.items, names->bytes.count, 1);
    hmp_arena scratch = {0};
    entry *entries = HMP_NEW(&scratch, entry, names->count);
    for (hmp_index n = 0; n < names->count; n++)
        entries[n] = (entry){text + (hmp_name(names, n) - names->bytes.items), n};
    qsort(entries, (size_t)names->count, sizeof *entries, compare_entries);
    for (hmp_index place = 0; place < names->count; place++) {
        sorted.id[entries[place].number] = place;
        sorted.names[place] = entries[place].name;
    }
    hmp_arena_free(&scratch);
    return sorted;
}

hmp_naming hmp_number_names(const hmp_team *team, hmp_names *names, hmp_arena *arena) {
    hmp_names_pool(names, team);
    return sort_names(names, arena);
}

static void post_name(hmp_mail *mail, int rank, const char *name) {
    memcpy(hmp_mail_room(mail, rank, strlen(name) + 1), name, strlen(name) + 1);
}

static void post_by_range(const hmp_team *team, const hmp_naming *own, hmp_mail *mail) {
    hmp_names sample = {0};
    hmp_random random = hmp_random_stream(0, (uint64_t)team->rank, 0);
    for (int i = 0; i < SAMPLES_A_RANK && own->count > 0; i++) {
        const char *name = own->names[hmp_random_bits(&random) % (uint64_t)own->count];
        hmp_names_add_string(&sample, name);
    }
    hmp_arena scratch = {0};
    hmp_naming marks = hmp_number_names(team, &sample, &scratch);
    for (hmp_index n = 0, mark = 0; n < own->count; n++) {
        while (mark + 1 < marks.count && strverscmp(marks.names[mark + 1], own->names[n]) <= 0) mark++;
        post_name(mail, hmp_share_owner(marks.count, mark, team->size), own->names[n]);
    }
    hmp_names_free(&sample);
    hmp_arena_free(&scratch);
}

// Numbers the names that have come, and answers each with its id.
static hmp_naming number_range(const hmp_team *team, hmp_parcels parcels, hmp_mail *replies, hmp_arena *arena) {
    hmp_names names = {0};
    HMP_LIST(struct asker {
        int rank;
        hmp_index name;
    })
    askers = {0};
    for (const hmp_parcel *parcel = parcels.items; parcel < parcels.items + parcels.count; parcel++)
        for (const char *name = parcel->data, *end = name + parcel->bytes; name < end; name += strlen(name) + 1)
            HMP_PUSH(askers, (struct asker){parcel->rank, hmp_names_add_string(&names, name)});
    hmp_naming range = sort_names(&names, arena);
    range.first = (hmp_index)hmp_sum_below(team, range.count);
    range.total = (hmp_index)hmp_sum(team, range.count);
    for (size_t i = 0; i < askers.count; i++)
        HMP_POST(replies, askers.items[i].rank, hmp_index, range.first + range.id[askers.items[i].name]);
    free(askers.items);
    hmp_names_free(&names);
    return range;
}

// Names go out in order, and so their ids come back in order.
hmp_naming hmp_deal_names(const hmp_team *team, const hmp_names *names, hmp_arena *arena) {
    hmp_arena scratch = {0};
    hmp_mail mail = {0}, replies = {0};
    hmp_naming own = sort_names(names, &scratch);
    post_by_range(team, &own, &mail);
    hmp_naming range = number_range(team, hmp_mail_deliver(&mail, team, &scratch), &replies, &scratch);
    const hmp_index *ids = hmp_mail_collect(&replies, team, sizeof *ids, &scratch, &(size_t){0});
    hmp_naming dealt = {HMP_NEW(arena, hmp_index, own.count), range.total, (hmp_index)hmp_own_start(team, range.total)};
    for (hmp_index n = 0; n < own.count; n++) dealt.id[n] = ids[own.id[n]];

    for (hmp_index n = 0; n < range.count; n++)
        post_name(&mail, hmp_share_owner(range.total, range.first + n, team->size), range.names[n]);
    const char *name = hmp_mail_collect(&mail, team, 1, arena, &(size_t){0});
    dealt.count = (hmp_index)hmp_own_count(team, range.total);
    dealt.names = HMP_NEW(arena, const char *, dealt.count);
    for (hmp_index n = 0; n < dealt.count; n++, name += strlen(name) + 1) dealt.names[n] = name;
    hmp_arena_free(&scratch);
    return dealt;
}
