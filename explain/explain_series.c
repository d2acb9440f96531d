// Explains a variable of a model file, by solving the steps around it again without each value in turn. Where
// the values are too many, they are first left out in groups, to find those that are worth a trial.

#include "explain/explain.h"
#include "explain/series_window.h"
#include "message/table.h"
#include "model/laws/unrolled.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// What a model gets at the usual effort.
typedef struct {
    double reach;  // steps on either side
    double trials; // solves
    double steps;  // a short window gets more solves, up to so many steps in all
} budget;

static const budget exact_budget = {2000, 200, 8e5}, hybrid_budget = {25, 16, 0};
static const double sampling_noise = 0.1; // in nats
enum { USUAL_PARTICLES = 4000 };
enum { LASTING_REACH = 2 }; // times the usual, for a variable on which every step bears alike

// An observed value, which could be left out.
typedef struct {
    hmp_index variable;
    int64_t step;  // from the window's first
    double *cells; // the window's own
    const double *kept;
    size_t group[2]; // its row and its column, in screen_values
    double score;    // the pulls of those two
} value;

typedef struct {
    hmp_explanation *explanation;
    hmp_stored_series stored;
    hmp_series_window window;
    const hmp_model_variable *subject;
    hmp_settings settings;
    double *belief;         // as the window has it
    const double *whole;    // as the result has it, if the window is corrected to that; or else `belief`
    HMP_LIST(value) values; // the nearest first
    bool is_exact;
    size_t untried, failures;
} inquiry;

static bool choose_sequence(inquiry *self, const char *name) {
    const hmp_browser *browser = self->explanation->browser;
    const int64_t count = self->stored.series.count;
    if (!name)
        return count == 1 ||
               hmp_cannot_explain(browser, "it has %" PRId64 " sequences; choose one by --sequence", count);
    const hmp_paged names = hmp_browse(browser, "sequences", "sequence", HMP_COLUMN_TEXT);
    char *end = NULL;
    int64_t number = names.column ? 1 : strtoll(name, &end, 10);
    while (number <= names.rows && names.column && strcmp(hmp_text_in(&names, number - 1), name) != 0) number++;
    if (number < 1 || number > count || (end && *end))
        return hmp_cannot_explain(browser, "there is no sequence \"%s\"", name);
    self->window.when.sequence = number - 1;
    return true;
}

static bool choose_step(inquiry *self, double name) {
    const hmp_browser *browser = self->explanation->browser;
    const hmp_series *series = &self->stored.series;
    hmp_when *when = &self->window.when;
    if (!self->subject->recurs)
        return isnan(name) || hmp_cannot_explain(browser, "%s has one value for a whole sequence, so it has no --step",
                                                 self->subject->name);
    const int64_t first = hmp_step_name(series, *when), count = hmp_step_count(series, when->sequence);
    const double step = isnan(name) ? (double)HMP_MAX(count - series->ahead - 1, 0) : name - (double)first;
    if (step < 0 || step >= (double)count || step != floor(step))
        return hmp_cannot_explain(browser, "--step must be a whole number from %" PRId64 " to %" PRId64, first,
                                  first + count - 1);
    when->step = (int64_t)step;
    return true;
}

// As in "rain at step 3".
static const char *name_at(const inquiry *self, const hmp_model_variable *variable, int64_t step) {
    if (!variable->recurs) return variable->name;
    return hmp_format(self->explanation->browser->arena, "%s at step %" PRId64, variable->name,
                      hmp_step_name(&self->stored.series, (hmp_when){self->window.when.sequence, step}));
}

static void describe_belief(const inquiry *self, const double *belief) {
    hmp_explanation *explanation = self->explanation;
    hmp_arena *arena = explanation->browser->arena;
    const hmp_model_variable *variable = self->subject;
    const char *name = name_at(self, variable, self->window.when.step), *values = "";
    if (variable->is_discrete) {
        hmp_describe_states(explanation, name, variable->parts, belief, (size_t)variable->size);
        return;
    }
    for (int i = 0; i < variable->size; i++) {
        const char *part = variable->size > 1 ? hmp_format(arena, "%s ", variable->parts[i]) : "";
        const double sd = sqrt(belief[2 * i + 1]);
        const int decimals = hmp_decimals_for(sd);
        HMP_PUSH(explanation->measures, (hmp_measure){hmp_format(arena, "%smean", part), decimals});
        HMP_PUSH(explanation->measures, (hmp_measure){hmp_format(arena, "%ssd", part), decimals});
        values = hmp_format(arena, "%s%s%s%.*f, give or take %.*f", values, i ? "; " : "", part, decimals,
                            belief[2 * i], decimals, sd);
    }
    explanation->belief = hmp_format(arena, "%s is %s.", name, values);
}

