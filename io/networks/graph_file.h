// Discrete graphs in HDF5, which ranks read in slices. docs/graph-format.md has the format.
#pragma once

#include "model/networks/network.h"
#include "model/simulated/grid.h"
#include "run/settings.h"

// The file's attribute that holds the version.
#define HMP_GRAPH_ATTRIBUTE "hmp_graph"
enum { HMP_GRAPH_VERSION = 1 };

// Collective. Each rank gets its share or, if the graph is small, all of it. The network is to be freed whether this
// succeeds or not.
bool hmp_read_graph(const char *path, const hmp_context *context, hmp_network *network, hmp_error *error);

bool hmp_write_grid(const char *path, const hmp_grid *grid, hmp_monitor *monitor, hmp_error *error);
