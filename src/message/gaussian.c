// Single Gaussians: their two forms, and the Gaussian type of message.

#include "message/gaussian_kernels.h"
#include "message/operations.h"

#include <math.h>

static double log_integral(const double *message, int components) {
    double sum = 0;
    for (int i = 0; i < components; message += components + 1 - i, i++)
        if (*message != 0) sum -= log(*message / (2 * M_PI)) / 2;
    return sum;
}

double hmp_message_of_belief(const double *belief, int components, double *to) {
    hmp_factor_belief(to, belief, components, 1);
    return log_integral(to, components);
}

void hmp_rows_of_message(const double *message, int components, double *to) {
    for (int i = 0; i < components; i++) {
        *to++ = *message++;
        for (int j = 0; j <= components; j++) *to++ = j > i ? *message++ : j == i;
    }
}

HMP_KERNEL static void add_row(const double *row, int length, double scale, const double *points, size_t count,
                               double *out) {
    enum { CHUNK = 256 };
    for (size_t first = 0; first < count; first += CHUNK) {
        const int width = (int)HMP_MIN(CHUNK, count - first);
        double residual[CHUNK];
        HMP_EACH_LANE(i, width) residual[i] = points[first + i] - row[length];
        for (int j = 1; j < length; j++) HMP_EACH_LANE(i, width) residual[i] += row[j] * points[j * count + first + i];
        HMP_EACH_LANE(i, width) out[first + i] += scale * residual[i] * residual[i];
    }
}

void hmp_add_log_message(const double *message, int components, double power, const double *points, hmp_index count,
                         double *out) {
    for (int i = 0; i < components; message += components + 1 - i, points += count, i++)
        if (*message != 0) add_row(message, components - i, -power * *message / 2, points, (size_t)count, out);
}

void hmp_colour(const double *message, int size, double *points, size_t stride, hmp_index count) {
    for (int i = size - 1; i >= 0; i--) {
        const double *row = message + hmp_triangle_row((hmp_triangle){size, 1}, i);
        const double deviation = sqrt(row[0] > 0 ? 1 / row[0] : HMP_UNKNOWN);
        double *own = points + (size_t)i * stride;
        for (hmp_index k = 0; k < count; k++) own[k] = row[size - i] + deviation * own[k];
        for (int j = 1; j < size - i; j++)
            for (hmp_index k = 0; k < count; k++) own[k] -= row[j] * own[(size_t)j * stride + (size_t)k];
    }
}

hmp_density hmp_sigma_points(const hmp_density *gaussian, hmp_arena *arena) {
    const int size = gaussian->size, count = 2 * size;
    double *points = HMP_ZEROED(arena, double, size *count), *weights = HMP_NEW(arena, double, count);
    double *message = HMP_NEW(arena, double, hmp_gaussian_length(size));
    for (int k = 0; k < count; k++) {
        points[k / 2 * count + k] = k % 2 ? sqrt(size) : -sqrt(size);
        weights[k] = 1.0 / count;
    }
    hmp_message_of_belief(gaussian->terms, size, message);
    hmp_colour(message, size, points, (size_t)count, count);
    return (hmp_density){HMP_PARTICLES, size, count, weights, points};
}

hmp_density hmp_gaussian_density(const double *belief, int size) {
    static const double whole = 1;
    return (hmp_density){HMP_GAUSSIAN, size, 1, &whole, belief};
}

static hmp_density from(const hmp_density *other, const hmp_allowance *allowance) {
    double *belief = HMP_NEW(allowance->arena, double, hmp_gaussian_length(other->size));
    hmp_moments(other, belief);
    return hmp_gaussian_density(belief, other->size);
}

const hmp_density_operations hmp_gaussian_operations = {
    .term_length = hmp_gaussian_length,
    .moments = hmp_mixture_moments,
    .log_density = hmp_mixture_log_density,
    .draw = hmp_mixture_draw,
    .as_mixture = hmp_mixture_shortened,
    .from = from,
};
