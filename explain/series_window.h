// The steps of one sequence that lie around a belief, as a series of their own that can be solved again.
#pragma once

#include "io/results/stored_series.h"

// It must not move.
typedef struct {
    // Set by the caller.
    const hmp_stored_series *stored;
    hmp_index variable;
    hmp_when when;

    hmp_series series;
    int64_t first_step; // of the sequence, at which it starts
    bool is_whole;      // it has all the data that bears on the belief
} hmp_series_window;

// With at most `reach` steps on either side. Its series is to be freed whatever the outcome.
bool hmp_cut_window(hmp_series_window *window, int64_t reach);

// Each state's probability, or each component's mean and then its variance.
static inline size_t hmp_belief_length(const hmp_model_variable *variable) {
    return (size_t)variable->size * (variable->is_discrete ? 1 : 2);
}

// Sets the belief from the window as it now is. `is_exact` is cleared if that is approximate.
bool hmp_solve_window(hmp_series_window *window, hmp_settings settings, double *belief, bool *is_exact,
                      hmp_error *error);
// What the steps outside the window add is the ratio of the `whole` belief to the window's, `local`. This gives that to
// another belief of the window's.
void hmp_add_rest_of_series(const hmp_model_variable *variable, const double *whole, const double *local,
                            double *belief);
// The result's own belief. False if it has none.
bool hmp_read_stored_belief(const hmp_series_window *window, double *belief);
