// hmp score: a result's tracks against the truth.

#include "model/scene/score.h"
#include "command.h"
#include "io/results/result_export.h"
#include "io/results/result_selection.h"
#include "io/tracking/archive_reader.h"
#include "io/tracking/similar_names.h"
#include "model/scene/tangent_plane.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { AGENT, TIME, X, Y, VAR_X, VAR_Y, COV_X_Y, COLUMN_COUNT };

typedef struct {
    hmp_time time;
    size_t row;
    hmp_index agent;
} true_state;

typedef struct {
    hmp_result *result;
    const hmp_column *columns[COLUMN_COUNT];
    const hmp_records *truth;
    true_state *states; // by agent and time
    size_t state_count;

    hmp_score *scores;         // of each of the truth's agents
    HMP_LIST(hmp_index) order; // those that have one, as the result lists them
    int64_t unsolved;
    hmp_arena scratch;
} scoring;

static int compare_states(const void *first, const void *second) {
    const true_state *a = first, *b = second;
    return a->agent != b->agent ? HMP_COMPARE(a->agent, b->agent) : HMP_COMPARE(a->time, b->time);
}

static bool index_truth(scoring *self, hmp_arena *arena, hmp_error *error) {
    const hmp_records *truth = self->truth;
    const double *x = truth->value[HMP_ROLE_X], *y = truth->value[HMP_ROLE_Y];
    self->scores = HMP_ZEROED(arena, hmp_score, truth->names.count);
    self->states = HMP_NEW(arena, true_state, truth->count);
    for (size_t row = 0; row < truth->count; row++)
        if (!isnan(x[row] + y[row]))
            self->states[self->state_count++] = (true_state){truth->time[row], row, truth->agent[row]};
    qsort(self->states, self->state_count, sizeof(true_state), compare_states);
    for (size_t i = 1; i < self->state_count; i++) {
        size_t a = self->states[i - 1].row, b = self->states[i].row;
        if (compare_states(&self->states[i - 1], &self->states[i]) == 0 && (x[a] != x[b] || y[a] != y[b]))
            return hmp_fail_at(error, truth->path, truth->line[HMP_MAX(a, b)],
                               "line %" PRId64 " puts %s elsewhere at this time", truth->line[HMP_MIN(a, b)],
                               hmp_name(&truth->names, truth->agent[a]));
    }
    return true;
}

static bool find_columns(scoring *self, const hmp_table *tracks, hmp_error *error) {
    const bool is_geographic = self->truth->geographic;
    const hmp_column wanted[COLUMN_COUNT] = {{"agent", HMP_COLUMN_CODE},
                                             {"time", HMP_COLUMN_TIME},
                                             {is_geographic ? "longitude" : "x"},
                                             {is_geographic ? "latitude" : "y"},
                                             {"var_x"},
                                             {"var_y"},
                                             {"cov_x_y"}};
    const char *missing = hmp_find_columns(tracks, wanted, COLUMN_COUNT, self->columns);
    return !missing || hmp_fail(error, HMP_BAD_INPUT, "%s: its tracks have no %s to compare with %s",
                                self->result->path, missing, self->truth->path);
}

// `row` has the estimate's columns from X on.
static void score_row(scoring *self, const true_state *state, const double *row) {
    const hmp_records *truth = self->truth;
    const double place[] = {truth->value[HMP_ROLE_X][state->row], truth->value[HMP_ROLE_Y][state->row]};
    const hmp_tangent_plane plane =
        hmp_plane_at(&(hmp_space){truth->geographic ? HMP_ON_EARTH : HMP_ON_PLANE}, row + X);
    double offset[2];
    hmp_offset_of(&plane, place, offset);
    hmp_miss miss = {offset[0], offset[1], row[VAR_X], row[VAR_Y], row[COV_X_Y]};
    if (!isfinite(miss.x + miss.y + miss.var_x + miss.var_y + miss.cov_x_y)) {
        self->unsolved++;
        return;
    }
    if (self->scores[state->agent].count == 0) HMP_PUSH(self->order, state->agent);
    hmp_add_score(&self->scores[state->agent], hmp_score_miss(miss));
}

static bool score_rows(void *context, hmp_row_span rows, const bool *wanted, hmp_error *error) {
    scoring *self = context;
    hmp_arena_reset(&self->scratch);
    const void *values[COLUMN_COUNT];
    if (!hmp_read_columns(self->result, self->columns, COLUMN_COUNT, rows, values, &self->scratch, error)) return false;
    const char **names =
        hmp_decode(self->result, self->columns[AGENT], values[AGENT], rows.count, &self->scratch, error);
    if (!names) return false;
    for (size_t i = 0; i < rows.count; i++) {
        true_state key = {((const hmp_time *)values[TIME])[i],
                          .agent = hmp_names_find_string(&self->truth->names, names[i])};
        const true_state *state = bsearch(&key, self->states, self->state_count, sizeof key, compare_states);
        if (!wanted[i] || !state) continue;
        double row[COLUMN_COUNT];
        for (int c = X; c < COLUMN_COUNT; c++) row[c] = ((const double *)values[c])[i];
        score_row(self, state, row);
    }
    return true;
}

