// Laws with no noise. The solvers take them for laws with very little, which is right as long as each says something
// new. One that only repeats the others would weigh the evidence by its vast density, and its rounding by its vast
// precision. So they are all compared with each other beforehand.
#pragma once

#include "base/facts.h"
#include "model/laws/series.h"

// Sets the series' `noiseless`. Fails with HMP_IMPOSSIBLE if it finds that the data contradicts such laws.
bool hmp_compare_noiseless_laws(hmp_series *series, hmp_error *error);
// For a contradiction that only a solver has met. Fails with HMP_IMPOSSIBLE if there is any such law to blame.
bool hmp_blame_noiseless_law(const hmp_model *model, hmp_error *error);

// From what a solver makes of all the data. NaN if that may have no density.
static inline double hmp_true_log_weight(const hmp_series *series, double log_weight) {
    return series->noiseless.doubted ? NAN : log_weight - series->noiseless.log_surplus;
}

static inline void hmp_record_log_weight(hmp_facts *run, const char *key, const hmp_series *series, double log_weight) {
    if (!series->noiseless.doubted) hmp_fact_real(run, key, hmp_true_log_weight(series, log_weight));
}

// A bit for each component of the law's subject that earlier laws and data have already decided.
static inline uint32_t hmp_implied_components(const hmp_series *series, const hmp_law *law, hmp_when now) {
    const uint32_t *implied = series->noiseless.implied;
    return implied && law->normals ? implied[hmp_place_of_flag(series, hmp_subject_of(law), now)] : 0;
}

// Gives those of a linear factor's stored rows, which are `length` long, a density of 1 where they hold.
static inline void hmp_loosen_implied(uint32_t implied, double *rows, int length) {
    for (; implied; implied >>= 1, rows += length)
        if (implied & 1) *rows = 2 * M_PI;
}
