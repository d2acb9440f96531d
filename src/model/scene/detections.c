// Gathers detections into scans, and works out what each says before any is linked.

#include "model/scene/detections.h"

#include "base/dense.h"
#include "base/elementary.h"
#include "base/grouping.h"

#include <stdlib.h>

enum { MOST_DETECTIONS = 50000000, LONGEST_FILLED_GAP = 256 };
enum { POINTS_IN_CELL = 100, POINTS_IN_CELL_A_SCAN = 2, MOST_HALVINGS = 24 };
static const double worst_merit = -2, best_merit = 4, overlap_demerit = 3;
static const double edge_share = 0.03; // of the field of view

static double box_area(const double box[HMP_CHANNELS]) { return exp(box[HMP_LOG_WIDTH] + box[HMP_LOG_HEIGHT]); }

static double common_area(const double a[HMP_CHANNELS], const double b[HMP_CHANNELS]) {
    double area = 1;
    for (int axis = 0; axis < 2 && area > 0; axis++) {
        double first = exp(a[HMP_LOG_WIDTH + axis]), second = exp(b[HMP_LOG_WIDTH + axis]);
        area *= fmax(0, fmin((first + second) / 2 - fabs(a[axis] - b[axis]), fmin(first, second)));
    }
    return area;
}

static bool has_boxes(const hmp_input *input) {
    return input->records.value[HMP_ROLE_WIDTH] && input->records.value[HMP_ROLE_HEIGHT];
}

static bool take_row(const hmp_input *input, size_t row, hmp_detection *detection, hmp_error *error) {
    double *const *value = input->records.value;
    *detection = (hmp_detection){input->records.time[row],
                                 {value[HMP_ROLE_X][row], value[HMP_ROLE_Y][row]},
                                 value[HMP_ROLE_SCORE] ? value[HMP_ROLE_SCORE][row] : NAN,
                                 input->records.line[row],
                                 .scale = 1};
    if (!has_boxes(input)) return true;
    double width = value[HMP_ROLE_WIDTH][row], height = detection->scale = value[HMP_ROLE_HEIGHT][row];
    if (!(width > 0 && height > 0))
        return hmp_fail_at(error, input->path, detection->line, "a box needs a width and a height above 0");
    detection->value[HMP_LOG_WIDTH] = log(width);
    detection->value[HMP_LOG_HEIGHT] = log(height);
    detection->value[HMP_CENTRE_X] += input->has_corners ? width / 2 : 0;
    detection->value[HMP_CENTRE_Y] += input->has_corners ? height / 2 : 0;
    return true;
}

static bool check_inputs(const hmp_scene *scene, hmp_error *error) {
    for (const hmp_input *input = scene->inputs; input < scene->inputs + scene->input_count; input++) {
        if (input->kind != &hmp_detection_input)
            return hmp_fail(error, HMP_BAD_INPUT, "%s: a job with detections can have no other kind of file",
                            input->path);
        if (has_boxes(input) != has_boxes(scene->inputs) ||
            input->records.geographic != scene->inputs->records.geographic)
            return hmp_fail(error, HMP_BAD_INPUT, "%s and %s do not measure the same things", scene->inputs->path,
                            input->path);
        if (has_boxes(input) && input->records.geographic)
            return hmp_fail(error, HMP_BAD_INPUT, "%s: boxes need x and y, not longitude and latitude", input->path);
    }
    bool has_more = scene->holds_out || scene->lag || !isnan(scene->inputs->sd) || scene->filter || scene->step ||
                    scene->ahead || scene->motion || !isnan(scene->noise) || scene->query_count;
    return !has_more || hmp_fail(error, HMP_BAD_INPUT,
                                 "%s: detections are smoothed at their own scans, with a model that is learnt, so they "
                                 "take no sd, mode, lag, step, ahead, motion, noise, queries or holdout",
                                 scene->inputs->path);
}

