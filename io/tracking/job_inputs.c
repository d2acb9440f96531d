// Reads a job's files in turn, and then compares the names of their agents.

#include "io/tracking/job_inputs.h"

#include "base/grouping.h"
#include "io/files/file_names.h"
#include "io/files/file_stamps.h"
#include "io/text/utf8.h"
#include "io/tracking/columns.h"
#include "io/tracking/mrclam.h"

#include <stdlib.h>
#include <string.h>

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
        const char *name = hmp_file_stem(input->path, arena), *key = hmp_format(arena, "%d %s", input->entry, name);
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

// The hashes of a name as it is, and with what a reader of it would overlook taken out.
typedef struct {
    int64_t exact, loose;
} spelling;

typedef HMP_LIST(spelling) spelling_list;

static spelling spelling_of(const char *name, hmp_arena *scratch) {
    hmp_arena_reset(scratch);
    return (spelling){(int64_t)(hmp_hash_text(name, 0) >> 2),
                      (int64_t)(hmp_hash_text(hmp_loosely(name, scratch), 0) >> 2)};
}

// Collective. Sends each to the rank that its loose hash picks.
static hmp_parcels deal(const hmp_team *team, const spelling_list *mine, hmp_arena *arena) {
    hmp_index *ranks = HMP_NEW(arena, hmp_index, mine->count);
    for (size_t i = 0; i < mine->count; i++) ranks[i] = (hmp_index)(mine->items[i].loose % team->size);
    const hmp_buckets by_rank = hmp_bucket(ranks, (hmp_index)mine->count, team->size, arena);
    spelling *sorted = HMP_NEW(arena, spelling, mine->count);
    for (size_t i = 0; i < mine->count; i++) sorted[i] = mine->items[by_rank.items[i]];
    hmp_parcels parcels = {HMP_NEW(arena, hmp_parcel, team->size)};
    for (int rank = 0; rank < team->size; rank++) {
        size_t bytes = (size_t)(by_rank.start[rank + 1] - by_rank.start[rank]) * sizeof *sorted;
        if (bytes) parcels.items[parcels.count++] = (hmp_parcel){rank, sorted + by_rank.start[rank], bytes};
    }
    return team->swap(team, parcels, arena);
}

// Collective. The least loose hash that two names share, or INT64_MAX.
static int64_t find_clash(const hmp_team *team, const spelling_list *mine, hmp_arena *arena) {
    const hmp_parcels parcels = deal(team, mine, arena);
    hmp_names seen = {0};
    HMP_LIST(int64_t) first = {0};
    int64_t clash = INT64_MAX;
    for (const hmp_parcel *parcel = parcels.items; parcel < parcels.items + parcels.count; parcel++)
        for (const spelling *at = parcel->data, *end = at + parcel->bytes / sizeof *at; at < end; at++) {
            size_t number = (size_t)hmp_names_add(&seen, &at->loose, sizeof at->loose);
            if (number == first.count) HMP_PUSH(first, at->exact);
            if (first.items[number] != at->exact) clash = HMP_MIN(clash, at->loose);
        }
    hmp_names_free(&seen);
    free(first.items);
    team->reduce(team, &clash, 1, HMP_MIN_INT64);
    return clash;
}

// Collective. Names the first two spellings that the files have, in their order and then that of the bytes.
static bool refuse_clash(const hmp_team *team, const hmp_scene *scene, int64_t clash, hmp_arena *arena,
                         hmp_error *error) {
    const char *names[2] = {0}, *paths[2] = {0};
    hmp_arena scratch = {0};
    for (const hmp_input *input = scene->inputs; !names[1] && input < scene->inputs + scene->input_count; input++) {
        hmp_names alike = {0};
        for (hmp_index i = 0; i < input->records.names.count; i++) {
            const char *name = hmp_name(&input->records.names, i);
            if (spelling_of(name, &scratch).loose == clash) hmp_names_add_string(&alike, name);
        }
        hmp_names_pool(&alike, team);
        for (int which = names[0] != NULL; which < 2; which++)
            for (hmp_index i = 0; i < alike.count; i++) {
                const char *name = hmp_name(&alike, i);
                if ((which && strcmp(name, names[0]) == 0) || (names[which] && strcmp(name, names[which]) > 0))
                    continue;
                names[which] = hmp_format(arena, "%s", name), paths[which] = input->path;
            }
        hmp_names_free(&alike);
    }
    hmp_arena_free(&scratch);
    return hmp_fail(
        error, HMP_BAD_INPUT,
        "\"%.80s\" in %s and \"%.80s\" in %s differ only in case, a full stop or how a letter is encoded; spell "
        "them alike, or if they are two agents, name their column, as in --columns agent=NAME",
        names[0], paths[0], names[1], paths[1]);
}

// Collective. Names in a column that the user has named are taken as they are.
static bool check_spellings(const hmp_team *team, const hmp_job *job, hmp_arena *arena, hmp_error *error) {
    for (int i = 0; i < job->scene.input_count; i++)
        if (agent_wish(&job->hints[i]).text) return true;
    spelling_list mine = {0};
    hmp_arena scratch = {0};
    bool may_clash = false;
    for (const hmp_input *input = job->scene.inputs; input < job->scene.inputs + job->scene.input_count; input++)
        for (hmp_index i = 0; i < input->records.names.count; i++) {
            HMP_PUSH(mine, spelling_of(hmp_name(&input->records.names, i), &scratch));
            may_clash |= mine.items[mine.count - 1].exact != mine.items[mine.count - 1].loose;
        }
    const int64_t clash = hmp_sum(team, may_clash) ? find_clash(team, &mine, arena) : INT64_MAX;
    hmp_arena_free(&scratch);
    free(mine.items);
    return clash == INT64_MAX || refuse_clash(team, &job->scene, clash, arena, error);
}

bool hmp_read_job_inputs(const hmp_team *team, hmp_job *job, hmp_monitor *monitor, hmp_error *error) {
    for (int i = 0; i < job->scene.input_count; i++) job->hints[i].wants_details = hmp_may_adapt(&job->scene);
    for (int i = 0; i < job->scene.input_count; i++) {
        hmp_input *input = &job->scene.inputs[i];
        const char *barcodes = job->hints[i].barcodes;
        if (!hmp_read_input(team, &job->hints[i], input, monitor, error) ||
            (barcodes && !hmp_read_barcodes(team, barcodes, input, monitor, error)))
            return false;
        input->path = hmp_as_utf8(input->path, &job->arena); // from here on it is only a text for the result
    }
    hmp_arena arena = {0};
    const bool good = check_namesakes(job, &arena, error) && check_spellings(team, job, &arena, error);
    hmp_arena_free(&arena);
    return good;
}
