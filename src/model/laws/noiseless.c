// Each component with no noise is an equation in the hidden numbers, and is reduced by those before it. An equation's
// lead is the number that goes out of use first, so one whose lead is past can simply be forgotten.
//
// Where a law is curved, has hidden cases or is being learnt, its coefficients are not known, and random ones stand in.
// If an equation comes to nothing through those, all that can be said is that the evidence may have no density.

#include "model/laws/noiseless.h"

#include "base/random.h"

#include <stdlib.h>
#include <string.h>

static const double lost_share = 1e-11; // what a subtraction leaves below this is rounding
static const double drift = 1e-3;       // that each step may add to the rounding of one law

typedef struct {
    int64_t last_use; // INT64_MAX for a variable that does not recur
    int component;    // among those of all variables
    double coefficient;
} summand;

typedef struct {
    HMP_LIST(summand) sum;
    double total, size; // the second is that of the numbers that went into the first
    bool is_guessed;
    int64_t sequence;
} equation;

// A law at one step.
typedef struct {
    const hmp_law *law;
    hmp_when now;
    hmp_setting setting;
    unsigned hidden_slots;
    uint64_t hidden_terms; // of those slots that are continuous
} application;

typedef struct {
    hmp_series *series;
    int *first_component; // of each variable, and then their count
    equation *led_by;     // [last use, in a ring; and then those that last][component]
    equation fresh, spare;
    application *first_curve; // of each law
    double *largest;          // size of each law's equations in this sequence, since their rounding is carried along
    hmp_random random;
    hmp_arena arena;
} comparison;

static bool lacks_noise(double variance) { return variance >= 0 && hmp_weight_of(variance) == hmp_weight_of(0); }

static bool may_lack_noise(const hmp_law *law, bool by_data) {
    for (hmp_index c = 0; law->normals && c < law->case_count; c++)
        for (int i = 0; i < law->normals->size; i++) {
            const hmp_formula variance = law->normals[c].variance[i];
            const bool is_steady = hmp_formula_degree(variance, UINT64_MAX) == HMP_STEADY;
            if (is_steady ? lacks_noise(hmp_formula_value(variance, NULL, NULL)) : by_data) return true;
        }
    return false;
}

bool hmp_blame_noiseless_law(const hmp_model *model, hmp_error *error) {
    for (const hmp_law *law = model->laws.items + model->laws.count; law-- > model->laws.items;)
        if (may_lack_noise(law, false))
            return hmp_fail(error, HMP_IMPOSSIBLE,
                            "%s: the evidence is impossible: this or an earlier law with no noise rules it out",
                            law->origin);
    return true;
}

// Equations

static int compare_summands(const void *left, const void *right) {
    const summand *a = left, *b = right;
    return a->last_use != b->last_use ? HMP_COMPARE(a->last_use, b->last_use) : b->component - a->component;
}

static void swap(equation *a, equation *b) {
    const equation held = *a;
    *a = *b;
    *b = held;
}

// Makes the largest coefficient 1 or -1.
static void normalise(equation *given) {
    double largest = 0;
    for (size_t i = 0; i < given->sum.count; i++) largest = fmax(largest, fabs(given->sum.items[i].coefficient));
    for (size_t i = 0; i < given->sum.count; i++) given->sum.items[i].coefficient /= largest;
    given->total /= largest;
    given->size /= largest;
}

