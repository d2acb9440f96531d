// The tables of a tracking result that describe its agents and its model.

#include "model/tracks/track_account.h"

#include "base/rows.h"
#include "message/type.h"
#include "model/tracks/fitted_tables.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static hmp_first_rows rows_before(const hmp_tracks *tracks, hmp_index agent) {
    return tracks->first_rows[tracks->layout->first_stretch[agent]];
}

static int64_t state_count(const hmp_tracks *tracks, hmp_index agent) {
    return rows_before(tracks, agent + 1).state - rows_before(tracks, agent).state;
}

bool hmp_is_unplaced(const hmp_tracks *tracks, hmp_index agent) {
    return tracks->roster->agents[agent].placed_from == HMP_NO_TIME && state_count(tracks, agent) > 0;
}

enum {
    NAME,
    STATUS,
    MESSAGE_TYPE,
    MOTION,
    STATES,
    NOISE,
    PRIOR_TIME,
    PRIOR_X,
    PRIOR_Y,
    PRIOR_SD,
    PRIOR_VX,
    PRIOR_VY,
    PRIOR_VELOCITY_SD,
    PRIOR_LINE,
    DETECTOR,
    FIRST_VELOCITY_SD,
    FIRST_TRAIT
};
enum { SOLVED, UNPLACED, UNSEEN };

static hmp_table_form agents_form(const hmp_roster *roster) {
    hmp_table_form form = {
        "agents",
        {
            [NAME] = {"agent", HMP_COLUMN_TEXT, .description = "name"},
            [STATUS] = {"status", HMP_COLUMN_CODE, .description = "whether it was solved",
                        .labels = "solved unplaced unseen"},
            [MESSAGE_TYPE] = {"message_type", HMP_COLUMN_CODE,
                              .description = "the richest type that held one of its beliefs",
                              .labels = HMP_TYPE_LABELS},
            [MOTION] = {"motion", HMP_COLUMN_CODE, .description = "motion model",
                        .labels = "static random_walk constant_velocity adaptive"},
            [STATES] = {"states", HMP_COLUMN_INTEGER, .description = "its rows in tracks"},
            [NOISE] = {"noise", HMP_COLUMN_REAL, .description = "noise of its motion, stated or learnt"},
        }};
    bool has_priors = false;
    for (const hmp_agent *agent = roster->agents; agent < roster->agents + roster->count; agent++) {
        form.columns[NAME].width = HMP_MAX(form.columns[NAME].width, strlen(agent->name));
        has_priors |= agent->prior != NULL;
    }
    form.columns[NAME].width = (size_t)hmp_largest_in_roster(roster, (int64_t)form.columns[NAME].width);
    const hmp_column priors[] = {
        {"prior_time", HMP_COLUMN_TIME, .description = "time of its prior", .time_style = roster->time_style},
        {hmp_is_geographic(&roster->space) ? "prior_longitude" : "prior_x", .description = "mean of its prior"},
        {hmp_is_geographic(&roster->space) ? "prior_latitude" : "prior_y", .description = "mean of its prior"},
        {"prior_sd", .units = "m", .description = "standard deviation of its prior"},
        {"prior_vx", .units = "m s-1", .description = "mean of its prior"},
        {"prior_vy", .units = "m s-1", .description = "mean of its prior"},
        {"prior_velocity_sd", .units = "m s-1", .description = "standard deviation of its prior"},
        {"prior_line", HMP_COLUMN_INTEGER, .description = "its line in the agents file, or 0"},
        {"detector", HMP_COLUMN_CODE, .description = "whether it has a proximity detector", .labels = "false true"},
    };
    if (hmp_largest_in_roster(roster, has_priors)) memcpy(&form.columns[PRIOR_TIME], priors, sizeof priors);
    if (roster->scene->motion != HMP_MOTION_ADAPTIVE) return form;
    form.columns[FIRST_VELOCITY_SD] =
        (hmp_column){"first_velocity_sd", .units = "m s-1", "of the prior on its first velocity, if none is stated"};
    hmp_describe_traits(&form.columns[FIRST_TRAIT]);
    return form;
}

