// The arithmetic of loopy rounds on their cut edges. Those messages are all of the solver's one type, have a fixed
// length, need not be distributions, and are updated in place by the million. It never divides, as not every type can.
// message/density.h is for the opposite case: a few normalised messages, of mixed types and any length.
#pragma once

#include "base/types.h"

typedef struct {
    hmp_index size; // the variable's states, or its components along one axis
    int axes;
} hmp_message_shape;

typedef struct {
    // How many doubles a message takes.
    size_t (*length)(hmp_message_shape shape);
    // The constant message, which says nothing.
    void (*clear)(hmp_message_shape shape, double *message);
    // Up to a constant factor. `product` may be `a`.
    void (*multiply)(hmp_message_shape shape, const double *a, const double *b, double *product);
    // How far a belief moves, which is the product of `rest` and of a message that changes.
    double (*distance)(hmp_message_shape shape, const double *rest, const double *before, const double *after);
} hmp_edge_arithmetic;

extern const hmp_edge_arithmetic hmp_table_messages;
