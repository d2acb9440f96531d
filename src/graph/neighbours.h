// Which variables share a factor or a message.
#pragma once

#include "base/grouping.h"
#include "graph/graph.h"

// Bucket v lists the neighbours of variable v, each once. False if there are too many to count in an hmp_index.
bool hmp_find_neighbours(const hmp_graph *graph, hmp_arena *arena, hmp_buckets *neighbours);

// Numbers the connected components by their lowest variables, and returns each variable's.
hmp_index *hmp_find_components(const hmp_graph *graph, hmp_arena *arena, hmp_index *component_count);
