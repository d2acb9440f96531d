// Finds the agents in all ranks' records, and checks their priors.

#include "model/scene/roster.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static int compare_agents(const void *a, const void *b) {
    return strverscmp(((const hmp_agent *)a)->name, ((const hmp_agent *)b)->name);
}

// The reader names a file's rows after the file if it has no agent column, which means something only for a sensor.
static bool names_agents(const hmp_input *input) {
    return input->kind->factor || input->records.roles & HMP_ROLE_BIT(HMP_ROLE_AGENT);
}

static void name_agents(const hmp_team *team, hmp_roster *roster, hmp_arena *arena) {
    const hmp_scene *scene = roster->scene;
    hmp_names all = {0};
    roster->number_of = HMP_NEW(arena, hmp_index *, scene->input_count);
    for (int i = 0; i < scene->input_count; i++) {
        const hmp_names *names = &scene->inputs[i].records.names;
        roster->number_of[i] = hmp_filled(arena, (size_t)names->count, HMP_NONE);
        for (hmp_index n = 0; n < names->count && names_agents(&scene->inputs[i]); n++)
            roster->number_of[i][n] = hmp_names_add(&all, hmp_name(names, n), hmp_name_length(names, n));
    }
    hmp_names_pool(&all, team);

    roster->count = all.count;
    roster->agents = HMP_NEW(arena, hmp_agent, all.count);
    const char *text = hmp_copy(arena, all.bytes.items, all.bytes.count, 1);
    hmp_motion motion = hmp_usual_motion(scene);
    for (hmp_index n = 0; n < all.count; n++) // `group` carries the old number through the sort
        roster->agents[n] =
            (hmp_agent){.name = text + (hmp_name(&all, n) - all.bytes.items), .motion = motion, .group = n};
    qsort(roster->agents, (size_t)all.count, sizeof *roster->agents, compare_agents);
    hmp_index *sorted_as = HMP_NEW(arena, hmp_index, all.count);
    for (hmp_index a = 0; a < all.count; a++) sorted_as[roster->agents[a].group] = a;
    for (int i = 0; i < scene->input_count; i++)
        for (hmp_index *number = roster->number_of[i], n = 0; n < scene->inputs[i].records.names.count; n++)
            if (number[n] != HMP_NONE) number[n] = sorted_as[number[n]];
    hmp_names_free(&all);
}

static double value_at(const hmp_records *records, hmp_role role, size_t row) {
    return records->value[role] ? records->value[role][row] : NAN;
}

static hmp_prior read_prior(const hmp_records *records, const hmp_index *number_of, size_t row) {
    double motion = value_at(records, HMP_ROLE_MOTION, row);
    return (hmp_prior){
        .agent = records->agent[row] == HMP_NONE ? HMP_NONE : number_of[records->agent[row]],
        .motion = isnan(motion) ? HMP_MOTION_UNSTATED : (hmp_motion)motion,
        .line = records->line[row],
        .time = records->time ? records->time[row] : HMP_NO_TIME,
        .position = {value_at(records, HMP_ROLE_X, row), value_at(records, HMP_ROLE_Y, row)},
        .sd = value_at(records, HMP_ROLE_SD, row),
        .velocity = {value_at(records, HMP_ROLE_VX, row), value_at(records, HMP_ROLE_VY, row)},
        .velocity_sd = value_at(records, HMP_ROLE_VELOCITY_SD, row),
        .priority = (float)fmax(value_at(records, HMP_ROLE_PRIORITY, row), 0),
        .has_detector = value_at(records, HMP_ROLE_DETECTOR, row) > 0,
    };
}

static const char *fault_in(const hmp_prior *prior, const hmp_roster *roster) {
    if (prior->agent == HMP_NONE) return "the agent is blank";
    const hmp_agent *agent = &roster->agents[prior->agent];
    bool has_position = !isnan(prior->position[0]), has_velocity = !isnan(prior->velocity_sd);
    bool moves = (prior->motion ? prior->motion : agent->motion) != HMP_MOTION_STATIC;
    if (agent->prior) return "this agent is listed twice";
    if (has_position == (bool)isnan(prior->position[1])) return "a position needs both coordinates";
    if (has_position && isnan(prior->sd)) return "a position needs an sd (0 pins it)";
    if (!isnan(prior->velocity[0]) != !isnan(prior->velocity[1])) return "a velocity needs both vx and vy";
    if (!isnan(prior->velocity[0]) && !has_velocity) return "a velocity needs a velocity_sd (0 pins it)";
    if (!isnan(prior->velocity[0]) && !has_position && hmp_is_geographic(&roster->space))
        return "a velocity on the Earth needs a position";
    if ((has_position || has_velocity) && moves && prior->time == HMP_NO_TIME)
        return "a moving agent's prior needs a time";
    return NULL;
}

