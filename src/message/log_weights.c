// Table messages on one variable, as log weights of which the largest is zero.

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

static double distance(hmp_message_shape shape, const double *before, const double *after) {
    double largest = 0;
    for (hmp_index s = 0; s < shape.size; s++) largest = HMP_MAX(largest, hmp_log_change(before[s], after[s]));
    return largest;
}

const hmp_edge_arithmetic hmp_table_messages = {length, clear, multiply, distance};
