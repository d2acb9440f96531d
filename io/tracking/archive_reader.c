// Picks a format by the file's name, and names the agent of a file that has only one.

#include "io/tracking/archive_reader.h"

#include "io/files/file_names.h"
#include "io/text/utf8.h"
#include "io/tracking/archive_format.h"

extern const hmp_archive_format hmp_delimited_archive, hmp_gpx_archive;
static const hmp_archive_format *const formats[] = {&hmp_gpx_archive};

static const hmp_archive_format *format_of(const char *path) {
    for (size_t i = 0; i < HMP_COUNT(formats); i++)
        if (hmp_has_ending_unpacked(path, formats[i]->endings)) return formats[i];
    return &hmp_delimited_archive;
}

const char *hmp_agent_of_file(const char *path, hmp_arena *arena) {
    return hmp_composed(hmp_field_of(hmp_as_utf8(hmp_file_stem(path, arena), arena)), arena).text;
}

static void name_lone_agent(hmp_input *input) {
    hmp_records *records = &input->records;
    if (records->count == 0) return hmp_names_free(&records->names);
    const char *name = input->agent ? input->agent : hmp_agent_of_file(input->path, &records->arena);
    hmp_index lone = hmp_names_add_string(&records->names, name);
    for (size_t i = 0; lone > 0 && i < records->count; i++) records->agent[i] = lone;
}

bool hmp_read_input(const hmp_team *team, const hmp_reading_hints *hints, hmp_input *input, hmp_monitor *monitor,
                    hmp_error *error) {
    input->records = (hmp_records){.path = input->path, .spool = hints->spool};
    // It comes first, since rows that go to a spool cannot be renumbered.
    if (input->agent) hmp_names_add_string(&input->records.names, input->agent);
    hmp_archive archive = {team, hints, input, monitor, error, {&input->records}};
    bool good = format_of(input->path)->read(&archive);
    hmp_finish_records(&archive.rows);
    bool has_agents = input->records.roles & HMP_ROLE_BIT(HMP_ROLE_AGENT);
    if (good && has_agents && input->agent)
        good = hmp_fail(error, HMP_BAD_INPUT, "%s has a column of agents, so its entry takes no agent", input->path);
    if (good && !has_agents) name_lone_agent(input);
    if (!good) hmp_records_free(&input->records);
    return good;
}
