// A belief with the observations behind it, and what every sort of result uses to fill that in.
#pragma once

#include "io/results/result_browser.h"
#include "run/settings.h"

// One observation's share in a belief.
typedef struct {
    double nats;           // the KL divergence of the belief from what it would be without this. It may be infinite
    const double *figures; // of the belief without it; NaN if nothing would be known
    const char *observation;
    const char *file;    // or the option that gave it
    int64_t line;        // 0 if there is none
    const char *through; // the agents or variables from the observation to the belief, or "" if it bears directly
    const char *story;   // all that as a clause: "ann met bob at 3, and bob had a fix at 2"
} hmp_reason;

// A number that describes a belief.
typedef struct {
    const char *name;
    int decimals;  // that are worth showing
    bool is_minor; // a table for the eye has no room for it
} hmp_measure;

// A zeroed one with a browser is empty, and the browser's arena holds its texts.
typedef struct {
    const hmp_browser *browser;
    const char *belief; // a sentence
    HMP_LIST(hmp_measure) measures;
    HMP_LIST(hmp_reason) reasons;
    HMP_LIST(const char *) notes; // sentences on what was approximated, deleted or held fixed
    bool is_exact;
    double unaccounted; // roughly, the nats that may be due to something that was not tried
    bool is_far;        // what was solved again does not give the belief
    bool lacks_cause;   // set by hmp_explain: the reasons are not to be taken for the main ones
} hmp_explanation;

void hmp_explanation_free(hmp_explanation *explanation);

// In nats, between the result's belief and the one that is solved again. Below the first they differ only by rounding.
// Above the second, what was solved again does not account for the belief.
#define HMP_EXACT_MATCH 1e-6
#define HMP_FAR_MISMATCH 0.5

void hmp_add_note(hmp_explanation *explanation, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Fails, as bad input, with a message about the result.
bool hmp_cannot_explain(const hmp_browser *browser, const char *format, ...) __attribute__((format(printf, 2, 3)));
// The decimals, from 0 to 6, that show this standard deviation to three figures.
int hmp_decimals_for(double sd);
// Sets the belief and its measures, for a discrete variable.
void hmp_describe_states(hmp_explanation *explanation, const char *name, const char *const *states,
                         const double *belief, size_t count);
// Likewise for a position. hmp_position_figures has its measures' values.
void hmp_describe_position(hmp_explanation *explanation, const char *subject, const double place[2], double sd,
                           bool is_geographic);
// The KL divergence of one distribution over some states from another.
double hmp_table_divergence(const double *belief, const double *other, size_t count);

// A run on this rank alone, which shows no notes and writes no result. It must not move.
typedef struct {
    hmp_context context;
    hmp_monitor monitor;
    hmp_facts facts;
} hmp_quiet_run;

const hmp_context *hmp_start_quiet_run(hmp_quiet_run *run, hmp_settings settings);
void hmp_end_quiet_run(hmp_quiet_run *run);
// Whether a solve that ended in `outcome` has beliefs, settled or not. If it has none, its failure goes in `error`.
bool hmp_has_beliefs(const hmp_error *outcome, hmp_error *error);