// Takes the lead out of the fresh equation, by another that has the same.
static void subtract(comparison *at, const equation *other) {
    equation *left = &at->spare, *fresh = &at->fresh;
    const double times = fresh->sum.items->coefficient / other->sum.items->coefficient;
    const summand *a = fresh->sum.items + 1, *a_end = fresh->sum.items + fresh->sum.count;
    const summand *b = other->sum.items + 1, *b_end = other->sum.items + other->sum.count;
    left->sum.count = 0;
    while (a < a_end || b < b_end) {
        const int order = a == a_end ? 1 : b == b_end ? -1 : compare_summands(a, b);
        summand next = order <= 0 ? *a : *b;
        const double own = order <= 0 ? a++->coefficient : 0, taken = order >= 0 ? times * b++->coefficient : 0;
        next.coefficient = own - taken;
        if (fabs(next.coefficient) > lost_share * fabs(own)) HMP_PUSH(left->sum, next);
    }
    left->total = fresh->total - times * other->total;
    left->size = fresh->size + fabs(times * other->total);
    left->is_guessed = fresh->is_guessed || other->is_guessed;
    left->sequence = fresh->sequence;
    swap(fresh, left);
}

// Keeps the fresh equation if it says anything new. If not, it is left with no sum.
static bool is_new(comparison *at) {
    const hmp_model *model = at->series->model;
    equation *fresh = &at->fresh;
    if (fresh->sum.count > 1) qsort(fresh->sum.items, fresh->sum.count, sizeof(summand), compare_summands);
    while (fresh->sum.count) {
        normalise(fresh);
        const summand lead = fresh->sum.items[0];
        const int64_t ring = model->depth + 1, row = lead.last_use == INT64_MAX ? ring : lead.last_use % ring;
        equation *kept = &at->led_by[row * at->first_component[model->variables.count] + lead.component];
        if (!kept->sum.count || kept->sequence != fresh->sequence || kept->sum.items->last_use != lead.last_use) {
            swap(kept, fresh);
            return true;
        }
        if (fabs(lead.coefficient) > 2 * fabs(kept->sum.items->coefficient)) swap(kept, fresh);
        subtract(at, kept);
    }
    return false;
}

static double size_of_terms(const application *use) {
    double size = 0;
    for (int t = 0; t < use->law->term_count; t++) size += fabs(use->setting.terms[t]);
    return size;
}

// From a coefficient for each hidden term, and then the total.
static void state_equation(comparison *at, const application *use, const double *row, bool is_guessed) {
    const hmp_law *law = use->law;
    equation *fresh = &at->fresh;
    *fresh =
        (equation){{fresh->sum.items, 0, fresh->sum.capacity}, 0, size_of_terms(use), is_guessed, use->now.sequence};
    for (int slot = 0; slot < law->slot_count; slot++) {
        if (!(use->hidden_terms >> law->slots[slot].first_term & 1)) continue;
        const hmp_index v = law->slots[slot].variable;
        const hmp_model_variable *variable = hmp_variable_in(at->series->model, law, slot);
        const hmp_when when = hmp_when_of(law, slot, use->now);
        const int64_t last_use = variable->recurs ? when.step + HMP_MAX(variable->reach, 0) : INT64_MAX;
        const double *cells = hmp_cells_of(at->series, v, when);
        for (int i = 0; i < variable->size; i++, row++) {
            if (cells && !isnan(cells[i])) {
                fresh->total -= *row * cells[i];
                fresh->size += fabs(*row * cells[i]);
            } else if (*row != 0) {
                HMP_PUSH(fresh->sum, (summand){last_use, at->first_component[v] + i, *row});
            }
        }
    }
    fresh->total += *row;
    fresh->size += fabs(*row);
}

// Laws

static void note_implied(comparison *at, const application *use, uint32_t components) {
    hmp_series *series = at->series;
    if (!series->noiseless.implied)
        series->noiseless.implied = HMP_ZEROED(&series->arena, uint32_t, hmp_flag_count(series));
    series->noiseless.implied[hmp_place_of_flag(series, hmp_subject_of(use->law), use->now)] |= components;
}

static bool refuse(comparison *at, const application *use, hmp_error *error) {
    return hmp_fail(error, HMP_IMPOSSIBLE, "%s: the evidence is impossible: with no noise, this rules out %s",
                    use->law->origin, hmp_describe_row(at->series, use->now, &at->arena));
}

