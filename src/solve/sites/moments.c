// Expectation propagation: a site is moved toward whatever gives its belief the moments of the tilted one.

#include "base/dense.h"
#include "base/elementary.h"
#include "base/weights.h"
#include "solve/sites/frame.h"
#include "solve/sites/refits.h"

// In standard deviations of the belief, or as a share of its precision.
static const double settled_change = 0.01, settled_move = 0.04, no_move = 0.004;
static const double least_step = 0.05;
static const double torn_misfit = 0.5, spike_gain = 3; // nats
enum { UNDAMPED_REFITS = 15 };

// What a gated site's states say: first each that has members, and then all the others as one.
typedef struct {
    int count;
    hmp_tilted *tilted;
    hmp_index *state;
} alternatives;

static hmp_tilted cavity_alone(const hmp_frame *frame, hmp_arena *arena) {
    const int n = frame->size;
    hmp_tilted cavity = hmp_new_tilted(n, arena);
    hmp_set_identity(cavity.covariance, n);
    for (int i = 0; i < n; i++) {
        double variance = cavity.covariance[i * n + i] = 1 / frame->precision[i];
        cavity.mean[i] = variance * frame->shift[i];
        cavity.log_mass += (frame->shift[i] * cavity.mean[i] + log(2 * M_PI * variance)) / 2;
    }
    return cavity;
}

static alternatives weigh_states(const hmp_frame *frame, hmp_arena *arena) {
    hmp_sites *sites = frame->site.sites;
    const hmp_graph *graph = &sites->part->graph;
    const hmp_index first = sites->first_member[frame->site.number], end = sites->first_member[frame->site.number + 1];
    alternatives found = {0, HMP_NEW(arena, hmp_tilted, end - first + 1), HMP_NEW(arena, hmp_index, end - first)};
    const hmp_tilted cavity = cavity_alone(frame, arena);
    for (hmp_index from = first, to = first; from < end; from = to) {
        const hmp_gate gate = hmp_gate_of(graph, sites->members[from]);
        while (to < end && hmp_gate_of(graph, sites->members[to]).state == gate.state) to++;
        hmp_tilted *tilted = &found.tilted[found.count];
        *tilted = hmp_new_tilted(frame->size, arena);
        bool is_possible = hmp_tilt(frame, from, to, tilted, arena);
        double log_mass =
            is_possible ? fmax(tilted->log_mass - cavity.log_mass, HMP_LEAST_LOG_MASS) : HMP_LEAST_LOG_MASS;
        if (!is_possible) *tilted = cavity;
        double *likelihood = &sites->choices.log_likelihood[sites->choices.start[gate.choice] + (size_t)gate.state];
        *likelihood = (*likelihood - sites->log_mass[from]) + log_mass;
        sites->log_mass[from] = log_mass;
        found.state[found.count++] = gate.state;
    }
    found.tilted[found.count] = cavity;
    return found;
}

void hmp_weigh_site(hmp_site site, hmp_arena *scratch) {
    hmp_frame frame = hmp_start_frame(site, scratch);
    hmp_find_cavity(&frame, scratch);
    weigh_states(&frame, scratch);
}

static double half_log_determinant(const double *covariance, int n, double *room) {
    memcpy(room, covariance, (size_t)(n * n) * sizeof *room);
    hmp_cholesky(room, n);
    return hmp_log_determinant(room, n);
}

// A mixture's misfit is at most `spread`, the entropy that its Gaussian has beyond its terms', and at least that less
// the entropy of its weights. Where two terms overlap, it is near a third of the cube.
static double mixture_misfit(const alternatives *terms, const double *weight, const hmp_tilted *whole, int n,
                             hmp_arena *scratch) {
    double *room = HMP_NEW(scratch, double, n *n);
    double spread = half_log_determinant(whole->covariance, n, room), entropy = 0, own = 0;
    for (int k = 0; k <= terms->count; k++) {
        if (weight[k] == 0) continue;
        spread -= weight[k] * half_log_determinant(terms->tilted[k].covariance, n, room);
        entropy -= weight[k] * log(weight[k]);
        own += weight[k] * terms->tilted[k].misfit;
    }
    return own + fmax(spread - entropy, fmin(spread * spread * spread / 3, spread));
}

