// Gathers the laws round a gap, and solves them as one small Gaussian in each joint state of their hidden parents.

#include "model/laws/bridge.h"

#include "base/weights.h"
#include "message/gaussian_kernels.h"
#include "model/laws/noiseless.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NUMBERS = 64, MOST_CHOICES = 24, MOST_LINKS = 256, MOST_STATES = 1 << 14 };
enum { LONGEST_TRIANGLE = MOST_NUMBERS * (MOST_NUMBERS + 3) / 2 };

typedef struct hmp_link {
    const hmp_law *law;
    int64_t step;
    uint64_t hidden;                        // its terms that are missing numbers
    uint8_t number[HMP_MOST_FORMULA_TERMS]; // of each of those in turn, among the bridge's
    int8_t choice[HMP_MOST_SLOTS];          // of each slot, or HMP_NONE
} link;

typedef struct {
    hmp_unknown choices[MOST_CHOICES], numbers[MOST_NUMBERS];
    link links[MOST_LINKS];
} room;

static bool is_hidden_number(const hmp_series *series, hmp_index v, hmp_when when) {
    return !series->model->variables.items[v].is_discrete && !hmp_value_of(series, v, when) &&
           !hmp_is_void(series, v, when);
}

bool hmp_is_within_gap(const hmp_series *series, hmp_when when) {
    if (when.step >= hmp_step_count(series, when.sequence)) return false;
    for (hmp_index v = 0; v < (hmp_index)series->model->variables.count; v++)
        for (int back = 1; back <= HMP_MIN(series->model->variables.items[v].reach, when.step); back++)
            if (is_hidden_number(series, v, (hmp_when){when.sequence, when.step - back})) return true;
    return false;
}

// A variable that needs a bridge from this step, or HMP_NONE. One that nothing uses needs none if it is all missing.
static hmp_index gap_at(const hmp_series *series, hmp_when when) {
    for (hmp_index v = 0; v < (hmp_index)series->model->variables.count; v++) {
        const hmp_model_variable *variable = &series->model->variables.items[v];
        if (variable->recurs == (when.step >= 0) && is_hidden_number(series, v, when) &&
            (variable->reach != HMP_NONE || hmp_is_partly_known(series, v, when)))
            return v;
    }
    return HMP_NONE;
}

// Adds it if it is new. HMP_NONE if there is no room.
static int place_of(hmp_unknown *list, int *count, int most, hmp_unknown wanted) {
    for (int i = 0; i < *count; i++)
        if (list[i].variable == wanted.variable && list[i].step == wanted.step && list[i].component == wanted.component)
            return i;
    if (*count == most) return HMP_NONE;
    list[*count] = wanted;
    return (*count)++;
}

static bool has_hidden_number(const hmp_series *series, const hmp_law *law, hmp_when now) {
    for (int slot = 0; slot < law->slot_count; slot++)
        if (is_hidden_number(series, law->slots[slot].variable, hmp_when_of(law, slot, now))) return true;
    return false;
}

// False if the bridge would be too large.
static bool add_link(hmp_bridge *bridge, const hmp_law *law, hmp_when now) {
    if (bridge->link_count == MOST_LINKS) return false;
    link *added = &bridge->links[bridge->link_count++];
    *added = (link){law, now.step};
    for (int slot = 0, count = 0; slot < law->slot_count; slot++) {
        const hmp_model_variable *variable = hmp_variable_in(bridge->series->model, law, slot);
        const hmp_when when = hmp_when_of(law, slot, now);
        hmp_unknown unknown = {law->slots[slot].variable, 0, variable->recurs ? when.step : -1};
        const double *cells = hmp_cells_of(bridge->series, unknown.variable, when);
        added->choice[slot] = HMP_NONE;
        for (; unknown.component < hmp_term_count(variable); unknown.component++) {
            if (cells && !isnan(cells[unknown.component])) continue;
            const int before = bridge->choice_count;
            const int place = variable->is_discrete
                                  ? place_of(bridge->choices, &bridge->choice_count, MOST_CHOICES, unknown)
                                  : place_of(bridge->numbers, &bridge->number_count, MOST_NUMBERS, unknown);
            if (bridge->choice_count > before) bridge->length *= (size_t)variable->size;
            if (place == HMP_NONE || bridge->length > MOST_STATES) return false;
            if (variable->is_discrete) {
                added->choice[slot] = (int8_t)place;
            } else {
                added->number[count++] = (uint8_t)place;
                added->hidden |= UINT64_C(1) << (law->slots[slot].first_term + unknown.component);
            }
        }
    }
    return true;
}

// False if it would be too large.
static bool lay_out(hmp_bridge *bridge, const hmp_series *series, hmp_when now, room *space) {
    *bridge = (hmp_bridge){series, now, now.step, space->choices, space->numbers, .links = space->links, .length = 1};
    const hmp_model *model = series->model;
    do {
        for (const hmp_law *law = model->laws.items; law < model->laws.items + model->laws.count; law++)
            if (hmp_holds_at(law, now.step) && !hmp_is_left_out(series, law, now) &&
                has_hidden_number(series, law, now) && !add_link(bridge, law, now))
                return false;
        bridge->end = ++now.step;
    } while (hmp_is_within_gap(series, now));
    return true;
}

