// Finds the model, the priors and the observations in a result's tables. Whatever the solvers rely on is checked.

#include "explain/tracks/stored_tracks.h"

#include "explain/explanation.h"
#include "io/text/time_text.h"
#include "model/poses/robots.h"

#include <stdlib.h>
#include <string.h>

static bool damaged(const hmp_stored_tracks *stored, const char *what) {
    return hmp_fail_as_damaged(stored->browser->result, what, stored->browser->error);
}

static bool is_time(hmp_time time) { return time >= -HMP_TIME_LIMIT && time <= HMP_TIME_LIMIT; }

static hmp_paged reals(const hmp_stored_tracks *stored, const char *table, const char *column) {
    return hmp_browse(stored->browser, table, column, HMP_COLUMN_REAL);
}

static void browse_states_and_rows(hmp_stored_tracks *stored, const char *const axes[2]) {
    const hmp_browser *browser = stored->browser;
    stored->states.agent = hmp_browse_needed(browser, "tracks", "agent", HMP_COLUMN_CODE);
    stored->states.time = hmp_browse_needed(browser, "tracks", "time", HMP_COLUMN_TIME);
    stored->states.message_type = hmp_browse(browser, "tracks", "message_type", HMP_COLUMN_CODE);
    for (int i = 0; i < 3; i++)
        stored->states.covariance[i] = reals(stored, "tracks", (const char *[]){"var_x", "cov_x_y", "var_y"}[i]);
    for (int axis = 0; axis < 2; axis++) {
        stored->states.place[axis] = reals(stored, "tracks", axes[axis]);
        stored->rows.place[axis] = reals(stored, "residuals", axes[axis]);
    }
    stored->rows.agent = hmp_browse_needed(browser, "residuals", "agent", HMP_COLUMN_CODE);
    stored->rows.other = hmp_browse(browser, "residuals", "other", HMP_COLUMN_CODE);
    stored->rows.time = hmp_browse_needed(browser, "residuals", "time", HMP_COLUMN_TIME);
    stored->rows.sd = reals(stored, "residuals", "sd");
    stored->rows.file = hmp_browse_needed(browser, "residuals", "file", HMP_COLUMN_CODE);
    stored->rows.line = hmp_browse_needed(browser, "residuals", "line", HMP_COLUMN_INTEGER);
    stored->rows.fate = hmp_browse_needed(browser, "residuals", "fate", HMP_COLUMN_CODE);
    stored->rows.outlier = reals(stored, "residuals", "outlier");
}

static void browse_agents(hmp_stored_tracks *stored, const char *const axes[2]) {
    const hmp_browser *browser = stored->browser;
    stored->agents.name = hmp_browse_needed(browser, "agents", "agent", HMP_COLUMN_TEXT);
    stored->agents.motion = hmp_browse_needed(browser, "agents", "motion", HMP_COLUMN_CODE);
    stored->agents.status = hmp_browse_needed(browser, "agents", "status", HMP_COLUMN_CODE);
    stored->agents.persistence = reals(stored, "agents", "persistence");
    stored->agents.first_velocity_sd = reals(stored, "agents", "first_velocity_sd");
    stored->agents.prior_time = hmp_browse(browser, "agents", "prior_time", HMP_COLUMN_TIME);
    stored->agents.prior_line = hmp_browse(browser, "agents", "prior_line", HMP_COLUMN_INTEGER);
    stored->agents.detector = hmp_browse(browser, "agents", "detector", HMP_COLUMN_CODE);
    const char *const priors[] = {axes[0], axes[1], "sd", "vx", "vy", "velocity_sd"};
    for (size_t i = 0; i < HMP_COUNT(priors); i++)
        stored->agents.prior[i] = reals(stored, "agents", hmp_format(browser->arena, "prior_%s", priors[i]));
}

static void browse_form(const hmp_stored_tracks *stored, hmp_table_form form, hmp_paged *columns, int count) {
    for (int c = 0; c < count; c++) columns[c] = reals(stored, form.name, form.columns[c].name);
}

static bool count_states(hmp_stored_tracks *stored) {
    int64_t count = 0;
    const int64_t *states = hmp_whole_column(stored->browser, "agents", "states", HMP_COLUMN_INTEGER, &count);
    if (count >= INT32_MAX) return damaged(stored, "agents");
    int64_t *first = HMP_ZEROED(stored->browser->arena, int64_t, count + 1);
    for (int64_t a = 0; a < count; a++) {
        if (states[a] < 0 || states[a] > stored->states.time.rows - first[a]) return damaged(stored, "agents/states");
        first[a + 1] = first[a] + states[a];
    }
    stored->agent_count = (hmp_index)count;
    stored->first_state = first;
    return true;
}

