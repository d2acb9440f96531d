// A hidden fix stays as a row with an infinite sd. It then says nothing to any model, and its residual is the error.

#include "cluster/holdout.h"

#include "cluster/fix_stretches.h"
#include "partition/track_layout.h"

#include <stdlib.h>
#include <string.h>

const hmp_trial hmp_trials[] = {
    {"single", "every fifth fix", 5, 4, 5}, {"gap", "ten fixes in a row, of every fifty", 50, 20, 30}, {0}};

typedef HMP_LIST(double) distances;

// A sink that keeps only the errors of the hidden fixes.
typedef struct {
    hmp_sink sink;
    int sd, residual; // columns
    distances errors;
} listener;

static void on_declare(hmp_sink *sink, const hmp_table *table) {
    listener *listen = (listener *)sink;
    for (int c = 0; c < table->column_count && strcmp(table->name, "residuals") == 0; c++) {
        if (strcmp(table->columns[c].name, "sd") == 0) listen->sd = c;
        if (strcmp(table->columns[c].name, "residual") == 0) listen->residual = c;
    }
}

static void on_write(hmp_sink *sink, const char *table, int64_t first_row, size_t count, const void *const *values) {
    (void)first_row;
    listener *listen = (listener *)sink;
    if (strcmp(table, "residuals") != 0) return;
    const double *sd = values[listen->sd], *residual = values[listen->residual];
    for (size_t row = 0; row < count; row++)
        if (isinf(sd[row])) HMP_PUSH(listen->errors, residual[row]);
}

static double miss_of_line(const hmp_space *space, const hmp_event *from, const hmp_event *at, const hmp_event *to) {
    double points[3][3], square = 0, share = (double)(at->time - from->time) / (double)(to->time - from->time);
    hmp_point_in(space, from->reading, points[0]);
    hmp_point_in(space, to->reading, points[1]);
    hmp_point_in(space, at->reading, points[2]);
    for (int axis = 0; axis < 3; axis++) points[0][axis] += share * (points[1][axis] - points[0][axis]);
    hmp_spot place = hmp_place_in(space, points[0]); // a chord runs under the ground
    hmp_point_in(space, (double[]){place.longitude, place.latitude}, points[0]);
    for (int axis = 0; axis < 3; axis++) square += pow(points[2][axis] - points[0][axis], 2);
    return sqrt(square);
}

// Copies a stretch's events to `next`, and returns their end. Its first and last times are never hidden.
static hmp_event *hide(const hmp_trial *trial, const hmp_space *space, hmp_events events, hmp_event *next,
                       distances *lines) {
    const hmp_event *shown = NULL;
    hmp_event *waiting = next; // the hidden fixes since then
    for (int64_t number = 0; events.first < events.end; number++) {
        const hmp_event *fix = events.first;
        events.first = hmp_first_after(events, fix->time);
        if (number % trial->period >= trial->first && number % trial->period < trial->end &&
            events.first < events.end) {
            *next = *fix;
            next++->sd = INFINITY;
            continue;
        }
        for (; waiting < next; waiting++) HMP_PUSH(*lines, miss_of_line(space, shown, waiting, fix));
        waiting = next = mempcpy(next, shown = fix, (size_t)(events.first - fix) * sizeof *fix);
    }
    return next;
}

static hmp_event_list hide_all(const hmp_trial *trial, const hmp_fix_stretches *gathered, distances *lines,
                               hmp_arena *arena) {
    const hmp_layout *layout = &gathered->layout;
    const hmp_roster *roster = gathered->tracks.roster;
    hmp_events *own = HMP_ZEROED(arena, hmp_events, layout->stretch_count);
    size_t count = 0;
    for (const hmp_index *s = gathered->own; s < gathered->own_end; s++) {
        own[*s] = hmp_stretch_events(&gathered->tracks, *s, arena);
        count += (size_t)(own[*s].end - own[*s].first);
    }
    hmp_event_list list = {HMP_NEW(arena, hmp_event, count), HMP_ZEROED(arena, size_t, roster->count + 1)};
    hmp_event *next = list.events;
    for (hmp_index s = 0; s < layout->stretch_count; s++) {
        next = hide(trial, &roster->space, own[s], next, lines);
        list.start[layout->stretches[s].agent + 1] = (size_t)(next - list.events);
    }
    return list;
}

