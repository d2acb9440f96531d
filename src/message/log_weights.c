// Table messages on one variable, as log weights. The largest of a product is zero.

#include "message/log_weights.h"

#include "message/edge_arithmetic.h"

static size_t length(hmp_message_shape shape) { return (size_t)shape.size; }

static void clear(hmp_message_shape shape, double *message) {
    for (hmp_index s = 0; s < shape.size; s++) message[s] = 0;
}

static void multiply(hmp_message_shape shape, const double *a, const double *b, double *product) {
    for (hmp_index s = 0; s < shape.size; s++) product[s] = a[s] + b[s];
    double peak = hmp_log_peak(product, shape.size);
    for (hmp_index s = 0; s < shape.size; s++) product[s] = hmp_log_divide(product[s], peak);
}

static double distance(hmp_message_shape shape, const double *rest, const double *before, const double *after) {
    double old_peak = -INFINITY, new_peak = -INFINITY, largest = 0;
    for (hmp_index s = 0; s < shape.size; s++) {
        old_peak = HMP_MAX(old_peak, rest[s] + before[s]);
        new_peak = HMP_MAX(new_peak, rest[s] + after[s]);
    }
    for (hmp_index s = 0; s < shape.size; s++) {
        double change =
            hmp_log_change(hmp_log_divide(rest[s] + before[s], old_peak), hmp_log_divide(rest[s] + after[s], new_peak));
        largest = HMP_MAX(largest, change);
    }
    return largest;
}

const hmp_edge_arithmetic hmp_table_messages = {length, clear, multiply, distance};
