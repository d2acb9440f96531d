// Divides a continuous graph that every rank has the whole of, with the choices that gate it, into parts.
#pragma once

#include "base/team.h"
#include "graph/part.h"
#include "graph/subgraph.h"

// Set the first two.
typedef struct {
    const hmp_graph *graph, *choices;

    int32_t part_count;
    int32_t *home;              // of each variable, and then of each choice
    int32_t *claims;            // of each variable: how many other parts borrow it
    hmp_buckets members;        // of each part, numbered as `home` is
    hmp_buckets borrowed;       // by each part
    hmp_sorted_factors factors; // by part
    hmp_sorted_factors tables;
} hmp_division;

// Collective, with the same outcome however many ranks there are. With 0, the parts are as many as the work calls for.
bool hmp_divide_graph(hmp_division *division, int32_t parts, const hmp_team *team, hmp_arena *arena, hmp_error *error);
