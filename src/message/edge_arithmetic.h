// What the exchange between parts needs of a type of message on one variable. It never divides, as not every type can.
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
    // How far a belief has moved. Both beliefs are products.
    double (*distance)(hmp_message_shape shape, const double *before, const double *after);
} hmp_message_algebra;

extern const hmp_message_algebra hmp_table_messages;
