// One pass over each rank's events, and the reductions that follow.

#include "model/scene/survey.h"

#include "model/scene/spread.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// All are reduced by minimum, so the last time is kept as its negative. INT64_MAX stands for none.
typedef struct {
    hmp_time first, negative_last, first_evidence, first_fix;
} extent;

static void include(extent *times, hmp_time time, bool is_evidence, bool is_fix) {
    times->first = HMP_MIN(times->first, time);
    times->negative_last = HMP_MIN(times->negative_last, -time);
    if (is_evidence) times->first_evidence = HMP_MIN(times->first_evidence, time);
    if (is_fix) times->first_fix = HMP_MIN(times->first_fix, time);
}

struct hmp_surveyor {
    const hmp_roster *roster;
    hmp_survey survey;
    extent *times; // of each agent
    hmp_names links;
    hmp_arena scratch;
};

static extent survey_agent(hmp_events events, extent times, const hmp_scene *scene, hmp_survey *survey,
                           hmp_names *links) {
    for (const hmp_event *event = events.first; event < events.end; event++) {
        if (event->use == HMP_EVENT_BLANK) {
            survey->inputs[event->input].blanks++;
            continue;
        }
        bool is_observation = event->use == HMP_EVENT_OBSERVATION;
        include(&times, event->time, event->use != HMP_EVENT_REQUEST, is_observation && event->other == HMP_NONE);
        if (!is_observation) continue;
        survey->inputs[event->input].observations++;
        if (isnan(event->sd)) survey->unstated[scene->inputs[event->input].entry]++;
        hmp_link link = {HMP_MIN(event->agent, event->other), HMP_MAX(event->agent, event->other)};
        if (event->other != HMP_NONE) hmp_names_add(links, &link, sizeof link);
    }
    return times;
}

static void form_groups(const hmp_team *team, hmp_names *pairs, hmp_roster *roster, hmp_arena *arena) {
    if (!roster->spread) hmp_names_pool(pairs, team);
    hmp_link *links = HMP_NEW(arena, hmp_link, pairs->count);
    hmp_index *group = hmp_sets_new(roster->count, arena);
    for (hmp_index i = 0; i < pairs->count; i++) {
        memcpy(&links[i], hmp_name(pairs, i), sizeof *links);
        hmp_sets_join(group, links[i].a, links[i].b);
    }
    roster->links = links;
    roster->link_count = (size_t)pairs->count;
    roster->group_count = hmp_sets_number(group, roster->count);
    for (hmp_index a = 0; a < roster->count; a++) roster->agents[a].group = group[a];
}

static hmp_time or_none(hmp_time time) { return time == INT64_MAX ? HMP_NO_TIME : time; }

// A static agent's prior needs no time. It then holds from the agent's first state.
static void include_prior(const hmp_agent *agent, const hmp_scene *scene, extent *times) {
    const hmp_prior *prior = agent->prior;
    if (!prior) return;
    bool is_fix = !isnan(prior->position[0]);
    hmp_time time = prior->time;
    if (time == HMP_NO_TIME && is_fix) time = times->first != INT64_MAX ? times->first : scene->span[0];
    if (time == HMP_NO_TIME && is_fix) time = 0;
    if (time != HMP_NO_TIME) include(times, time, is_fix || !isnan(prior->velocity_sd), is_fix);
}

static hmp_time round_down(hmp_time time, hmp_time step) { return time - ((time % step) + step) % step; }

static void set_times(hmp_agent *agent, const hmp_scene *scene, extent times) {
    agent->first_evidence = or_none(times.first_evidence);
    agent->grid_start = agent->grid_end = agent->horizon = HMP_NO_TIME;
    agent->live_from = or_none(times.first);
    agent->live_until = times.first == INT64_MAX ? HMP_NO_TIME : -times.negative_last;
    if (agent->motion == HMP_MOTION_STATIC) return;
    bool has_span = scene->step && scene->span[0] != HMP_NO_TIME;
    if (!has_span && times.first == INT64_MAX) return;
    hmp_time start = has_span ? scene->span[0] : times.first, end = has_span ? scene->span[1] : -times.negative_last;
    if (has_span && -round_down(-start, scene->step) <= end) {
        agent->live_from = HMP_MIN(times.first, -round_down(-start, scene->step));
        agent->live_until = HMP_MAX(agent->live_until, round_down(end, scene->step));
    }
    if (scene->ahead) {
        hmp_time last = HMP_MAX(end, -times.negative_last);
        end = agent->horizon = last + HMP_MIN(scene->ahead, HMP_TIME_LIMIT - last);
    }
    if (!scene->step || -round_down(-start, scene->step) > end) return;
    agent->grid_start = -round_down(-start, scene->step);
    agent->grid_end = round_down(end, scene->step);
}