// Its log mass is the cavity's, since the choice accounts for the rest.
static void tilt_gated(const hmp_frame *frame, hmp_tilted *whole, hmp_arena *scratch) {
    const int n = frame->size;
    const hmp_choices *choices = &frame->site.sites->choices;
    const hmp_index choice = hmp_choice_of(frame->site.sites, frame->site.number),
                    states = choices->graph->size[choice];
    const alternatives terms = weigh_states(frame, scratch);
    double *marginal = HMP_ZEROED(scratch, double, states + terms.count + 1 + n), *weight = marginal + states;
    double *offset = weight + terms.count + 1;
    if (hmp_choice_marginal(choices, choice, marginal) == -INFINITY) weight[terms.count] = 1;
    for (int k = 0; k < terms.count; k++) {
        weight[k] = marginal[terms.state[k]];
        marginal[terms.state[k]] = 0;
    }
    for (hmp_index s = 0; s < states; s++) weight[terms.count] += marginal[s];

    memset(whole->mean, 0, (size_t)n * sizeof *whole->mean);
    memset(whole->covariance, 0, (size_t)(n * n) * sizeof *whole->covariance);
    for (int k = 0; k <= terms.count; k++)
        for (int i = 0; i < n; i++) whole->mean[i] += weight[k] * terms.tilted[k].mean[i];
    for (int k = 0; k <= terms.count; k++) {
        for (int i = 0; i < n; i++) offset[i] = terms.tilted[k].mean[i] - whole->mean[i];
        for (int i = 0; i < n * n; i++) whole->covariance[i] += weight[k] * terms.tilted[k].covariance[i];
        hmp_add_outer(whole->covariance, weight[k], offset, n);
    }
    whole->log_mass = terms.tilted[terms.count].log_mass;
    whole->misfit = mixture_misfit(&terms, weight, whole, n, scratch);
}

// The trail is the belief's last centre and log volume, and then the move that brought it there. Returns the length of
// the move since, and whether that undoes much of the one before.
static double measure_move(const hmp_frame *frame, const double *trail, bool *turns_back, hmp_arena *scratch) {
    const int n = frame->size;
    double *move = HMP_NEW(scratch, double, 3 * n), *now = move + n, *before = now + n;
    for (int i = 0; i < n; i++) move[i] = frame->centre[i] - trail[i];
    hmp_apply(now, frame->to, move, n, n);
    hmp_apply(before, frame->to, trail + n + 1, n, n);
    double growth = frame->log_volume - trail[n], growth_before = trail[2 * n + 1];
    double along = hmp_dot(now, before, n) + growth * growth_before;
    *turns_back = along < -0.4 * (hmp_dot(before, before, n) + growth_before * growth_before);
    return sqrt(hmp_dot(now, now, n) + growth * growth);
}

static void extend_trail(const hmp_frame *frame, double *trail) {
    const int n = frame->size;
    for (int i = 0; i <= n; i++) {
        double now = i < n ? frame->centre[i] : frame->log_volume;
        trail[n + 1 + i] = now - trail[i];
        trail[i] = now;
    }
}

// Writes the site exp(shift·z - z·precision·z / 2), which `axes` have made diagonal. Returns its log density at z = 0.
HMP_INLINE double write_rows(const hmp_frame *frame, const double *precision, const double *axes, const double *shift,
                             double *row, const int n) {
    double log_density = 0;
    for (int r = 0; r < frame->site.bank->shape.rows; r++) {
        row[0] = r < n ? precision[r * n + r] : 0;
        if (r < n) hmp_apply_transposed(row + 1, frame->to, axes + r * n, n, n);
        double target = row[0] != 0 ? shift[r] / row[0] : 0;
        row[1 + n] = target + hmp_dot(row + 1, frame->centre, n);
        hmp_write_site_row(frame->site, r, row);
        log_density += hmp_log_normal(row[0], target);
    }
    return log_density;
}

