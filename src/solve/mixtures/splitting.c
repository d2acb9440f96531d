// Where a Gaussian fits a factor times a belief, that is the one shard. Otherwise, unless the kind splits it, the
// product is covered with weighted points, by importance sampling that adapts its proposal, and a mixture is fitted to
// those. The points are a low-discrepancy sequence, so nothing here is random.

#include "solve/mixtures/splitting.h"

#include "base/dense.h"
#include "base/elementary.h"
#include "factor/evaluate.h"
#include "message/operations.h"
#include "message/table.h"
#include "solve/mixtures/straightening.h"

#include <string.h>

enum { MOST_POINTS = 16384, LEAST_POINTS = 512, GLANCE_POINTS = 256, PROPOSAL_TERMS = 8, MOST_ROUNDS = 8 };
enum { MOST_FITTED_SHARDS = 32, FEWEST_OWN_SHARDS = 8 };
static const double harmless_misfit = 0.001, harmless_cost = 1e-4; // in nats; the cost is weighed by importance
static const double enough_worth = 0.15, least_worth = 0.04;       // as shares of the points

// What the factor really depends on: its terms, or the difference between their two halves.
typedef struct {
    const hmp_factor *factor;
    bool is_difference;
    hmp_density cavity;
    double *message; // of the cavity
    double log_integral;
    hmp_index point_count;
    hmp_arena *arena;
} view;

static double *difference_of(const double *belief, int size, hmp_arena *arena) {
    const hmp_triangle both = {2 * size, 1};
    double *difference = HMP_NEW(arena, double, hmp_gaussian_length(size)), *next = difference;
    for (int i = 0; i < size; i++) {
        for (int j = i; j < size; j++)
            *next++ = hmp_gaussian_covariance(belief, both, i, j) - hmp_gaussian_covariance(belief, both, i, size + j) +
                      hmp_gaussian_covariance(belief, both, size + i, size + j) -
                      hmp_gaussian_covariance(belief, both, size + i, j);
        *next++ = hmp_gaussian_mean(belief, both, size + i, 0) - hmp_gaussian_mean(belief, both, i, 0);
    }
    return difference;
}

static view view_of(const hmp_encounter *encounter, const hmp_factor *factor, hmp_arena *arena) {
    const bool is_difference = factor->group->kind->is_of_difference;
    const int size = is_difference ? factor->terms / 2 : factor->terms;
    view at = {
        factor, is_difference,

        hmp_gaussian_density(is_difference ? difference_of(encounter->belief, size, arena) : encounter->belief, size),
        HMP_NEW(arena, double, hmp_gaussian_length(size)), .arena = arena};
    at.log_integral = hmp_message_of_belief(at.cavity.terms, size, at.message);
    at.point_count = (hmp_index)hmp_clamp(MOST_POINTS * encounter->importance, LEAST_POINTS, MOST_POINTS);
    return at;
}

typedef struct {
    const double *belief; // NULL if the kind has no moments of its own, or none here
    double log_mean, misfit;
} moments;

static hmp_cavity cavity_of(const view *at) {
    const hmp_triangle shape = {at->cavity.size, 1};
    const int size = shape.components;
    double *room = HMP_ZEROED(at->arena, double, size *(3 + size)), *row = room + 2 * size;
    const hmp_cavity cavity = {size, room, room + size, room + 3 * size};
    for (int i = 0; i < size; i++) {
        cavity.centre[i] = hmp_gaussian_mean(at->cavity.terms, shape, i, 0);
        for (int j = 0; j < size; j++) row[j] = j > i ? at->message[hmp_triangle_at(shape, i, j)] : j == i;
        hmp_add_outer(cavity.precision, at->message[hmp_triangle_row(shape, i)], row, size);
    }
    return cavity;
}

static void write_belief(const hmp_cavity *cavity, const hmp_tilted *tilted, double *belief) {
    for (int i = 0; i < cavity->size; i++) {
        for (int j = i; j < cavity->size; j++) *belief++ = tilted->covariance[i * cavity->size + j];
        *belief++ = cavity->centre[i] + tilted->mean[i];
    }
}