static void fill_agent(const hmp_tracks *tracks, hmp_index a, const hmp_cells *cells, size_t row) {
    static const hmp_prior none = {.time = HMP_NO_TIME, {NAN, NAN}, NAN, {NAN, NAN}, NAN};
    const hmp_agent *agent = &tracks->roster->agents[a];
    const hmp_prior *prior = agent->prior ? agent->prior : &none;
    cells[NAME].text[row] = agent->name;
    cells[STATES].integer[row] = state_count(tracks, a);
    cells[STATUS].code[row] = state_count(tracks, a) ? SOLVED : UNSEEN;
    if (hmp_is_unplaced(tracks, a)) cells[STATUS].code[row] = UNPLACED;
    cells[MESSAGE_TYPE].code[row] = tracks->message_types ? (hmp_index)tracks->message_types[a] : HMP_GAUSSIAN;
    cells[MOTION].code[row] = (hmp_index)agent->motion - HMP_MOTION_STATIC;
    cells[NOISE].real[row] = agent->motion == HMP_MOTION_STATIC ? 0 : sqrt(tracks->variances[HMP_NOISE_VARIANCE]);
    if (tracks->adaptation) {
        cells[NOISE].real[row] = sqrt(tracks->adaptation->traits[a].of[HMP_MANOEUVRE]);
        hmp_fill_traits(tracks->adaptation, a, &cells[FIRST_TRAIT], row);
    }
    cells[PRIOR_TIME].integer[row] = prior->time;
    const double values[] = {prior->position[0], prior->position[1], prior->sd,
                             prior->velocity[0], prior->velocity[1], prior->velocity_sd};
    for (size_t i = 0; i < HMP_COUNT(values); i++) cells[PRIOR_X + i].real[row] = values[i];
    cells[PRIOR_LINE].integer[row] = prior->line;
    cells[DETECTOR].code[row] = prior->has_detector;
}

static void write_agents(const hmp_team *team, const hmp_tracks *tracks, hmp_sink *sink, hmp_arena *arena) {
    hmp_table_form form = agents_form(tracks->roster);
    hmp_declare_form(sink, &form, hmp_agent_total(tracks->roster));
    hmp_own_agents own = hmp_own_agents_of(team, tracks->roster);
    size_t count = (size_t)(own.end - own.first);
    hmp_rows rows = hmp_new_rows(&form, count, arena);
    for (size_t row = 0; row < count; row++) fill_agent(tracks, own.first + (hmp_index)row, rows.cells, row);
    const double *variances = tracks->adaptation ? hmp_first_velocity_variances(team, tracks, arena) : NULL;
    for (size_t row = 0; variances && row < count; row++)
        rows.cells[FIRST_VELOCITY_SD].real[row] = sqrt(variances[(size_t)own.first + row]);
    hmp_write_rows(sink, &rows, own.first_id, count);
}

void hmp_write_input_paths(const hmp_scene *scene, const hmp_team *team, hmp_sink *sink, hmp_arena *arena) {
    const size_t count = (size_t)scene->input_count;
    hmp_table_form form = {"inputs", {{"file", HMP_COLUMN_TEXT, .description = "path"}}};
    hmp_rows rows = hmp_new_rows(&form, count, arena);
    for (size_t i = 0; i < count; i++) rows.cells[0].text[i] = scene->inputs[i].path;
    form.columns[0].width = hmp_text_width(rows.cells[0].text, count);
    hmp_write_whole(sink, team, &rows, count);
}

