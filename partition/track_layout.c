// Crews are laid end to end by their work, and the line is divided evenly. A crew that fits in about one part stays
// whole. A larger one is cut into stretches, which are the vertices of the coarse graph that METIS divides.

#include "partition/track_layout.h"

#include "graph/subgraph.h"
#include "partition/metis_cut.h"
#include "partition/part_count.h"
#include "partition/stretches.h"
#include "run/hybrid/hybrid.h"

#include <stdlib.h>

enum {
    SHORTEST_STRETCH = 32,    // on average, unless --parts needs shorter
    SMALL_HYBRID_WORK = 2000, // cutting a crew with less would cost accuracy and gain nothing
    // No mixture crosses a cut through several agents at once. So a crew that tangles could hold is cut only if vast.
    SMALL_TEAM = 12,
    SMALL_TEAM_WORK = 500000,
};

typedef struct {
    const hmp_team *team;
    const hmp_roster *roster;
    const hmp_event_list *list;
    hmp_layout *layout;
    bool is_hybrid, may_tangle;
    hmp_crews crews;
    hmp_index *crew_of;           // each agent
    int32_t *first_part, *shares; // of each crew: its parts
    hmp_arena scratch;
} divider;

static bool is_pinned(const hmp_roster *roster, const hmp_link *link) {
    const hmp_agent *beacon = &roster->agents[roster->agents[link->a].motion == HMP_MOTION_STATIC ? link->a : link->b];
    return beacon->prior && beacon->prior->sd == 0;
}

// A static agent that moving ones see is one variable, which is cheap to share. But a filter can share none, and
// hybrid messages about it are exact only if it is pinned.
static void form_crews(divider *divide) {
    const hmp_roster *roster = divide->roster;
    divide->crew_of = hmp_sets_new(roster->count, &divide->scratch);
    for (const hmp_link *link = roster->links; link < roster->links + roster->link_count; link++) {
        bool is_beacon = (roster->agents[link->a].motion == HMP_MOTION_STATIC) !=
                         (roster->agents[link->b].motion == HMP_MOTION_STATIC);
        if (!is_beacon || roster->scene->filter || (divide->is_hybrid && !is_pinned(roster, link)))
            hmp_sets_join(divide->crew_of, link->a, link->b);
    }
    hmp_join_inseparable(roster, divide->crew_of);
    divide->crews.count = hmp_sets_number(divide->crew_of, roster->count);
    divide->crews.members = hmp_bucket(divide->crew_of, roster->count, divide->crews.count, &divide->scratch);
}

// Returns the total, or the most that an int64_t holds.
static int64_t weigh_crews(divider *divide) {
    int64_t *work = HMP_ZEROED(&divide->scratch, int64_t, divide->crews.count), total = 0;
    const int64_t ample = INT64_MAX / 4;
    for (hmp_index agent = 0; agent < divide->roster->count; agent++) {
        int64_t own = hmp_work_until(divide->team, divide->roster, divide->list, agent, INT64_MAX),
                *sum = &work[divide->crew_of[agent]];
        *sum = HMP_MIN(*sum + HMP_MIN(own, ample), ample);
    }
    divide->team->reduce(divide->team, work, (size_t)divide->crews.count, HMP_SUM_INT64);
    for (hmp_index crew = 0; crew < divide->crews.count; crew++) total = HMP_MIN(total + work[crew], ample);
    divide->crews.work = work;
    return total;
}

static int32_t slabs_for(const divider *divide, hmp_index crew) {
    int64_t members = divide->crews.members.start[crew + 1] - divide->crews.members.start[crew],
            parts = divide->shares[crew];
    int64_t roomy = divide->crews.work[crew] / (members * SHORTEST_STRETCH),
            needed = 2 * ((parts + members - 1) / members);
    return (int32_t)HMP_MIN(parts, HMP_MAX(roomy, needed));
}

// What couples a crew's agents may need them all in one part.
static bool *find_indivisible(divider *divide) {
    const hmp_roster *roster = divide->roster;
    bool *is_indivisible = HMP_NEW(&divide->scratch, bool, divide->crews.count);
    bool are_all = roster->scene->filter || hmp_is_entangled(roster->scene);
    for (hmp_index crew = 0; crew < divide->crews.count; crew++) {
        const hmp_index members = hmp_bucket_of(divide->crews.members, crew).count;
        const bool is_small_team = divide->may_tangle && members > 1 && members <= SMALL_TEAM;
        const int64_t least_cut = is_small_team ? SMALL_TEAM_WORK : SMALL_HYBRID_WORK;
        is_indivisible[crew] = are_all || (divide->is_hybrid && divide->crews.work[crew] < least_cut);
    }
    for (const hmp_link *asked = roster->asked; asked < roster->asked + roster->scene->query_count; asked++)
        if (asked->b != HMP_NONE) is_indivisible[divide->crew_of[asked->a]] = true;
    return is_indivisible;
}

