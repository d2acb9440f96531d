// The text formats of discrete networks. Each is one file, and one line in the list in network_reader.c.
#pragma once

#include "io/networks/network_builder.h"

// Its lists end with NULL.
typedef struct {
    const char *name;
    const char *first_words[8]; // or marks, by which a file is known
    const char *endings[8];     // by which a batch tells its files from archives
    // Hands the text, which ends in a NUL, to the builder, and finishes the network.
    bool (*parse)(hmp_word text, hmp_builder *builder, hmp_network *network);
} hmp_network_format;

// Of UAI models and evidence alike.
extern const hmp_syntax hmp_uai_syntax;