static void write_inputs(const hmp_team *team, const hmp_tracks *tracks, hmp_sink *sink, hmp_arena *arena) {
    enum { PATH, KIND, OBSERVATIONS, BLANKS, SD, SD_SOURCE, OUTLIERS, OUTLIER_SD, WRONG_IDENTITY, RANGE, SILENCE };
    hmp_table_form form = {
        "inputs",
        {
            [PATH] = {"file", HMP_COLUMN_TEXT, .description = "path"},
            [KIND] = {"kind", HMP_COLUMN_TEXT, .description = "its sensor, or what else it holds"},
            [OBSERVATIONS] = {"observations", HMP_COLUMN_INTEGER, .description = "rows with a reading"},
            [BLANKS] = {"blanks", HMP_COLUMN_INTEGER, .description = "rows without one"},
            [SD] = {"sd", HMP_COLUMN_REAL, "m", "standard deviation of the rows that state none"},
            [SD_SOURCE] = {"sd_source", HMP_COLUMN_CODE, .description = "where that came from",
                           .labels = "stated learnt"},
            [OUTLIERS] = {"outlier_probability", HMP_COLUMN_REAL, "1", "of each row"},
            [OUTLIER_SD] = {"outlier_sd", HMP_COLUMN_REAL, "m", "standard deviation of an outlier"},
            [WRONG_IDENTITY] = {"wrong_identity", HMP_COLUMN_REAL, "1", "probability that a row is of another agent"},
            [RANGE] = {"range", HMP_COLUMN_REAL, "m", "range of the detector"},
            [SILENCE] = {"silence", HMP_COLUMN_CODE, .description = "whether no contact is evidence",
                         .labels = "false true"},
        }};
    size_t count = (size_t)tracks->scene->input_count;
    hmp_rows rows = hmp_new_rows(&form, count, arena);
    for (size_t i = 0; i < count; i++) {
        const hmp_input *input = &tracks->scene->inputs[i];
        bool is_learnt = hmp_has_noise(input->kind) && isnan(input->sd) && tracks->survey->unstated[input->entry];
        bool is_stated = input->kind->factor && !isnan(input->sd);
        rows.cells[PATH].text[i] = input->path;
        rows.cells[KIND].text[i] = input->kind->name;
        rows.cells[OBSERVATIONS].integer[i] = tracks->survey->inputs[i].observations;
        rows.cells[BLANKS].integer[i] = tracks->survey->inputs[i].blanks;
        rows.cells[SD].real[i] = is_stated ? input->sd : NAN;
        rows.cells[SD_SOURCE].code[i] = is_stated ? 0 : HMP_NONE;
        rows.cells[OUTLIERS].real[i] = input->outliers.probability;
        rows.cells[OUTLIER_SD].real[i] = input->outliers.sd;
        rows.cells[WRONG_IDENTITY].real[i] = input->wrong_identity;
        rows.cells[RANGE].real[i] = input->range;
        rows.cells[SILENCE].code[i] = input->silence;
        if (!is_learnt) continue;
        rows.cells[SD].real[i] = sqrt(tracks->variances[HMP_FIRST_SENSOR_VARIANCE + input->entry]);
        rows.cells[SD_SOURCE].code[i] = 1;
    }
    for (int column = OUTLIERS; column <= SILENCE && !tracks->hybrid; column++) form.columns[column].name = NULL;
    form.columns[PATH].width = hmp_text_width(rows.cells[PATH].text, count);
    form.columns[KIND].width = hmp_text_width(rows.cells[KIND].text, count);
    hmp_declare_form(sink, &form, (int64_t)count);
    hmp_write_rows(sink, &rows, 0, team->rank == 0 ? count : 0);
}

static void write_model(const hmp_team *team, const hmp_tracks *tracks, hmp_sink *sink) {
    const hmp_scene *scene = tracks->scene;
    hmp_facts model = {0};
    hmp_fact_text(&model, "mode", scene->filter && !scene->lag ? "filter" : "smooth");
    hmp_fact_text(&model, "space", hmp_is_geographic(&tracks->roster->space) ? "earth" : "plane");
    hmp_fact_text(&model, "motion", hmp_motion_name(hmp_usual_motion(scene)));
    hmp_fact_real(&model, "noise", sqrt(tracks->variances[HMP_NOISE_VARIANCE]));
    hmp_fact_text(&model, "noise_source", isnan(scene->noise) ? "learnt" : "stated");
    if (tracks->adaptation) hmp_fact_real(&model, "persistence", 1 / tracks->adaptation->usual.of[HMP_DAMPING]);
    if (scene->lag) hmp_fact_real(&model, "lag", hmp_seconds(scene->lag));
    if (scene->step) hmp_fact_real(&model, "step", hmp_seconds(scene->step));
    if (scene->span[0] != HMP_NO_TIME) {
        hmp_fact_real(&model, "span_start", hmp_seconds(scene->span[0]));
        hmp_fact_real(&model, "span_end", hmp_seconds(scene->span[1]));
    }
    if (scene->ahead) hmp_fact_real(&model, "ahead", hmp_seconds(scene->ahead));
    hmp_facts_write(&model, "model", team, sink);
    hmp_facts_free(&model);
}

static void write_walls(const hmp_team *team, const hmp_hybrid_scene *hybrid, hmp_sink *sink, hmp_arena *arena) {
    static const char *const names[] = {"x1", "y1", "x2", "y2"};
    hmp_table_form form = {"walls"};
    for (int c = 0; c < 4; c++) form.columns[c] = (hmp_column){names[c], HMP_COLUMN_REAL, "m", "an end of the wall"};
    int64_t total = (int64_t)hybrid->wall_count, first = hmp_own_start(team, total);
    size_t count = (size_t)hmp_own_count(team, total);
    hmp_rows rows = hmp_new_rows(&form, count, arena);
    for (size_t row = 0; row < count; row++)
        for (int c = 0; c < 4; c++) rows.cells[c].real[row] = hybrid->walls[(size_t)first + row][c];
    hmp_declare_form(sink, &form, total);
    hmp_write_rows(sink, &rows, first, count);
}

