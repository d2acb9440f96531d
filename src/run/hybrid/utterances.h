// What a part has to say to its neighbours.
#pragma once

#include "run/hybrid/untangling.h"

// What a piece says at one of its ports, when it hears only the others.
typedef struct {
    hmp_density message; // a constant if no tangle reaches the port, so that the Gaussian stage has said it all
    bool is_whole;       // the piece was promoted whole
    bool is_final;       // nothing that the other ports might hear would change it
    bool is_sketch;      // it has the modes, but has not heard the evidence far from the port
} hmp_utterance;

// The message is in `arena`. It leaves the part as it was. A sketch is quick, and is to be followed by a call that may
// not sketch.
bool hmp_find_message(hmp_untangler *untangler, hmp_staged *staged, const hmp_port *port, bool may_sketch,
                      hmp_utterance *found, hmp_arena *arena, hmp_error *error);
