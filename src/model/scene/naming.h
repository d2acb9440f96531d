// Numbers the names that the ranks have between them, in their natural order: "a2" comes before "a10".
#pragma once

#include "base/names.h"

typedef struct {
    hmp_index *id; // of each name that this rank gave
    hmp_index total;

    // The names that this rank is left with, whose ids follow each other.
    hmp_index first, count;
    const char **names;
} hmp_naming;

// Both are collective, and take names with no NUL in them. The first leaves every rank with all the names, and the
// second leaves each with its even run of them.
hmp_naming hmp_number_names(const hmp_team *team, hmp_names *names, hmp_arena *arena);
hmp_naming hmp_deal_names(const hmp_team *team, const hmp_names *names, hmp_arena *arena);
