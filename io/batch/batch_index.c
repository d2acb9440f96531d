// Writes the index from the ledger.

#include "io/batch/batch_index.h"

#include "base/facts.h"
#include "io/batch/joined_tracks.h"
#include "io/results/result_browser.h"
#include "io/results/result_writer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *hmp_describe_job(hmp_ledger_entry entry, hmp_arena *arena) {
    if (entry.record.state == HMP_JOB_DONE)
        return hmp_format(arena, "done: %s, as %s in %.3f s", entry.input, entry.result, entry.record.seconds);
    if (entry.record.state != HMP_JOB_FAILED && entry.record.state != HMP_JOB_INCOMPLETE)
        return hmp_format(arena, "%s: %s", entry.record.state == HMP_JOB_RUNNING ? "running" : "queued", entry.input);
    const char *state = entry.record.state == HMP_JOB_FAILED ? "failed" : "incomplete";
    if (strstr(entry.reason, entry.input)) return hmp_format(arena, "%s: %s", state, entry.reason);
    return hmp_format(arena, "%s: %s: %s", state, entry.input, entry.reason);
}

// Only rank 0 has rows, and it tells the others what to join: other tasks of an array may still add to the ledger.
typedef struct {
    hmp_ledger_entry entry;
    int64_t place;
} row;

static int by_input(const void *left, const void *right) {
    return strcmp(((const row *)left)->entry.input, ((const row *)right)->entry.input);
}

static const row *list_rows(hmp_ledger *ledger, hmp_arena *arena, size_t *count) {
    row *rows = HMP_NEW(arena, row, ledger->jobs.count);
    *count = 0;
    for (hmp_index job = 0; (size_t)job < ledger->jobs.count; job++)
        if (hmp_ledger_state_of(ledger, job) != HMP_JOB_WITHDRAWN)
            rows[(*count)++] = (row){hmp_ledger_entry_of(ledger, job, arena), hmp_ledger_place_of(ledger, job)};
    qsort(rows, *count, sizeof *rows, by_input);
    return rows;
}

enum { INPUT, RESULT, REASON, STATUS, AGENTS, OBSERVATIONS, STATES, VARIABLES, SECONDS, WHEN, COLUMNS };

static void write_files(const hmp_team *team, const row *rows, size_t count, hmp_sink *sink) {
    hmp_column columns[COLUMNS] = {
        {"file", HMP_COLUMN_TEXT, .description = "the input"},
        {"result", HMP_COLUMN_TEXT, .description = "its result, in this folder"},
        {"reason", HMP_COLUMN_TEXT, .description = "why it failed or is incomplete"},
        {"status", HMP_COLUMN_CODE, .description = "the state of its job", .labels = HMP_JOB_STATES},
        {"agents", HMP_COLUMN_INTEGER, .description = "rows of its table agents"},
        {"observations", HMP_COLUMN_INTEGER, .description = "rows of its table residuals"},
        {"states", HMP_COLUMN_INTEGER, .description = "rows of its table tracks"},
        {"variables", HMP_COLUMN_INTEGER, .description = "variables of its graph"},
        {"seconds", HMP_COLUMN_REAL, "s", "how long its job took"},
        {"when", HMP_COLUMN_TIME, .description = "when its job reached this state", .time_style = {true}},
    };
    hmp_arena arena = {0};
    void *cells[COLUMNS];
    for (int column = 0; column < COLUMNS; column++) cells[column] = HMP_NEW(&arena, int64_t, count);
    for (size_t i = 0; i < count; i++) {
        hmp_ledger_entry entry = rows[i].entry;
        hmp_job_record record = entry.record;
        ((const char **)cells[INPUT])[i] = entry.input;
        ((const char **)cells[RESULT])[i] = hmp_has_result(record) ? entry.result : "";
        ((const char **)cells[REASON])[i] = record.state > HMP_JOB_DONE ? entry.reason : "";
        ((hmp_index *)cells[STATUS])[i] = record.state;
        ((int64_t *)cells[AGENTS])[i] = record.counts.agents;
        ((int64_t *)cells[OBSERVATIONS])[i] = record.counts.observations;
        ((int64_t *)cells[STATES])[i] = record.counts.states;
        ((int64_t *)cells[VARIABLES])[i] = record.counts.variables;
        ((double *)cells[SECONDS])[i] = record.seconds;
        ((hmp_time *)cells[WHEN])[i] = record.when;
    }
    for (int column = INPUT; column <= REASON; column++)
        columns[column].width = (size_t)hmp_largest(team, (double)hmp_text_width(cells[column], count));
    sink->declare(sink, &(hmp_table){"files", columns, COLUMNS, hmp_sum(team, (int64_t)count)});
    sink->write(sink, "files", 0, count, (const void *const *)cells);
    hmp_arena_free(&arena);
}

