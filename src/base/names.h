// A dictionary that numbers distinct byte strings 0, 1, 2... in the order that it first meets them.
#pragma once

#include "base/team.h"

// A zeroed struct is an empty dictionary.
typedef struct {
    hmp_index count;
    HMP_LIST(char) bytes;  // each name, then a NUL
    HMP_LIST(size_t) ends; // just past each name's NUL
    struct hmp_name_slot *slots;
    size_t slot_count;
} hmp_names;

// The name's number, which is new if the name is.
hmp_index hmp_names_add(hmp_names *names, const void *name, size_t length);
// The name's number, or HMP_NONE.
hmp_index hmp_names_find(const hmp_names *names, const void *name, size_t length);
// The same two, for a name that ends in a NUL.
hmp_index hmp_names_add_string(hmp_names *names, const char *name);
hmp_index hmp_names_find_string(const hmp_names *names, const char *name);

// Ends in a NUL, is not aligned, and stays valid until the next name is added.
static inline const char *hmp_name(const hmp_names *names, hmp_index number) {
    return names->bytes.items + (number ? names->ends.items[number - 1] : 0);
}

static inline size_t hmp_name_length(const hmp_names *names, hmp_index number) {
    return names->ends.items[number] - (number ? names->ends.items[number - 1] : 0) - 1;
}

// Collective. Leaves every rank with every rank's names, under new numbers that depend on the ranks.
void hmp_names_pool(hmp_names *names, const hmp_team *team);

void hmp_names_free(hmp_names *names);