static void browse_readings(hmp_stored_tracks *stored) {
    const hmp_scene *scene = &stored->scene;
    stored->rows.reading =
        hmp_allocate(stored->browser->arena, (size_t)scene->input_count, sizeof *stored->rows.reading);
    for (int i = 0; i < scene->input_count; i++) {
        const hmp_input_kind *kind = scene->inputs[i].kind;
        for (int r = 0; r < kind->reading_count; r++)
            stored->rows.reading[i][r] =
                kind->reading[r].name ? reals(stored, "residuals", kind->reading[r].name) : stored->rows.place[r];
    }
}

// Each file is an entry of its own, since every row of `residuals` has its sd.
static bool read_inputs(hmp_stored_tracks *stored) {
    const hmp_browser *browser = stored->browser;
    const hmp_paged paths = hmp_browse_needed(browser, "inputs", "file", HMP_COLUMN_TEXT);
    const hmp_paged kinds = hmp_browse_needed(browser, "inputs", "kind", HMP_COLUMN_TEXT);
    const hmp_paged silence = hmp_browse(browser, "inputs", "silence", HMP_COLUMN_CODE);
    const hmp_paged numbers[] = {reals(stored, "inputs", "outlier_probability"), reals(stored, "inputs", "outlier_sd"),
                                 reals(stored, "inputs", "wrong_identity"), reals(stored, "inputs", "range")};
    if (paths.rows == 0 || paths.rows > INT32_MAX / 2) return damaged(stored, "inputs");
    hmp_scene *scene = &stored->scene;
    scene->inputs = HMP_NEW(browser->arena, hmp_input, paths.rows);
    for (int i = 0; i < paths.rows; i++) {
        double value[HMP_COUNT(numbers)];
        for (size_t n = 0; n < HMP_COUNT(numbers); n++) value[n] = fmax(hmp_real_in(&numbers[n], i), 0);
        const hmp_input *input = &scene->inputs[scene->input_count];
        scene->inputs[scene->input_count++] = (hmp_input){hmp_input_kind_named(hmp_text_in(&kinds, i)),
                                                          hmp_text_in(&paths, i),
                                                          .entry = i,
                                                          .outliers = {value[0], value[1]},
                                                          .wrong_identity = value[2],
                                                          .range = value[3],
                                                          .silence = hmp_integer_in(&silence, i) == 1};
        if (!input->kind || input->kind == &hmp_detection_input || value[0] > 1 || value[2] > 1 ||
            (input->silence && scene->step <= 0) || (input->kind == &hmp_proximity_input && value[3] == 0))
            return damaged(stored, "inputs");
    }
    if (hmp_has_robots(scene)) return damaged(stored, "inputs");
    browse_readings(stored);
    return true;
}

static void read_time(const hmp_stored_tracks *stored, const char *key, hmp_time *time) {
    const char *text = hmp_stored_fact(stored->browser, "model", key);
    if (text && !hmp_parse_time(text, time)) damaged(stored, key);
}

static bool read_model(hmp_stored_tracks *stored) {
    const hmp_browser *browser = stored->browser;
    const char *motion = hmp_stored_fact(browser, "model", "motion"),
               *noise = hmp_stored_fact(browser, "model", "noise");
    if (!motion || !noise) return damaged(stored, "model");
    hmp_scene *scene = &stored->scene;
    scene->motion = hmp_motion_named(motion);
    scene->noise = strtod(noise, NULL);
    scene->filter = hmp_fact_is(browser, "model", "mode", "filter");
    read_time(stored, "lag", &scene->lag);
    read_time(stored, "step", &scene->step);
    read_time(stored, "ahead", &scene->ahead);
    read_time(stored, "span_start", &scene->span[0]);
    read_time(stored, "span_end", &scene->span[1]);
    return (scene->motion && scene->lag >= 0 && scene->ahead >= 0) || damaged(stored, "model");
}

static bool check_sort(const hmp_browser *browser) {
    const hmp_result *result = browser->result;
    if (hmp_column_in(result, "agents", "existence"))
        return hmp_cannot_explain(browser, "tracks from detections cannot be explained, since leaving one out would "
                                           "change which are linked; the table residuals lists each object's");
    return hmp_find_table(result, "residuals") ||
           hmp_cannot_explain(browser, "it has no observations; for a batch, ask the result of the agent's own file");
}