// Each rank takes a run of the results.
static bool join_tracks(const hmp_team *team, hmp_ledger *ledger, const row *rows, size_t count, hmp_sink *sink,
                        hmp_error *error) {
    hmp_arena arena = {0};
    struct {
        int64_t place, file;
    } *all = hmp_allocate(&arena, count, sizeof *all);
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        all[total].place = rows[i].place;
        all[total].file = (int64_t)i;
        total += hmp_has_result(rows[i].entry.record) && rows[i].entry.record.counts.states > 0;
    }
    all = team->gather(team, all, total * sizeof *all, &arena, &total);
    total /= sizeof *all;
    const size_t first = (size_t)hmp_own_start(team, (int64_t)total);
    const size_t own = (size_t)hmp_own_count(team, (int64_t)total);
    hmp_track_source *sources = HMP_NEW(&arena, hmp_track_source, own);
    for (size_t i = 0; i < own; i++) {
        const char *result = hmp_ledger_read(ledger, all[first + i].place, &arena).result;
        sources[i] =
            (hmp_track_source){hmp_format(&arena, "%s/%s", ledger->folder, result), (hmp_index)all[first + i].file};
    }
    hmp_ledger_check(ledger, error);
    bool joined = hmp_agree(team, error) && hmp_join_tracks(team, sources, own, sink, error);
    hmp_arena_free(&arena);
    return joined;
}

// The edition of an index says what it was made from. Gives "" if there is no index.
static const char *read_edition(const char *folder, hmp_arena *arena, hmp_error *error) {
    const char *path = hmp_format(arena, "%s/" HMP_INDEX_NAME, folder);
    if (access(path, F_OK) != 0) return "";
    hmp_result *index = hmp_result_open(path, &(hmp_error){0});
    const char *edition =
        index ? hmp_stored_fact(&(hmp_browser){index, arena, &(hmp_error){0}}, "run", "edition") : NULL;
    if (index) hmp_result_close(index);
    if (edition && *edition) return edition;
    hmp_fail(error, HMP_BAD_INPUT,
             "%s: the batch's index goes here, but this is another file, or is damaged; move it or delete it", path);
    return "";
}

bool hmp_may_write_index(const char *folder, hmp_arena *arena, hmp_error *error) {
    (void)read_edition(folder, arena, error);
    return error->status == HMP_OK;
}

static bool write_tables(const hmp_team *team, hmp_ledger *ledger, bool joins_tracks, hmp_facts *run, hmp_sink *sink,
                         hmp_error *error) {
    size_t count = 0;
    const row *rows = list_rows(ledger, &run->text, &count);
    hmp_ledger_check(ledger, error);
    if (!hmp_agree(team, error)) return false;
    write_files(team, rows, count, sink);
    if (joins_tracks && !join_tracks(team, ledger, rows, count, sink, error)) return false;
    int64_t files = hmp_sum(team, (int64_t)count), done = 0;
    for (size_t i = 0; i < count; i++) done += rows[i].entry.record.state == HMP_JOB_DONE;
    done = hmp_sum(team, done);
    hmp_fact_text(run, "status", done == files ? "done" : "incomplete");
    hmp_fact_integer(run, "files", files);
    hmp_fact_integer(run, "files_done", done);
    hmp_facts_write(run, "run", team, sink);
    return true;
}

bool hmp_write_index(const hmp_team *team, hmp_ledger *ledger, bool joins_tracks, hmp_error *error) {
    hmp_facts run = {0};
    if (team->rank == 0) hmp_ledger_refresh(ledger, error);
    const char *path = hmp_format(&run.text, "%s/" HMP_INDEX_NAME, ledger->folder);
    const char *edition =
        hmp_format(&run.text, "%" PRId64 "%s", hmp_sum(team, ledger->bytes_read), joins_tracks ? "+tracks" : "");
    hmp_fact_text(&run, "edition", edition);
    bool is_current =
        hmp_sum(team, team->rank == 0 && strcmp(read_edition(ledger->folder, &run.text, error), edition) == 0) > 0;
    hmp_sink *sink = hmp_agree(team, error) && !is_current ? hmp_result_create(team, path, error) : NULL;
    if (sink && write_tables(team, ledger, joins_tracks, &run, sink, error))
        hmp_result_commit(sink, error);
    else if (sink)
        hmp_result_discard(sink);
    hmp_facts_free(&run);
    return error->status == HMP_OK;
}
