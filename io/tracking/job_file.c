// The keys of a job file. Each is a row in one of the tables here.

#include "io/tracking/job_file.h"

#include "io/text/spelling.h"
#include "io/text/utf8.h"
#include "io/text/yaml_tree.h"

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

static void place_archives(hmp_job *job, hmp_input input, hmp_reading_hints hints) {
    for (; job->archive_count > 0; job->archive_count--) {
        input.path = *job->archives++;
        hmp_job_add_input(job, input, hints);
    }
}

void hmp_job_add_archives(hmp_job *job) {
    if (job->archive_count == 0) return;
    hmp_input input = {.kind = &hmp_position_input, .sd = NAN, .entry = job->entry_count++};
    place_archives(job, input, (hmp_reading_hints){0});
}

void hmp_job_free(hmp_job *job) {
    for (int i = 0; i < job->scene.input_count; i++) hmp_records_free(&job->scene.inputs[i].records);
    free(job->scene.inputs);
    free(job->hints);
    hmp_arena_free(&job->arena);
    *job = (hmp_job){0};
}

static bool keep_node(const hmp_yaml_file *file, const hmp_yaml *node, void *target) {
    (void)file;
    *(hmp_yaml *)target = *node;
    return true;
}

static bool read_agent(const hmp_yaml_file *file, const hmp_yaml *node, void *target) {
    const char **name = target;
    if (!hmp_yaml_value(file, node, &hmp_text_value, target)) return false;
    *name = hmp_composed(hmp_field_of(*name), file->arena).text;
    return true;
}