static moments exact_moments(const view *at) {
    if (!at->factor->group->kind->tilted_moments) return (moments){0};
    const hmp_cavity cavity = cavity_of(at);
    hmp_tilted tilted = hmp_new_tilted(cavity.size, at->arena);
    if (!at->factor->group->kind->tilted_moments(at->factor, &cavity, &tilted)) return (moments){0};
    double *belief = HMP_NEW(at->arena, double, hmp_gaussian_length(cavity.size));
    write_belief(&cavity, &tilted, belief);
    return (moments){belief, tilted.log_mass - at->log_integral, tilted.misfit};
}

// The product as the kind itself splits it.
static hmp_density own_shards(const view *at, int most) {
    const hmp_cavity cavity = cavity_of(at);
    const size_t length = hmp_gaussian_length(cavity.size);
    hmp_tilted shards[HMP_MOST_SHARDS];
    for (int k = 0; k < most; k++) shards[k] = hmp_new_tilted(cavity.size, at->arena);
    const int count = at->factor->group->kind->split(at->factor, &cavity, most, shards);
    double *logs = HMP_NEW(at->arena, double, count), *terms = HMP_NEW(at->arena, double, (size_t)count *length);
    for (int k = 0; k < count; k++) {
        logs[k] = shards[k].log_mass;
        write_belief(&cavity, &shards[k], terms + (size_t)k * length);
    }
    hmp_exponentiate(logs, count, logs);
    return (hmp_density){HMP_MIXTURE, cavity.size, count, logs, terms};
}

// Standard normal points from a Kronecker sequence, whose steps are the powers of the generalised golden ratio.
static double *even_normals(int size, hmp_index count, hmp_arena *arena) {
    const int pairs = (size + 1) / 2;
    double *normals = HMP_NEW(arena, double, 2 * pairs * count), ratio = 2, step = 1;
    for (int i = 0; i < 40; i++) ratio = pow(1 + ratio, 1.0 / (2 * pairs + 1));
    for (double *x = normals, *y = x + count; x < normals + size * count; x += 2 * count, y += 2 * count) {
        const double outward = step /= ratio, onward = step /= ratio;
        const double cosine = cos(2 * M_PI * onward), sine = sin(2 * M_PI * onward);
        double along = 1, across = 0;
        for (hmp_index i = 0; i < count; i++) {
            const double place = 0.5 + outward * (i + 1), radius = sqrt(-2 * log(1 - (place - floor(place))));
            hmp_turn_pair(&along, &across, cosine, sine);
            x[i] = radius * along;
            y[i] = radius * across;
        }
    }
    return normals;
}

static double *log_factor(const view *at, const hmp_factor *factor, const hmp_density *points, bool is_reversed) {
    const int size = points->size;
    double **terms = HMP_NEW(at->arena, double *, factor->terms), *out = HMP_NEW(at->arena, double, points->count);
    double *zeros = at->is_difference ? HMP_ZEROED(at->arena, double, points->count) : NULL;
    for (int t = 0; t < factor->terms; t++) {
        const bool is_zero = at->is_difference && (t < size) != is_reversed;
        terms[t] = is_zero ? zeros : (double *)points->terms + (size_t)(t % size) * (size_t)points->count;
    }
    hmp_log_density(factor, &(hmp_points){(size_t)points->count, terms}, out, at->arena);
    return out;
}

// Points of the proposal, equally weighted, and the log of the cavity over the proposal at each.
static hmp_density cover(const view *at, const hmp_density *proposal, const double *normals, double **log_ratios) {
    const hmp_index count = at->point_count;
    double *points = hmp_copy(at->arena, normals, (size_t)proposal->size * (size_t)count, sizeof(double));
    double *weights = HMP_NEW(at->arena, double, count), *ratios = *log_ratios = HMP_NEW(at->arena, double, count);
    hmp_colour_terms(proposal, hmp_sample_terms(proposal, count, 0.5, at->arena), count, points, at->arena);
    hmp_log_density_at(proposal, points, count, ratios, at->arena);
    for (hmp_index i = 0; i < count; i++) {
        weights[i] = 1.0 / count;
        ratios[i] = -ratios[i] - at->log_integral;
    }
    hmp_add_log_message(at->message, proposal->size, 1, points, count, ratios);
    return (hmp_density){HMP_PARTICLES, proposal->size, count, weights, points};
}

