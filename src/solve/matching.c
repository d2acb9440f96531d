// A piece's factor is clutter + (birth + Σ links in) × (death + Σ links out), where a link stands for the odds that its
// other end sends. So each message is a ratio of two such sums.

#include "solve/matching.h"

#include <math.h>

enum { MOST_ROUNDS = 200, LARGEST_LOG = 200 };
static const double tolerance = 1e-4;

typedef struct {
    double clutter, birth, death;
    double in, out; // with birth and death
} node;

// The link's weight times the odds from each of its ends.
typedef struct {
    double weight, forward, backward;
} edge;

static double bounded_exp(double log_weight) { return exp(fmax(-LARGEST_LOG, fmin(log_weight, LARGEST_LOG))); }

static void add_up(const hmp_matching *matching, node *nodes, const edge *edges) {
    for (node *at = nodes; at < nodes + matching->piece_count; at++) {
        at->in = at->birth;
        at->out = at->death;
    }
    for (size_t e = 0; e < matching->link_count; e++) {
        nodes[matching->links[e].to].in += edges[e].forward;
        nodes[matching->links[e].from].out += edges[e].backward;
    }
}

// Updates the messages one way, and returns the largest change in a link's probability.
static double sweep(const hmp_matching *matching, const node *nodes, edge *edges, bool is_forward) {
    double change = 0;
    for (size_t e = 0; e < matching->link_count; e++) {
        hmp_match_link *link = &matching->links[e];
        const node *from = &nodes[link->from], *to = &nodes[link->to];
        edge *at = &edges[e];
        if (is_forward)
            at->forward = at->weight / (from->clutter / from->in + fmax(from->out - at->backward, from->death));
        else
            at->backward = at->weight / (to->clutter / to->out + fmax(to->in - at->forward, to->birth));
        double odds = at->forward * at->backward / at->weight, probability = odds / (1 + odds);
        change = fmax(change, fabs(probability - link->probability));
        link->probability = probability;
    }
    return change;
}

int64_t hmp_match(const hmp_matching *matching, hmp_arena *scratch) {
    node *nodes = HMP_NEW(scratch, node, matching->piece_count);
    edge *edges = HMP_NEW(scratch, edge, matching->link_count);
    for (hmp_index p = 0; p < matching->piece_count; p++) {
        const hmp_match_piece *piece = &matching->pieces[p];
        nodes[p] = (node){bounded_exp(-piece->worth), bounded_exp(piece->birth), bounded_exp(piece->death)};
    }
    for (size_t e = 0; e < matching->link_count; e++) {
        double weight = bounded_exp(matching->links[e].weight);
        edges[e] = (edge){weight, weight, weight};
        matching->links[e].probability = 0;
    }
    int sweeps = 0;
    for (double change = 1; sweeps < 2 * MOST_ROUNDS && (change > tolerance || sweeps < 4); sweeps++) {
        add_up(matching, nodes, edges);
        change = sweep(matching, nodes, edges, sweeps % 2 == 0);
    }
    add_up(matching, nodes, edges);
    for (hmp_index p = 0; p < matching->piece_count; p++)
        matching->pieces[p].probability = 1 / (1 + nodes[p].clutter / nodes[p].in / nodes[p].out);
    return sweeps * (int64_t)matching->link_count;
}