static bool refuse(const hmp_series *series, hmp_when when, const hmp_law *law, hmp_error *error) {
    hmp_arena arena = {0};
    const char *cause =
        law ? hmp_format(&arena, "%s is not linear in it; fill it in", law->origin)
            : hmp_format(&arena,
                         "the gap is too long to sum over: the limits are %d joint states and %d missing numbers. "
                         "Start a new sequence after it",
                         MOST_STATES, MOST_NUMBERS);
    hmp_fail(error, HMP_BAD_INPUT, "%s is missing from %s, and %s",
             series->model->variables.items[gap_at(series, when)].name, hmp_describe_row(series, when, &arena), cause);
    hmp_arena_free(&arena);
    return false;
}

bool hmp_can_bridge(const hmp_series *series, hmp_error *error) {
    room space;
    hmp_bridge bridge;
    for (int64_t s = 0; s < series->count; s++)
        for (hmp_when when = {s, series->model->has_steps ? 0 : -1}; when.step < hmp_step_count(series, s);
             when.step++) {
            if (gap_at(series, when) == HMP_NONE) continue;
            if (!lay_out(&bridge, series, when, &space)) return refuse(series, when, NULL, error);
            for (const link *at = bridge.links; at < bridge.links + bridge.link_count; at++)
                if (!hmp_is_linear_in(at->law, at->hidden)) return refuse(series, when, at->law, error);
            when.step = bridge.end - 1;
        }
    return true;
}

static void set_link(const hmp_bridge *bridge, const link *at, size_t entry, hmp_setting *setting) {
    const hmp_model *model = bridge->series->model;
    hmp_observe(bridge->series, at->law, (hmp_when){bridge->start.sequence, at->step}, setting);
    for (int slot = 0; slot < at->law->slot_count; slot++) {
        const hmp_use use = at->law->slots[slot];
        const hmp_model_variable *variable = &model->variables.items[use.variable];
        if (at->choice[slot] != HMP_NONE) {
            size_t rest = entry;
            for (int later = bridge->choice_count - 1; later > at->choice[slot]; later--)
                rest /= (size_t)model->variables.items[bridge->choices[later].variable].size;
            hmp_set_state(model, at->law, slot, (hmp_index)(rest % (size_t)variable->size), setting);
        }
        const double *cells =
            hmp_cells_of(bridge->series, use.variable, (hmp_when){bridge->start.sequence, at->step - use.back});
        for (int i = 0; cells && !variable->is_discrete && i < variable->size; i++)
            if (!isnan(cells[i])) setting->terms[use.first_term + i] = cells[i];
    }
}

// Rotates a link's rows into the message. Returns the logarithm of the constant that they leave over.
static double absorb(const hmp_bridge *bridge, const link *at, size_t entry, double *message) {
    hmp_setting setting;
    set_link(bridge, at, entry, &setting);
    hmp_formula_factor form = {&at->law->normals[hmp_case_of(bridge->series->model, at->law, &setting)],
                               .term_count = at->law->term_count, .hidden = at->hidden};
    double rows[HMP_MOST_COMPONENTS * (HMP_MOST_FORMULA_TERMS + 2)], row[MOST_NUMBERS + 1], log_weight = 0;
    const int length = hmp_choose_formula_kind(&form), count = __builtin_popcountll(at->hidden);
    const int n = bridge->number_count;
    hmp_store_formula_factor(&form, setting.terms, rows);
    hmp_loosen_implied(hmp_implied_components(bridge->series, at->law, (hmp_when){bridge->start.sequence, at->step}),
                       rows, count + 2);
    for (double *stored = rows, *weight = rows; stored < rows + length; weight = stored += count + 2) {
        memset(row, 0, (size_t)n * sizeof *row);
        for (int i = 0; i < count; i++) row[at->number[i]] += stored[1 + i];
        row[n] = stored[1 + count];
        log_weight += hmp_log_normal(*weight, 0);
        for (int i = 0; i < n && *weight != 0; i++)
            if (row[i] != 0)
                hmp_rotate(message + hmp_triangle_row((hmp_triangle){n, 1}, i), row + i, weight, n + 1 - i, 1);
        log_weight -= *weight * row[n] * row[n] / 2;
    }
    return log_weight;
}

// Returns the log weight of one joint state. Unless `belief` is NULL, it gets that of the numbers in that state.
static double solve(const hmp_bridge *bridge, size_t entry, double *belief) {
    const hmp_triangle shape = {bridge->number_count, 1};
    double message[LONGEST_TRIANGLE], log_weight = 0;
    memset(message, 0, hmp_triangle_length(shape) * sizeof *message);
    for (int i = 0; i < bridge->link_count; i++) log_weight += absorb(bridge, &bridge->links[i], entry, message);
    for (int i = 0; i < shape.components; i++) log_weight -= hmp_log_normal(message[hmp_triangle_row(shape, i)], 0);
    if (belief) hmp_solve_message(belief, message, shape.components, 1);
    return log_weight > HMP_LOG_OF_CONFLICT ? log_weight : -INFINITY;
}