static bool check_whole(const hmp_stored_tracks *stored) {
    const hmp_scene *scene = &stored->scene;
    const bool is_adaptive = scene->motion == HMP_MOTION_ADAPTIVE;
    bool has_silence = false;
    for (int i = 0; i < scene->input_count; i++) has_silence |= scene->inputs[i].silence;
    if (is_adaptive && (hmp_is_hybrid(scene) || !hmp_has_only_fixes(scene))) return damaged(stored, "inputs");
    if ((is_adaptive && !stored->fitted_steps[0].column) ||
        (has_silence && stored->agents.prior_time.column && !stored->agents.detector.column))
        return hmp_cannot_explain(stored->browser, "the hmp that wrote it did not keep %s; run the job again",
                                  is_adaptive ? "the weights that it learnt" : "which agents have detectors");
    return stored->browser->error->status == HMP_OK;
}

bool hmp_open_stored_tracks(const hmp_browser *browser, hmp_stored_tracks *stored) {
    if (!check_sort(browser)) return false;
    const bool is_geographic = hmp_column_in(browser->result, "tracks", "longitude");
    *stored = (hmp_stored_tracks){browser, hmp_blank_scene(), {is_geographic ? HMP_ON_EARTH : HMP_ON_PLANE}};
    const char *const axes[] = {is_geographic ? "longitude" : "x", is_geographic ? "latitude" : "y"};
    stored->is_crowd = hmp_fact_is(browser, "run", "method", "crowd");
    browse_states_and_rows(stored, axes);
    browse_agents(stored, axes);
    browse_form(stored, hmp_fitted_steps_form(), stored->fitted_steps, HMP_STEP_COLUMNS);
    browse_form(stored, hmp_fitted_fixes_form((hmp_fix_space){HMP_MAX_AXES, true}, true), stored->fitted_fixes,
                HMP_FIX_COLUMNS);
    return count_states(stored) && read_model(stored) && read_inputs(stored) && check_whole(stored);
}

static const hmp_prior *read_prior(const hmp_stored_tracks *stored, hmp_index agent, bool moves) {
    if (!stored->agents.prior_time.column) return NULL;
    double value[HMP_COUNT(stored->agents.prior)];
    for (size_t i = 0; i < HMP_COUNT(value); i++) value[i] = hmp_real_in(&stored->agents.prior[i], agent);
    const hmp_prior prior = {.line = HMP_MAX(hmp_integer_in(&stored->agents.prior_line, agent), 0),
                             .time = hmp_integer_in(&stored->agents.prior_time, agent),
                             .position = {value[0], value[1]},
                             .sd = value[2],
                             .velocity = {value[3], value[4]},
                             .velocity_sd = value[5],
                             .has_detector = hmp_integer_in(&stored->agents.detector, agent) == 1};
    const bool needs_time = moves && (!isnan(value[0]) || !isnan(value[5]));
    if (is_time(prior.time) || (prior.time == HMP_NO_TIME && !needs_time))
        return hmp_copy(stored->browser->arena, &prior, 1, sizeof prior);
    damaged(stored, "agents/prior_time");
    return NULL;
}

hmp_agent hmp_stored_agent(const hmp_stored_tracks *stored, hmp_index agent) {
    hmp_motion motion = hmp_motion_named(hmp_text_in(&stored->agents.motion, agent));
    if (!motion || (motion == HMP_MOTION_ADAPTIVE) != (stored->scene.motion == HMP_MOTION_ADAPTIVE))
        damaged(stored, "agents/motion");
    return (hmp_agent){hmp_text_in(&stored->agents.name, agent), read_prior(stored, agent, motion != HMP_MOTION_STATIC),
                       motion};
}

static bool is_sound(const hmp_stored_tracks *stored, const hmp_event *event, const hmp_input_kind *kind) {
    const bool is_of_pair = event->other >= 0 && event->other < stored->agent_count && event->other != event->agent;
    return kind->factor && is_time(event->time) && event->agent >= 0 && event->agent < stored->agent_count &&
           (hmp_observes_pairs(kind) ? is_of_pair : event->other == HMP_NONE) && event->sd >= 0 &&
           isfinite(event->reading[0]) && isfinite(event->reading[1]);
}

bool hmp_stored_event(const hmp_stored_tracks *stored, int64_t row, hmp_event *event) {
    const char *fate = hmp_text_in(&stored->rows.fate, row);
    if (strcmp(fate, "used") != 0 && strcmp(fate, "outlier") != 0 && strcmp(fate, "stale") != 0) return false;
    const int64_t file = hmp_integer_in(&stored->rows.file, row);
    if (file < 0 || file >= stored->scene.input_count) return damaged(stored, "residuals/file");
    const hmp_input *input = &stored->scene.inputs[file];
    *event = (hmp_event){.time = hmp_integer_in(&stored->rows.time, row),
                         .line = row,
                         .reading = {input->range, 1},
                         .sd = hmp_has_noise(input->kind) ? hmp_real_in(&stored->rows.sd, row) : 0,
                         .agent = (hmp_index)hmp_integer_in(&stored->rows.agent, row),
                         .other = (hmp_index)hmp_integer_in(&stored->rows.other, row),
                         .input = (int32_t)file,
                         .use = HMP_EVENT_OBSERVATION};
    for (int i = 0; i < input->kind->reading_count; i++)
        event->reading[i] = hmp_real_in(&stored->rows.reading[file][i], row);
    return is_sound(stored, event, input->kind) ? !isinf(event->sd) : damaged(stored, "residuals");
}

