// The readers that are fuzzed. To add one, give it a row in `readers` and a folder in samples/.

#include "readers.h"

#include "io/files/file_list.h"
#include "io/files/stream.h"
#include "io/models/model_file.h"
#include "io/networks/evidence.h"
#include "io/networks/network_reader.h"
#include "io/results/result_export.h"
#include "io/text/tokens.h"
#include "io/tracking/columns.h"
#include "io/tracking/g2o.h"
#include "io/tracking/job_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MEMORY = 64 << 20 };

static char folder[] = P_tmpdir "/hmp-fuzz-XXXXXX";

// A crash in a child process would pass for a damaged file, even if the fault were hmp's own.
bool skip_rehearsal(const char *path, void (*read)(const void *), const void *context,
                    hmp_error *error) __asm__("__wrap_hmp_rehearse");
bool skip_rehearsal(const char *path, void (*read)(const void *), const void *context, hmp_error *error) {
    return (void)path, (void)read, (void)context, (void)error, true;
}

void write_file(const char *path, const void *bytes, size_t count) {
    FILE *file = fopen(path, "we");
    if (!file || fwrite(bytes, 1, count, file) != count || fclose(file) != 0) abort();
}

static const char *in_folder(const char *name, char path[static 64]) {
    (void)snprintf(path, 64, "%s/%s", folder, name);
    return path;
}

static bool read_rows(const hmp_input_kind *kind, const char *path, hmp_error *error) {
    hmp_input input = {kind, path};
    bool good =
        hmp_read_input(&hmp_solo, &(hmp_reading_hints){.wants_details = true}, &input, &(hmp_monitor){0}, error);
    hmp_records_free(&input.records);
    return good;
}

static bool read_fixes(const char *path, hmp_error *error) { return read_rows(&hmp_position_input, path, error); }

static bool read_agents(const char *path, hmp_error *error) { return read_rows(&hmp_agents_input, path, error); }

static bool read_job(const char *path, hmp_error *error) {
    hmp_arena arena = {0};
    hmp_job job = {.scene = hmp_blank_scene()};
    bool good = hmp_read_job(path, &arena, &job, error);
    hmp_job_free(&job);
    hmp_arena_free(&arena);
    return good;
}

static bool read_g2o(const char *path, hmp_error *error) {
    hmp_arena arena = {0};
    bool good = hmp_read_g2o(path, &arena, &(hmp_pose_graph){0}, error);
    hmp_arena_free(&arena);
    return good;
}

static bool read_network(const char *path, hmp_error *error) {
    hmp_network network;
    bool good =
        hmp_read_network(path, &(hmp_context){&hmp_solo, {.memory = MEMORY}, &(hmp_monitor){0}}, &network, error);
    hmp_network_free(&network);
    return good;
}

static bool read_evidence(const char *path, hmp_error *error) {
    static const char text[] = "variable rain { type discrete [2] { yes, no }; } probability (rain) { table .2 .8; }"
                               "variable wind { type discrete [3] { 0, 1, 2 }; } probability (wind) { table 0 0 1; }";
    hmp_network network;
    hmp_arena arena = {0};
    if (!hmp_parse_network("weather.bif", text, strlen(text), &(hmp_monitor){0}, &network, error)) abort();
    hmp_stated_evidence evidence = {&network, &arena, error};
    bool good = hmp_read_evidence(&evidence, path) && hmp_make_findings(&evidence, &hmp_solo, &(hmp_question){0});
    free(evidence.statements.items);
    hmp_arena_free(&arena);
    hmp_network_free(&network);
    return good;
}

// Any file that the model itself names is left unopened.
static bool read_model_and_data(const char *path, const char *data, hmp_error *error) {
    hmp_model_file file;
    hmp_series series = {0};
    bool good = hmp_read_model_file(path, &file, error);
    file.data = data;
    good = good && (file.lattice.arcs || hmp_read_series(&file, &series, error));
    hmp_series_free(&series);
    hmp_model_file_free(&file);
    return good;
}

static bool read_model(const char *path, hmp_error *error) { return read_model_and_data(path, NULL, error); }

static bool read_series(const char *path, hmp_error *error) {
    static const char text[] = "variables: {bias: {mean: 0, sd: 1}}\n"
                               "each_step: {rain: {states: [yes, no], table: [.5, .5]}, level: {mean: bias, sd: 1}}\n";
    const char *model = in_folder("model.yaml", (char[64]){0});
    write_file(model, text, strlen(text));
    return read_model_and_data(model, path, error);
}

