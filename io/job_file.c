// The keys of a job file. Each is a row in one of the tables here.

#include "io/job_file.h"

#include "io/spelling.h"
#include "io/yaml_tree.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// One item of `observations`, or the value of `agents` or `at`.
typedef struct {
    hmp_input input; // what its files share
    hmp_reading_hints hints;
    hmp_yaml files;
} entry;

void hmp_job_add_input(hmp_job *job, hmp_input input, hmp_reading_hints hints) {
    size_t last = (size_t)job->scene.input_count++;
    job->scene.inputs = hmp_grow(job->scene.inputs, &job->input_capacity, last + 1, sizeof input);
    job->hints = hmp_grow(job->hints, &job->hint_capacity, last + 1, sizeof hints);
    job->scene.inputs[last] = input;
    job->hints[last] = hints;
}

void hmp_job_free(hmp_job *job) {
    for (int i = 0; i < job->scene.input_count; i++) hmp_records_free(&job->scene.inputs[i].records);
    free(job->scene.inputs);
    free(job->hints);
    *job = (hmp_job){0};
}

static bool keep_node(const hmp_yaml_file *file, const hmp_yaml *node, void *target) {
    (void)file;
    *(hmp_yaml *)target = *node;
    return true;
}

static bool read_sensor(const hmp_yaml_file *file, const hmp_yaml *node, void *target) {
    const char *name = NULL;
    if (!hmp_yaml_value(file, node, &hmp_text_value, &name)) return false;
    hmp_spelling spelling = {name};
    for (const hmp_input_kind *const *sensor = hmp_sensors; *sensor; sensor++) {
        *(const hmp_input_kind **)target = *sensor;
        if (strcmp((*sensor)->name, name) == 0) return true;
        hmp_spelling_offer(&spelling, (*sensor)->name);
    }
    return hmp_yaml_fail(file, node, "unknown sensor '%.80s'; %s", name, hmp_spelling_advice(&spelling));
}

// Either the text that --columns takes, or a mapping such as {agent: MMSI, time: 3}, which is turned into that.
static bool read_columns(const hmp_yaml_file *file, const hmp_yaml *node, void *target) {
    const char **columns = target;
    if (node->kind != HMP_YAML_MAPPING) return hmp_yaml_value(file, node, &hmp_text_value, target);
    if (node->count > HMP_ROLE_COUNT) return hmp_yaml_fail(file, node, "columns names more roles than there are");
    for (size_t i = 0; i < node->count; i++) {
        const char *name = NULL;
        if (!hmp_yaml_value(file, &node->items[i], &hmp_text_value, &name)) return false;
        *columns = hmp_format(file->arena, "%s%s%s=%s", i ? *columns : "", i ? "," : "", node->items[i].key, name);
    }
    return true;
}

// Only a sensor's entry has the keys before `file`.
static const hmp_yaml_key sensor_keys[] = {
    {"sensor", .offset = offsetof(entry, input.kind), .read = read_sensor, .required = true},
    {"sd", &hmp_spread_value, offsetof(entry, input.sd)},
    {"file", .offset = offsetof(entry, files), .read = keep_node, .required = true},
    {"columns", .offset = offsetof(entry, hints.columns), .read = read_columns},
    {"dates", &hmp_date_order_value, offsetof(entry, hints.dates)},
    {"decimal", &hmp_decimal_mark_value, offsetof(entry, hints.decimal)},
    {0},
};

static const hmp_yaml_key *file_keys(void) {
    const hmp_yaml_key *key = sensor_keys;
    while (strcmp(key->name, "file") != 0) key++;
    return key;
}

// `kind` is NULL for a sensor's entry, which names its own. Any other can be just the names of its files.
static bool read_entry(const hmp_yaml_file *file, const hmp_yaml *node, const hmp_input_kind *kind, hmp_job *job) {
    entry stated = {.input = {.kind = kind, .sd = NAN, .entry = job->entry_count++}, .files = *node};
    bool has_keys = !kind || node->kind == HMP_YAML_MAPPING;
    if (has_keys && !hmp_yaml_read_keys(file, node, kind ? file_keys() : sensor_keys, &stated)) return false;
    size_t count = 0;
    const hmp_yaml *names = hmp_yaml_items(&stated.files, &count);
    for (size_t i = 0; i < count; i++) {
        if (!hmp_yaml_path(file, &names[i], &stated.input.path)) return false;
        hmp_job_add_input(job, stated.input, stated.hints);
    }
    return count > 0 || hmp_yaml_fail(file, &stated.files, "%s lists no files", stated.files.key);
}

static bool read_agents(const hmp_yaml_file *file, const hmp_yaml *node, void *job) {
    return read_entry(file, node, &hmp_agents_input, job);
}

static bool read_at(const hmp_yaml_file *file, const hmp_yaml *node, void *job) {
    return read_entry(file, node, &hmp_at_input, job);
}

static bool read_observations(const hmp_yaml_file *file, const hmp_yaml *node, void *job) {
    size_t count = 0;
    const hmp_yaml *items = hmp_yaml_items(node, &count);
    for (size_t i = 0; i < count; i++) {
        hmp_yaml item = items[i];
        item.key = "an item of observations";
        if (!read_entry(file, &item, NULL, job)) return false;
    }
    return true;
}

static const hmp_yaml_key motion_keys[] = {
    {"model", &hmp_motion_value, offsetof(hmp_scene, motion)},
    {"noise", &hmp_positive_value, offsetof(hmp_scene, noise)},
    {0},
};

static bool read_motion(const hmp_yaml_file *file, const hmp_yaml *node, void *target) {
    hmp_scene *scene = target;
    if (node->kind == HMP_YAML_SCALAR) return hmp_yaml_value(file, node, &hmp_motion_value, &scene->motion);
    return hmp_yaml_read_keys(file, node, motion_keys, scene);
}

static bool read_span(const hmp_yaml_file *file, const hmp_yaml *node, void *target) {
    hmp_time *span = target;
    if (node->kind != HMP_YAML_LIST || node->count != 2)
        return hmp_yaml_fail(file, node, "span must be a list of two times, [first, last]");
    for (int end = 0; end < 2; end++)
        if (!hmp_yaml_value(file, &node->items[end], &hmp_time_value, &span[end])) return false;
    return span[0] <= span[1] || hmp_yaml_fail(file, node, "span ends before it starts");
}

static const hmp_yaml_key job_keys[] = {
    {"motion", .offset = offsetof(hmp_job, scene), .read = read_motion},
    {"step", &hmp_interval_value, offsetof(hmp_job, scene.step)},
    {"span", .offset = offsetof(hmp_job, scene.span), .read = read_span},
    {"ahead", &hmp_duration_value, offsetof(hmp_job, scene.ahead)},
    {"mode", &hmp_mode_value, offsetof(hmp_job, scene.filter)},
    {"observations", .read = read_observations},
    {"agents", .read = read_agents},
    {"at", .read = read_at},
    {0},
};

bool hmp_read_job(const char *path, hmp_arena *arena, hmp_job *job, hmp_error *error) {
    const hmp_yaml_file file = {path, arena, error};
    const hmp_yaml *root = hmp_yaml_load(&file);
    if (!root || !hmp_yaml_read_keys(&file, root, job_keys, job)) return false;
    for (int i = 0; i < job->scene.input_count; i++)
        if (job->scene.inputs[i].kind != &hmp_at_input) return true;
    return hmp_fail(error, HMP_BAD_INPUT, "%s: there is nothing to track: it has no observations and no agents", path);
}
