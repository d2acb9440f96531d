// What the run itself left out, held fixed or approximated, near one belief.
#pragma once

#include "explain/explanation.h"
#include "explain/tracks/neighbourhood.h"

// `state` is the row of the topic's first agent in `tracks`.
void hmp_note_caveats(hmp_explanation *explanation, const hmp_topic *topic, const hmp_neighbourhood *near,
                      int64_t state);
