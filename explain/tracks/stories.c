// News takes the way on which it gains the least variance. A beacon passes none on.

#include "explain/tracks/stories.h"

#include <string.h>

// Silence holds two agents together far more loosely than a contact at the same range.
static const double looseness_of_silence = 100;
// A longer chain is told by so many links at each end.
enum { LINKS_TOLD = 3 };

static const hmp_clue *clue_at(const hmp_local_scene *local, hmp_factor_id id) {
    const hmp_index number = local->traced.clue_of[id.group][id.index];
    return number == HMP_NONE ? NULL : &local->clues[number];
}

// It is never zero, so that no way runs in a circle.
static double length_of(const hmp_local_scene *local, hmp_factor_id id) {
    const hmp_factors *group = &local->traced.part.graph.groups[id.group];
    const hmp_index *ends = group->variables + 2 * id.index;
    const hmp_clue *clue = clue_at(local, id);
    double length = 0;
    if (!clue)
        length = hmp_variance_along(&local->scene, &local->roster.agents[local->member_of[ends[0]]],
                                    local->time_of[ends[0]], local->time_of[ends[1]]);
    else if (clue->event)
        length = hmp_variance_across(&local->scene, clue->event);
    else
        length = looseness_of_silence * group->column[0][id.index] * group->column[0][id.index];
    return fmax(length, 1e-9);
}

// Forward and then backward, so that a whole track is crossed at once.
static bool shorten_routes(hmp_routes *routes, int g) {
    const hmp_local_scene *local = routes->local;
    const hmp_factors *group = &local->traced.part.graph.groups[g];
    bool has_shortened = false;
    for (hmp_index i = 0; i < 2 * group->count && group->arity == 2 && !group->answers; i++) {
        const hmp_factor_id id = {g, i < group->count ? i : 2 * group->count - 1 - i};
        for (int side = 0; side < 2; side++) {
            const hmp_index near = group->variables[2 * id.index + side], far = group->variables[2 * id.index + !side];
            if (routes->distance[near] >= routes->distance[far]) continue;
            if (routes->distance[near] > 0 && hmp_is_beacon(&local->roster.agents[local->member_of[near]])) continue;
            const double distance = routes->distance[near] + length_of(local, id);
            if (!(distance < routes->distance[far])) continue;
            routes->distance[far] = distance;
            routes->next[far] = id;
            has_shortened = true;
        }
    }
    return has_shortened;
}

hmp_routes hmp_find_routes(const hmp_local_scene *local, hmp_arena *arena) {
    const hmp_graph *graph = &local->traced.part.graph;
    const hmp_track_part *kept = local->traced.part.model;
    hmp_routes routes = {local, HMP_NEW(arena, double, graph->variable_count),
                         HMP_NEW(arena, hmp_factor_id, graph->variable_count)};
    for (hmp_index v = 0; v < graph->variable_count; v++) {
        routes.distance[v] = INFINITY;
        routes.next[v].group = HMP_NONE;
    }
    for (int i = 0; i < 2 && local->subject[i] != HMP_NONE; i++) routes.distance[kept->variable[local->subject[i]]] = 0;
    for (bool has_shortened = true; has_shortened;) {
        has_shortened = false;
        for (int g = 0; g < graph->group_count; g++) has_shortened |= shorten_routes(&routes, g);
    }
    return routes;
}

// A beacon that only hears from the subject is the far end of its row, however tight the way to it.
static double remoteness(const hmp_routes *routes, hmp_index variable) {
    const hmp_local_scene *local = routes->local;
    const bool is_dead_end =
        routes->distance[variable] > 0 && hmp_is_beacon(&local->roster.agents[local->member_of[variable]]);
    return is_dead_end ? INFINITY : routes->distance[variable];
}

// Of the variables of a clue's factors, the one with the tightest way to the subject.
static hmp_index nearest_variable(const hmp_routes *routes, hmp_index clue) {
    const hmp_traced_part *traced = &routes->local->traced;
    hmp_index nearest = HMP_NONE;
    for (int g = 0; g < traced->part.graph.group_count; g++) {
        const hmp_factors *group = &traced->part.graph.groups[g];
        for (hmp_index i = 0; i < group->count * group->arity; i++)
            if (traced->clue_of[g][i / group->arity] == clue &&
                (nearest == HMP_NONE || remoteness(routes, group->variables[i]) < remoteness(routes, nearest)))
                nearest = group->variables[i];
    }
    return nearest;
}

// "a fix", "an offset"...
static const char *noun_for(const hmp_local_scene *local, const hmp_clue *row) {
    const hmp_input_kind *kind = local->scene.inputs[row->event->input].kind;
    if (kind == &hmp_position_input) return "a fix";
    return hmp_format(local->topic->stored->browser->arena, "%s %s", strchr("aeiou", *kind->name) ? "an" : "a",
                      kind->name);
}

