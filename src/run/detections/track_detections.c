// Associates detections, and writes the tracks. Every rank finds the same, and rank 0 writes it.

#include "run/detections/track_detections.h"

#include "model/tracks/track_account.h"
#include "model/tracks/track_reading.h"
#include "run/detections/association.h"

#include <inttypes.h>

typedef struct {
    const hmp_context *context;
    hmp_detections detections;
    hmp_association found;
    hmp_roster roster; // only its space and its time style
    hmp_arena arena;
} job;

static bool has_boxes(const job *work) { return work->detections.channels == HMP_CHANNELS; }

// With two more columns, from `width` on, if there are boxes. An image's units are its pixels.
static hmp_table_form form_with_box(const job *work, const char *name, int width) {
    hmp_table_form form = hmp_form_with_place(name, &work->roster, width);
    if (!has_boxes(work)) return form;
    form.columns[width] =
        (hmp_column){"width", HMP_COLUMN_REAL, .description = "width of the box, whose centre is at x and y"};
    form.columns[width + 1] = (hmp_column){"height", HMP_COLUMN_REAL, .description = "height of the box"};
    for (int column = HMP_X_COLUMN; column < width; column++) form.columns[column].units = NULL;
    return form;
}

enum { FOLDED_LENGTH = 14 };

// As a belief on x, y, vx and vy, in seconds. Each row is a component's covariances from itself on, and its mean.
static hmp_state_belief fold_channels(const job *work, hmp_index state, double values[FOLDED_LENGTH]) {
    const hmp_channel_belief *x = &work->found.tracks.beliefs[HMP_CENTRE_X][state];
    const hmp_channel_belief *y = &work->found.tracks.beliefs[HMP_CENTRE_Y][state];
    const double rate = 1 / work->detections.interval, squared = rate * rate;
    const double rows[4][5] = {
        {x->pp, 0, 0, 0, x->p}, {y->pp, 0, 0, y->p}, {x->vv * squared, 0, x->v * rate}, {y->vv * squared, y->v * rate}};
    for (int row = 0, count = 0; row < 4; row++)
        for (int i = 0; i < 5 - row; i++) values[count++] = rows[row][i];
    return (hmp_state_belief){values, {4, 1}, 2};
}

static void write_tracks(job *work) {
    enum { WIDTH = HMP_PLACE_COLUMNS, HEIGHT, VX, VY, VAR_VX, VAR_VY };
    hmp_table_form form = form_with_box(work, "tracks", WIDTH);
    hmp_describe_velocity(&form.columns[VX]);
    for (int column = VX; column <= VAR_VY && has_boxes(work); column++) form.columns[column].units = NULL;
    const hmp_detection_chains *tracks = &work->found.tracks;
    hmp_index count = tracks->first_state[tracks->count];
    hmp_rows rows = hmp_new_rows(&form, (size_t)count, &work->arena);
    for (hmp_index track = 0; track < tracks->count; track++)
        for (hmp_index state = tracks->first_state[track]; state < tracks->first_state[track + 1]; state++) {
            double folded[FOLDED_LENGTH];
            const hmp_state_belief belief = fold_channels(work, state, folded);
            rows.cells[HMP_AGENT_COLUMN].code[state] = track;
            rows.cells[HMP_TIME_COLUMN].integer[state] = work->detections.scan_time[tracks->scan[state]];
            hmp_spot place = hmp_fill_place(&work->roster.space, belief, rows.cells, (size_t)state);
            hmp_fill_velocity(&place, belief, &rows.cells[VX], (size_t)state);
            for (int axis = 0; axis < 2 && has_boxes(work); axis++)
                rows.cells[WIDTH + axis].real[state] = exp(tracks->beliefs[HMP_LOG_WIDTH + axis][state].p);
        }
    hmp_write_whole(work->context->sink, work->context->team, &rows, (size_t)count);
}

static void write_agents(job *work) {
    enum { NAME, STATUS, MESSAGE_TYPE, STATES, EXISTENCE };
    const hmp_detection_chains *tracks = &work->found.tracks;
    hmp_table_form form = {
        "agents",
        {
            [NAME] = {"agent", HMP_COLUMN_TEXT, .description = "its number, in the order of birth"},
            [STATUS] = {"status", HMP_COLUMN_CODE, .description = "whether it was solved", .labels = "solved"},
            [MESSAGE_TYPE] = {"message_type", HMP_COLUMN_CODE, .description = "how its beliefs were held",
                              .labels = "gaussian"},
            [STATES] = {"states", HMP_COLUMN_INTEGER, .description = "its rows in tracks"},
            [EXISTENCE] = {"existence", HMP_COLUMN_REAL, "1", "probability that it is an object, and not clutter"},
        }};
    hmp_rows rows = hmp_new_rows(&form, (size_t)tracks->count, &work->arena);
    for (hmp_index track = 0; track < tracks->count; track++) {
        rows.cells[NAME].text[track] = hmp_format(&work->arena, "%d", track + 1);
        rows.cells[STATUS].code[track] = rows.cells[MESSAGE_TYPE].code[track] = 0;
        rows.cells[STATES].integer[track] = tracks->first_state[track + 1] - tracks->first_state[track];
        rows.cells[EXISTENCE].real[track] = work->found.linking.real[tracks->detection[tracks->first_state[track]]];
    }
    form.columns[NAME].width = hmp_text_width(rows.cells[NAME].text, (size_t)tracks->count);
    hmp_write_whole(work->context->sink, work->context->team, &rows, (size_t)tracks->count);
}