static void print_score(const char *scope, const char *name, hmp_score score) {
    double count = (double)score.count;
    printf("%s,", scope);
    hmp_write_csv_text(stdout, name);
    printf(",%" PRId64 ",%.6g,%.6g,%.6g\n", score.count, sqrt(score.squared_error / count),
           (double)score.covered / count, score.log_density / count);
}

static size_t length_less_digits(const char *name) {
    size_t length = strlen(name);
    while (length && isdigit((unsigned char)name[length - 1])) length--;
    return length;
}

static void print_scores(const scoring *self, hmp_arena *arena) {
    const hmp_names *names = &self->truth->names;
    hmp_names groups = {0};
    hmp_score all = {0}, *of_group = HMP_ZEROED(arena, hmp_score, self->order.count);
    for (size_t i = 0; i < self->order.count; i++) {
        hmp_index agent = self->order.items[i];
        size_t length = length_less_digits(hmp_name(names, agent));
        hmp_add_score(&all, self->scores[agent]);
        if (length)
            hmp_add_score(&of_group[hmp_names_add(&groups, hmp_name(names, agent), length)], self->scores[agent]);
    }
    puts("scope,name,states,rmse,coverage,log_score");
    print_score("overall", "", all);
    for (hmp_index group = 0; group < groups.count; group++)
        print_score("group", hmp_name(&groups, group), of_group[group]);
    for (size_t i = 0; i < self->order.count; i++)
        print_score("agent", hmp_name(names, self->order.items[i]), self->scores[self->order.items[i]]);
    hmp_names_free(&groups);
}

static bool score(const hmp_call *call, scoring *self, hmp_input *truth, hmp_error *error) {
    hmp_selection all = {hmp_find_table(self->result, "tracks")};
    if (!all.table) return hmp_fail(error, HMP_BAD_INPUT, "%s: it has no tracks to score", self->result->path);
    hmp_reading_hints hints = {0};
    hmp_option_given(call, "columns", (void *)&hints.columns);
    hmp_option_given(call, "dates", (void *)&hints.dates);
    hmp_option_given(call, "timezone", (void *)&hints.timezone);
    hmp_option_given(call, "decimal", (void *)&hints.decimal);
    if (!hmp_read_input(call->team, &hints, truth, call->monitor, error) ||
        (!hints.columns && !hmp_check_similar_names(call->team, truth, 1, error)) ||
        !find_columns(self, all.table, error) || !index_truth(self, call->arena, error) ||
        !hmp_visit_rows(self->result, &all, score_rows, self, error))
        return false;
    if (self->order.count == 0)
        return hmp_fail(error, HMP_BAD_INPUT, "%s: no row has the agent and time of an estimate in %s", truth->path,
                        self->result->path);
    int64_t missing = (int64_t)self->state_count - self->unsolved;
    for (hmp_index agent = 0; agent < self->truth->names.count; agent++) missing -= self->scores[agent].count;
    if (missing > 0)
        hmp_note(call->monitor,
                 "%" PRId64 " rows of %s are not scored, since the result has no state for them; "
                 "`hmp track --at` adds those",
                 missing, truth->path);
    if (self->unsolved)
        hmp_note(call->monitor, "%" PRId64 " states are not scored, since they are unsolved", self->unsolved);
    print_scores(self, call->arena);
    return true;
}

static bool run(const hmp_call *call, hmp_error *error) {
    hmp_input truth = {.kind = &hmp_position_input};
    if (!hmp_option_given(call, "truth", (void *)&truth.path))
        return hmp_fail(error, HMP_BAD_INPUT, "say where the agents really were, as in --truth truth.csv");
    scoring self = {hmp_result_open(call->operands[0], error), .truth = &truth.records};
    if (!self.result) return false;
    bool done = score(call, &self, &truth, error);
    hmp_records_free(&truth.records);
    hmp_arena_free(&self.scratch);
    free(self.order.items);
    hmp_result_close(self.result);
    return done;
}

static const hmp_option options[] = {
    {"truth", "FILE", &hmp_text_value, "where the agents really were: agent,time,x,y, or longitude and latitude"},
    {"columns", "ROLE=COLUMN,...", &hmp_text_value,
     "the truth's columns, by name or position, where the guess is wrong"},
    {"dates", "dmy|mdy|ymd", &hmp_date_order_value, "the order of day, month and year in the truth"},
    {"timezone", "ZONE", &hmp_zone_value, "the zone of the truth's dates, where they have none (default: UTC)"},
    {"decimal", "point|comma", &hmp_decimal_mark_value, "the decimal mark in the truth"},
    {0},
};

const hmp_command hmp_score_command = {
    .name = "score",
    .summary = "Compare a result's tracks with the truth",
    .operands = "RESULT.h5",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = {options},
    .details = "Prints CSV, with a row overall, for each group, and for each agent. A group is the agents whose names\n"
               "differ only in their trailing digits.\n"
               "  rmse       the root of the mean squared distance from the truth, in metres\n"
               "  coverage   how often the truth lies in the 95% ellipse\n"
               "  log_score  the mean log of the estimate's density at the truth; higher is better\n"
               "\n"
               "Examples:\n"
               "  hmp score arena.h5 --truth arena/truth.csv\n",
    .run = run,
};
