// Reads an array that is dealt to the ranks in even runs, at a fixed list of ids, as often as the array changes.
#pragma once

#include "base/team.h"

// The caller keeps an array of `length` values: this rank's run, and after it the ghosts, which are copies of others'.
typedef struct {
    const hmp_team *team;
    hmp_id first;
    hmp_index count, length;
    hmp_index *place; // in that array, of each id
    hmp_parcels requests;
    hmp_ranks owners;  // of the ghosts
    bool is_scattered; // some rank has ghosts of very many others, so replies are better swapped than traded
    size_t turns;      // that a fetch takes
} hmp_lookup;

// The most ids, and the longest run, that one rank may have.
enum { HMP_LOOKUP_LIMIT = INT32_MAX / 2 };

// All of these are collective.
hmp_lookup hmp_lookup_new(const hmp_team *team, hmp_id total, const hmp_id *ids, size_t id_count, hmp_arena *arena);
// Brings the ghosts up to date.
void hmp_lookup_fetch(const hmp_lookup *lookup, int64_t *values);
