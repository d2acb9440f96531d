// What a builder holds so far, and what messages call it.
#pragma once

#include "io/networks/network_builder.h"

hmp_stated_shape hmp_shape_of(const hmp_builder *builder, size_t factor);
hmp_id hmp_child_of(hmp_stated_shape scope);
hmp_index hmp_row_length(const hmp_builder *builder, hmp_stated_shape scope);
const char *hmp_stated_name(const hmp_builder *builder, hmp_id variable, int64_t state);
bool hmp_check_has_states(const hmp_builder *builder, hmp_id variable);

// A short text for a message, returned by value.
typedef struct {
    char text[400];
} hmp_label;

void hmp_extend_label(hmp_label *to, const char *before, const char *text);
hmp_label hmp_variable_label(const hmp_builder *builder, hmp_id variable);
// "the row (a0, b1) of c"
hmp_label hmp_row_label(const hmp_builder *builder, hmp_stated_shape scope, int64_t row);
