// The text formats of discrete networks. Each is one file, and one line in the list in network_reader.c.
#pragma once

#include "base/monitor.h"
#include "io/networks/network_builder.h"

// Hands the text, which ends in a NUL, to the builder, and finishes the network.
typedef bool hmp_network_parser(hmp_word text, hmp_builder *builder, hmp_monitor *monitor, hmp_network *network);

hmp_network_parser hmp_parse_uai, hmp_parse_bif, hmp_parse_xmlbif, hmp_parse_hugin;

// Of UAI models and evidence alike.
extern const hmp_syntax hmp_uai_syntax;
