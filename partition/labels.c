// Multilevel partitioning by label propagation.

#include "partition/labels.h"

#include "base/random.h"
#include "partition/blocks.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_LEVELS = 48,
    // METIS takes the coarsest graph on one rank. So that it stands out little among the others, that has only as many
    // vertices as this many parts, within these bounds.
    COARSEST_PARTS = 32,
    FEWEST_COARSEST = 1 << 12,
    MOST_COARSEST = 1 << 15,
    VERTICES_A_BLOCK = 128, // at least, or the blocks would be uneven
    HUB_DEGREE = 256,       // a hub has more neighbours than this, and than
    HUB_RATIO = 32,         // this many times the mean
    LONERS_A_CLUSTER = 8,
    SMOOTHING_PASSES = 4,
};

typedef struct {
    hmp_sliced_graph graph;
    bool *is_hub;
    int64_t *label; // of each vertex and ghost: its cluster on the way down, and then its block. HMP_NONE has no vote
} level;

typedef struct {
    const hmp_team *team;
    int64_t coarsest; // vertices
    int64_t heaviest; // a vertex with more work joins no other
    HMP_LIST(hmp_vote) votes;
    hmp_arena arena, scratch;
} cutter;

static uint64_t hash_of(const hmp_sliced_graph *graph, hmp_index vertex) {
    return hmp_scramble((uint64_t)(graph->vertices.first + vertex) ^ (uint64_t)graph->total << 24);
}

static level new_level(cutter *self, hmp_sliced_graph graph) {
    hmp_index count = graph.vertices.count;
    level made = {graph, HMP_NEW(&self->arena, bool, count), HMP_NEW(&self->arena, int64_t, graph.vertices.length)};
    int64_t mean_degree = hmp_sum(self->team, graph.start[count]) / HMP_MAX(graph.total, 1) + 1;
    for (hmp_index v = 0; v < count; v++)
        made.is_hub[v] = graph.start[v + 1] - graph.start[v] > HMP_MAX(HUB_DEGREE, HUB_RATIO * mean_degree);
    return made;
}

// The label with the most weight among a vertex's neighbours, or its own if they have none. `salt` decides ties.
static int64_t elect(cutter *self, const level *at, hmp_index vertex, uint64_t salt) {
    const hmp_sliced_graph *graph = &at->graph;
    int64_t start = graph->start[vertex], end = graph->start[vertex + 1], winner = at->label[vertex], agreeing = start;
    while (agreeing < end && at->label[graph->vertices.place[agreeing]] == winner) agreeing++;
    if (agreeing == end) return winner;

    HMP_RESERVE(self->votes, (size_t)(end - start));
    hmp_vote *votes = self->votes.items;
    size_t count = 0;
    for (int64_t edge = start; edge < end; edge++) {
        int64_t label = at->label[graph->vertices.place[edge]];
        if (label != HMP_NONE) votes[count++] = hmp_vote_for(label, graph->weight[edge]);
    }
    count = hmp_count_votes(votes, count);
    uint64_t best = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t score = (uint64_t)hmp_vote_weight(votes[i]) << 32 | hmp_scramble(salt + (uint64_t)votes[i]) >> 32;
        if (score > best) best = score, winner = hmp_vote_id(votes[i]);
    }
    return winner;
}

typedef enum {
    FOLLOWER, // joins a neighbour's cluster
    SEED,     // starts a cluster
    APART,    // is a cluster alone
    LONER,    // has no neighbour to join, and is put with other loners
} role;