static int compare_lines(const void *a, const void *b) {
    return HMP_COMPARE(((const hmp_prior *)a)->line, ((const hmp_prior *)b)->line);
}

static bool give_priors(const hmp_team *team, hmp_roster *roster, int input, hmp_arena *arena, hmp_error *error) {
    const hmp_records *records = &roster->scene->inputs[input].records;
    hmp_prior *mine = HMP_NEW(arena, hmp_prior, records->count);
    for (size_t row = 0; row < records->count; row++) mine[row] = read_prior(records, roster->number_of[input], row);
    size_t bytes = 0;
    hmp_prior *priors = team->gather(team, mine, records->count * sizeof *mine, arena, &bytes);
    qsort(priors, bytes / sizeof *priors, sizeof *priors, compare_lines);
    for (const hmp_prior *prior = priors; prior < priors + bytes / sizeof *priors; prior++) {
        const char *fault = fault_in(prior, roster);
        if (fault) return hmp_fail_at(error, records->path, prior->line, "%s", fault);
        roster->agents[prior->agent].prior = prior;
        if (prior->motion) roster->agents[prior->agent].motion = prior->motion;
    }
    return true;
}

static bool agree_on_coordinates(hmp_roster *roster, hmp_error *error) {
    const hmp_input *planar = NULL, *geographic = NULL;
    for (const hmp_input *input = roster->scene->inputs; input < roster->scene->inputs + roster->scene->input_count;
         input++) {
        if (input->records.geographic)
            geographic = input;
        else if (input->records.roles &
                 (HMP_ROLE_BIT(HMP_ROLE_X) | HMP_ROLE_BIT(HMP_ROLE_DX) | HMP_ROLE_BIT(HMP_ROLE_X1)))
            planar = input;
    }
    roster->space = (hmp_space){.kind = geographic ? HMP_ON_EARTH : HMP_ON_PLANE};
    return !planar || !geographic ||
           hmp_fail(error, HMP_BAD_INPUT,
                    "%s is in metres on a plane, but %s has longitudes and latitudes; a job uses one or the other",
                    planar->path, geographic->path);
}

// The sensors' spelling, and dates if any of them has dates. With no sensor, the other files'.
static hmp_time_style choose_time_style(const hmp_scene *scene) {
    hmp_time_style style = {.unit = HMP_SECOND};
    bool is_from_sensor = false;
    for (const hmp_input *input = scene->inputs; input < scene->inputs + scene->input_count; input++) {
        bool is_sensor = input->kind->factor != NULL;
        if (!(input->records.roles & HMP_ROLE_BIT(HMP_ROLE_TIME)) || is_sensor < is_from_sensor) continue;
        if (is_sensor > is_from_sensor || input->records.time_style.calendar) style = input->records.time_style;
        is_from_sensor = is_sensor;
    }
    return style;
}

static bool find_agent(const hmp_roster *roster, const hmp_query *query, const char *name, hmp_index *number,
                       hmp_error *error) {
    const hmp_agent *found =
        bsearch(&(hmp_agent){name}, roster->agents, (size_t)roster->count, sizeof *found, compare_agents);
    if (!found) return hmp_fail(error, HMP_BAD_INPUT, "%s: no file has an agent \"%s\"", query->origin, name);
    *number = (hmp_index)(found - roster->agents);
    return true;
}

static bool find_asked(hmp_roster *roster, hmp_arena *arena, hmp_error *error) {
    roster->asked = HMP_NEW(arena, hmp_link, roster->scene->query_count);
    for (int q = 0; q < roster->scene->query_count; q++) {
        const hmp_query *query = &roster->scene->queries[q];
        roster->asked[q].b = HMP_NONE;
        if (!find_agent(roster, query, query->agent, &roster->asked[q].a, error)) return false;
        if (query->other && !find_agent(roster, query, query->other, &roster->asked[q].b, error)) return false;
    }
    return true;
}

bool hmp_call_roster(const hmp_team *team, const hmp_scene *scene, hmp_arena *arena, hmp_roster *roster,
                     hmp_error *error) {
    *roster = (hmp_roster){.scene = scene, .time_style = choose_time_style(scene)};
    if (!agree_on_coordinates(roster, error)) return false;
    name_agents(team, roster, arena);
    for (int i = 0; i < scene->input_count; i++)
        if (scene->inputs[i].kind == &hmp_agents_input && !give_priors(team, roster, i, arena, error)) return false;
    return find_asked(roster, arena, error);
}
