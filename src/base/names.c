// A dictionary of byte strings: open addressing, at most half full.

#include "base/names.h"

#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

struct hmp_name_slot {
    uint32_t hash;
    hmp_index number; // HMP_NONE while the slot is free
};

// The slot that holds the name, or the free one where it belongs.
static struct hmp_name_slot *slot_for(const hmp_names *names, uint32_t hash, const void *name, size_t length) {
    for (size_t i = hash;; i++) {
        struct hmp_name_slot *slot = &names->slots[i & (names->slot_count - 1)];
        if (slot->number == HMP_NONE) return slot;
        if (slot->hash == hash && hmp_name_length(names, slot->number) == length &&
            memcmp(hmp_name(names, slot->number), name, length) == 0)
            return slot;
    }
}

static void double_slots(hmp_names *names) {
    size_t count = HMP_MAX(64, 2 * names->slot_count);
    struct hmp_name_slot *slots = hmp_grow(NULL, &(size_t){0}, count, sizeof *slots);
    for (size_t i = 0; i < count; i++) slots[i] = (struct hmp_name_slot){.number = HMP_NONE};
    for (size_t old = 0; old < names->slot_count; old++) {
        if (names->slots[old].number == HMP_NONE) continue;
        size_t i = names->slots[old].hash;
        while (slots[i & (count - 1)].number != HMP_NONE) i++;
        slots[i & (count - 1)] = names->slots[old];
    }
    free(names->slots);
    names->slots = slots;
    names->slot_count = count;
}

hmp_index hmp_names_add(hmp_names *names, const void *name, size_t length) {
    if (2 * (size_t)names->count >= names->slot_count) double_slots(names);
    uint32_t hash = (uint32_t)XXH3_64bits(name, length);
    struct hmp_name_slot *slot = slot_for(names, hash, name, length);
    if (slot->number != HMP_NONE) return slot->number;

    size_t start = names->bytes.count;
    names->bytes.items = hmp_grow(names->bytes.items, &names->bytes.capacity, start + length + 1, 1);
    memcpy(names->bytes.items + start, name, length);
    names->bytes.items[start + length] = '\0';
    names->bytes.count += length + 1;
    HMP_PUSH(names->ends, names->bytes.count);
    *slot = (struct hmp_name_slot){hash, names->count++};
    return slot->number;
}

hmp_index hmp_names_find(const hmp_names *names, const void *name, size_t length) {
    return names->count ? slot_for(names, (uint32_t)XXH3_64bits(name, length), name, length)->number : HMP_NONE;
}

hmp_index hmp_names_add_string(hmp_names *names, const char *name) { return hmp_names_add(names, name, strlen(name)); }

hmp_index hmp_names_find_string(const hmp_names *names, const char *name) {
    return hmp_names_find(names, name, strlen(name));
}

// Each name goes as its length and then its bytes.
static hmp_parcel pack(const hmp_names *names, int rank, hmp_arena *arena) {
    char *start = HMP_NEW(arena, char, names->bytes.count + names->ends.count * sizeof(size_t));
    char *end = start;
    for (hmp_index number = 0; number < names->count; number++) {
        size_t length = hmp_name_length(names, number);
        end = mempcpy(mempcpy(end, &length, sizeof length), hmp_name(names, number), length);
    }
    return (hmp_parcel){rank, start, (size_t)(end - start)};
}

static void add_packed(hmp_names *names, const char *packed, size_t bytes) {
    for (size_t at = 0, length = 0; at < bytes; at += sizeof length + length) {
        memcpy(&length, packed + at, sizeof length);
        hmp_names_add(names, packed + at + sizeof length, length);
    }
}

// Ranks often share most of their names, so they merge in pairs and no rank sees every copy.
void hmp_names_pool(hmp_names *names, const hmp_team *team) {
    if (team->size == 1) return;
    hmp_arena arena = {0};
    for (int distance = 1; distance < team->size; distance *= 2) {
        bool sends = team->rank % (2 * distance) == distance;
        hmp_parcel mine = sends ? pack(names, team->rank - distance, &arena) : (hmp_parcel){0};
        int sender = team->rank + distance;
        hmp_ranks senders = {&sender, team->rank % (2 * distance) == 0 && sender < team->size};
        hmp_parcels arrived = team->trade(team, (hmp_parcels){&mine, sends}, senders, &arena);
        if (arrived.count) add_packed(names, arrived.items[0].data, arrived.items[0].bytes);
        hmp_arena_reset(&arena);
    }
    hmp_parcel all = team->rank == 0 ? pack(names, 0, &arena) : (hmp_parcel){0};
    all.data = team->gather(team, all.data, all.bytes, &arena, &all.bytes);
    if (team->rank != 0) add_packed(names, all.data, all.bytes);
    hmp_arena_free(&arena);
}

void hmp_names_free(hmp_names *names) {
    free(names->bytes.items);
    free(names->ends.items);
    free(names->slots);
    *names = (hmp_names){0};
}