static bool compare_rows(comparison *at, const application *use, const hmp_formula_factor *form, hmp_error *error) {
    double rows[HMP_MOST_COMPONENTS * (HMP_MOST_FORMULA_TERMS + 2)];
    const double *row = rows;
    hmp_store_formula_factor(form, use->setting.terms, rows);
    for (int i = 0; i < form->normal->size; i++, row += __builtin_popcountll(form->hidden) + 2) {
        if (row[0] != hmp_weight_of(0)) continue;
        state_equation(at, use, row + 1, false);
        double *largest = &at->largest[use->law - at->series->model->laws.items];
        at->fresh.size = *largest = fmax(*largest, at->fresh.size);
        if (!isfinite(at->fresh.total) || is_new(at)) continue;
        if (at->fresh.is_guessed)
            at->series->noiseless.doubted = use->law;
        else if (hmp_is_rounding(at->fresh.total, at->fresh.size * (1 + drift * (double)use->now.step)))
            note_implied(at, use, 1U << i);
        else
            return refuse(at, use, error);
    }
    return true;
}

static bool is_noiseless(const application *use, const hmp_normal *normal, int component) {
    return hmp_formula_degree(normal->variance[component], use->hidden_terms) == HMP_STEADY &&
           lacks_noise(hmp_formula_value(normal->variance[component], use->setting.terms, NULL));
}

static bool is_at_mean(const application *use, const hmp_normal *normal, int component) {
    const double *terms = use->setting.terms, mean = hmp_formula_value(normal->mean[component], terms, NULL);
    return hmp_is_rounding(mean - terms[normal->first_term + component], size_of_terms(use));
}

// In each case, a component with no noise either ties some hidden terms, or is a point that the data may hit.
static void compare_cases(comparison *at, application *use, const hmp_free_slots *free) {
    const hmp_model *model = at->series->model;
    const hmp_law *law = use->law;
    uint64_t tied[HMP_MOST_COMPONENTS] = {0};
    int most_hits = 0;
    for (size_t entry = 0; entry < free->length; entry++) {
        hmp_set_entry(model, law, free, entry, &use->setting);
        const hmp_normal *normal = &law->normals[hmp_case_of(model, law, &use->setting)];
        int hits = 0;
        for (int i = 0; i < normal->size; i++) {
            if (!is_noiseless(use, normal, i)) continue;
            uint64_t terms = use->hidden_terms & UINT64_C(1) << (normal->first_term + i);
            for (int t = 0; t < normal->first_term; t++)
                if (hmp_formula_degree(normal->mean[i], use->hidden_terms & UINT64_C(1) << t) != HMP_STEADY)
                    terms |= UINT64_C(1) << t;
            tied[i] |= terms;
            hits += !terms && is_at_mean(use, normal, i);
        }
        most_hits = HMP_MAX(most_hits, hits);
    }
    at->series->noiseless.log_surplus += most_hits * log(hmp_weight_of(0) / (2 * M_PI)) / 2;
    for (int i = 0; i < law->normals->size; i++) {
        if (!tied[i]) continue;
        double row[HMP_MOST_FORMULA_TERMS + 1] = {0}, *next = row;
        for (int t = 0; t < law->term_count; t++)
            if (use->hidden_terms >> t & 1) *next++ = tied[i] >> t & 1 ? 1 + hmp_random_uniform(&at->random) : 0;
        state_equation(at, use, row, true);
        if (!is_new(at)) at->series->noiseless.doubted = law;
    }
}

// Whether a curve with no noise is read again, at the same hidden numbers and the same inputs as it first was.
static bool is_read_again(comparison *at, const application *use, const hmp_normal *normal) {
    const hmp_law *law = use->law;
    for (int slot = 0; slot < law->slot_count; slot++)
        if (use->hidden_slots >> slot & 1 && hmp_variable_in(at->series->model, law, slot)->recurs) return false;
    for (int i = 0; i < normal->size; i++)
        if (!is_noiseless(use, normal, i)) return false;
    application *first = &at->first_curve[law - at->series->model->laws.items];
    if (first->law && first->now.sequence == use->now.sequence)
        return memcmp(first->setting.terms, use->setting.terms, (size_t)normal->first_term * sizeof(double)) == 0;
    *first = *use;
    return false;
}

