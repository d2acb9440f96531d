// What a scene needs beyond its roster when its factors are not all linear and Gaussian. Every rank has the same.
#pragma once

#include "factor/inside.h"
#include "factor/walls.h"
#include "model/scene/events.h"

typedef struct {
    const double (*walls)[4];
    size_t wall_count;
    const hmp_wall_map *map; // NULL if there are none

    const hmp_polygon *polygons; // of each query

    // Where a report may be of anyone, a flat prior has no answer: an agent could as well be nowhere near any report.
    // So an agent with no prior gets this one, which covers all the positions. Otherwise sd is 0.
    struct {
        double centre[HMP_MAX_AXES], sd;
    } area;

    bool is_crowd; // its silence is not listed, and its tracks are not cut in time
} hmp_hybrid_scene;

// Collective. Comes before hmp_list_events, which frees the records.
bool hmp_start_hybrid_scene(const hmp_team *team, hmp_roster *roster, hmp_arena *arena, hmp_hybrid_scene *hybrid,
                            hmp_error *error);
// Collective. Comes after the survey. Also puts a geographic roster on charts, and gives its agents borrowed times.
void hmp_finish_hybrid_scene(const hmp_team *team, const hmp_event_list *list, hmp_roster *roster, hmp_arena *arena,
                             hmp_hybrid_scene *hybrid);

static inline bool hmp_makes_choices(const hmp_input *input) {
    return input->outliers.probability > 0 || input->wrong_identity > 0;
}

// Whether the input has silence, at a range that no earlier one has.
static inline bool hmp_adds_silence(const hmp_scene *scene, int input) {
    for (int i = 0; i < input; i++)
        if (scene->inputs[i].silence && scene->inputs[i].range == scene->inputs[input].range) return false;
    return scene->inputs[input].silence;
}

static inline bool hmp_is_contact(const hmp_scene *scene, const hmp_event *event, double range) {
    return scene->inputs[event->input].kind == &hmp_proximity_input && event->reading[0] == range;
}

// Moves `other`, from HMP_NONE, through the agents that a report of uncertain identity might really be of.
static inline bool hmp_next_suspect(const hmp_roster *roster, const hmp_event *report, hmp_index *other) {
    while (++*other < roster->count)
        if (*other != report->agent && hmp_is_live(&roster->agents[*other], report->time)) return true;
    return false;
}