static void write_residuals(job *work) {
    enum { WIDTH = HMP_Y_COLUMN + 1, HEIGHT, SCORE, SOURCE, LINE, OUTLIER };
    hmp_table_form form = form_with_box(work, "residuals", WIDTH);
    form.columns[SCORE] = (hmp_column){"score", HMP_COLUMN_REAL, .description = "the detector's confidence"};
    hmp_describe_origin(&form.columns[SOURCE]);
    form.columns[OUTLIER] = (hmp_column){"outlier", HMP_COLUMN_REAL, "1", "probability that the detection is clutter"};
    hmp_rows rows = hmp_new_rows(&form, (size_t)work->detections.count, &work->arena);
    for (hmp_index i = 0; i < work->detections.count; i++) {
        const hmp_detection *detection = &work->detections.items[i];
        hmp_spot place = hmp_place_in(&work->roster.space, detection->value);
        rows.cells[HMP_AGENT_COLUMN].code[i] = HMP_NONE;
        rows.cells[HMP_TIME_COLUMN].integer[i] = detection->time;
        rows.cells[HMP_X_COLUMN].real[i] = place.longitude;
        rows.cells[HMP_Y_COLUMN].real[i] = place.latitude;
        for (int axis = 0; axis < 2; axis++)
            rows.cells[WIDTH + axis].real[i] = exp(detection->value[HMP_LOG_WIDTH + axis]);
        rows.cells[SCORE].real[i] = detection->score;
        rows.cells[SOURCE].code[i] = detection->input;
        rows.cells[LINE].integer[i] = detection->line;
        rows.cells[OUTLIER].real[i] = 1 - work->found.linking.real[i];
    }
    const hmp_detection_chains *tracks = &work->found.tracks;
    for (hmp_index track = 0; track < tracks->count; track++)
        for (hmp_index state = tracks->first_state[track]; state < tracks->first_state[track + 1]; state++)
            rows.cells[HMP_AGENT_COLUMN].code[tracks->detection[state]] = track;
    hmp_write_whole(work->context->sink, work->context->team, &rows, (size_t)work->detections.count);
}

static void write_model(job *work) {
    static const char *const channels[] = {"x", "y", "log_width", "log_height"};
    const hmp_detector_model *model = &work->found.model;
    hmp_facts facts = {0};
    hmp_fact_text(&facts, "sensor", hmp_detection_input.name);
    hmp_fact_real(&facts, "scan_interval", work->detections.interval);
    hmp_fact_real(&facts, "objects_seen_per_scan", model->objects);
    hmp_fact_real(&facts, "clutter_per_scan", model->clutter);
    hmp_fact_real(&facts, "detection_probability", model->detected);
    for (int c = 0; c < work->detections.channels; c++) {
        const hmp_channel_model *channel = &model->far[c];
        hmp_fact_real(&facts, hmp_format(&work->arena, "%s_sd", channels[c]), sqrt(channel->noise));
        hmp_fact_real(&facts, hmp_format(&work->arena, "%s_noise", channels[c]), sqrt(channel->drift[HMP_MANOEUVRE]));
        hmp_fact_real(&facts, hmp_format(&work->arena, "%s_wander", channels[c]), sqrt(channel->drift[HMP_WANDERING]));
        hmp_fact_real(&facts, hmp_format(&work->arena, "%s_damping", channels[c]), channel->damping);
    }
    hmp_facts_write(&facts, "model", work->context->team, work->context->sink);
    hmp_facts_free(&facts);
}

static void record(const job *work) {
    hmp_facts *run = work->context->run;
    const hmp_detection_chains *tracks = &work->found.tracks;
    hmp_fact_text(run, "exact", "false");
    hmp_fact_real(run, "log_evidence", tracks->log_evidence);
    hmp_fact_integer(run, "parts", 1);
    hmp_fact_integer(run, "rounds", work->found.rounds);
    hmp_fact_integer(run, "variables", (int64_t)tracks->first_state[tracks->count] * work->detections.channels);
    hmp_fact_integer(run, "messages", work->found.linking.messages);
    hmp_fact_integer(run, "bytes_sent", 0);
    hmp_note(work->context->monitor,
             "found %d track%s among %d detections in %d scans, with about %.2g of clutter in each", tracks->count,
             hmp_plural(tracks->count), work->detections.count, work->detections.scan_count, work->found.model.clutter);
    if (work->detections.blanks)
        hmp_note(work->context->monitor, "skipped %" PRId64 " rows with no position", work->detections.blanks);
}

static bool track(job *work, hmp_scene *scene, hmp_error *error) {
    if (!hmp_gather_detections(work->context->team, scene, &work->arena, &work->detections, error)) return false;
    hmp_enter(work->context->monitor, HMP_SOLVING);
    if (!hmp_associate(work->context, &work->detections, &work->arena, &work->found, error)) return false;
    hmp_enter(work->context->monitor, HMP_WRITING);
    work->roster = (hmp_roster){scene, work->detections.space, work->detections.time_style};
    write_tracks(work);
    write_agents(work);
    write_residuals(work);
    hmp_write_input_paths(scene, work->context->team, work->context->sink, &work->arena);
    write_model(work);
    record(work);
    return true;
}

bool hmp_track_detections(const hmp_context *context, hmp_scene *scene, hmp_error *error) {
    job work = {context};
    bool is_done = track(&work, scene, error);
    hmp_arena_free(&work.arena);
    return is_done;
}
