// Reads a job's files in turn, and then compares the names of their agents.

#include "io/tracking/job_inputs.h"

#include "io/text/utf8.h"
#include "io/tracking/columns.h"
#include "io/tracking/mrclam.h"
#include "io/tracking/similar_names.h"

// What --columns says of the agent. It has no text if that is nothing.
static hmp_field agent_wish(const hmp_reading_hints *hints) {
    hmp_column_wishes wishes;
    const bool is_read = hmp_parse_column_wishes(hints->columns, &wishes, &(hmp_error){0});
    return is_read ? wishes.slots[HMP_ROLE_AGENT].column : (hmp_field){0};
}

// A file with no agent column names its agent, and ann/walk.csv may or may not be the same agent as bob/walk.csv.
static bool check_namesakes(const hmp_job *job, hmp_arena *arena, hmp_error *error) {
    hmp_names agents = {0};
    for (int i = 0; i < job->scene.input_count; i++) {
        const hmp_input *input = &job->scene.inputs[i];
        bool has_agents = input->agent || input->records.roles & HMP_ROLE_BIT(HMP_ROLE_AGENT);
        const hmp_field wish = agent_wish(&job->hints[i]);
        if (input->kind != &hmp_position_input || has_agents || (wish.text && hmp_field_is(wish, "none"))) continue;
        const char *name = hmp_agent_of_file(input->path, arena), *key = hmp_format(arena, "%d %s", input->entry, name);
        hmp_index known = agents.count;
        if (hmp_names_add_string(&agents, key) < known)
            hmp_fail(
                error, HMP_BAD_INPUT,
                "%s: with no agent column, this and an earlier file would both be the agent \"%s\"; rename one, or "
                "if that is right, say so with --columns agent=none",
                input->path, name);
    }
    hmp_names_free(&agents);
    return error->status == HMP_OK;
}

// Names in a column that the user has named are taken as they are.
static bool names_agent_column(const hmp_job *job) {
    for (int i = 0; i < job->scene.input_count; i++)
        if (agent_wish(&job->hints[i]).text) return true;
    return false;
}

static bool read_input(const hmp_team *team, hmp_job *job, int number, hmp_monitor *monitor, hmp_error *error) {
    hmp_input *input = &job->scene.inputs[number];
    const hmp_reading_hints *hints = &job->hints[number];
    if (!hmp_read_input(team, hints, input, monitor, error) ||
        (hints->barcodes && !hmp_read_barcodes(team, hints->barcodes, input, monitor, error)))
        return false;
    input->path = hmp_as_utf8(input->path, &job->arena); // from here on it is only a text for the result
    return true;
}

// The fixes come first, since they show what sort of times the other files should have.
bool hmp_read_job_inputs(const hmp_team *team, hmp_job *job, hmp_monitor *monitor, hmp_error *error) {
    hmp_scene *scene = &job->scene;
    const bool wants_details = hmp_may_adapt(scene);
    hmp_arena arena = {0};
    bool *is_read = HMP_ZEROED(&arena, bool, scene->input_count), has_dates = false, good = true;
    for (int turn = 0; turn < 2; turn++)
        for (int i = 0; good && i < scene->input_count; i++) {
            if (is_read[i] || (turn == 0 && scene->inputs[i].kind != &hmp_position_input)) continue;
            job->hints[i].wants_details = wants_details;
            job->hints[i].is_beside_dates = has_dates;
            good = is_read[i] = read_input(team, job, i, monitor, error);
            has_dates |= scene->inputs[i].records.time_style.calendar;
        }
    good = good && check_namesakes(job, &arena, error) &&
           (names_agent_column(job) || hmp_check_similar_names(team, scene->inputs, scene->input_count, error));
    hmp_arena_free(&arena);
    return good;
}