static int compare_detections(const void *left, const void *right) {
    const hmp_detection *a = left, *b = right;
    if (a->time != b->time) return HMP_COMPARE(a->time, b->time);
    for (int c = 0; c < HMP_CHANNELS; c++)
        if (a->value[c] != b->value[c]) return HMP_COMPARE(a->value[c], b->value[c]);
    if (a->score < b->score || a->score > b->score) return HMP_COMPARE(a->score, b->score);
    return a->input != b->input ? HMP_COMPARE(a->input, b->input) : HMP_COMPARE(a->line, b->line);
}

static void put_on_chart(hmp_detections *detections) {
    double sum[3] = {0.5}, point[3];
    for (const hmp_detection *at = detections->items; at < detections->items + detections->count; at++) {
        hmp_earth_point(at->value[0], at->value[1], point);
        for (int axis = 0; axis < 3; axis++)
            sum[axis] += round(point[axis]); // whole, so that their order changes no bit
    }
    detections->space = hmp_chart_at(sum);
    for (hmp_detection *at = detections->items; at < detections->items + detections->count; at++) {
        hmp_point_in(&detections->space, at->value, point);
        at->value[0] = point[0];
        at->value[1] = point[1];
    }
}

static double usual_interval(const hmp_detections *detections, hmp_arena *arena) {
    double *steps = HMP_NEW(arena, double, detections->count);
    size_t count = 0;
    for (const hmp_detection *at = detections->items + 1; at < detections->items + detections->count; at++)
        if (at->time != at[-1].time) steps[count++] = hmp_seconds(at->time - at[-1].time);
    qsort(steps, count, sizeof *steps, hmp_compare_reals);
    return count ? steps[(count - 1) / 2] : 1;
}

static void form_scans(hmp_detections *detections, hmp_arena *arena) {
    detections->interval = usual_interval(detections, arena);
    HMP_LIST(hmp_time) times = {0};
    HMP_LIST(hmp_index) starts = {0};
    for (hmp_index i = 0; i < detections->count; i++) {
        hmp_time time = detections->items[i].time, before = i ? detections->items[i - 1].time : time;
        int64_t steps =
            i ? (int64_t)fmin(round(hmp_seconds(time - before) / detections->interval), LONGEST_FILLED_GAP) : 1;
        for (int64_t step = HMP_MAX(steps, time > before); step-- > 0;) {
            HMP_PUSH(times, step ? time - step * ((time - before) / steps) : time);
            HMP_PUSH(starts, i);
        }
        detections->items[i].scan = (hmp_index)times.count - 1;
    }
    HMP_PUSH(starts, detections->count);
    detections->scan_count = (hmp_index)times.count;
    detections->scan_time = hmp_copy(arena, times.items, times.count, sizeof *times.items);
    detections->scan_start = hmp_copy(arena, starts.items, starts.count, sizeof *starts.items);
    free(times.items);
    free(starts.items);
}

// One Gaussian over all the values. It knows, for one, that boxes low in the image are large.
static void fit_density(hmp_detections *detections) {
    int n = detections->channels;
    double mean[HMP_CHANNELS] = {0}, covariance[HMP_CHANNELS * HMP_CHANNELS] = {0},
           precision[HMP_CHANNELS * HMP_CHANNELS];
    double away[HMP_CHANNELS], pulled[HMP_CHANNELS];
    hmp_detection *end = detections->items + detections->count;
    for (const hmp_detection *at = detections->items; at < end; at++)
        for (int c = 0; c < n; c++) mean[c] += at->value[c] / detections->count;
    for (const hmp_detection *at = detections->items; at < end; at++) {
        for (int c = 0; c < n; c++) away[c] = at->value[c] - mean[c];
        hmp_add_outer(covariance, 1.0 / detections->count, away, n);
    }
    // Some detectors give all boxes one shape, and points may lie on a line.
    double spread = covariance[0] + covariance[n + 1];
    for (int c = 0; c < n; c++)
        covariance[c * (n + 1)] += c < HMP_LOG_WIDTH ? 1e-3 * spread + 1e-12 : covariance[c * (n + 1)] / 10 + 2e-5;
    double constant = -hmp_invert(precision, covariance, n) - n * log(2 * M_PI) / 2;
    for (hmp_detection *at = detections->items; at < end; at++) {
        for (int c = 0; c < n; c++) away[c] = at->value[c] - mean[c];
        hmp_apply(pulled, precision, away, n, n);
        at->log_density = constant - fmin(hmp_dot(away, pulled, n), 2.0 * n) / 2; // the tails are heavier than that
    }
}

