// Tells a broken row from one that rounding has touched.

#include "factor/pinned.h"

#include "factor/normal.h"
#include "message/gaussian.h"

#include <math.h>

double hmp_pinned_miss(const hmp_graph *graph, const hmp_beliefs *beliefs, hmp_scope scope, const double *row) {
    if (row[0] < hmp_weight_of(0)) return 0;
    double miss = 0, size = 0;
    for (hmp_index slot = 0; slot < scope.count; slot++) {
        const hmp_index v = scope.variables[slot];
        const double *belief = beliefs->values + beliefs->start[v];
        for (int i = 0; i < graph->size[v]; i++) {
            const double term = *++row * hmp_gaussian_mean(belief, (hmp_triangle){graph->size[v], 1}, i, 0);
            miss += term;
            size += fabs(term);
        }
    }
    return hmp_is_rounding(miss - row[1], size + fabs(row[1])) ? 0 : fabs(miss - row[1]);
}
