// What every method of discrete inference gives back, and how that becomes the tables of a result.
#pragma once

#include "model/networks/network.h"
#include "run/settings.h"

typedef struct {
    // For each state of each variable that this rank holds of the network, in order. Of a whole network only rank 0's
    // are read. Under a query, only those of the queried variables are. The most probable assignment is told by the
    // state with the largest number.
    const double *probability;
    const double *standard_error; // NULL on every rank, unless the method samples

    // The same on every rank.
    double log_weight; // log_evidence, or for an assignment log_map. NaN if the method has none
    bool is_exact;
    const char *method;    // that was used; NULL if it is the one that was asked for
    const char *unsettled; // NULL, or why the answer cannot be trusted: "loopy BP did not converge in 1000 rounds"

    hmp_arena arena; // for the arrays; the caller frees it
} hmp_answer;

// Collective, with the same outcome on every rank. It fills in a zeroed answer, and adds the facts of its own work
// (parts, rounds, variables, factors, edges_*, messages, bytes_sent...) to the run.
typedef bool hmp_method(const hmp_context *context, hmp_network *network, const hmp_question *question,
                        hmp_answer *answer, hmp_error *error);

// Collective. Writes the table `marginals` or `assignment`, and adds exact and log_evidence or log_map to the run.
void hmp_write_answer(const hmp_context *context, const hmp_network *network, const hmp_question *question,
                      const hmp_answer *answer);