// Mostly `fit`, widened so that its tails are safe, and a little of the cavity.
static hmp_density propose(const view *at, const hmp_density *fit, double widening) {
    const size_t length = hmp_gaussian_length(fit->size);
    double *weights = HMP_NEW(at->arena, double, fit->count + 1);
    double *terms = HMP_NEW(at->arena, double, (size_t)(fit->count + 1) * length),
           *next = terms + (size_t)fit->count * length;
    memcpy(terms, hmp_widen_terms(fit, widening, at->arena).terms, (size_t)fit->count * length * sizeof *terms);
    for (hmp_index k = 0; k < fit->count; k++) weights[k] = 0.9 * fit->weights[k];
    weights[fit->count] = 0.1;
    memcpy(next, at->cavity.terms, length * sizeof *next);
    return (hmp_density){HMP_MIXTURE, fit->size, fit->count + 1, weights, terms};
}

static hmp_density weigh(const view *at, const hmp_density *points, const double *log_weights, double power,
                         double *log_mean) {
    double *logs = HMP_NEW(at->arena, double, points->count);
    for (hmp_index i = 0; i < points->count; i++) logs[i] = isnan(log_weights[i]) ? -INFINITY : power * log_weights[i];
    return hmp_reweigh(points, logs, log_mean);
}

// Where a few points have all the weight, flatter weights say better where to look next. If only a few have any, it
// looks round those, at a tenth of the cavity's spread.
static hmp_density adapt(const view *at, const hmp_density *points, const double *log_weights) {
    hmp_density product = {0};
    double log_mean = 0;
    for (int quarterings = 0; quarterings < 20; quarterings++) {
        product = weigh(at, points, log_weights, ldexp(1, -2 * quarterings), &log_mean);
        if (hmp_effective_count(&product) >= least_worth * points->count) break;
    }
    hmp_density fit = hmp_fit_mixture(&product, PROPOSAL_TERMS, at->arena);
    if (hmp_effective_count(&product) >= 4 * fit.size) return propose(at, &fit, 1.5);
    const hmp_triangle shape = {fit.size, 1};
    double *belief = HMP_NEW(at->arena, double, hmp_triangle_length(shape));
    hmp_moments(&product, belief);
    for (int i = 0; i < fit.size; i++)
        for (size_t k = hmp_triangle_at(shape, i, i); k < hmp_triangle_at(shape, i, fit.size); k++)
            belief[k] += 0.01 * at->cavity.terms[k];
    fit = hmp_gaussian_density(belief, fit.size);
    return propose(at, &fit, 1.5);
}

// The cavity times the factor, as particles, with the log of the factor's mean. A constant if none was found.
static hmp_density sample_product(const view *at, const double *hint, double *log_mean) {
    const double *normals = even_normals(at->cavity.size, at->point_count, at->arena);
    const hmp_density hinted = hmp_gaussian_density(hint, at->cavity.size);
    hmp_density proposal = hint ? propose(at, &hinted, 1.5) : at->cavity;
    for (int round = 1;; round++) {
        double *logs = NULL;
        const hmp_density points = cover(at, &proposal, normals, &logs);

        const double *values = log_factor(at, at->factor, &points, false);
        for (hmp_index i = 0; i < points.count; i++) logs[i] += values[i];
        hmp_density product = weigh(at, &points, logs, 1, log_mean);
        const double worth = product.count ? hmp_effective_count(&product) / points.count : 0;
        if (worth >= enough_worth || round == MOST_ROUNDS || (round > 2 && worth >= least_worth)) return product;
        if (product.count == 0) {
            if (round > 2) return product;
            proposal = propose(at, &at->cavity, pow(4, round));
            continue;
        }
        proposal = adapt(at, &points, logs);
    }
}

// Writes a message's rows on the factor's terms.
static void write_rows(const view *at, const double *message, double power, double *rows) {
    const int size = at->cavity.size, terms = at->factor->terms;
    for (int i = 0; i < size; message += size + 1 - i, rows += terms + 2, i++) {
        rows[0] = power * message[0];
        for (int j = i; j < size; j++) {
            const double coefficient = rows[1 + terms - size + j] = j == i ? 1 : message[j - i];
            if (at->is_difference) rows[1 + j] = -coefficient;
        }
        rows[1 + terms] = message[size - i];
    }
}