static double margin_of(double score, bool is_probability) {
    double probability = hmp_clamp(score, 1e-4, 1 - 1e-4);
    return is_probability ? log(probability / (1 - probability)) : score;
}

// Detectors' scores have no common scale. But each is cut off where its detections are mostly false, and its best
// tenth are nearly all true, so the odds are taken to rise evenly from the one to the other.
static void weigh_scores(hmp_detections *detections, hmp_arena *arena) {
    double *scores = HMP_NEW(arena, double, detections->count);
    size_t count = 0;
    for (hmp_index i = 0; i < detections->count; i++)
        if (!isnan(detections->items[i].score)) scores[count++] = detections->items[i].score;
    if (count == 0) return;
    qsort(scores, count, sizeof *scores, hmp_compare_reals);
    bool is_probability = scores[0] >= 0 && scores[count - 1] <= 1;
    double low = margin_of(scores[0], is_probability), high = margin_of(scores[count - 1 - count / 10], is_probability);
    detections->has_merits = high > low;
    for (hmp_detection *at = detections->items; at < detections->items + detections->count && high > low; at++) {
        double share = fmin((margin_of(at->score, is_probability) - low) / (high - low), 1);
        if (!isnan(at->score)) at->merit = worst_merit + share * (best_merit - worst_merit);
    }
}

static double half_extent(const hmp_detections *detections, const hmp_detection *at, int axis) {
    return detections->channels == HMP_CHANNELS ? exp(at->value[HMP_LOG_WIDTH + axis]) / 2 : 0;
}

// The field of view.
typedef struct {
    double low[2], high[2];
} view;

static view view_of(const hmp_detections *detections) {
    view seen = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    for (const hmp_detection *at = detections->items; at < detections->items + detections->count; at++)
        for (int axis = 0; axis < 2; axis++) {
            seen.low[axis] = fmin(seen.low[axis], at->value[axis]);
            seen.high[axis] = fmax(seen.high[axis], at->value[axis]);
        }
    return seen;
}

static void find_edges(hmp_detections *detections, const view *seen) {
    for (hmp_detection *at = detections->items; at < detections->items + detections->count; at++)
        for (int axis = 0; axis < 2; axis++)
            at->is_at_edge |=
                fmin(at->value[axis] - seen->low[axis], seen->high[axis] - at->value[axis]) <
                edge_share * (seen->high[axis] - seen->low[axis]) + (axis ? 0 : half_extent(detections, at, axis));
}

// A rectangle of the view, and the points in it.
typedef struct {
    view bounds;
    hmp_detection **first, **end;
    int depth;
} cell;

// Leaves the lower half of its longer side in `whole`, and returns the upper.
static cell halve(cell *whole) {
    const view *bounds = &whole->bounds;
    const int axis = bounds->high[1] - bounds->low[1] > bounds->high[0] - bounds->low[0];
    const double middle = (bounds->low[axis] + bounds->high[axis]) / 2;
    whole->depth++;
    cell upper = *whole;
    for (hmp_detection **at = whole->first; at < whole->end; at++) {
        hmp_detection *point = *at;
        if (point->value[axis] >= middle) continue;
        *at = *upper.first;
        *upper.first++ = point;
    }
    whole->end = upper.first;
    whole->bounds.high[axis] = upper.bounds.low[axis] = middle;
    return upper;
}