static double nats_between(const hmp_model_variable *variable, const double *belief, const double *other) {
    if (variable->is_discrete) return hmp_table_divergence(belief, other, (size_t)variable->size);
    double nats = 0;
    for (int i = 0; i < 2 * variable->size; i += 2) {
        const double shift = other[i] - belief[i], ratio = belief[i + 1] / other[i + 1];
        if (belief[i + 1] == other[i + 1] && (shift == 0 || isnan(shift))) continue;
        nats += ratio > 0 ? (ratio - 1 - log(ratio) + shift * shift / other[i + 1]) / 2 : INFINITY;
    }
    return nats;
}

static const char *spell_value(const hmp_model_variable *variable, const double *cells, hmp_arena *arena) {
    if (variable->is_discrete) return variable->parts[(hmp_index)*cells];
    const char *text = "";
    for (int i = 0; i < variable->size; i++)
        text = hmp_format(arena, "%s%s%s", text, i ? ", " : "",
                          isnan(cells[i]) ? "missing" : hmp_format(arena, "%.8g", cells[i]));
    return text;
}

// A variable with no law of its own is an input, and part of the model.
static bool has_law(const hmp_model *model, hmp_index variable) {
    for (size_t i = 0; i < model->laws.count; i++)
        if (hmp_subject_of(&model->laws.items[i]) == variable) return true;
    return false;
}

static void list_value(inquiry *self, hmp_index v, int64_t step) {
    const size_t terms = (size_t)hmp_term_count(&self->stored.file.model.variables.items[v]);
    double *cells = (double *)hmp_cells_of(&self->window.series, v, (hmp_when){0, step});
    bool is_observed = false;
    for (size_t i = 0; cells && i < terms; i++) is_observed |= !isnan(cells[i]);
    if (is_observed && has_law(&self->stored.file.model, v))
        HMP_PUSH(self->values,
                 (value){v, step, cells, hmp_copy(self->explanation->browser->arena, cells, terms, sizeof *cells)});
}

// The values of the whole sequence first, and then outward from the subject's step. Returns how many the first are.
static size_t list_values(inquiry *self) {
    const hmp_model *model = &self->stored.file.model;
    const int64_t rows = self->window.series.start[1],
                  middle = HMP_MIN(self->window.when.step - self->window.first_step, rows);
    for (hmp_index v = 0; v < (hmp_index)model->variables.count; v++)
        if (!model->variables.items[v].recurs) list_value(self, v, 0);
    const size_t lasting = self->values.count;
    for (int64_t turn = 0; turn <= 2 * rows; turn++) {
        const int64_t step = middle + (turn % 2 ? -(turn + 1) / 2 : turn / 2);
        for (hmp_index v = 0; v < (hmp_index)model->variables.count && step >= 0 && step < rows; v++)
            if (model->variables.items[v].recurs) list_value(self, v, step);
    }
    return lasting;
}

static void set_hidden(inquiry *self, const value *at, bool is_hidden) {
    self->window.series.observed[at->variable].fixed =
        is_hidden ? NULL : self->stored.series.observed[at->variable].fixed;
    for (int i = 0; i < hmp_term_count(&self->stored.file.model.variables.items[at->variable]); i++)
        at->cells[i] = is_hidden ? NAN : at->kept[i];
}

// Every `stride`th of the values from `first` on, and before `end`.
typedef struct {
    size_t first, end, stride;
} selection;

// Returns the nats that those values are worth, or NaN if the window cannot be solved without them.
static double solve_without(inquiry *self, selection out, double *belief) {
    for (size_t i = out.first; i < out.end; i += out.stride) set_hidden(self, &self->values.items[i], true);
    const bool is_solved = hmp_solve_window(&self->window, self->settings, belief, &self->is_exact, &(hmp_error){0});
    for (size_t i = out.first; i < out.end; i += out.stride) set_hidden(self, &self->values.items[i], false);
    if (!is_solved) return NAN;
    if (self->whole != self->belief) hmp_add_rest_of_series(self->subject, self->whole, self->belief, belief);
    return nats_between(self->subject, self->whole, belief);
}