// What a clue says, told from the side of the member `near`.
static const char *clause_of(const hmp_local_scene *local, const hmp_clue *clue, hmp_index near) {
    const hmp_stored_tracks *stored = local->topic->stored;
    hmp_arena *arena = stored->browser->arena;
    const hmp_agent *agents = local->roster.agents;
    const char *name = agents[near].name, *time = hmp_spell_time(stored, clue->time);
    if (clue->sort == HMP_PRIOR_CLUE && agents[near].motion == HMP_MOTION_STATIC)
        return hmp_format(arena, "%s had a prior", name);
    if (clue->sort == HMP_PRIOR_CLUE) return hmp_format(arena, "%s had a prior at %s", name, time);
    if (clue->other == HMP_NONE && near != clue->agent)
        return hmp_format(arena, "a fix of %s at %s may be of %s", agents[clue->agent].name, time, name);
    if (clue->other == HMP_NONE) return hmp_format(arena, "%s had %s at %s", name, noun_for(local, clue), time);
    const char *other = agents[clue->agent + clue->other - near].name;
    if (clue->sort == HMP_SILENCE_CLUE && clue->until == clue->time)
        return hmp_format(arena, "%s did not meet %s at %s", name, other, time);
    if (clue->sort == HMP_SILENCE_CLUE)
        return hmp_format(arena, "%s did not meet %s at %d steps from %s to %s", name, other, clue->factors, time,
                          hmp_spell_time(stored, clue->until));
    const hmp_input_kind *kind = local->scene.inputs[clue->event->input].kind;
    const double *reading = clue->event->reading;
    if (kind == &hmp_proximity_input) return hmp_format(arena, "%s met %s at %s", name, other, time);
    if (kind == &hmp_range_input)
        return hmp_format(arena, "%s was %.4g m from %s at %s", name, reading[0], other, time);
    return hmp_format(arena, "%s had %s to %s at %s", name, noun_for(local, clue), other, time);
}

static void find_origin(const hmp_local_scene *local, const hmp_clue *clue, hmp_reason *reason) {
    const hmp_scene *scene = &local->scene;
    if (clue->event) {
        reason->file = scene->inputs[clue->event->input].path;
        reason->line = hmp_integer_in(&local->topic->stored->rows.line, clue->event->line);
        return;
    }
    const bool is_prior = clue->sort == HMP_PRIOR_CLUE;
    reason->file = "";
    reason->line = is_prior ? local->roster.agents[clue->agent].prior->line : 0;
    for (const hmp_input *input = scene->inputs + scene->input_count; input-- > scene->inputs;)
        if (is_prior ? input->kind == &hmp_agents_input : input->silence) reason->file = input->path;
}

// One agent of a chain, and the clue that ties it to the one before.
typedef struct {
    hmp_index member;
    const hmp_clue *link;
} hop;

// From a variable to the subject. A way that comes back to an agent is told without the detour. Returns the length.
static int find_chain(const hmp_routes *routes, hmp_index variable, hop *chain) {
    const hmp_local_scene *local = routes->local;
    int length = 1;
    chain[0] = (hop){local->member_of[variable]};
    for (hmp_factor_id id; (id = routes->next[variable]).group != HMP_NONE;) {
        const hmp_index *ends = hmp_scope_of(&local->traced.part.graph, id).variables;
        variable = ends[0] + ends[1] - variable;
        int place = 0;
        while (place < length && chain[place].member != local->member_of[variable]) place++;
        if (place == length) chain[place] = (hop){local->member_of[variable], clue_at(local, id)};
        length = place + 1;
    }
    // Only a doubtful identity ties two agents with no factor between them.
    if (isinf(routes->distance[variable])) chain[length++] = (hop){0};
    return length;
}

void hmp_tell_story(const hmp_routes *routes, hmp_index clue, hmp_reason *reason) {
    const hmp_local_scene *local = routes->local;
    hmp_arena *arena = local->topic->stored->browser->arena;
    const hmp_agent *agents = local->roster.agents;
    const hmp_clue *told = &local->clues[clue];
    hop *chain = HMP_NEW(arena, hop, local->roster.count + 1);
    const int length = find_chain(routes, nearest_variable(routes, clue), chain);
    const hmp_index source = told->other == HMP_NONE ? told->agent : told->agent + told->other - chain->member;
    const char *through = agents[chain->member].name;
    if (source != chain->member) through = hmp_format(arena, "%s > %s", agents[source].name, through);
    reason->story = reason->observation = clause_of(local, told, chain->member);
    for (const hop *at = chain + 1; at < chain + length; at++) {
        const char *name = agents[at->member].name;
        through = hmp_format(arena, "%s > %s", through, name);
        const bool is_skipped = length > 3 * LINKS_TOLD && at >= chain + LINKS_TOLD && at < chain + length - LINKS_TOLD;
        if (is_skipped && at > chain + LINKS_TOLD) continue;
        const char *clause = is_skipped ? hmp_format(arena, "so on for %d more links", length - 2 * LINKS_TOLD)
                             : at->link
                                 ? clause_of(local, at->link, at->member)
                                 : hmp_format(arena, "%s may be mistaken for %s", name, agents[at[-1].member].name);
        reason->story = hmp_format(arena, "%s, %s%s", clause, at == chain + 1 ? "and " : "", reason->story);
    }
    reason->through = length > 1 || source != chain->member ? through : "";
    find_origin(local, told, reason);
}