// Where clutter is denser than its density says, chance links look like evidence, and join up into false tracks. So a
// point's density is raised to that of its cell. Cells are halved while they hold more than still objects would give.
static void heed_crowding(hmp_detections *detections, const view *seen, hmp_arena *arena) {
    const double width = seen->high[0] - seen->low[0], height = seen->high[1] - seen->low[1];
    if (detections->count < POINTS_IN_CELL || HMP_MIN(width, height) <= HMP_MAX(width, height) / 100) return;
    hmp_detection **points = HMP_NEW(arena, hmp_detection *, detections->count);
    for (hmp_index i = 0; i < detections->count; i++) points[i] = &detections->items[i];
    const int64_t most = HMP_MAX(POINTS_IN_CELL, (int64_t)POINTS_IN_CELL_A_SCAN * detections->scan_count);
    cell waiting[MOST_HALVINGS + 1] = {{*seen, points, points + detections->count}};
    for (int count = 1; count > 0;) {
        cell at = waiting[--count];
        while (at.end - at.first > most && at.depth < MOST_HALVINGS) waiting[count++] = halve(&at);
        const double density = ldexp((double)(at.end - at.first), at.depth) / (width * height * detections->count);
        for (; at.first < at.end; at.first++) (*at.first)->log_density = fmax((*at.first)->log_density, log(density));
    }
}

static double usual_density(const hmp_detections *detections) {
    double logs = 0;
    for (const hmp_detection *at = detections->items; at < detections->items + detections->count; at++)
        logs += at->log_density + 2 * log(at->scale);
    return exp(logs / detections->count);
}

// A box that lies within a better one, or around it, is usually a second detection of the same object.
static void find_overlaps(hmp_detections *detections) {
    for (hmp_detection *at = detections->items; at < detections->items + detections->count; at++) {
        double overlap = 0;
        for (hmp_index i = detections->scan_start[at->scan]; i < detections->scan_start[at->scan + 1]; i++) {
            const hmp_detection *other = &detections->items[i];
            if (!(other->score > at->score)) continue;
            double smaller = fmin(box_area(at->value), box_area(other->value));
            overlap = fmax(overlap, common_area(at->value, other->value) / smaller);
        }
        at->merit -= overlap_demerit * overlap * overlap;
    }
}

static bool gather(const hmp_team *team, hmp_scene *scene, hmp_arena *arena, hmp_detections *detections,
                   hmp_error *error) {
    HMP_LIST(hmp_detection) mine = {0};
    for (int i = 0; i < scene->input_count; i++) {
        const hmp_input *input = &scene->inputs[i];
        for (size_t row = 0; row < input->records.count && error->status == HMP_OK; row++) {
            hmp_detection detection;
            detections->blanks += !!isnan(input->records.value[HMP_ROLE_X][row]);
            if (isnan(input->records.value[HMP_ROLE_X][row]) || !take_row(input, row, &detection, error)) continue;
            detection.input = i;
            HMP_PUSH(mine, detection);
        }
        hmp_records_free(&scene->inputs[i].records);
    }
    detections->blanks = hmp_sum(team, detections->blanks);
    int64_t total = hmp_sum(team, (int64_t)mine.count);
    if (total == 0)
        hmp_fail(error, HMP_BAD_INPUT, "%s: no row has a position, so there is nothing to track", scene->inputs->path);
    if (total > MOST_DETECTIONS)
        hmp_fail(error, HMP_BAD_INPUT, "%s: one job takes at most %d detections", scene->inputs->path, MOST_DETECTIONS);
    bool is_sound = hmp_agree(team, error);
    if (is_sound)
        detections->items = team->gather(team, mine.items, mine.count * sizeof *mine.items, arena, &(size_t){0});
    detections->count = (hmp_index)total;
    free(mine.items);
    return is_sound;
}

bool hmp_gather_detections(const hmp_team *team, hmp_scene *scene, hmp_arena *arena, hmp_detections *detections,
                           hmp_error *error) {
    if (!check_inputs(scene, error)) return false;
    *detections = (hmp_detections){scene, .time_style = scene->inputs->records.time_style,
                                   has_boxes(scene->inputs) ? HMP_CHANNELS : 2};
    if (!gather(team, scene, arena, detections, error)) return false;
    if (scene->inputs->records.geographic) put_on_chart(detections);
    qsort(detections->items, (size_t)detections->count, sizeof *detections->items, compare_detections);
    form_scans(detections, arena);
    fit_density(detections);
    weigh_scores(detections, arena);
    const view seen = view_of(detections);
    find_edges(detections, &seen);
    if (detections->channels == HMP_CHANNELS)
        find_overlaps(detections);
    else
        heed_crowding(detections, &seen, arena);
    detections->usual_density = usual_density(detections);
    return true;
}