// The least value that so many of all ranks' values do not exceed. Distances are in the order of their bits.
static double ranked(const hmp_team *team, const distances *values, int64_t place) {
    union {
        int64_t bits;
        double real;
    } low = {0}, high = {.real = INFINITY}, middle;
    while (low.bits < high.bits) {
        middle.bits = low.bits + (high.bits - low.bits) / 2;
        int64_t count = 0;
        for (size_t i = 0; i < values->count; i++) count += values->items[i] <= middle.real;
        if (hmp_sum(team, count) >= place)
            high = middle;
        else
            low.bits = middle.bits + 1;
    }
    return low.real;
}

static void record(const hmp_context *context, const char *prefix, const distances *errors, int64_t count,
                   hmp_arena *arena) {
    hmp_fact_real(context->run, hmp_format(arena, "%smedian", prefix), ranked(context->team, errors, (count + 1) / 2));
    hmp_fact_real(context->run, hmp_format(arena, "%sp95", prefix),
                  ranked(context->team, errors, (19 * count + 19) / 20));
}

// The scene with no states but those of its rows.
static hmp_roster plain_roster(const hmp_roster *roster, hmp_arena *arena) {
    hmp_scene *scene = hmp_copy(arena, roster->scene, 1, sizeof *scene);
    scene->step = scene->ahead = 0;
    hmp_roster plain = *roster;
    plain.scene = scene;
    plain.agents = hmp_copy(arena, roster->agents, (size_t)roster->count, sizeof *plain.agents);
    return plain;
}

static bool run_trial(const hmp_context *context, const hmp_trial *trial, const hmp_fix_stretches *gathered,
                      const hmp_roster *roster, hmp_tracker *track, hmp_error *error) {
    hmp_arena arena = {0};
    distances lines = {0};
    listener listen = {{on_declare, on_write}};
    hmp_facts facts = {0};
    hmp_monitor silent = {.keeper = context->monitor->keeper};
    hmp_context quiet = {context->team, context->settings, &silent, &listen.sink, &facts};
    hmp_event_list list = hide_all(trial, gathered, &lines, &arena);
    hmp_roster plain = plain_roster(roster, &arena);
    int64_t count = hmp_sum(context->team, (int64_t)lines.count);
    // An agent with no fix is left unplaced, which is for the real run to report.
    if (count > 0 && !track(&quiet, &plain, &list, error) && error->status == HMP_INCOMPLETE) *error = (hmp_error){0};
    hmp_fact_integer(context->run, hmp_format(&arena, "holdout_%s_fixes", trial->name), count);
    if (count > 0 && error->status == HMP_OK) {
        record(context, hmp_format(&arena, "holdout_%s_", trial->name), &listen.errors, count, &arena);
        record(context, hmp_format(&arena, "holdout_%s_lines_", trial->name), &lines, count, &arena);
    }
    free(lines.items);
    free(listen.errors.items);
    hmp_facts_free(&facts);
    hmp_arena_free(&arena);
    return error->status == HMP_OK;
}

bool hmp_hold_out(const hmp_context *context, const hmp_roster *roster, const hmp_event_list *list, hmp_tracker *track,
                  hmp_error *error) {
    if (!hmp_has_only_fixes(roster->scene) || hmp_needs_hybrid(context, roster->scene))
        return hmp_fail(error, HMP_BAD_INPUT,
                        "--holdout is for position fixes alone, with no other sensor, stated outliers, map or query");
    hmp_arena arena = {0};
    hmp_fix_stretches gathered;
    bool is_done = hmp_gather_fixes(context, roster, list, &arena, &gathered, error);
    hmp_enter(context->monitor, HMP_SOLVING);
    for (const hmp_trial *trial = hmp_trials; is_done && trial->name; trial++)
        is_done = run_trial(context, trial, &gathered, roster, track, error);
    hmp_arena_free(&arena);
    return is_done;
}