// Takes a step toward the tilted moments. Where that would take too much precision from the cavity, the site stops
// short of the variance but still gives the mean. Returns the change that a whole step would have made.
HMP_INLINE double step_toward(const hmp_frame *frame, hmp_tilted *tilted, hmp_site_state *state, hmp_arena *scratch,
                              const int n) {
    double *site = HMP_NEW(scratch, double, 4 * n * n + 4 * n + 2), *axes = site + n * n, *belief = axes + n * n;
    double *inverse = belief + n * n, *pull = inverse + n * n, *mean = pull + n, *shift = mean + n, *row = shift + n;
    const double step = frame->unknown ? 1 : state->step, distance = sqrt(hmp_dot(tilted->mean, tilted->mean, n));
    hmp_invert(inverse, tilted->covariance, n);
    hmp_apply(pull, inverse, tilted->mean, n, n);
    for (int i = 0; i < n * n; i++) site[i] = step * inverse[i];
    for (int i = 0; i < n; i++) {
        site[i * n + i] += (1 - step) * frame->site_precision[i] - step * frame->precision[i];
        pull[i] = step * pull[i] + (1 - step) * (frame->site_shift[i] + frame->shift[i]);
    }
    for (int i = 0; i < n * n; i++) belief[i] = site[i] + (i % (n + 1) ? 0 : frame->precision[i / n]);
    hmp_invert(inverse, belief, n);
    hmp_apply(mean, inverse, pull, n, n);

    // Far from a fixed point, many negative sites at once would overshoot.
    const double leeway = state->refits > 0 && distance < 0.3 ? state->leeway : 0;
    hmp_diagonalise(site, axes, n);
    for (int i = 0; i < n; i++) pull[i] = frame->precision[i] * mean[i] - frame->shift[i];
    for (int i = 0; i < n * n; i++) belief[i] = i % (n + 1) ? 0 : frame->precision[i / n];
    double log_mass = n * HMP_LOG_TWO_PI / 2, change = distance;
    for (int r = 0; r < n; r++) {
        const double *axis = axes + r * n;
        double *precision = &site[r * n + r], available = 0;
        for (int i = 0; i < n; i++) available += frame->precision[i] * axis[i] * axis[i];
        *precision = fmax(*precision, -leeway * available);
        // A row cannot pull without some weight.
        const double force = hmp_dot(axis, pull, n), least = 1e-6 * fabs(force), along = hmp_dot(axis, mean, n);
        if (fabs(*precision) < least + 1e-9) *precision = least > 1e-15 ? least : 0;
        shift[r] = *precision != 0 ? force + *precision * along : 0;
        hmp_add_outer(belief, *precision, axis, n);
        log_mass += (shift[r] * along + frame->shift[r] * mean[r]) / 2;
    }
    for (int i = 0; i < n * n; i++) {
        double old = i % (n + 1) ? 0 : frame->precision[i / n] + frame->site_precision[i / n];
        change = fmax(change, fabs(belief[i] - old) / step);
    }
    hmp_cholesky(belief, n);
    log_mass += write_rows(frame, site, axes, shift, row, n) - hmp_log_determinant(belief, n);
    state->log_scale = tilted->log_mass - log_mass;
    return change;
}

// A factor with no finite moments under its cavity says nothing yet. If the cavity is proper, it is impossible.
static void empty_site(const hmp_frame *frame, hmp_site_state *state) {
    const hmp_bank *bank = frame->site.bank;
    bool is_proper = true;
    state->change = state->misfit = 0;
    for (int i = 0; i < frame->size; i++) {
        is_proper &= frame->precision[i] > 0;
        state->change += (float)(fabs(frame->site_precision[i]) / settled_change);
    }
    // A belief that has overflowed shows no site, but to lose one is always a change, and the next refit starts afresh.
    for (int r = 0; r < bank->shape.rows; r++)
        if (hmp_site_rows(frame->site)[r * (bank->width + 2)] != 0)
            *state = (hmp_site_state){0, INFINITY, 1, 0, 0, INFINITY};
    state->log_scale = is_proper && !frame->unknown ? -INFINITY : 0;
    memset(hmp_site_rows(frame->site), 0, (size_t)(bank->shape.rows * (bank->width + 2)) * sizeof(double));
}

static bool depends_on_belief_alone(hmp_site site) {
    const hmp_sites *sites = site.sites;
    return !site.bank->shape.is_gated ||
           (!sites->choices.is_coupled && sites->sites_of_choice[hmp_choice_of(sites, site.number)] == 1);
}

