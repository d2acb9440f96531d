// Explains a variable of a model file, by solving the steps around it again without each nearby value in turn.

#include "explain/explanation.h"
#include "explain/series_window.h"
#include "model/laws/unrolled.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Steps on either side, and values that are left out in turn, at the usual effort. The second of each is for a model
// that needs mixtures or particles.
static const double usual_reach[] = {2000, 25}, usual_trials[] = {200, 16};
enum { USUAL_PARTICLES = 4000 };

typedef struct {
    hmp_explanation *explanation;
    hmp_stored_series stored;
    hmp_series_window window;
    const hmp_model_variable *subject;
    hmp_settings settings;
    double *belief;
    bool is_exact;
    int64_t trials_left, untried, failures;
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

static bool solve_without(inquiry *self, hmp_index v, double *cells, double *belief) {
    hmp_observed *observed = &self->window.series.observed[v], before = *observed;
    const size_t terms = (size_t)hmp_term_count(&self->stored.file.model.variables.items[v]);
    const double *kept = hmp_copy(self->explanation->browser->arena, cells, terms, sizeof *cells);
    observed->fixed = NULL;
    for (size_t i = 0; i < terms; i++) cells[i] = NAN;
    const bool is_solved = hmp_solve_window(&self->window, self->settings, belief, &self->is_exact, &(hmp_error){0});
    memcpy(cells, kept, terms * sizeof *cells);
    *observed = before;
    return is_solved;
}

// `step` counts from the window's first.
static void try_value(inquiry *self, hmp_index v, int64_t step) {
    hmp_arena *arena = self->explanation->browser->arena;
    const hmp_model_variable *variable = &self->stored.file.model.variables.items[v];
    double *cells = (double *)hmp_cells_of(&self->window.series, v, (hmp_when){0, step}); // the window's own
    bool is_observed = false;
    for (int i = 0; cells && i < hmp_term_count(variable); i++) is_observed |= !isnan(cells[i]);
    if (!is_observed || !has_law(&self->stored.file.model, v)) return;
    if (self->trials_left-- <= 0) {
        self->untried++;
        return;
    }
    double *without = HMP_NEW(arena, double, hmp_belief_length(self->subject));
    if (!solve_without(self, v, cells, without)) {
        self->failures++;
        return;
    }
    const char *told = hmp_format(arena, "%s is %s", name_at(self, variable, self->window.first_step + step),
                                  spell_value(variable, cells, arena));
    const char *file = self->window.series.observed[v].fixed ? self->stored.model_path : self->stored.data_path;
    HMP_PUSH(self->explanation->reasons,
             (hmp_reason){nats_between(self->subject, self->belief, without), without, told, file, 0, "", told});
    for (int i = 0; i < self->subject->size && !self->subject->is_discrete; i++)
        without[2 * i + 1] = isnan(without[2 * i]) ? NAN : sqrt(without[2 * i + 1]);
}

// The values of the whole sequence first, and then outward from the subject's step.
static void try_values(inquiry *self) {
    const hmp_model *model = &self->stored.file.model;
    const int64_t rows = self->window.series.start[1],
                  middle = HMP_MIN(self->window.when.step - self->window.first_step, rows);
    for (hmp_index v = 0; v < (hmp_index)model->variables.count; v++)
        if (!model->variables.items[v].recurs) try_value(self, v, 0);
    for (int64_t turn = 0; turn <= 2 * rows; turn++) {
        const int64_t step = middle + (turn % 2 ? -(turn + 1) / 2 : turn / 2);
        for (hmp_index v = 0; v < (hmp_index)model->variables.count && step >= 0 && step < rows; v++)
            if (model->variables.items[v].recurs) try_value(self, v, step);
    }
}

static void note_method(const inquiry *self, const double *stored_belief) {
    hmp_explanation *explanation = self->explanation;
    const double mismatch = stored_belief ? nats_between(self->subject, stored_belief, self->belief) : 0;
    explanation->is_exact =
        self->is_exact && self->window.is_whole && !self->untried && !self->failures && mismatch < 1e-6;
    if (self->stored.lag != HMP_NONE && self->subject->recurs)
        hmp_add_note(explanation, "The run looked %" PRId64 " steps ahead, so no later value is weighed.",
                     self->stored.lag);
    if (!self->window.is_whole)
        hmp_add_note(explanation, "Only %" PRId64 " steps were solved again. --effort takes more.",
                     self->window.series.start[1]);
    if (self->untried)
        hmp_add_note(explanation,
                     "Only the nearest values were tried, and %" PRId64 " more were not. --effort tries more.",
                     self->untried);
    if (self->failures)
        hmp_add_note(explanation, "Without %" PRId64 " of the values it could not be solved, so those are not listed.",
                     self->failures);
    if (!self->is_exact)
        hmp_add_note(
            explanation,
            "The figures come from hybrid messages, which may sample. Under about 0.01 nats, they may be noise.");
    if (mismatch >= 1e-6)
        hmp_add_note(explanation,
                     "With nothing left out, that is %.2g nats from the result's own belief, and the nats are measured "
                     "from there.",
                     mismatch);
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
    self->trials_left = (int64_t)fmax(usual_trials[is_hybrid] * puzzle->effort, puzzle->count);
    self->settings.particles = is_hybrid ? (int32_t)fmax(USUAL_PARTICLES * puzzle->effort, 100) : 0;
    self->belief = HMP_NEW(browser->arena, double, hmp_belief_length(self->subject));
    if (!hmp_cut_window(&self->window, (int64_t)(usual_reach[is_hybrid] * puzzle->effort) + model->depth + 1) ||
        !hmp_solve_window(&self->window, self->settings, self->belief, &self->is_exact, browser->error))
        return false;
    double *stored_belief = HMP_NEW(browser->arena, double, hmp_belief_length(self->subject));
    if (!hmp_read_stored_belief(&self->window, stored_belief)) stored_belief = NULL;
    describe_belief(self, stored_belief ? stored_belief : self->belief);
    try_values(self);
    note_method(self, stored_belief);
    return true;
}

bool hmp_explain_series(const hmp_puzzle *puzzle, hmp_explanation *explanation) {
    if (!hmp_find_table(explanation->browser->result, "model_file"))
        return hmp_cannot_explain(explanation->browser,
                                  "it does not keep its model; run the job again, without --every");
    inquiry self = {explanation, .is_exact = true};
    const bool is_done = hmp_recall_series(explanation->browser, &self.stored) && explain(&self, puzzle);
    hmp_series_free(&self.window.series);
    hmp_stored_series_free(&self.stored);
    return is_done;
}