static bool read_polygon(const hmp_stored_tracks *stored, const char *text, hmp_query *query) {
    query->corners = hmp_allocate(stored->browser->arena, strlen(text) / 2 + 1, sizeof *query->corners);
    size_t count = 0;
    for (char *end = NULL; *text; text = end, count++)
        if (!isfinite(query->corners[count / 2][count % 2] = strtod(text, &end)) || end == text) return false;
    query->corner_count = count / 2;
    return query->corner_count >= 3;
}

bool hmp_stored_query(const hmp_stored_tracks *stored, const char *name, hmp_query *query, hmp_link *asked,
                      hmp_index *code) {
    const hmp_browser *browser = stored->browser;
    const hmp_paged names = hmp_browse(browser, "questions", "query", HMP_COLUMN_TEXT);
    const char *known = "";
    for (*code = 0; *code < names.rows && strcmp(hmp_text_in(&names, *code), name) != 0; ++*code)
        if (*code < 20)
            known = hmp_format(browser->arena, "%s%s%s", known, *code ? ", " : "", hmp_text_in(&names, *code));
    if (*code == names.rows)
        return hmp_cannot_explain(browser, "there is no query \"%s\"; it has %s", name, *known ? known : "none");
    const hmp_paged agents = hmp_browse(browser, "questions", "agent", HMP_COLUMN_CODE);
    const hmp_paged others = hmp_browse(browser, "questions", "other", HMP_COLUMN_CODE);
    const hmp_paged polygons = hmp_browse(browser, "questions", "inside", HMP_COLUMN_TEXT);
    const hmp_paged distances = reals(stored, "questions", "within");
    *asked = (hmp_link){(hmp_index)hmp_integer_in(&agents, *code), (hmp_index)hmp_integer_in(&others, *code)};
    *query = (hmp_query){name, hmp_text_in(&agents, *code), asked->b == HMP_NONE ? NULL : hmp_text_in(&others, *code),
                         asked->b == HMP_NONE ? 0 : hmp_real_in(&distances, *code)};
    const bool is_whole = query->other ? query->within > 0 : read_polygon(stored, hmp_text_in(&polygons, *code), query);
    return (is_whole && asked->a >= 0 && asked->b >= HMP_NONE && asked->a != asked->b &&
            HMP_MAX(asked->a, asked->b) < stored->agent_count) ||
           damaged(stored, "questions");
}

const char *hmp_spell_time(const hmp_stored_tracks *stored, hmp_time time) {
    char *text = HMP_ZEROED(stored->browser->arena, char, HMP_TIME_TEXT_SIZE + 1);
    hmp_print_time(text, time, stored->states.time.column->time_style);
    return text;
}

hmp_time hmp_time_of_state(const hmp_stored_tracks *stored, int64_t state) {
    const hmp_time time = hmp_integer_in(&stored->states.time, state);
    if (is_time(time)) return time;
    damaged(stored, "tracks/time");
    return 0;
}

int64_t hmp_nearest_state(const hmp_stored_tracks *stored, hmp_index agent, hmp_time time) {
    const hmp_row_span states = hmp_states_of(stored, agent);
    if (states.count == 0) return HMP_NONE;
    const int64_t after = hmp_first_above(&stored->states.time, states, time);
    if (after == states.first) return after;
    if (after == stored->first_state[agent + 1]) return after - 1;
    return after - (time - hmp_time_of_state(stored, after - 1) <= hmp_time_of_state(stored, after) - time);
}

void hmp_stored_place(const hmp_stored_tracks *stored, int64_t state, double coordinates[2]) {
    for (int axis = 0; axis < 2; axis++) coordinates[axis] = hmp_real_in(&stored->states.place[axis], state);
}

void hmp_stored_point(const hmp_stored_tracks *stored, int64_t state, const hmp_space *space, double *point) {
    double coordinates[2];
    hmp_stored_place(stored, state, coordinates);
    hmp_point_in(space, coordinates, point);
}

double hmp_stored_variance(const hmp_stored_tracks *stored, int64_t state) {
    return (hmp_real_in(&stored->states.covariance[0], state) + hmp_real_in(&stored->states.covariance[2], state)) / 2;
}
