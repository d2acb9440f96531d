// A port is a shared variable through which a piece hears the rest of the graph, apart from all its other ports. What
// is heard there is a message on that variable alone, so it can be of any type.
#pragma once

#include "base/checkpoint.h"
#include "solve/tangles/cutting.h"

typedef struct {
    hmp_index variable;
    bool is_linked;       // just one other part has the variable, and it is a port there too
    bool is_far_reaching; // the neighbour holds several modes throughout its piece, so they may go on through this one
    hmp_density gaussian; // what the other parts say in the Gaussian stage; a constant if that is nothing
    hmp_density heard;    // the same, until the neighbour sends better. Then it is a mixture
} hmp_port;

// Either all the variables that a piece shares are ports, or none is.
typedef struct {
    hmp_index count;
    hmp_port *items;
} hmp_ports;

static inline bool hmp_has_news(const hmp_port *port) { return port->heard.type == HMP_MIXTURE; }

// Adds a port for each variable of `others`, a factor of stored rows, if it is a product of one Gaussian on each.
void hmp_add_ports(hmp_ports *ports, const hmp_factors *others, const hmp_graph *graph, const hmp_beliefs *beliefs,
                   hmp_arena *arena);

// Writes `others` as one factor for each set of variables that it ties together, such as those at one end of a stretch,
// and returns how many. A solver that goes forward takes a factor only once it has come to all of its variables.
int hmp_separate_cuts(const hmp_factors *others, const hmp_graph *graph, const hmp_beliefs *beliefs, hmp_factors *cuts,
                      hmp_arena *arena);

// Gives a tangle what was heard, as a choice among the mixture's terms, and its stand-in the port's Gaussian.
// `moment` is the tangle's own, of the port's variable.
void hmp_attach_port(hmp_cut *cut, const hmp_port *port, hmp_index moment, hmp_arena *arena);

void hmp_keep_ports(hmp_ports *ports, hmp_loop *loop, int32_t part, hmp_arena *arena);
