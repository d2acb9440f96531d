// A network and its evidence, kept in the result so that they can be solved again.
#pragma once

#include "io/results/result_browser.h"
#include "model/networks/network.h"
#include "run/settings.h"

// Collective. If there is evidence, writes the table `evidence` and those named `network_*`, unless the network is
// large. The fact `network` of the run says which it was.
void hmp_store_network(const hmp_context *context, const hmp_network *network, const hmp_question *question);

// Gives the question only its findings. The network is to be freed whatever the outcome.
bool hmp_recall_network(const hmp_browser *browser, hmp_network *network, hmp_question *question);
