// Copies of other ranks' variables, kept up to date by talking only to the ranks that have or want them.
#pragma once

#include "base/mail.h"
#include "base/names.h"

typedef struct {
    int32_t part;
    hmp_index variable;
} hmp_address;

// A rank numbers its variables by places: those of its parts in turn, a spare one, and then its ghosts.
typedef struct {
    const hmp_team *team;
    int32_t part_count;
    int32_t first_part, end_part; // this rank's
    const hmp_index *first_place; // of each of those, and then the spare one
    hmp_index count;              // before the ghosts
} hmp_places;

// A zeroed struct with places has no ghosts.
typedef struct {
    const hmp_places *places;
    hmp_names ghosts;     // their addresses
    hmp_index *arrivals;  // the ghosts, in the order in which they come
    hmp_parcels requests; // the addresses that other ranks want
    hmp_ranks owners;     // of the ghosts
    hmp_mail mail;
    hmp_arena arena, scratch;
} hmp_halo;

static inline int hmp_rank_of_part(const hmp_places *places, int32_t part) {
    return hmp_share_owner(places->part_count, part, places->team->size);
}

// The variable's place, for which it becomes a ghost if need be.
static inline hmp_index hmp_place_of(hmp_halo *halo, hmp_address address) {
    const hmp_places *places = halo->places;
    if (address.part >= places->first_part && address.part < places->end_part)
        return places->first_place[address.part - places->first_part] + address.variable;
    return places->count + hmp_names_add(&halo->ghosts, &address, sizeof address);
}

// Collective. Comes after the last new ghost.
void hmp_connect_halo(hmp_halo *halo);
// Collective. Brings the ghosts' values up to date. `own` is by place, and `ghosts` starts with the first ghost.
// Each value is a field of a record, and the records are `stride` bytes apart.
void hmp_fetch_field(hmp_halo *halo, const void *own, void *ghosts, size_t size, size_t stride);
// The same, for whole records.
static inline void hmp_fetch_halo(hmp_halo *halo, const void *own, void *ghosts, size_t size) {
    hmp_fetch_field(halo, own, ghosts, size, size);
}
// Forgets the ghosts. It can then be given others.
void hmp_halo_free(hmp_halo *halo);
