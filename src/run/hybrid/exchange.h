// Messages of any type between parts. A tangle that reaches a port tells the neighbour what it believes there, as a
// mixture or as particles, and the neighbour passes on whatever that changes.
#pragma once

#include "run/hybrid/untangling.h"

// Collective over a settled stage's team. Leaves each part with its ports and what they have heard, and corrects its
// evidence for that. It does nothing if it was done before a checkpoint, or in decoding: its messages are sums.
bool hmp_exchange_messages(hmp_untangler *untangler, hmp_stage *stage, hmp_error *error);
