// Brings similar names together on one rank, by their hashes, and then looks for the rows that have them.

#include "io/tracking/similar_names.h"

#include "base/grouping.h"
#include "io/files/file_stamps.h"
#include "io/text/utf8.h"

#include <inttypes.h>
#include <stdlib.h>

// The hashes of a name as it is, and with what a reader of it would overlook taken out.
typedef struct {
    int64_t exact, loose;
    int64_t is_listed; // in the job's file of agents
} spelling;

typedef HMP_LIST(spelling) spelling_list;

static spelling spelling_of(const hmp_input *input, hmp_index number, hmp_arena *scratch) {
    const char *name = hmp_name(&input->records.names, number);
    hmp_arena_reset(scratch);
    return (spelling){(int64_t)(hmp_hash_text(name, 0) >> 2),
                      (int64_t)(hmp_hash_text(hmp_loosely(name, scratch), 0) >> 2), input->kind == &hmp_agents_input};
}

// Collective. Sends each to the rank that its loose hash picks.
static hmp_parcels deal(const hmp_team *team, const spelling_list *mine, hmp_arena *arena) {
    hmp_index *ranks = HMP_NEW(arena, hmp_index, mine->count);
    for (size_t i = 0; i < mine->count; i++) ranks[i] = (hmp_index)(mine->items[i].loose % team->size);
    const hmp_buckets by_rank = hmp_bucket(ranks, (hmp_index)mine->count, team->size, arena);
    spelling *sorted = HMP_NEW(arena, spelling, mine->count);
    for (size_t i = 0; i < mine->count; i++) sorted[i] = mine->items[by_rank.items[i]];
    hmp_parcels parcels = {HMP_NEW(arena, hmp_parcel, team->size)};
    for (int rank = 0; rank < team->size; rank++) {
        size_t bytes = (size_t)(by_rank.start[rank + 1] - by_rank.start[rank]) * sizeof *sorted;
        if (bytes) parcels.items[parcels.count++] = (hmp_parcel){rank, sorted + by_rank.start[rank], bytes};
    }
    return team->swap(team, parcels, arena);
}

// Of the copies of one name, any that is listed comes first.
static int compare_spellings(const void *left, const void *right) {
    const spelling *a = left, *b = right;
    if (a->loose != b->loose) return HMP_COMPARE(a->loose, b->loose);
    return a->exact != b->exact ? HMP_COMPARE(a->exact, b->exact) : HMP_COMPARE(b->is_listed, a->is_listed);
}

// Of two names that are not both listed. The loose hash is INT64_MAX if there are none.
typedef struct {
    int64_t loose, exact[2];
} clash;

static clash first_clash(const spelling *sorted, size_t count) {
    for (size_t i = 1, earlier = 0; i < count; i++) {
        const spelling *a = &sorted[earlier], *b = &sorted[i];
        if (a->exact == b->exact) continue;
        if (a->loose == b->loose && !(a->is_listed && b->is_listed)) return (clash){a->loose, {a->exact, b->exact}};
        earlier = i;
    }
    return (clash){INT64_MAX};
}

// Collective.
static clash find_clash(const hmp_team *team, const spelling_list *mine, hmp_arena *arena) {
    const hmp_parcels parcels = deal(team, mine, arena);
    size_t bytes = 0;
    for (int i = 0; i < (int)parcels.count; i++) bytes += parcels.items[i].bytes;
    spelling *all = HMP_NEW(arena, spelling, bytes / sizeof *all), *end = all;
    for (int i = 0; i < (int)parcels.count; i++) end = mempcpy(end, parcels.items[i].data, parcels.items[i].bytes);
    qsort(all, (size_t)(end - all), sizeof *all, compare_spellings);
    clash found = first_clash(all, (size_t)(end - all));
    const clash *each = team->gather(team, &found, sizeof found, arena, &bytes);
    for (int rank = 0; rank < team->size; rank++)
        if (each[rank].loose < found.loose) found = each[rank];
    return found;
}

// The first line that has the name, among the rows at hand.
static int64_t line_with(const hmp_records *records, hmp_index name) {
    for (size_t row = 0; row < records->count; row++)
        if (records->agent[row] == name || (records->other && records->other[row] == name)) return records->line[row];
    return INT64_MAX;
}

// Collective. For each name of the clash that has no place yet, and is in this file: `"ann" in a.csv, line 2`.
static void find_places(const hmp_team *team, hmp_input *input, clash both, const char *places[2], hmp_arena *arena) {
    hmp_records *records = &input->records;
    hmp_index numbers[2] = {HMP_NONE, HMP_NONE};
    int64_t lines[2] = {INT64_MAX, INT64_MAX};
    hmp_arena scratch = {0};
    for (hmp_index i = 0; i < records->names.count; i++)
        for (int which = 0; which < 2; which++)
            if (spelling_of(input, i, &scratch).exact == both.exact[which]) numbers[which] = i;
    hmp_arena_free(&scratch);
    do
        for (int which = 0; which < 2; which++)
            if (numbers[which] != HMP_NONE) lines[which] = HMP_MIN(lines[which], line_with(records, numbers[which]));
    while (hmp_next_records(records));
    team->reduce(team, lines, 2, HMP_MIN_INT64);
    for (int which = 0; which < 2; which++) {
        const char *name = numbers[which] == HMP_NONE ? NULL : hmp_name(&records->names, numbers[which]);
        size_t bytes = name ? strlen(name) + 1 : 0;
        name = team->gather(team, name, bytes, arena, &bytes);
        if (!bytes || places[which]) continue;
        places[which] = hmp_format(arena, "\"%.80s\" in %s", name, input->path);
        if (lines[which] != INT64_MAX)
            places[which] = hmp_format(arena, "%s, line %" PRId64, places[which], lines[which]);
    }
}

bool hmp_check_similar_names(const hmp_team *team, hmp_input *inputs, int count, hmp_error *error) {
    spelling_list mine = {0};
    hmp_arena arena = {0};
    bool may_clash = false;
    for (const hmp_input *input = inputs; input < inputs + count; input++)
        for (hmp_index i = 0; i < input->records.names.count; i++) {
            HMP_PUSH(mine, spelling_of(input, i, &arena));
            may_clash |= mine.items[mine.count - 1].exact != mine.items[mine.count - 1].loose;
        }
    const clash found = hmp_sum(team, may_clash) ? find_clash(team, &mine, &arena) : (clash){INT64_MAX};
    if (found.loose != INT64_MAX) {
        const char *places[2] = {0};
        for (int i = 0; i < count && !(places[0] && places[1]); i++)
            find_places(team, &inputs[i], found, places, &arena);
        const int first = strcmp(places[0], places[1]) > 0;
        hmp_fail(error, HMP_BAD_INPUT,
                 "%s and %s differ only in case, a full stop or the form of a letter; spell them alike, or if they are "
                 "two agents, name their column, as in --columns agent=NAME",
                 places[first], places[!first]);
    }
    hmp_arena_free(&arena);
    free(mine.items);
    return found.loose == INT64_MAX;
}