hmp_bridges hmp_build_bridges(const hmp_series *series, hmp_when start, int steps, hmp_arena *arena) {
    hmp_bridges bridges = {HMP_NEW(arena, hmp_bridge, HMP_MAX(steps, 1))};
    room space;
    for (hmp_when when = {start.sequence, steps ? start.step : -1}; when.step < start.step + steps; when.step++) {
        if (gap_at(series, when) == HMP_NONE) continue;
        hmp_bridge *bridge = &bridges.items[bridges.count++];
        lay_out(bridge, series, when, &space);
        bridge->choices = hmp_copy(arena, space.choices, (size_t)bridge->choice_count, sizeof(hmp_unknown));
        bridge->numbers = hmp_copy(arena, space.numbers, (size_t)bridge->number_count, sizeof(hmp_unknown));
        bridge->links = hmp_copy(arena, space.links, (size_t)bridge->link_count, sizeof(link));
        bridge->means = HMP_ZEROED(arena, double, 2 * bridge->number_count);
        bridge->variances = bridge->means + bridge->number_count;
        bridge->table = HMP_NEW(arena, double, bridge->length);
        for (size_t entry = 0; entry < bridge->length; entry++) bridge->table[entry] = solve(bridge, entry, NULL);
        when.step = bridge->end - 1;
    }
    return bridges;
}

static double share_of(const hmp_bridge *bridge, size_t entry) {
    return bridge->choice_count ? bridge->table[entry] : 1;
}

void hmp_count_bridge(const hmp_bridge *bridge, const hmp_statistics *statistics) {
    const hmp_triangle shape = {bridge->number_count, 1};
    double whole[LONGEST_TRIANGLE], own[LONGEST_TRIANGLE];
    for (size_t entry = 0; entry < bridge->length; entry++) {
        if (share_of(bridge, entry) == 0) continue;
        solve(bridge, entry, whole);
        for (const link *at = bridge->links; at < bridge->links + bridge->link_count; at++) {
            if (!at->law->learns) continue;
            for (int i = 0, place = 0, count = __builtin_popcountll(at->hidden); i < count; i++) {
                for (int j = i; j < count; j++)
                    own[place++] = hmp_gaussian_covariance(whole, shape, at->number[i], at->number[j]);
                own[place++] = hmp_gaussian_mean(whole, shape, at->number[i], 0);
            }
            hmp_setting setting;
            set_link(bridge, at, entry, &setting);
            hmp_count_belief(statistics, at->law, &setting, at->hidden, own, share_of(bridge, entry));
        }
    }
}

void hmp_estimate_bridge(const hmp_bridge *bridge) {
    const hmp_triangle shape = {bridge->number_count, 1};
    double belief[LONGEST_TRIANGLE], total = 0;
    for (size_t entry = 0; entry < bridge->length; entry++) {
        const double weight = share_of(bridge, entry);
        if (weight == 0) continue;
        solve(bridge, entry, belief);
        total += weight;
        for (int i = 0; i < shape.components; i++)
            hmp_mix_in(&bridge->means[i], &bridge->variances[i], weight / total, hmp_gaussian_mean(belief, shape, i, 0),
                       hmp_gaussian_covariance(belief, shape, i, i));
    }
}

static int compare_with_bridge(const void *step, const void *item) {
    const hmp_bridge *bridge = item;
    return (*(const int64_t *)step >= bridge->end) - (*(const int64_t *)step < bridge->start.step);
}

bool hmp_read_bridges(hmp_bridges bridges, hmp_index variable, hmp_when when, double *belief) {
    if (bridges.count == 0) return false;
    const int64_t step = bridges.items->series->model->variables.items[variable].recurs ? when.step : -1;
    const hmp_bridge *bridge =
        bsearch(&step, bridges.items, (size_t)bridges.count, sizeof *bridge, compare_with_bridge);
    if (!bridge) return false;
    const hmp_triangle shape = {bridge->series->model->variables.items[variable].size, 1};
    const double *cells = hmp_cells_of(bridge->series, variable, when);
    for (int i = 0; i < shape.components; i++) {
        const bool is_known = cells && !isnan(cells[i]);
        const hmp_unknown wanted = {variable, i, step};
        const int place = place_of(bridge->numbers, &(int){bridge->number_count}, bridge->number_count, wanted);
        belief[hmp_triangle_at(shape, i, shape.components)] = place != HMP_NONE ? bridge->means[place]
                                                              : is_known        ? cells[i]
                                                                                : 0;
        belief[hmp_triangle_at(shape, i, i)] = place != HMP_NONE ? bridge->variances[place]
                                               : is_known        ? 0
                                                                 : HMP_UNKNOWN;
    }
    return true;
}