// Only a dot at the start of a name can match "..", even in a pattern.
static bool could_be_parent(const char *text) {
    for (const char *dot = text; (dot = strchr(dot, '.')); dot++)
        if (dot == text || !isalnum((unsigned char)dot[-1])) return true;
    return false;
}

// It is kept to the scratch folder, so that the machine's own files are never listed.
static bool read_list(const char *path, hmp_error *error) {
    hmp_arena arena = {0};
    hmp_file_list list = {0};
    hmp_word text;
    bool good = hmp_read_text(path, &arena, &text, error);
    if (good && (strpbrk(text.text, "/\\") || could_be_parent(text.text)))
        good = hmp_fail(error, HMP_BAD_INPUT, "a line could lead out of the folder");
    const int home = open(".", O_PATH | O_CLOEXEC);
    if (chdir(folder) != 0) abort();
    good = good && hmp_list_files_named_in(&list, path, error);
    if (fchdir(home) != 0 || close(home) != 0) abort();
    hmp_file_list_free(&list);
    hmp_arena_free(&arena);
    return good;
}

// Every cell of every table, as text.
static bool read_result(const char *path, hmp_error *error) {
    hmp_result *result = hmp_result_open(path, error);
    if (!result) return false;
    const hmp_export output = {fopen("/dev/null", "we"), "nowhere"};
    if (!output.stream) abort();
    bool good = true;
    for (int t = 0; good && t < result->table_count; t++)
        good = hmp_write_csv(result, &(hmp_selection){&result->tables[t]}, &output, error);
    (void)fclose(output.stream);
    hmp_result_close(result);
    return good;
}

// The text is good if any option would take it.
static bool read_option(const char *path, hmp_error *error) {
    const hmp_value_type *types[] = {&hmp_time_value,  &hmp_duration_value, &hmp_size_value, &hmp_total_value,
                                     &hmp_count_value, &hmp_seed_value,     &hmp_real_value};
    hmp_arena arena = {0};
    char *text = NULL;
    bool good = false;
    if (hmp_read_whole(path, MEMORY, &arena, &text, &(size_t){0}, error)) {
        for (size_t i = 0; i < HMP_COUNT(types); i++) good |= types[i]->parse(text, &(hmp_any_value){0});
        good = good || hmp_parse_column_wishes(text, &(hmp_column_wishes){0}, error);
    }
    hmp_arena_free(&arena);
    return good;
}

static const fuzzed_reader readers[] = {
    {"archive", "fixes.csv", read_fixes},    {"agents", "agents.csv", read_agents},
    {"gpx", "walk.gpx", read_fixes},         {"job", "job.yaml", read_job},
    {"g2o", "poses.g2o", read_g2o},          {"network", "network", read_network},
    {"graph", "graph.h5", read_network},     {"evidence", "evidence", read_evidence},
    {"model", "model.yaml", read_model},     {"series", "data.csv", read_series},
    {"series_hdf5", "data.h5", read_series}, {"checkpoint", "changes", read_changed_checkpoint},
    {"option", "option", read_option},       {"result", "result.h5", read_result},
    {"list", "list.txt", read_list},
};

const fuzzed_reader *reader_named(const char *name) {
    for (size_t i = 0; i < HMP_COUNT(readers); i++)
        if (strcmp(name, readers[i].name) == 0) return &readers[i];
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void) { (void)nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS); }

bool takes_bytes(const fuzzed_reader *reader, const void *bytes, size_t count, hmp_error *error) {
    static bool has_folder;
    if (!has_folder && (!mkdtemp(folder) || atexit(remove_folder) != 0)) abort();
    has_folder = true;
    const char *path = in_folder(reader->file, (char[64]){0});
    (void)unlink(path); // to cut a file short can make the system write it out
    write_file(path, bytes, count);
    *error = (hmp_error){0};
    bool good = reader->read(path, error);
    if (good ? error->status == HMP_OK : error->status == HMP_BAD_INPUT && *error->message) return good;
    (void)fprintf(stderr, "%s returned %d with the status %d: %s\n", reader->name, good, error->status, error->message);
    abort();
}
