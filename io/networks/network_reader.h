// Reads a discrete network from a file in any format that hmp knows, which it tells by the contents.
#pragma once

#include "model/networks/network.h"
#include "run/settings.h"

// Whether the name is one that such a file usually has.
bool hmp_is_named_as_network(const char *path);

// Collective. Every rank gets the whole of a text file. The path must outlive the network, which is to be freed
// whether this succeeds or not.
bool hmp_read_network(const char *path, const hmp_context *context, hmp_network *network, hmp_error *error);

// The same for text in memory, which ends in a NUL. Not collective.
bool hmp_parse_network(const char *path, const char *text, size_t length, hmp_monitor *monitor, hmp_network *network,
                       hmp_error *error);
