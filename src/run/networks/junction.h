// Exact inference on a network that every rank holds whole.
#pragma once

#include "graph/beliefs.h"
#include "model/networks/conditioned.h"
#include "plan/search.h"
#include "run/networks/answer.h"

// A network on its way to an answer.
typedef struct {
    const hmp_context *context;
    const hmp_question *question;
    hmp_conditioned model;
    hmp_ordering ordering; // the best that was found for the model's graph
    hmp_arena arena;
} hmp_inquiry;

// What hmp allows itself when it has the choice. It depends on --cluster-limit alone, never on the machine.
bool hmp_is_affordable(hmp_cost cost, const hmp_settings *settings);

// Conditions the network and searches for an order. The caller frees the inquiry's arena, whatever the outcome.
bool hmp_open_inquiry(const hmp_context *context, const hmp_network *network, const hmp_question *question,
                      hmp_inquiry *inquiry, hmp_error *error);

// Fills in the answer from the beliefs of the model's graph, or fails if its log weight is minus infinity.
bool hmp_conclude(const hmp_inquiry *inquiry, const hmp_beliefs *beliefs, double log_weight, hmp_answer *answer,
                  hmp_error *error);

// Collective, like an hmp_method.
typedef bool hmp_inquiry_method(hmp_inquiry *inquiry, hmp_answer *answer, hmp_error *error);

// Both passes over the cluster tree, whose branches go to the parts.
hmp_inquiry_method hmp_solve_junction_tree;