static void share_out_parts(divider *divide, int64_t total) {
    hmp_index count = divide->crews.count;
    int32_t parts = divide->layout->part_count, *slabs = HMP_NEW(&divide->scratch, int32_t, count);
    divide->first_part = HMP_NEW(&divide->scratch, int32_t, count);
    divide->shares = HMP_NEW(&divide->scratch, int32_t, count);
    double per_work = (double)parts / (double)HMP_MAX(total, 1);
    const bool *is_indivisible = find_indivisible(divide);
    int64_t before = 0;
    for (hmp_index crew = 0; crew < count; before += divide->crews.work[crew++]) {
        double from = per_work * (double)before, to = per_work * (double)(before + divide->crews.work[crew]);
        bool stays_whole = to - from < 1.5 || is_indivisible[crew];
        divide->first_part[crew] = HMP_MIN((int32_t)(stays_whole ? (from + to) / 2 : from + 0.5), parts - 1);
        divide->shares[crew] = stays_whole ? 1 : HMP_MIN((int32_t)(to + 0.5), parts) - divide->first_part[crew];
        slabs[crew] = slabs_for(divide, crew);
    }
    divide->crews.slabs = slabs;
}

static int64_t *weigh_stretches(divider *divide) {
    const hmp_layout *layout = divide->layout;
    int64_t *work = HMP_NEW(&divide->scratch, int64_t, layout->stretch_count), before = 0;
    for (hmp_index s = 0; s < layout->stretch_count; s++) {
        const hmp_stretch *stretch = &layout->stretches[s];
        int64_t so_far = hmp_work_until(divide->team, divide->roster, divide->list, stretch->agent, stretch->until);
        work[s] = so_far - (stretch->after == HMP_NO_TIME ? 0 : before);
        before = so_far;
    }
    divide->team->reduce(divide->team, work, (size_t)layout->stretch_count, HMP_SUM_INT64);
    return work;
}

// All ranks' edges between the stretches of crews that are divided, weighted by the observations that tie them.
static hmp_coarse_edge *gather_ties(divider *divide, size_t *count) {
    const hmp_layout *layout = divide->layout;
    hmp_names pairs = {0};
    HMP_LIST(hmp_coarse_edge) edges = {0};
    for (hmp_index s = 0; s < layout->stretch_count && divide->roster->link_count; s++) {
        hmp_index agent = layout->stretches[s].agent, crew = divide->crew_of[agent];
        if (divide->shares[crew] == 1) continue;
        hmp_events events = hmp_events_in(&layout->stretches[s], hmp_events_of(divide->list, agent));
        for (const hmp_event *event = events.first; event < events.end; event++) {
            if (event->use != HMP_EVENT_OBSERVATION || event->other == HMP_NONE ||
                divide->crew_of[event->other] != crew)
                continue;
            hmp_index pair[] = {s, hmp_stretch_at(layout, event->other, event->time)};
            size_t number = (size_t)hmp_names_add(&pairs, pair, sizeof pair);
            if (number == edges.count) HMP_PUSH(edges, (hmp_coarse_edge){pair[0], pair[1], 0});
            edges.items[number].weight++;
        }
    }
    hmp_coarse_edge *all =
        divide->team->gather(divide->team, edges.items, edges.count * sizeof *all, &divide->scratch, count);
    *count /= sizeof *all;
    hmp_names_free(&pairs);
    free(edges.items);
    return all;
}

typedef struct {
    const int64_t *work; // of each stretch
    const hmp_coarse_edge *ties;
    hmp_buckets ties_of, stretches_of; // each crew
    hmp_index *vertex_of;              // each stretch, within its crew
} coarse_scene;