// A seed has a lower hash than all its neighbours, so every follower has a way to one. In a dense graph that would make
// too few, so the lowest hashes of all are seeds too.
static role *cast_roles(cutter *self, level *at) {
    const hmp_sliced_graph *graph = &at->graph;
    int64_t *key = at->label, low_key = INT64_MAX / HMP_MAX(graph->total, 1) * (self->coarsest / 4);
    for (hmp_index v = 0; v < graph->vertices.count; v++)
        key[v] = at->is_hub[v] || graph->work[v] > self->heaviest ? HMP_NONE : (int64_t)(hash_of(graph, v) >> 1);
    hmp_lookup_fetch(&graph->vertices, key);
    role *roles = HMP_NEW(&self->scratch, role, graph->vertices.count);
    for (hmp_index v = 0; v < graph->vertices.count; v++) {
        uint64_t lowest = (uint64_t)HMP_NONE;
        for (int64_t edge = graph->start[v]; edge < graph->start[v + 1]; edge++)
            lowest = HMP_MIN(lowest, (uint64_t)key[graph->vertices.place[edge]]);
        role joined = key[v] <= HMP_MAX((int64_t)lowest, low_key) ? SEED : FOLLOWER;
        roles[v] = key[v] == HMP_NONE ? APART : lowest == (uint64_t)HMP_NONE ? LONER : joined;
    }
    return roles;
}

// Numbers the vertices of one role from `first`, so many to a number. Returns the next number.
static hmp_id number_role(const cutter *self, level *at, const role *roles, role wanted, hmp_id first) {
    int64_t count = 0, together = wanted == LONER ? LONERS_A_CLUSTER : 1;
    for (hmp_index v = 0; v < at->graph.vertices.count; v++) count += roles[v] == wanted;
    int64_t next = hmp_sum_below(self->team, count);
    for (hmp_index v = 0; v < at->graph.vertices.count; v++)
        if (roles[v] == wanted) at->label[v] = first + next++ / together;
    return first + (hmp_sum(self->team, count) + together - 1) / together;
}

static void spread_labels(cutter *self, level *at, const role *roles) {
    hmp_index *waiting = HMP_NEW(&self->scratch, hmp_index, at->graph.vertices.count), count = 0;
    for (hmp_index v = 0; v < at->graph.vertices.count; v++)
        if (roles[v] == FOLLOWER) waiting[count++] = v;
    int64_t *chosen = HMP_NEW(&self->scratch, int64_t, count);
    while (hmp_sum(self->team, count) > 0) {
        hmp_lookup_fetch(&at->graph.vertices, at->label);
        for (hmp_index i = 0; i < count; i++) chosen[i] = elect(self, at, waiting[i], hash_of(&at->graph, waiting[i]));
        hmp_index left = 0;
        for (hmp_index i = 0; i < count; i++) {
            at->label[waiting[i]] = chosen[i];
            if (chosen[i] == HMP_NONE) waiting[left++] = waiting[i];
        }
        count = left;
    }
}

// Labels each vertex with its cluster, and returns how many clusters there are.
static hmp_id cluster(cutter *self, level *at) {
    hmp_arena_reset(&self->scratch);
    const role *roles = cast_roles(self, at);
    for (hmp_index v = 0; v < at->graph.vertices.count; v++) at->label[v] = HMP_NONE;
    hmp_id count = number_role(self, at, roles, SEED, 0);
    spread_labels(self, at, roles);
    count = number_role(self, at, roles, APART, count);
    count = number_role(self, at, roles, LONER, count);
    hmp_lookup_fetch(&at->graph.vertices, at->label);
    return count;
}

static void add_clusters(const void *context, hmp_graph_builder *builder) {
    const level *at = context;
    const hmp_sliced_graph *graph = &at->graph;
    for (hmp_index v = 0; v < graph->vertices.count; v++) {
        int64_t work = graph->work[v];
        for (int64_t edge = graph->start[v]; edge < graph->start[v + 1]; edge++) {
            int64_t other = at->label[graph->vertices.place[edge]];
            if (other == at->label[v]) continue;
            hmp_add_edge(builder, at->label[v], other, graph->weight[edge], work);
            work = 0;
        }
        if (work) hmp_add_work(builder, at->label[v], work);
    }
}