// Lists it as a reason, and returns its nats; or counts it as a failure, and returns 0.
static double try_value(inquiry *self, size_t number) {
    hmp_arena *arena = self->explanation->browser->arena;
    const value *at = &self->values.items[number];
    const hmp_model_variable *variable = &self->stored.file.model.variables.items[at->variable];
    double *without = HMP_NEW(arena, double, hmp_belief_length(self->subject));
    const double nats = solve_without(self, (selection){number, number + 1, 1}, without);
    if (isnan(nats)) {
        self->failures++;
        return 0;
    }
    const char *told = hmp_format(arena, "%s is %s", name_at(self, variable, self->window.first_step + at->step),
                                  spell_value(variable, at->cells, arena));
    const char *file =
        self->window.series.observed[at->variable].fixed ? self->stored.model_path : self->stored.data_path;
    HMP_PUSH(self->explanation->reasons, (hmp_reason){nats, without, told, file, 0, "", told});
    for (int i = 0; i < self->subject->size && !self->subject->is_discrete; i++)
        without[2 * i + 1] = isnan(without[2 * i]) ? NAN : sqrt(without[2 * i + 1]);
    return fmax(nats, 0);
}

// The root of their nats, which adds up as shifts of a mean do. Values that cannot be done without get the most.
static double pull_of(inquiry *self, selection group) {
    const double most = 1e100;
    double *without = HMP_NEW(self->explanation->browser->arena, double, hmp_belief_length(self->subject));
    return sqrt(fmax(fmin(solve_without(self, group, without), most), 0));
}

static int compare_scores(const void *left, const void *right) {
    const value *a = left, *b = right;
    if (a->score != b->score) return HMP_COMPARE(b->score, a->score);
    return a->step != b->step ? HMP_COMPARE(a->step, b->step) : HMP_COMPARE(a->variable, b->variable);
}

// The values from `first` on are set out in a square, and each row and each column is left out. One that counts for
// much shows in both, and two that cancel in one do not in the other. The best `trials` are then tried.
static void screen_values(inquiry *self, size_t first, size_t trials) {
    value *values = self->values.items;
    const size_t end = self->values.count;
    size_t side = 1;
    while (side * side < end - first) side++;
    double *pulls = HMP_ZEROED(self->explanation->browser->arena, double, 2 * side);
    for (size_t i = 0; i < side; i++) {
        const size_t row = first + i * side;
        if (row < end) pulls[i] = pull_of(self, (selection){row, HMP_MIN(row + side, end), 1});
        pulls[side + i] = pull_of(self, (selection){first + i, end, side});
    }
    for (size_t i = first; i < end; i++) {
        values[i].group[0] = (i - first) / side;
        values[i].group[1] = side + (i - first) % side;
        values[i].score = pulls[values[i].group[0]] + pulls[values[i].group[1]];
    }
    qsort(values + first, end - first, sizeof *values, compare_scores);
    for (size_t i = first; i < first + trials; i++) {
        const double pull = sqrt(try_value(self, i));
        for (int g = 0; g < 2; g++) pulls[values[i].group[g]] -= pull;
    }
    self->untried -= trials;
    const double left = fmax(pulls[hmp_heaviest(pulls, 2 * side)], 0);
    self->explanation->unaccounted = left * left;
}

// Those that are far from a step mostly count for nothing even together, and one solve shows that.
static void try_values(inquiry *self, size_t trials) {
    const size_t lasting = list_values(self), count = self->values.count;
    const size_t nearest = count <= lasting + trials ? count : lasting + (self->subject->recurs ? trials / 2 : 0);
    double heaviest = 0;
    for (size_t i = 0; i < nearest; i++) heaviest = fmax(heaviest, try_value(self, i));
    self->untried = count - nearest;
    if (self->untried &&
        (!self->subject->recurs || pull_of(self, (selection){nearest, count, 1}) > sqrt(heaviest) / 10))
        screen_values(self, nearest, trials / 2);
}