static bool divide_crew(divider *divide, const coarse_scene *coarse, hmp_index crew, hmp_error *error) {
    const hmp_index *stretches = coarse->stretches_of.items + coarse->stretches_of.start[crew];
    hmp_index count = coarse->stretches_of.start[crew + 1] - coarse->stretches_of.start[crew];
    const hmp_index *tie_start = coarse->ties_of.start + crew;
    hmp_arena mark = divide->scratch;
    int64_t *work = HMP_NEW(&divide->scratch, int64_t, count);
    hmp_coarse_graph graph = {count, work, 0,
                              HMP_NEW(&divide->scratch, hmp_coarse_edge, count + tie_start[1] - tie_start[0])};
    for (hmp_index v = 0; v < count; v++) {
        coarse->vertex_of[stretches[v]] = v;
        work[v] = coarse->work[stretches[v]];
        if (divide->layout->stretches[stretches[v]].after != HMP_NO_TIME)
            graph.edges[graph.edge_count++] = (hmp_coarse_edge){v - 1, v, 1};
    }
    for (hmp_index i = tie_start[0]; i < tie_start[1]; i++) {
        hmp_coarse_edge tie = coarse->ties[coarse->ties_of.items[i]];
        graph.edges[graph.edge_count++] =
            (hmp_coarse_edge){coarse->vertex_of[tie.a], coarse->vertex_of[tie.b], tie.weight};
    }
    int32_t *part_of = HMP_NEW(&divide->scratch, int32_t, count);
    if (!hmp_metis_cut(&graph, divide->shares[crew], part_of, error)) return false;
    for (hmp_index v = 0; v < count; v++) divide->layout->stretches[stretches[v]].part += part_of[v];
    hmp_arena_rewind(&divide->scratch, mark);
    return true;
}

static bool place_stretches(divider *divide, const int64_t *work, hmp_error *error) {
    hmp_layout *layout = divide->layout;
    hmp_arena *scratch = &divide->scratch;
    size_t tie_count = 0;
    coarse_scene coarse = {work, gather_ties(divide, &tie_count),
                           .vertex_of = HMP_NEW(scratch, hmp_index, layout->stretch_count)};
    hmp_index *crew_of = HMP_NEW(scratch, hmp_index, layout->stretch_count),
              *tie_crew = HMP_NEW(scratch, hmp_index, tie_count);
    for (hmp_index s = 0; s < layout->stretch_count; s++) {
        crew_of[s] = divide->crew_of[layout->stretches[s].agent];
        layout->stretches[s].part = divide->first_part[crew_of[s]];
    }
    for (size_t i = 0; i < tie_count; i++) tie_crew[i] = crew_of[coarse.ties[i].a];
    coarse.stretches_of = hmp_bucket(crew_of, layout->stretch_count, divide->crews.count, scratch);
    coarse.ties_of = hmp_bucket(tie_crew, (hmp_index)tie_count, divide->crews.count, scratch);
    for (hmp_index crew = 0; crew < divide->crews.count; crew++)
        if (divide->shares[crew] > 1 && !divide_crew(divide, &coarse, crew, error)) break;
    return hmp_agree(divide->team, error);
}

static bool check_parts(divider *divide, const int64_t *work, hmp_error *error) {
    const hmp_layout *layout = divide->layout;
    int64_t *part_work = HMP_ZEROED(&divide->scratch, int64_t, layout->part_count);
    const char *advice = divide->roster->scene->filter ? "a filter keeps a track in one part" : "raise --parts";
    for (hmp_index s = 0; s < layout->stretch_count; s++)
        if (!hmp_check_part_work(part_work[layout->stretches[s].part] += work[s],
                                 divide->roster->agents[layout->stretches[s].agent].name, advice, error))
            return false;
    return true;
}

// The parts of a crew that is cut all wait for each other. The rest come and go one at a time.
static int64_t work_held(const divider *divide) {
    int64_t cut = 0, largest_whole = 0;
    for (hmp_index crew = 0; crew < divide->crews.count; crew++)
        if (divide->shares[crew] > 1)
            cut += divide->crews.work[crew];
        else
            largest_whole = HMP_MAX(largest_whole, divide->crews.work[crew]);
    return HMP_MAX(cut / divide->team->size, largest_whole);
}

static bool divide_scene(divider *divide, const hmp_context *context, hmp_arena *arena, hmp_error *error) {
    form_crews(divide);
    int64_t total = weigh_crews(divide);
    if (!hmp_count_track_parts(context, total, &divide->layout->part_count, error)) return false;
    share_out_parts(divide, total);
    if (!hmp_check_held_work(context, work_held(divide), error)) return false;
    hmp_cut_stretches(divide->team, divide->roster, divide->list, &divide->crews, arena, divide->layout);
    const int64_t *work = weigh_stretches(divide);
    return place_stretches(divide, work, error) && check_parts(divide, work, error);
}

bool hmp_lay_out_tracks(const hmp_context *context, const hmp_roster *roster, const hmp_event_list *list,
                        hmp_arena *arena, hmp_layout *layout, hmp_error *error) {
    divider divide = {context->team,
                      roster,
                      list,
                      layout,
                      hmp_needs_hybrid(context, roster->scene),
                      hmp_promotes(&context->settings)};
    bool is_divided = divide_scene(&divide, context, arena, error);
    hmp_arena_free(&divide.scratch);
    return is_divided;
}