// Tilts by exp(λ u·x), for one slanting direction u and a λ that moves the mean by half a standard deviation.
static void lean(const hmp_frame *frame, hmp_tilted *tilted, hmp_arena *scratch) {
    const int n = frame->size;
    double *slant = HMP_NEW(scratch, double, 3 * n), *in_frame = slant + n, *move = in_frame + n;
    for (int i = 0; i < n; i++) slant[i] = sqrt(i + 2);
    hmp_apply_transposed(in_frame, frame->from, slant, n, n);
    hmp_apply(move, tilted->covariance, in_frame, n, n);
    const double scale = 0.5 / sqrt(hmp_dot(move, in_frame, n));
    for (int i = 0; i < n; i++) tilted->mean[i] += scale * move[i];
}

void hmp_match_moments(hmp_site site, hmp_arena *scratch) {
    hmp_sites *sites = site.sites;
    hmp_site_state *state = &sites->state[site.number];
    hmp_frame frame = hmp_start_frame(site, scratch);
    double *trail = site.bank->trail + (size_t)site.entry * 2 * (size_t)(frame.size + 1);
    bool turns_back = false;
    const double move = state->refits > 0 ? measure_move(&frame, trail, &turns_back, scratch) : INFINITY;
    if (move < no_move && (frame.unknown || (state->change < 1 && depends_on_belief_alone(site)))) {
        state->change = 0;
        return;
    }
    extend_trail(&frame, trail);
    const double most = fmin(1, (double)UNDAMPED_REFITS / (state->refits + 1));
    const double step = state->step * (turns_back && state->refits > 1 && move > no_move ? 0.5 : 1.25);
    state->step = (float)fmax(fmin(step, most), least_step);

    hmp_find_cavity(&frame, scratch);
    hmp_tilted tilted = hmp_new_tilted(frame.size, scratch);
    const hmp_index *members = &sites->first_member[site.number];
    if (site.bank->shape.is_gated) {
        tilt_gated(&frame, &tilted, scratch);
    } else if (!hmp_tilt(&frame, members[0], members[1], &tilted, scratch) || tilted.log_mass < HMP_LEAST_LOG_MASS) {
        empty_site(&frame, state);
        return;
    }
    state->misfit = (float)tilted.misfit;
    if (sites->takes_sides && tilted.misfit > torn_misfit) lean(&frame, &tilted, scratch);
    double change = frame.size == 2 ? step_toward(&frame, &tilted, state, scratch, 2)
                                    : step_toward(&frame, &tilted, state, scratch, frame.size);
    state->change = (float)fmin(fmax(change / settled_change, move / settled_move), 1e30);
}

bool hmp_is_too_vague(hmp_site site, hmp_arena *scratch) {
    hmp_frame frame = hmp_start_frame(site, scratch);
    hmp_find_cavity(&frame, scratch);
    const hmp_index first = site.sites->first_member[site.number];
    hmp_tilted tilted = hmp_new_tilted(frame.size, scratch);
    if (!hmp_tilt(&frame, first, first + 1, &tilted, scratch) || tilted.misfit > HMP_GRAVE_MISFIT) return true;
    double *room = HMP_NEW(scratch, double, frame.size *frame.size);
    return site.bank->shape.is_gated && -half_log_determinant(tilted.covariance, frame.size, room) > spike_gain;
}

double hmp_linearised_misfit(hmp_site site, hmp_arena *scratch) {
    hmp_frame frame = hmp_start_frame(site, scratch);
    hmp_find_cavity(&frame, scratch);
    const int n = frame.size;
    const hmp_index *members = &site.sites->first_member[site.number];
    hmp_tilted tilted = hmp_new_tilted(n, scratch);
    if (!hmp_tilt(&frame, members[0], members[1], &tilted, scratch)) return INFINITY;
    double squares = hmp_dot(tilted.mean, tilted.mean, n);
    for (int i = 0; i < n; i++) squares += tilted.covariance[i * n + i] - 1;
    return tilted.misfit + squares / 2 - half_log_determinant(tilted.covariance, n, HMP_NEW(scratch, double, n *n));
}