static void note_method(const inquiry *self, const double *stored_belief) {
    hmp_explanation *explanation = self->explanation;
    const double mismatch = stored_belief ? nats_between(self->subject, stored_belief, self->belief) : 0;
    const double noise = self->is_exact ? 0 : sampling_noise;
    explanation->is_far = mismatch > HMP_FAR_MISMATCH;
    explanation->unaccounted = fmax(explanation->unaccounted, mismatch) - noise;
    explanation->is_exact =
        self->is_exact && self->window.is_whole && !self->untried && !self->failures && mismatch < HMP_EXACT_MATCH;
    if (self->stored.lag != HMP_NONE && self->subject->recurs)
        hmp_add_note(explanation, "The run looked %" PRId64 " steps ahead, so no later value is weighed.",
                     self->stored.lag);
    if (!self->window.is_whole)
        hmp_add_note(explanation, "Only %" PRId64 " steps were solved again. --effort takes more.",
                     self->window.series.start[1]);
    if (self->untried)
        hmp_add_note(explanation, "%zu of the values were left out only in groups. --effort tries more of them singly.",
                     self->untried);
    if (self->failures)
        hmp_add_note(explanation, "Without %zu of the values it could not be solved, so those are not listed.",
                     self->failures);
    if (!self->is_exact)
        hmp_add_note(
            explanation,
            "The figures come from hybrid messages, which may sample. Under about 0.01 nats, they may be noise.");
    if (mismatch >= HMP_EXACT_MATCH)
        hmp_add_note(
            explanation, "With nothing left out, that is %.2g nats from the result's own belief, and the %s.", mismatch,
            self->whole == self->belief ? "nats are measured from there" : "figures are corrected for the difference");
    if (!self->subject->is_discrete && self->subject->size > 1)
        hmp_add_note(explanation, "The nats are summed over the components, as if those were independent.");
}

static bool explain(inquiry *self, const hmp_puzzle *puzzle) {
    const hmp_browser *browser = self->explanation->browser;
    const hmp_model *model = &self->stored.file.model;
    self->window.stored = &self->stored;
    if (!hmp_find_model_variable(model, puzzle->variable, "--variable", &self->window.variable, browser->error))
        return false;
    self->subject = &model->variables.items[self->window.variable];
    if (!choose_sequence(self, puzzle->sequence) || !choose_step(self, puzzle->step)) return false;
    const bool is_hybrid = hmp_stored_fact(browser, "run", "tangles") != NULL;
    const budget usual = is_hybrid ? hybrid_budget : exact_budget;
    self->settings.particles = is_hybrid ? (int32_t)fmax(USUAL_PARTICLES * puzzle->effort, 100) : 0;
    self->belief = HMP_NEW(browser->arena, double, hmp_belief_length(self->subject));
    const double reach = usual.reach * puzzle->effort * (self->subject->recurs || is_hybrid ? 1 : LASTING_REACH);
    if (!hmp_cut_window(&self->window, (int64_t)reach + model->depth + 1) ||
        !hmp_solve_window(&self->window, self->settings, self->belief, &self->is_exact, browser->error))
        return false;
    double *stored_belief = HMP_NEW(browser->arena, double, hmp_belief_length(self->subject));
    if (!hmp_read_stored_belief(&self->window, stored_belief)) stored_belief = NULL;
    describe_belief(self, stored_belief ? stored_belief : self->belief);
    self->whole = stored_belief && !self->window.is_whole ? stored_belief : self->belief;
    const double affordable = usual.steps / (double)(self->window.series.start[1] + 100);
    try_values(self, (size_t)fmax(fmax(usual.trials, affordable) * puzzle->effort, 2.0 * puzzle->count));
    note_method(self, stored_belief);
    return true;
}

bool hmp_explain_series(const hmp_puzzle *puzzle, hmp_explanation *explanation) {
    if (!hmp_find_table(explanation->browser->result, "model_file"))
        return hmp_cannot_explain(explanation->browser,
                                  "it does not keep its model; run the job again, without --every");
    inquiry self = {explanation, .is_exact = true};
    const bool is_done = hmp_recall_series(explanation->browser, &self.stored) && explain(&self, puzzle);
    free(self.values.items);
    hmp_series_free(&self.window.series);
    hmp_stored_series_free(&self.stored);
    return is_done;
}
