// Makes bells from laws, and sums them in the log domain, so that no tail is lost.

#include "solve/grids/bells.h"

#include "base/weights.h"
#include "factor/evaluate.h"
#include "factor/normal.h"

bool hmp_is_one_row(const hmp_factor *factor) {
    return hmp_is_linear(factor->group->kind) && hmp_row_count(factor) == 1;
}

hmp_bells hmp_laws_given(const hmp_factor *law, const double *parents, hmp_index count, hmp_arena *arena) {
    const hmp_bells bells = {count, HMP_NEW(arena, double, count), HMP_NEW(arena, double, count),
                             HMP_NEW(arena, double, count)};
    double row[4] = {0}, log_scale = 0;
    if (hmp_is_linear(law->group->kind)) {
        hmp_write_rows_of(law, row);
        const double own = row[law->terms];
        log_scale = -log(fabs(own));
        for (hmp_index i = 0; i < count; i++) {
            bells.centres[i] = (row[law->terms + 1] - (law->terms > 1 ? row[1] * parents[i] : 0)) / own;
            bells.precisions[i] = row[0] * own * own;
        }
    } else {
        hmp_predict_subject(law, parents, (size_t)count, bells.centres, bells.precisions);
    }
    for (hmp_index i = 0; i < count; i++) {
        const bool has_value = fabs(bells.centres[i]) < HMP_UNKNOWN && bells.precisions[i] > 1 / HMP_UNKNOWN;
        bells.heights[i] = has_value ? log_scale + (hmp_log(bells.precisions[i]) - HMP_LOG_TWO_PI) / 2 : -INFINITY;
        if (!has_value) bells.centres[i] = bells.precisions[i] = 1;
    }
    return bells;
}

void hmp_add_reading(const hmp_factor *reading, const double *places, hmp_index count, double *out,
                     hmp_arena *scratch) {
    const hmp_arena mark = *scratch;
    double *logs = HMP_NEW(scratch, double, count);
    hmp_log_density(reading, &(hmp_points){(size_t)count, (double *[]){(double *)places}}, logs, scratch);
    for (hmp_index i = 0; i < count; i++) out[i] += logs[i];
    hmp_arena_rewind(scratch, mark);
}

HMP_KERNEL void hmp_sum_bells(const hmp_bells *bells, const hmp_bells *places, double *out) {
    for (hmp_index first = 0; first < places->count; first += HMP_LANES) {
        double x[HMP_LANES], scale[HMP_LANES], peak[HMP_LANES], sum[HMP_LANES] = {0};
        for (int lane = 0; lane < HMP_LANES; lane++) {
            const hmp_index i = HMP_MIN(first + lane, places->count - 1);
            x[lane] = places->centres[i];
            scale[lane] = places->precisions ? places->precisions[i] / 2 : 0.5;
            peak[lane] = -1e300;
        }
        for (int is_summing = 0; is_summing < 2; is_summing++)
            for (hmp_index k = 0; k < bells->count; k++) {
                const double centre = bells->centres[k], height = bells->heights[k];
                const double precision = bells->precisions ? bells->precisions[k] : 1;
                double logs[HMP_LANES];
                HMP_EACH_LANE(lane, HMP_LANES)
                logs[lane] = height - precision * scale[lane] * (x[lane] - centre) * (x[lane] - centre);
                if (is_summing) {
                    HMP_EACH_LANE(lane, HMP_LANES) sum[lane] += hmp_exp(logs[lane] - peak[lane]);
                } else {
                    HMP_EACH_LANE(lane, HMP_LANES) peak[lane] = HMP_MAX(peak[lane], logs[lane]);
                }
            }
        for (int lane = 0; lane < HMP_LANES && first + lane < places->count; lane++)
            out[first + lane] = peak[lane] + hmp_log(sum[lane]);
    }
}

void hmp_moments_of_bells(const hmp_bells *bells, const double *weights, double belief[2]) {
    double mean = 0, variance = 0;
    for (hmp_index i = 0; i < bells->count; i++) mean += weights[i] * bells->centres[i];
    for (hmp_index i = 0; i < bells->count; i++) {
        const double offset = bells->centres[i] - mean;
        variance += weights[i] * (offset * offset + (bells->precisions ? 1 / bells->precisions[i] : 0));
    }
    belief[0] = variance;
    belief[1] = mean;
}