// Each shard is a term of the product over the cavity.
static hmp_split shards_of(const view *at, const hmp_density *product, double log_mean) {
    const int size = product->size, length = size * (at->factor->terms + 2);
    hmp_split shards = {product->count, HMP_NEW(at->arena, hmp_quadratic, product->count),
                        HMP_NEW(at->arena, double, product->count)};
    double *message = HMP_NEW(at->arena, double, hmp_gaussian_length(size));
    for (hmp_index k = 0; k < product->count; k++) {
        const double log_integral = hmp_message_of_belief(hmp_term_of(product, k), size, message);
        shards.log_heights[k] = log_mean + log(product->weights[k]) + at->log_integral - log_integral;
        shards.sites[k] = (hmp_quadratic){2 * size, HMP_ZEROED(at->arena, double, 2 * length)};
        write_rows(at, message, 1, shards.sites[k].values);
        write_rows(at, at->message, -1, shards.sites[k].values + length);
    }
    return shards;
}

// Whether the factor is the same wherever the cavity has weight, as a wall far away is.
static bool is_level(const view *at, double *log_mean) {
    view glance = *at;
    glance.point_count = GLANCE_POINTS;
    double *log_ratios = NULL;
    const hmp_density wide = propose(at, &at->cavity, 1.5);
    const hmp_density points =
        cover(&glance, &wide, even_normals(wide.size, glance.point_count, at->arena), &log_ratios);
    const double *values = log_factor(at, at->factor, &points, false);
    *log_mean = values[0];
    for (hmp_index i = 0; i < points.count; i++)
        if (!(fabs(values[i] - values[0]) < 1e-3)) return false;
    return true;
}

hmp_split hmp_split_factor(const hmp_encounter *encounter, hmp_arena *arena) {
    if (hmp_may_straighten(encounter->factor.group)) {
        const hmp_split straight = hmp_straighten(encounter, arena);
        if (straight.count > 0) return straight;
    }
    const view at = view_of(encounter, &encounter->factor, arena);
    const moments exact = exact_moments(&at);
    const hmp_density whole = hmp_gaussian_density(exact.belief, at.cavity.size);
    if (exact.belief && (exact.misfit < harmless_misfit || exact.misfit * encounter->importance < harmless_cost))
        return shards_of(&at, &whole, exact.log_mean);
    double log_mean = 0;
    if (!exact.belief && is_level(&at, &log_mean)) return shards_of(&at, &at.cavity, log_mean);
    const bool splits_itself = exact.belief && encounter->factor.group->kind->split;
    const double root = sqrt(encounter->importance);
    hmp_density product =
        splits_itself ? own_shards(&at, (int)fmin(FEWEST_OWN_SHARDS + 4 * HMP_MOST_SHARDS * root, HMP_MOST_SHARDS))
                      : sample_product(&at, exact.belief, &log_mean);
    if (!splits_itself && product.count)
        product = hmp_fit_closely(&product, (hmp_index)fmin(2 + MOST_FITTED_SHARDS * root, MOST_FITTED_SHARDS),
                                  HMP_MAX(at.point_count / 2, LEAST_POINTS), arena);
    if (!exact.belief) return shards_of(&at, &product, log_mean);
    return shards_of(&at, product.count > 1 ? &product : &whole, exact.log_mean);
}

double hmp_forbidden_share(const hmp_encounter *encounter, hmp_arena *scratch) {
    view at = view_of(encounter, &encounter->factor, scratch);
    at.point_count = GLANCE_POINTS;
    double *log_ratios = NULL, share = 0;
    const hmp_density points =
        cover(&at, &at.cavity, even_normals(at.cavity.size, at.point_count, scratch), &log_ratios);
    const double *values = log_factor(&at, at.factor, &points, false);
    for (hmp_index i = 0; i < points.count; i++) share += values[i] > -INFINITY ? 0 : points.weights[i];
    return share;
}

double hmp_expected_value(const hmp_encounter *encounter, const hmp_factor *question, bool is_reversed,
                          hmp_arena *scratch) {
    const bool is_alone = !encounter->factor.group;
    const view at = view_of(encounter, is_alone ? question : &encounter->factor, scratch);
    const moments exact = exact_moments(&at);
    if (is_alone && question->group->kind->tilted_moments) return exact.belief ? exp(exact.log_mean) : 0;
    double log_mean = 0;
    const hmp_density product = sample_product(&at, exact.belief, &log_mean);
    if (is_alone) return exp(log_mean);
    if (product.count == 0) return NAN;
    hmp_reweigh(&product, log_factor(&at, question, &product, is_reversed), &log_mean);
    return exp(log_mean);
}
