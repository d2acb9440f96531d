// What is believed of each variable of a graph.
#pragma once

#include <stddef.h>

// The belief of variable v starts at values[start[v]]. It is laid out as a joint of that variable alone.
typedef struct {
    double *values;
    size_t *start;
} hmp_beliefs;
