// Moves a network's variables and factors to the ranks of their parts, where each part's graph is built from them.
#pragma once

#include "graph/part.h"
#include "partition/network_cut.h"

typedef struct {
    // Those whose home it is, by rising id; and after them its guests, which its factors need from other parts.
    hmp_id *variables;
    hmp_index variable_count, home_count;
    hmp_index *size;
    int32_t *claims; // of each variable, as in hmp_shared; or 0
    int32_t *home;   // of each guest

    const struct hmp_piece **pieces; // one from each rank that had something for it, in rank order
    size_t piece_count;
} hmp_routed_part;

// Start with the first three set.
typedef struct {
    const hmp_team *team;
    const hmp_question *question;
    int32_t part_count;

    int32_t first, count; // of this rank's parts
    hmp_routed_part *parts;
    hmp_arena arena;
    hmp_arena factors; // can be freed once no more parts are to be built

    hmp_parcels outgoing;
    hmp_arena leaving;
} hmp_routing;

// Both are collective. Between them, the network's factors can be freed. Those of no variable are left behind.
void hmp_pack_factors(hmp_routing *self, const hmp_network *share, const hmp_label_cut *cut);
// Fails if a part is too large to be built.
bool hmp_deliver_factors(hmp_routing *self, hmp_error *error);

// What `model` points to in a part that is built. The findings are factors too, numbered down from -1.
typedef struct {
    hmp_id **source; // [group][factor]: the network's factor
} hmp_routed_sources;

// Not collective.
void hmp_build_routed_part(const hmp_routing *routing, int32_t number, hmp_arena *arena, hmp_part *part);

void hmp_routing_free(hmp_routing *routing);