// A query's polygon is given as its corners' coordinates in turn.
static void write_questions(const hmp_team *team, const hmp_tracks *tracks, hmp_sink *sink, hmp_arena *arena) {
    enum { QUERY, AGENT, OTHER, WITHIN, INSIDE };
    hmp_table_form form = {
        "questions",
        {
            [QUERY] = {"query", HMP_COLUMN_TEXT, .description = "name"},
            [AGENT] = {"agent", HMP_COLUMN_CODE, .description = "whom it is about", .names = "agents/agent"},
            [OTHER] = {"other", HMP_COLUMN_CODE, .description = "whom that agent may be near", .names = "agents/agent"},
            [WITHIN] = {"within", HMP_COLUMN_REAL, "m", "how near"},
            [INSIDE] = {"inside", HMP_COLUMN_TEXT, .description = "the corners of its polygon, as x y x y..."},
        }};
    size_t count = (size_t)tracks->scene->query_count;
    hmp_rows rows = hmp_new_rows(&form, count, arena);
    for (size_t q = 0; q < count; q++) {
        const hmp_query *query = &tracks->scene->queries[q];
        rows.cells[QUERY].text[q] = query->name;
        rows.cells[AGENT].code[q] = hmp_agent_id(tracks->roster, tracks->roster->asked[q].a);
        rows.cells[OTHER].code[q] = hmp_agent_id(tracks->roster, tracks->roster->asked[q].b);
        rows.cells[WITHIN].real[q] = query->other ? query->within : NAN;
        enum { CORNER_TEXT = 52 };
        char *text = HMP_ZEROED(arena, char, query->corner_count *CORNER_TEXT + 1);
        rows.cells[INSIDE].text[q] = text;
        for (size_t i = 0; i < query->corner_count; i++)
            text +=
                snprintf(text, CORNER_TEXT, "%s%.17g %.17g", i ? " " : "", query->corners[i][0], query->corners[i][1]);
    }
    form.columns[QUERY].width = hmp_text_width(rows.cells[QUERY].text, count);
    form.columns[INSIDE].width = hmp_text_width(rows.cells[INSIDE].text, count);
    hmp_declare_form(sink, &form, (int64_t)count);
    hmp_write_rows(sink, &rows, 0, team->rank == 0 ? count : 0);
}

static void write_parts(const hmp_team *team, const hmp_tracks *tracks, hmp_sink *sink, hmp_arena *arena) {
    enum { PART_STATES, OBSERVATIONS, TRACKS, COLUMNS };
    static const hmp_table_form form = {
        "parts",
        {[TRACKS] = {"tracks", HMP_COLUMN_INTEGER, .description = "whole, or stretches of them"},
         [PART_STATES] = {"states", HMP_COLUMN_INTEGER, .description = "its rows in tracks"},
         [OBSERVATIONS] = {"observations", HMP_COLUMN_INTEGER, .description = "its rows in residuals"}}};
    const hmp_layout *layout = tracks->layout;
    const hmp_own_agents own = hmp_own_agents_of(team, tracks->roster);
    const size_t count = (size_t)layout->part_count;
    int64_t *sums = HMP_ZEROED(arena, int64_t, COLUMNS * count);
    hmp_rows rows = {&form};
    for (size_t c = 0; c < COLUMNS; c++) rows.cells[c].integer = sums + c * count;
    for (hmp_index s = layout->first_stretch[own.first]; s < layout->first_stretch[own.end]; s++) {
        const int32_t part = layout->stretches[s].part;
        const hmp_first_rows *first = &tracks->first_rows[s];
        rows.cells[TRACKS].integer[part]++;
        rows.cells[PART_STATES].integer[part] += first[1].state - first[0].state;
        rows.cells[OBSERVATIONS].integer[part] += first[1].observation - first[0].observation;
    }
    team->reduce(team, sums, COLUMNS * count, HMP_SUM_INT64);
    hmp_write_whole(sink, team, &rows, count);
}

void hmp_write_track_account(const hmp_team *team, const hmp_tracks *tracks, hmp_sink *sink) {
    hmp_arena arena = {0};
    write_agents(team, tracks, sink, &arena);
    write_inputs(team, tracks, sink, &arena);
    write_model(team, tracks, sink);
    if (tracks->hybrid && tracks->hybrid->wall_count) write_walls(team, tracks->hybrid, sink, &arena);
    if (tracks->scene->query_count) write_questions(team, tracks, sink, &arena);
    if (tracks->layout->part_count > 1) write_parts(team, tracks, sink, &arena);
    hmp_arena_free(&arena);
}