hmp_surveyor *hmp_start_survey(const hmp_roster *roster, hmp_arena *arena) {
    const hmp_scene *scene = roster->scene;
    hmp_surveyor *surveyor = HMP_NEW(arena, hmp_surveyor, 1);
    *surveyor = (hmp_surveyor){roster, {HMP_ZEROED(arena, hmp_input_counts, scene->input_count)}};
    hmp_survey *survey = &surveyor->survey;
    for (int i = 0; i < scene->input_count; i++)
        survey->entry_count = HMP_MAX(survey->entry_count, scene->inputs[i].entry + 1);
    survey->unstated = HMP_ZEROED(arena, int64_t, survey->entry_count);
    surveyor->times = HMP_NEW(&surveyor->scratch, extent, roster->count);
    for (hmp_index a = 0; a < roster->count; a++)
        surveyor->times[a] = (extent){INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};
    return surveyor;
}

void hmp_survey_more(hmp_surveyor *surveyor, const hmp_event_list *list) {
    for (hmp_index a = 0; a < surveyor->roster->count; a++)
        surveyor->times[a] = survey_agent(hmp_events_of(list, a), surveyor->times[a], surveyor->roster->scene,
                                          &surveyor->survey, &surveyor->links);
}

// Gives each agent the first fix of its group. A rank of a spread roster knows only pieces of the groups, so the ranks
// tell each other until none has news.
static void place_groups(const hmp_team *team, hmp_roster *roster, hmp_time *first_fix, hmp_arena *scratch) {
    hmp_time *of_group = HMP_NEW(scratch, hmp_time, roster->group_count);
    for (bool has_news = true; has_news;) {
        for (hmp_index group = 0; group < roster->group_count; group++) of_group[group] = INT64_MAX;
        for (hmp_index a = 0; a < roster->count; a++)
            of_group[roster->agents[a].group] = HMP_MIN(of_group[roster->agents[a].group], first_fix[a]);
        has_news = false;
        for (hmp_index a = 0; a < roster->count; a++) {
            has_news |= of_group[roster->agents[a].group] < first_fix[a];
            first_fix[a] = of_group[roster->agents[a].group];
        }
        has_news = roster->spread && hmp_largest_in_roster(roster, has_news);
        if (has_news) hmp_combine_by_agent(team, roster, first_fix, 1, HMP_MIN_INT64);
    }
    for (hmp_index a = 0; a < roster->count; a++) roster->agents[a].placed_from = or_none(first_fix[a]);
}

hmp_survey hmp_finish_survey(const hmp_team *team, hmp_surveyor *surveyor, hmp_roster *roster, hmp_arena *arena) {
    const hmp_scene *scene = roster->scene;
    hmp_survey survey = surveyor->survey;
    extent *times = surveyor->times;
    hmp_combine_by_agent(team, roster, (hmp_time *)times, sizeof(extent) / sizeof(hmp_time), HMP_MIN_INT64);
    team->reduce(team, survey.inputs, 2 * (size_t)scene->input_count, HMP_SUM_INT64);
    team->reduce(team, survey.unstated, (size_t)survey.entry_count, HMP_SUM_INT64);
    form_groups(team, &surveyor->links, roster, arena);

    hmp_time *first_fix = HMP_NEW(&surveyor->scratch, hmp_time, roster->count);
    for (hmp_index a = 0; a < roster->count; a++) {
        hmp_agent *agent = &roster->agents[a];
        include_prior(agent, scene, &times[a]);
        set_times(agent, scene, times[a]);
        first_fix[a] = times[a].first_fix;
    }
    place_groups(team, roster, first_fix, &surveyor->scratch);
    hmp_names_free(&surveyor->links);
    hmp_arena_free(&surveyor->scratch);
    return survey;
}

hmp_survey hmp_survey_events(const hmp_team *team, const hmp_event_list *list, hmp_roster *roster, hmp_arena *arena) {
    hmp_surveyor *surveyor = hmp_start_survey(roster, arena);
    hmp_survey_more(surveyor, list);
    return hmp_finish_survey(team, surveyor, roster, arena);
}

bool hmp_note_observations(hmp_monitor *monitor, const hmp_roster *roster, const hmp_survey *survey, hmp_error *error) {
    const hmp_scene *scene = roster->scene;
    int64_t observations = 0, blanks = 0;
    bool has_states = false;
    for (int i = 0; i < scene->input_count; i++) {
        observations += survey->inputs[i].observations;
        blanks += survey->inputs[i].blanks;
    }
    for (hmp_index a = 0; a < roster->count; a++) has_states |= roster->agents[a].first_evidence != HMP_NO_TIME;
    if (!hmp_largest_in_roster(roster, has_states))
        return hmp_fail(error, HMP_BAD_INPUT, "%s: no row has a position, so there is nothing to track",
                        scene->inputs[0].path);
    hmp_note(monitor, "found %" PRId64 " observation%s of %d agent%s", observations, hmp_plural(observations),
             hmp_agent_total(roster), hmp_plural(hmp_agent_total(roster)));
    if (blanks) hmp_note(monitor, "skipped %" PRId64 " row%s with no position", blanks, hmp_plural(blanks));
    return true;
}