static bool read_sensor(const hmp_yaml_file *file, const hmp_yaml *node, void *target) {
    const char *name = NULL;
    if (!hmp_yaml_value(file, node, &hmp_text_value, &name)) return false;
    hmp_spelling spelling = {name};
    for (const hmp_input_kind *const *sensor = hmp_sensors; *sensor; sensor++) {
        *(const hmp_input_kind **)target = *sensor;
        if (strcasecmp((*sensor)->name, name) == 0) return true;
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

static bool read_outliers(const hmp_yaml_file *file, const hmp_yaml *node, void *input) {
    static const hmp_yaml_key keys[] = {
        {"probability", &hmp_chance_value, offsetof(hmp_input, outliers.probability), .required = true},
        {"sd", &hmp_positive_value, offsetof(hmp_input, outliers.sd), .required = true},
        {0},
    };
    return hmp_yaml_read_keys(file, node, keys, input);
}

// Only a sensor's entry has the keys before `file`.
static const hmp_yaml_key sensor_keys[] = {
    {"sensor", .offset = offsetof(entry, input.kind), .read = read_sensor, .required = true},
    {"sd", &hmp_spread_value, offsetof(entry, input.sd)},
    {"agent", .offset = offsetof(entry, input.agent), .read = read_agent},
    {"outliers", .offset = offsetof(entry, input), .read = read_outliers},
    {"wrong_identity", &hmp_chance_value, offsetof(entry, input.wrong_identity)},
    {"range", &hmp_positive_value, offsetof(entry, input.range)},
    {"silence", &hmp_truth_value, offsetof(entry, input.silence)},
    {"corners", &hmp_truth_value, offsetof(entry, input.has_corners)},
    {"file", .offset = offsetof(entry, files), .read = keep_node},
    {"columns", .offset = offsetof(entry, hints.columns), .read = read_columns},
    {"dates", &hmp_date_order_value, offsetof(entry, hints.dates)},
    {"timezone", &hmp_zone_value, offsetof(entry, hints.timezone)},
    {"decimal", &hmp_decimal_mark_value, offsetof(entry, hints.decimal)},
    {0},
};

static const hmp_yaml_key *file_keys(void) {
    const hmp_yaml_key *key = sensor_keys;
    while (strcmp(key->name, "file") != 0) key++;
    return key;
}

static const char *misfit_in(const hmp_input *input, const hmp_scene *scene) {
    bool is_detector = input->kind == &hmp_proximity_input;
    if (is_detector && input->range == 0) return "needs a range";
    if (!is_detector && (input->range > 0 || input->silence)) return "has no range or silence; a proximity sensor has";
    if (input->has_corners && input->kind != &hmp_detection_input) return "has no corners; a detection sensor has";
    if (!hmp_has_noise(input->kind) && (!isnan(input->sd) || input->outliers.sd > 0)) return "has no sd or outliers";
    if (input->wrong_identity > 0 && input->kind != &hmp_position_input)
        return "has no wrong_identity; a position sensor has";
    if (input->silence && !scene->step) return "with silence needs the job's step, at which it listens";
    return NULL;
}

// `kind` is NULL for a sensor's entry, which names its own. Any other can be just the names of its files.
static bool read_entry(const hmp_yaml_file *file, const hmp_yaml *node, const hmp_input_kind *kind, hmp_job *job) {
    entry stated = {.input = {.kind = kind, .sd = NAN, .entry = job->entry_count++}};
    bool has_keys = !kind || node->kind == HMP_YAML_MAPPING;
    if (!has_keys) stated.files = *node;
    if (has_keys && !hmp_yaml_read_keys(file, node, kind ? file_keys() : sensor_keys, &stated)) return false;
    const char *misfit = misfit_in(&stated.input, &job->scene);
    if (misfit) return hmp_yaml_fail(file, node, "a %s sensor %s", stated.input.kind->name, misfit);
    if (job->archive_count && stated.input.kind == &hmp_position_input)
        return place_archives(job, stated.input, stated.hints), true;
    if (!stated.files.key) return hmp_yaml_fail(file, node, "the key 'file' is missing from %s", node->key);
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

static bool read_map(const hmp_yaml_file *file, const hmp_yaml *node, void *job) {
    return read_entry(file, node, &hmp_map_input, job);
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

static bool read_corners(const hmp_yaml_file *file, const hmp_yaml *node, void *target) {
    hmp_query *query = target;
    if (node->kind != HMP_YAML_LIST || node->count < 3)
        return hmp_yaml_fail(file, node, "inside must list three corners or more");
    query->corner_count = node->count;
    query->corners = hmp_allocate(file->arena, node->count, sizeof *query->corners);
    for (size_t i = 0; i < node->count; i++) {
        const hmp_yaml *corner = &node->items[i];
        if (corner->kind != HMP_YAML_LIST || corner->count != 2)
            return hmp_yaml_fail(file, corner, "a corner must be [x, y]");
        for (int axis = 0; axis < 2; axis++)
            if (!hmp_yaml_value(file, &corner->items[axis], &hmp_real_value, &query->corners[i][axis])) return false;
    }
    return true;
}

static const hmp_yaml_key query_keys[] = {
    {"name", &hmp_text_value, offsetof(hmp_query, name), .required = true},
    {"agent", .offset = offsetof(hmp_query, agent), .read = read_agent, .required = true},
    {"other", .offset = offsetof(hmp_query, other), .read = read_agent},
    {"within", &hmp_positive_value, offsetof(hmp_query, within)},
    {"inside", .read = read_corners},
    {0},
};

static bool read_queries(const hmp_yaml_file *file, const hmp_yaml *node, void *target) {
    hmp_scene *scene = target;
    size_t count = 0;
    const hmp_yaml *items = hmp_yaml_items(node, &count);
    hmp_query *queries = HMP_ZEROED(file->arena, hmp_query, count);
    scene->queries = queries;
    for (hmp_query *query = queries; query < queries + count; query++, scene->query_count++) {
        hmp_yaml item = items[query - queries];
        item.key = "a query";
        if (!hmp_yaml_read_keys(file, &item, query_keys, query)) return false;
        query->origin = hmp_format(file->arena, "%s, line %zu", file->path, item.line);
        bool is_near = query->other && query->within > 0, is_inside = query->corners != NULL;
        if (is_inside ? query->other || query->within > 0 : !is_near)
            return hmp_yaml_fail(file, &item, "a query has either other and within, or inside");
        if (is_near && strcmp(query->agent, query->other) == 0)
            return hmp_yaml_fail(file, &item, "agent and other are the same");
        for (const hmp_query *earlier = queries; earlier < query; earlier++)
            if (strcmp(earlier->name, query->name) == 0)
                return hmp_yaml_fail(file, &item, "two queries are named '%.80s'", query->name);
    }
    return true;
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
    {"map", .read = read_map},
    {"queries", .offset = offsetof(hmp_job, scene), .read = read_queries},
    {0},
};

bool hmp_read_job(const char *path, hmp_arena *arena, hmp_job *job, hmp_error *error) {
    const hmp_yaml_file file = {path, arena, error};
    const hmp_yaml *root = hmp_yaml_load(&file);
    if (!root || !hmp_yaml_read_keys(&file, root, job_keys, job)) return false;
    hmp_job_add_archives(job);
    for (int i = 0; i < job->scene.input_count; i++)
        if (job->scene.inputs[i].kind->factor || job->scene.inputs[i].kind == &hmp_agents_input) return true;
    return hmp_fail(error, HMP_BAD_INPUT, "%s: there is nothing to track: it has no observations and no agents", path);
}
