// Why a result believes what it does. Each sort of result has a function that works this out from the result alone.
#pragma once

#include "io/results/result_browser.h"
#include "run/settings.h"

// What is to be explained. One of the first three is set.
typedef struct {
    const char *agent, *query, *variable;
    hmp_time time;        // of an agent or a query; HMP_NO_TIME leaves the choice to hmp
    const char *sequence; // of a model's variable, or NULL
    double step;          // likewise, or NaN
    int32_t count;        // the most reasons that are wanted
    double effort;        // how many times the usual work may be spent
} hmp_puzzle;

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

// The reasons come heaviest first. The explanation is to be freed whatever the outcome.
bool hmp_explain(const hmp_puzzle *puzzle, hmp_explanation *explanation);
void hmp_explanation_free(hmp_explanation *explanation);

// The rest is for the sorts of result, which may list their reasons in any order.

bool hmp_explain_tracks(const hmp_puzzle *puzzle, hmp_explanation *explanation);
bool hmp_explain_network(const hmp_puzzle *puzzle, hmp_explanation *explanation);
bool hmp_explain_series(const hmp_puzzle *puzzle, hmp_explanation *explanation);

// In nats. What is solved again is far from the result, if their beliefs differ by more.
#define HMP_FAR_MISMATCH 0.5

void hmp_add_note(hmp_explanation *explanation, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Fails, as bad input, with a message about the result.
bool hmp_cannot_explain(const hmp_browser *browser, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Enough decimals to show a tenth of this standard deviation.
int hmp_decimals_for(double sd);
// Sets the belief and its measures, for a discrete variable.
void hmp_describe_states(hmp_explanation *explanation, const char *name, const char *const *states,
                         const double *belief, size_t count);
// The KL divergence of one distribution over some states from another.
double hmp_table_divergence(const double *belief, const double *other, size_t count);

// A run on this rank alone, which says nothing and keeps no facts. It must not move, and ends with hmp_facts_free.
typedef struct {
    hmp_context context;
    hmp_monitor monitor;
    hmp_facts facts;
} hmp_quiet_run;

const hmp_context *hmp_start_quiet_run(hmp_quiet_run *run, hmp_settings settings);
