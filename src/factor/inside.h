// The context of hmp_inside.
#pragma once

#include <stddef.h>

// The corners go round in either direction. Where edges cross, the even-odd rule says what is inside.
typedef struct {
    size_t count;
    const double (*corners)[2];
} hmp_polygon;
