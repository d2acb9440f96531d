// Each clue in words, with the chain of agents by which it reaches the subject.
#pragma once

#include "explain/explanation.h"
#include "explain/tracks/local_scene.h"

// The tightest way from each variable of a neighbourhood to its subject.
typedef struct {
    const hmp_local_scene *local;
    double *distance;    // as hmp_neighbour has it; infinite if there is no way
    hmp_factor_id *next; // the first factor on that way. Its group is HMP_NONE where there is none
} hmp_routes;

hmp_routes hmp_find_routes(const hmp_local_scene *local, hmp_arena *arena);
// Fills in all but the nats and the figures. The texts last as long as the result is browsed.
void hmp_tell_story(const hmp_routes *routes, hmp_index clue, hmp_reason *reason);
