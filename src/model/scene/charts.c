// Chooses charts, and draws polygons on them.

#include "model/scene/charts.h"

#include "model/scene/spread.h"

#include <math.h>

enum { MOST_PIECES = 64 };               // of one edge
static const double piece_degrees = 0.1; // a piece this long strays from its parallel by about 2 m

static hmp_index *join_agents(const hmp_roster *roster, hmp_arena *arena) {
    hmp_index *sets = hmp_sets_new(roster->count, arena);
    for (size_t i = 0; i < roster->link_count; i++) hmp_sets_join(sets, roster->links[i].a, roster->links[i].b);
    hmp_join_inseparable(roster, sets);
    return sets;
}

// Sums are in whole metres, so that they do not depend on the ranks.
static void add_place(int64_t sum[3], const double coordinates[2]) {
    double point[3];
    hmp_earth_point(coordinates[0], coordinates[1], point);
    for (int axis = 0; axis < 3; axis++) sum[axis] += (int64_t)point[axis];
}

void hmp_choose_charts(const hmp_team *team, const hmp_event_list *list, hmp_roster *roster) {
    hmp_arena scratch = {0};
    hmp_index *sets = join_agents(roster, &scratch);
    int64_t(*sums)[3] = hmp_allocate_zeroed(&scratch, (size_t)roster->count + 1, sizeof *sums);
    const hmp_own_agents own = hmp_own_agents_of(team, roster);
    for (hmp_index a = 0; a < roster->count; a++) {
        int64_t *sum = sums[hmp_sets_leader(sets, a)];
        const hmp_prior *prior = roster->agents[a].prior;
        if (a >= own.first && a < own.end && prior && !isnan(prior->position[0])) add_place(sum, prior->position);
        const hmp_events events = hmp_events_of(list, a);
        for (const hmp_event *event = events.first; event < events.end; event++)
            if (event->use == HMP_EVENT_OBSERVATION && event->other == HMP_NONE) add_place(sum, event->reading);
    }
    team->reduce(team, sums, 3 * (size_t)(roster->spread ? 1 : roster->count), HMP_SUM_INT64);
    for (hmp_index a = 0; a < roster->count && !roster->spread; a++) {
        const int64_t *sum = sums[hmp_sets_leader(sets, a)];
        if (roster->charts[a].kind != HMP_ON_CHART && (sum[0] || sum[1] || sum[2]))
            roster->charts[a] = hmp_chart_at((double[]){(double)sum[0], (double)sum[1], (double)sum[2]});
    }
    roster->space = hmp_chart_at((double[]){1, 0, 0});              // for the agents that nothing places
    if (roster->spread && (sums[0][0] || sums[0][1] || sums[0][2])) // its agents are one set
        roster->space = hmp_chart_at((double[]){(double)sums[0][0], (double)sums[0][1], (double)sums[0][2]});
    hmp_arena_free(&scratch);
}

hmp_polygon hmp_polygon_in(const hmp_space *space, const hmp_query *query, hmp_arena *arena) {
    const size_t most = hmp_is_geographic(space) ? MOST_PIECES : 1;
    double(*corners)[2] = hmp_allocate(arena, query->corner_count * most, sizeof *corners);
    size_t count = 0;
    for (size_t i = 0; i < query->corner_count; i++) {
        const double *from = query->corners[i], *to = query->corners[(i + 1) % query->corner_count];
        const double east = remainder(to[0] - from[0], 360), north = to[1] - from[1];
        const int pieces = (int)fmin(1 + hypot(east, north) / piece_degrees, (double)most);
        for (int piece = 0; piece < pieces; piece++, count++) {
            double point[HMP_MAX_AXES];
            hmp_point_in(space, (double[]){from[0] + east * piece / pieces, from[1] + north * piece / pieces}, point);
            corners[count][0] = point[0];
            corners[count][1] = point[1];
        }
    }
    return (hmp_polygon){count, (const double(*)[2])corners};
}