static bool compare_readings(comparison *at, const application *use, const hmp_normal *normal, hmp_error *error) {
    const double *first = at->first_curve[use->law - at->series->model->laws.items].setting.terms;
    for (int t = normal->first_term; t < use->law->term_count; t++)
        if (!hmp_is_rounding(first[t] - use->setting.terms[t], fabs(first[t]))) return refuse(at, use, error);
    note_implied(at, use, (1U << normal->size) - 1);
    return true;
}

static bool compare_law(comparison *at, const hmp_law *law, hmp_when now, hmp_error *error) {
    const hmp_model *model = at->series->model;
    if (!hmp_holds_at(law, now.step) || hmp_is_left_out(at->series, law, now)) return true;
    application use = {law, now};
    use.hidden_slots = hmp_observe(at->series, law, now, &use.setting);
    use.hidden_terms = hmp_terms_of_slots(model, law, use.hidden_slots) & hmp_terms_by_type(model, law, false);
    const hmp_free_slots free = hmp_free_among(model, law, use.hidden_slots);
    if (use.hidden_terms && free.count == 0 && !(at->series->is_for_learning && law->learns)) {
        hmp_formula_factor form = {&law->normals[hmp_case_of(model, law, &use.setting)], .term_count = law->term_count,
                                   .hidden = use.hidden_terms};
        hmp_choose_formula_kind(&form);
        if (hmp_is_linear(&form.kind)) return compare_rows(at, &use, &form, error);
        if (is_read_again(at, &use, form.normal)) return compare_readings(at, &use, form.normal, error);
    }
    compare_cases(at, &use, &free);
    return true;
}

// An equation can come to nothing only if its law's subject is observed.
bool hmp_compare_noiseless_laws(hmp_series *series, hmp_error *error) {
    const hmp_model *model = series->model;
    comparison at = {series};
    series->noiseless = (hmp_noiseless){0};
    const hmp_law **laws = HMP_NEW(&at.arena, const hmp_law *, model->laws.count);
    size_t count = 0;
    bool is_any_observed = false;
    for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++) {
        if (!may_lack_noise(law, true)) continue;
        laws[count++] = law;
        is_any_observed |= hmp_is_in_data(series, hmp_subject_of(law));
    }
    series->noiseless.may_occur = count > 0;
    at.first_component = HMP_ZEROED(&at.arena, int, model->variables.count + 1);
    for (size_t v = 0; v < model->variables.count; v++)
        at.first_component[v + 1] = at.first_component[v] + hmp_term_count(&model->variables.items[v]);
    const int leads = is_any_observed ? (model->depth + 2) * at.first_component[model->variables.count] : 0;
    at.led_by = HMP_ZEROED(&at.arena, equation, leads);
    at.first_curve = HMP_ZEROED(&at.arena, application, is_any_observed ? model->laws.count : 0);
    at.largest = HMP_NEW(&at.arena, double, model->laws.count);
    at.random = hmp_random_stream(0, 0, 0);
    bool is_possible = true;
    for (int64_t s = 0; is_any_observed && is_possible && s < series->count; s++) {
        memset(at.largest, 0, model->laws.count * sizeof *at.largest);
        for (hmp_when now = {s, -1}; is_possible && now.step < hmp_step_count(series, s); now.step++)
            for (size_t i = 0; is_possible && i < count; i++) is_possible = compare_law(&at, laws[i], now, error);
    }
    for (int i = 0; i < leads; i++) free(at.led_by[i].sum.items);
    free(at.fresh.sum.items);
    free(at.spare.sum.items);
    hmp_arena_free(&at.arena);
    return is_possible;
}
