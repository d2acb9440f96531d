// The agents are the vertices of a sliced graph. An edge weighs the information that is expected to cross it, in nats.
// A listed observation counts as one, and a step of silence as the chance that the two would have been in range.

#include "partition/crowd_layout.h"

#include "model/scene/far_overlaps.h"
#include "model/scene/spread.h"
#include "partition/labels.h"
#include "partition/part_count.h"

#include <math.h>
#include <stdlib.h>

// A prior is taken to hold for this many steps, in which an agent strays by about two ranges. Contacts say the rest.
static const double lasting_steps = 100, stray = 2;
static const double vaguest = 10; // ranges. A prior that is wider says nothing of who is near
enum { STATE_COST = 4 };          // with its silence and its walls, in ends of observations of two

// From one id to another.
typedef struct {
    hmp_index from, to;
    int32_t weight;
} edge;

// This rank's share of the graph.
typedef struct {
    const hmp_team *team;
    const hmp_roster *roster;
    hmp_own_agents own;
    int64_t *cost; // of each agent
    HMP_LIST(edge) edges;
    hmp_arena scratch;
} crowd_graph;

// Returns their sum, which stops growing at far more than any job may have.
static int64_t weigh_agents(crowd_graph *self, const hmp_event_list *list) {
    const int64_t ample = INT64_MAX / 4 / STATE_COST / self->team->size;
    int64_t sum = 0;
    self->cost = HMP_ZEROED(&self->scratch, int64_t, self->roster->count);
    for (hmp_index a = 0; a < self->roster->count; a++) {
        if (a >= self->own.first && a < self->own.end)
            self->cost[a] =
                STATE_COST * HMP_MIN(hmp_grid_count(self->roster->scene, &self->roster->agents[a], INT64_MAX), ample);
        hmp_events events = hmp_events_of(list, a);
        for (const hmp_event *event = events.first; event < events.end; event++)
            self->cost[a] += event->other == HMP_NONE ? STATE_COST : 1;
        sum = HMP_MIN(sum + self->cost[a], STATE_COST * ample);
    }
    return sum;
}

// An observation and its echo make the two ends of an edge.
static void add_observed_edges(crowd_graph *self, const hmp_event_list *list) {
    HMP_LIST(hmp_vote) votes = {0};
    for (hmp_index a = 0; a < self->roster->count; a++) {
        hmp_events events = hmp_events_of(list, a);
        votes.count = 0;
        for (const hmp_event *event = events.first; event < events.end; event++)
            if (event->use != HMP_EVENT_BLANK && event->other != HMP_NONE)
                HMP_PUSH(votes, hmp_vote_for(hmp_agent_id(self->roster, event->other), 1));
        for (size_t i = 0, count = hmp_count_votes(votes.items, votes.count); i < count; i++)
            HMP_PUSH(self->edges, (edge){hmp_agent_id(self->roster, a), (hmp_index)hmp_vote_id(votes.items[i]),
                                         hmp_vote_weight(votes.items[i])});
    }
    free(votes.items);
}

typedef struct {
    hmp_layered_box reach;
    hmp_place centre;
    double variance;
    hmp_index id;
} whereabouts;

static hmp_boxed list_whereabouts(crowd_graph *self, double range) {
    whereabouts *known = HMP_NEW(&self->scratch, whereabouts, self->own.end - self->own.first);
    hmp_index count = 0;
    for (hmp_index a = self->own.first; a < self->own.end; a++) {
        const hmp_prior *prior = self->roster->agents[a].prior;
        if (!prior || isnan(prior->position[0]) || !(prior->sd < vaguest * range)) continue;
        double point[HMP_MAX_AXES], variance = prior->sd * prior->sd + stray * range * stray * range;
        hmp_point_in(hmp_space_of(self->roster, a), prior->position, point);
        hmp_place centre = {point[0], point[1]};
        known[count++] = (whereabouts){{0, hmp_box_around((hmp_segment){centre, centre}, sqrt(variance))},
                                       centre,
                                       variance,
                                       hmp_agent_id(self->roster, a)};
    }
    return (hmp_boxed){known, count, sizeof *known};
}

