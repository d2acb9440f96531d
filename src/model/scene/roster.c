// Finds the agents in all ranks' records, and checks their priors.

#include "model/scene/roster.h"

#include "base/grouping.h"
#include "base/mail.h"
#include "model/scene/naming.h"
#include "model/scene/spread.h"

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

// Until a spread roster is relisted, it has only the rank's own agents, and all else goes by id.
static void name_agents(const hmp_team *team, hmp_roster *roster, hmp_spread *spread, hmp_arena *arena) {
    const hmp_scene *scene = roster->scene;
    hmp_names all = {0};
    roster->number_of = HMP_NEW(arena, hmp_index *, scene->input_count);
    for (int i = 0; i < scene->input_count; i++) {
        const hmp_names *names = &scene->inputs[i].records.names;
        roster->number_of[i] = hmp_filled(arena, (size_t)names->count, HMP_NONE);
        for (hmp_index n = 0; n < names->count && names_agents(&scene->inputs[i]); n++)
            roster->number_of[i][n] = hmp_names_add(&all, hmp_name(names, n), hmp_name_length(names, n));
    }
    hmp_naming naming = spread ? hmp_deal_names(team, &all, arena) : hmp_number_names(team, &all, arena);
    hmp_names_free(&all);
    for (int i = 0; i < scene->input_count; i++)
        for (hmp_index *number = roster->number_of[i], n = 0; n < scene->inputs[i].records.names.count; n++)
            if (number[n] != HMP_NONE) number[n] = naming.id[number[n]];

    roster->count = naming.count;
    roster->agents = HMP_NEW(arena, hmp_agent, naming.count);
    for (hmp_index a = 0; a < naming.count; a++)
        roster->agents[a] = (hmp_agent){naming.names[a], .motion = hmp_usual_motion(scene)};
    if (!spread) return;
    hmp_index *ids = HMP_NEW(arena, hmp_index, naming.count);
    for (hmp_index a = 0; a < naming.count; a++) ids[a] = naming.first + a;
    *spread = (hmp_spread){team, naming.total, ids};
    roster->spread = spread;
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

// Those of the agents that this rank lists, in the order of their lines.
static hmp_prior *fetch_priors(const hmp_team *team, const hmp_roster *roster, int input, hmp_arena *arena,
                               size_t *count) {
    const hmp_records *records = &roster->scene->inputs[input].records;
    hmp_mail mail = {0};
    HMP_LIST(hmp_prior) mine = {0};
    for (size_t row = 0; row < records->count; row++) {
        hmp_prior prior = read_prior(records, roster->number_of[input], row);
        if (roster->spread) {
            int rank = prior.agent == HMP_NONE ? 0 : hmp_share_owner(roster->spread->total, prior.agent, team->size);
            memcpy(hmp_mail_room(&mail, rank, sizeof prior), &prior, sizeof prior);
        } else {
            HMP_PUSH(mine, prior);
        }
    }
    hmp_prior *priors = roster->spread ? hmp_mail_collect(&mail, team, 1, arena, count)
                                       : team->gather(team, mine.items, mine.count * sizeof *priors, arena, count);
    free(mine.items);
    *count /= sizeof *priors;
    qsort(priors, *count, sizeof *priors, compare_lines);
    return priors;
}

// The fault that is reported is the first in the file, whichever rank finds it.
static bool give_priors(const hmp_team *team, hmp_roster *roster, int input, hmp_arena *arena, hmp_error *error) {
    size_t count = 0;
    hmp_prior *prior = fetch_priors(team, roster, input, arena, &count);
    const char *fault = NULL;
    for (const hmp_prior *end = prior + count; prior < end; prior++) {
        prior->agent = hmp_agent_with_id(roster, prior->agent);
        fault = fault_in(prior, roster);
        if (fault) break;
        roster->agents[prior->agent].prior = prior;
        if (prior->motion) roster->agents[prior->agent].motion = prior->motion;
    }
    int64_t first_line = -hmp_largest_in_roster(roster, fault ? -prior->line : -INT64_MAX);
    if (fault && prior->line == first_line)
        hmp_fail_at(error, roster->scene->inputs[input].records.path, prior->line, "%s", fault);
    return hmp_agree(team, error);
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

static bool find_agent(const hmp_roster *roster, const hmp_query *query, const char *name, hmp_index *id,
                       hmp_error *error) {
    const hmp_agent *found =
        bsearch(&(hmp_agent){name}, roster->agents, (size_t)roster->count, sizeof *found, compare_agents);
    *id = (hmp_index)hmp_largest_in_roster(
        roster, hmp_agent_id(roster, found ? (hmp_index)(found - roster->agents) : HMP_NONE));
    return *id != HMP_NONE || hmp_fail(error, HMP_BAD_INPUT, "%s: no file has an agent \"%s\"", query->origin, name);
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

static bool call(const hmp_team *team, hmp_roster *roster, hmp_spread *spread, hmp_arena *arena, hmp_error *error) {
    const hmp_scene *scene = roster->scene;
    roster->time_style = choose_time_style(scene);
    if (!agree_on_coordinates(roster, error)) return false;
    name_agents(team, roster, spread, arena);
    for (int i = 0; i < scene->input_count; i++)
        if (scene->inputs[i].kind == &hmp_agents_input && !give_priors(team, roster, i, arena, error)) return false;
    return find_asked(roster, arena, error);
}

bool hmp_call_roster(const hmp_team *team, const hmp_scene *scene, hmp_arena *arena, hmp_roster *roster,
                     hmp_error *error) {
    *roster = (hmp_roster){scene};
    return call(team, roster, NULL, arena, error);
}

// Lists the agents that this rank's records name.
static hmp_roster list_named(const hmp_roster *own, hmp_arena *arena) {
    const hmp_scene *scene = own->scene;
    HMP_LIST(hmp_index) ids = {0};
    for (int i = 0; i < scene->input_count; i++)
        for (hmp_index n = 0; n < scene->inputs[i].records.names.count; n++) HMP_PUSH(ids, own->number_of[i][n]);
    hmp_roster roster = hmp_relist_agents(own, ids.items, ids.count, arena);
    free(ids.items);
    roster.number_of = own->number_of;
    for (int i = 0; i < scene->input_count; i++)
        for (hmp_index n = 0; n < scene->inputs[i].records.names.count; n++)
            roster.number_of[i][n] = hmp_agent_with_id(&roster, roster.number_of[i][n]);
    return roster;
}

bool hmp_call_spread_roster(const hmp_team *team, const hmp_scene *scene, hmp_arena *arena, hmp_roster *roster,
                            hmp_error *error) {
    hmp_roster own = {scene};
    hmp_spread spread;
    if (!call(team, &own, &spread, arena, error)) return false;
    spread.asked = own.asked;
    *roster = list_named(&own, arena);
    return true;
}

void hmp_join_inseparable(const hmp_roster *roster, hmp_index *sets) {
    for (const hmp_link *asked = roster->asked; asked < roster->asked + roster->scene->query_count; asked++)
        if (asked->b != HMP_NONE) hmp_sets_join(sets, asked->a, asked->b);
    const bool is_entangled = hmp_is_entangled(roster->scene);
    for (hmp_index a = 1; a < roster->count && is_entangled; a++) hmp_sets_join(sets, 0, a);
}
