// A piece's factor is clutter + (birth + Σ links in) × (death + Σ links out), where a link stands for the odds that its
// other end sends. So each message is a ratio of two such sums.
//
// Nearly all links are unlikely, and settle at once. So between sweeps over them all, the likely ones are swept alone.

#include "solve/matching.h"

#include "base/kernel.h"

#include <math.h>

enum { MOST_ROUNDS = 200, MOST_ROUNDS_ALONE = 25, LARGEST_LOG = 200 };
static const double tolerance = 1e-3, least_likely = 1e-3;

typedef struct {
    double clutter, birth, death;
    double in, out;             // with birth and death
    double fixed_in, fixed_out; // the share of those that is not being swept
    double against;             // clutter over one of those, as it was before this sweep
    bool is_swept;
} node;

// The link's weight times the odds from each of its ends.
typedef struct {
    double weight, forward, backward;
} edge;

typedef struct {
    const hmp_matching *matching;
    node *nodes;
    edge *edges;
    size_t *swept, count;       // links
    hmp_index *ends, end_count; // the pieces that they join
    int64_t messages;
} sweeper;

static double bounded_exp(double log_weight) { return exp(fmax(-LARGEST_LOG, fmin(log_weight, LARGEST_LOG))); }

// Updates the messages one way, and the sums that they go into, which no other message of this way uses. Returns the
// largest change in a link's probability.
HMP_INLINE double sweep(const sweeper *self, bool is_forward) {
    const hmp_matching *matching = self->matching;
    node *nodes = self->nodes;
    for (const hmp_index *end = self->ends; end < self->ends + self->end_count; end++) {
        node *at = &nodes[*end];
        at->against = at->clutter / (is_forward ? at->in : at->out);
        *(is_forward ? &at->in : &at->out) = is_forward ? at->fixed_in : at->fixed_out;
    }
    double change = 0;
    for (const size_t *e = self->swept; e < self->swept + self->count; e++) {
        hmp_match_link *link = &matching->links[*e];
        node *from = &nodes[link->from], *to = &nodes[link->to];
        edge *at = &self->edges[*e];
        const double rivals = is_forward ? from->against + HMP_MAX(from->out - at->backward, from->death)
                                         : to->against + HMP_MAX(to->in - at->forward, to->birth);
        const double other = is_forward ? at->backward : at->forward, probability = other / (other + rivals);
        if (is_forward)
            to->in += at->forward = at->weight / rivals;
        else
            from->out += at->backward = at->weight / rivals;
        change = HMP_MAX(change, fabs(probability - link->probability));
        link->probability = probability;
    }
    return change;
}

static double run_round(sweeper *self) {
    self->messages += 2 * (int64_t)self->count;
    sweep(self, true);
    return sweep(self, false);
}

static void choose_links(sweeper *self, double least_probability) {
    const hmp_matching *matching = self->matching;
    for (node *at = self->nodes; at < self->nodes + matching->piece_count; at++) {
        at->fixed_in = at->birth;
        at->fixed_out = at->death;
        at->is_swept = false;
    }
    self->count = 0;
    for (size_t e = 0; e < matching->link_count; e++) {
        const hmp_match_link *link = &matching->links[e];
        if (least_probability == 0 || link->probability >= least_probability) {
            self->swept[self->count++] = e;
            self->nodes[link->from].is_swept = self->nodes[link->to].is_swept = true;
        } else {
            self->nodes[link->to].fixed_in += self->edges[e].forward;
            self->nodes[link->from].fixed_out += self->edges[e].backward;
        }
    }
    self->end_count = 0;
    for (hmp_index p = 0; p < matching->piece_count; p++)
        if (self->nodes[p].is_swept) self->ends[self->end_count++] = p;
}

static void settle(sweeper *self) {
    choose_links(self, 0);
    run_round(self);
    for (int rounds = 2; run_round(self) > tolerance && rounds < MOST_ROUNDS; rounds++) {
        choose_links(self, least_likely);
        for (int alone = 0; alone < MOST_ROUNDS_ALONE && run_round(self) > tolerance; alone++) rounds++;
        choose_links(self, 0);
    }
}

int64_t hmp_match(const hmp_matching *matching, hmp_arena *scratch) {
    node *nodes = HMP_NEW(scratch, node, matching->piece_count);
    edge *edges = HMP_NEW(scratch, edge, matching->link_count);
    for (hmp_index p = 0; p < matching->piece_count; p++) {
        const hmp_match_piece *piece = &matching->pieces[p];
        nodes[p] = (node){bounded_exp(-piece->worth), bounded_exp(piece->birth), bounded_exp(piece->death)};
        nodes[p].in = nodes[p].birth;
        nodes[p].out = nodes[p].death;
    }
    for (size_t e = 0; e < matching->link_count; e++) {
        double weight = bounded_exp(matching->links[e].weight);
        edges[e] = (edge){weight, weight, weight};
        matching->links[e].probability = 0;
        nodes[matching->links[e].to].in += weight;
        nodes[matching->links[e].from].out += weight;
    }
    sweeper self = {matching, nodes, edges, HMP_NEW(scratch, size_t, matching->link_count),
                    .ends = HMP_NEW(scratch, hmp_index, matching->piece_count)};
    settle(&self);
    for (hmp_index p = 0; p < matching->piece_count; p++)
        matching->pieces[p].probability = 1 / (1 + nodes[p].clutter / nodes[p].in / nodes[p].out);
    return self.messages;
}