// Between agents whose priors are near, before there are any beliefs to find them by.
static void add_silent_edges(crowd_graph *self) {
    const hmp_scene *scene = self->roster->scene;
    double range = 0;
    for (const hmp_input *input = scene->inputs; input < scene->inputs + scene->input_count; input++)
        if (input->silence) range = fmax(range, input->range);
    hmp_boxed known = list_whereabouts(self, range);
    const hmp_index own_count = known.count;
    hmp_links pairs = {0};
    hmp_find_far_overlaps(self->team, &known, &pairs, &self->scratch);
    const whereabouts *all = known.items;
    for (size_t i = 0; i < pairs.count; i++) {
        const whereabouts *a = &all[pairs.items[i].a], *b = &all[pairs.items[i].b];
        double distance = hypot(a->centre.x - b->centre.x, a->centre.y - b->centre.y),
               twice = 2 * (a->variance + b->variance);
        int32_t weight = (int32_t)ceil(lasting_steps * (range * range / twice * exp(-distance * distance / twice)));
        HMP_PUSH(self->edges, (edge){a->id, b->id, weight});
        if (pairs.items[i].b < own_count) HMP_PUSH(self->edges, (edge){b->id, a->id, weight});
    }
    free(pairs.items);
}

static void add_share(const void *context, hmp_graph_builder *builder) {
    const crowd_graph *self = context;
    for (hmp_index a = 0; a < self->roster->count; a++)
        if (self->cost[a]) hmp_add_work(builder, hmp_agent_id(self->roster, a), self->cost[a]);
    for (size_t i = 0; i < self->edges.count; i++)
        hmp_add_edge(builder, self->edges.items[i].from, self->edges.items[i].to, self->edges.items[i].weight, 0);
}

// Sets the parts of the rank's own agents.
static bool cut_graph(crowd_graph *self, const hmp_event_list *list, hmp_layout *layout, hmp_error *error) {
    add_observed_edges(self, list);
    add_silent_edges(self);
    hmp_sliced_graph graph =
        hmp_build_sliced_graph(self->team, hmp_agent_total(self->roster), add_share, self, &self->scratch);
    hmp_label_cut cut;
    if (!hmp_cut_sliced_graph(&graph, layout->part_count, &self->scratch, &cut, error)) return false;
    for (hmp_index a = self->own.first; a < self->own.end; a++)
        layout->stretches[a].part = cut.part[a - self->own.first];
    return true;
}

static bool check_parts(crowd_graph *self, const hmp_layout *layout, hmp_error *error) {
    int64_t *work = HMP_ZEROED(&self->scratch, int64_t, layout->part_count);
    for (hmp_index a = 0; a < self->roster->count; a++) work[layout->stretches[a].part] += self->cost[a];
    self->team->reduce(self->team, work, (size_t)layout->part_count, HMP_SUM_INT64);
    for (hmp_index a = self->own.first; a < self->own.end; a++)
        if (!hmp_check_part_work(work[layout->stretches[a].part] / STATE_COST, self->roster->agents[a].name,
                                 "raise --parts; a crowd keeps a track in one part", error))
            break;
    return hmp_agree(self->team, error);
}

bool hmp_lay_out_crowd(const hmp_context *context, const hmp_roster *roster, const hmp_event_list *list,
                       hmp_arena *arena, hmp_layout *layout, hmp_error *error) {
    crowd_graph self = {context->team, roster, hmp_own_agents_of(context->team, roster)};
    *layout = hmp_uncut_layout(roster->count, arena);
    bool is_cut = hmp_count_track_parts(context, hmp_sum(self.team, weigh_agents(&self, list)) / STATE_COST,
                                        &layout->part_count, error) &&
                  (layout->part_count == 1 || cut_graph(&self, list, layout, error));
    if (is_cut) hmp_share_parts(self.team, roster, layout);
    is_cut = is_cut && check_parts(&self, layout, error);
    free(self.edges.items);
    hmp_arena_free(&self.scratch);
    return is_cut;
}