// Cuts the blocks as finely as this level allows.
static bool divide(level *at, bool is_finest, hmp_part_blocks *blocks, hmp_error *error) {
    int64_t span = 1;
    while (!is_finest && span < blocks->span && blocks->part_count * (int64_t)VERTICES_A_BLOCK > span * at->graph.total)
        span *= 2;
    return span == blocks->span || hmp_divide_blocks(&at->graph, blocks, span, at->label, error);
}

// From labels that are clusters, to the blocks of those clusters.
static void inherit_blocks(cutter *self, level *at, const level *coarser) {
    hmp_arena_reset(&self->scratch);
    hmp_index count = at->graph.vertices.count;
    hmp_lookup clusters = hmp_lookup_new(self->team, coarser->graph.total, at->label, (size_t)count, &self->scratch);
    int64_t *part = HMP_NEW(&self->scratch, int64_t, clusters.length);
    memcpy(part, coarser->label, (size_t)clusters.count * sizeof *part);
    hmp_lookup_fetch(&clusters, part);
    for (hmp_index v = 0; v < count; v++) at->label[v] = part[clusters.place[v]];
}

// Only half the vertices choose at a time, or neighbours would swap labels for ever. Hubs have no say, or they would
// draw all their neighbours into one part.
static void smooth(cutter *self, level *at) {
    hmp_arena_reset(&self->scratch);
    hmp_index count = at->graph.vertices.count;
    int64_t *chosen = hmp_copy(&self->scratch, at->label, (size_t)count, sizeof *chosen);
    for (uint64_t pass = 0; pass < SMOOTHING_PASSES; pass++) {
        for (hmp_index v = 0; v < count; v++) at->label[v] = at->is_hub[v] ? HMP_NONE : chosen[v];
        hmp_lookup_fetch(&at->graph.vertices, at->label);
        for (hmp_index v = 0; v < count; v++) {
            uint64_t hash = hash_of(&at->graph, v);
            if ((hash >> pass / 2 ^ pass) & 1 && !at->is_hub[v]) chosen[v] = elect(self, at, v, hash + pass);
        }
    }
    memcpy(at->label, chosen, (size_t)count * sizeof *chosen);
}

bool hmp_cut_sliced_graph(hmp_sliced_graph *graph, int32_t part_count, hmp_arena *arena, hmp_label_cut *cut,
                          hmp_error *error) {
    hmp_index count = graph->vertices.count;
    cutter self = {graph->vertices.team,
                   HMP_MAX(HMP_MIN(COARSEST_PARTS * graph->total / part_count, MOST_COARSEST), FEWEST_COARSEST)};
    level levels[MOST_LEVELS] = {new_level(&self, *graph)}, *at = levels;
    for (hmp_index v = 0; v < count; v++) {
        if (at->is_hub[v]) graph->work[v] = 1;
        self.heaviest += graph->work[v];
    }
    self.heaviest = hmp_sum(self.team, self.heaviest) / (self.coarsest / 4);

    for (; at->graph.total > self.coarsest && at < levels + MOST_LEVELS - 1; at++) {
        hmp_id clusters = cluster(&self, at);
        at[1] = new_level(&self, hmp_build_sliced_graph(self.team, clusters, add_clusters, at, &self.arena));
    }
    hmp_part_blocks blocks = {part_count, 1};
    while (blocks.span < part_count) blocks.span *= 2;
    memset(at->label, 0, (size_t)at->graph.vertices.count * sizeof *at->label);
    bool done = divide(at, at == levels, &blocks, error);
    for (; done && at > levels; at--) {
        inherit_blocks(&self, at - 1, at);
        smooth(&self, at - 1);
        done = divide(at - 1, at - 1 == levels, &blocks, error);
    }
    *cut =
        (hmp_label_cut){HMP_NEW(arena, int32_t, count), hmp_copy(arena, levels->is_hub, (size_t)count, sizeof(bool))};
    for (hmp_index v = 0; done && v < count; v++) cut->part[v] = (int32_t)levels->label[v];
    free(self.votes.items);
    hmp_arena_free(&self.arena);
    hmp_arena_free(&self.scratch);
    return done;
}
