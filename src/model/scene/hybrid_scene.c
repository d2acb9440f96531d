// Walls, polygons, and the area that the positions cover.

#include "model/scene/hybrid_scene.h"

#include "model/scene/borrowed_times.h"
#include "model/scene/charts.h"

#include <math.h>
#include <stdlib.h>

bool hmp_start_hybrid_scene(const hmp_team *team, hmp_roster *roster, hmp_arena *arena, hmp_hybrid_scene *hybrid,
                            hmp_error *error) {
    const hmp_scene *scene = roster->scene;
    if (hmp_is_geographic(&roster->space)) roster->charts = HMP_ZEROED(arena, hmp_space, roster->count);
    HMP_LIST(double) ends = {0};
    for (const hmp_input *input = scene->inputs; input < scene->inputs + scene->input_count; input++)
        for (size_t row = 0; input->kind == &hmp_map_input && row < input->records.count; row++)
            for (int role = HMP_ROLE_X1; role <= HMP_ROLE_Y2; role++) {
                HMP_PUSH(ends, input->records.value[role][row]);
                if (isnan(input->records.value[role][row]))
                    hmp_fail_at(error, input->path, input->records.line[row], "a wall needs both its ends");
            }
    size_t bytes = 0;
    hmp_arena scratch = {0};
    const double(*walls)[4] = team->gather(team, ends.items, ends.count * sizeof(double), &scratch, &bytes);
    free(ends.items);
    bool is_sound = hmp_agree(team, error);
    *hybrid = (hmp_hybrid_scene){0};
    if (is_sound && bytes) {
        hybrid->map = hmp_new_wall_map(walls, bytes / sizeof *walls, arena);
        hybrid->walls = (const double(*)[4])hmp_walls_of(hybrid->map, &hybrid->wall_count);
    }
    hmp_arena_free(&scratch);
    return is_sound;
}

typedef struct {
    double highest[HMP_MAX_AXES], negative_lowest[HMP_MAX_AXES];
} cloud;

static void include(cloud *points, const hmp_space *space, const double coordinates[2]) {
    double point[HMP_MAX_AXES];
    hmp_point_in(space, coordinates, point);
    for (int axis = 0; axis < HMP_MAX_AXES; axis++) {
        points->highest[axis] = fmax(points->highest[axis], point[axis]);
        points->negative_lowest[axis] = fmax(points->negative_lowest[axis], -point[axis]);
    }
}

// Wrong identities put every agent in one space.
static cloud all_positions(const hmp_team *team, const hmp_event_list *list, const hmp_roster *roster) {
    const hmp_space *space = hmp_space_of(roster, 0);
    cloud points = {{-INFINITY, -INFINITY, -INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    for (const hmp_event *event = list->events; event < list->events + list->start[roster->count]; event++)
        if (event->use == HMP_EVENT_OBSERVATION && event->other == HMP_NONE) include(&points, space, event->reading);
    for (const hmp_agent *agent = roster->agents; agent < roster->agents + roster->count && team->rank == 0; agent++)
        if (agent->prior && !isnan(agent->prior->position[0])) include(&points, space, agent->prior->position);
    team->reduce(team, points.highest, HMP_MAX_AXES, HMP_MAX_DOUBLE);
    team->reduce(team, points.negative_lowest, HMP_MAX_AXES, HMP_MAX_DOUBLE);
    return points;
}

static void cover_positions(const cloud *points, hmp_roster *roster, hmp_hybrid_scene *hybrid) {
    hybrid->area.sd = 1;
    for (int axis = 0; axis < HMP_MAX_AXES; axis++) {
        hybrid->area.centre[axis] = (points->highest[axis] - points->negative_lowest[axis]) / 2;
        hybrid->area.sd = fmax(hybrid->area.sd, points->highest[axis] + points->negative_lowest[axis]);
    }
    for (hmp_agent *agent = roster->agents; agent < roster->agents + roster->count; agent++) {
        if (agent->first_evidence == HMP_NO_TIME) agent->first_evidence = agent->live_from;
        if (agent->placed_from == HMP_NO_TIME) agent->placed_from = agent->first_evidence;
    }
}

void hmp_finish_hybrid_scene(const hmp_team *team, const hmp_event_list *list, hmp_roster *roster, hmp_arena *arena,
                             hmp_hybrid_scene *hybrid) {
    const hmp_scene *scene = roster->scene;
    if (roster->charts) hmp_choose_charts(team, list, roster);
    if (hmp_has_wrong_identities(scene)) {
        cloud points = all_positions(team, list, roster);
        if (isfinite(points.highest[0])) cover_positions(&points, roster, hybrid);
    }
    hmp_polygon *polygons = HMP_NEW(arena, hmp_polygon, scene->query_count);
    for (int q = 0; q < scene->query_count; q++)
        polygons[q] = hmp_polygon_in(hmp_space_of(roster, roster->asked[q].a), &scene->queries[q], arena);
    hybrid->polygons = polygons;
    hmp_borrow_times(team, list, roster, arena);
}
