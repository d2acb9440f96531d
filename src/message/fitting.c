// Fits a mixture to weighted particles. It cuts a few terms in two at a time, lets EM settle them, and keeps the fit
// that the Bayesian information criterion likes best.

#include "base/weights.h"
#include "message/operations.h"

#include <math.h>
#include <string.h>

enum {
    SAMPLE = 512,  // particles that the search looks at, as a rule
    ROUNDS = 30,   // of EM after each cut, at most
    PATIENCE = 2,  // cuts that may gain nothing, since a row of modes takes more than one to part
    LEAST_TERM = 4 // particles' worth, for each component
};

typedef struct {
    hmp_density particles;
    double worth;
    double *shares; // [term][particle]: the particle's weight, dealt among the terms
    hmp_arena *arena;
} fitter;

static double *shares_of(const fitter *fit, hmp_index term) {
    return fit->shares + (size_t)term * (size_t)fit->particles.count;
}

// The moments of the particles under other weights, which it normalises. Returns what these summed to.
static double fit_term(const fitter *fit, double *weights, double *belief) {
    hmp_density part = fit->particles;
    part.weights = weights;
    double total = hmp_normalise(weights, (size_t)part.count);
    hmp_moments(&part, belief);
    return total;
}

// Each term takes one particle's worth of a common covariance, so that none shrinks onto copies of one particle. That
// covariance is the one that leaves the mixture's own unchanged.
static void soften(const fitter *fit, const hmp_density *mixture, double *terms) {
    const hmp_triangle shape = {mixture->size, 1};
    const size_t length = hmp_triangle_length(shape);
    for (int i = 0; i < shape.components; i++)
        for (size_t at = hmp_triangle_at(shape, i, i); at < hmp_triangle_at(shape, i, shape.components); at++) {
            double common = 0, total = 0;
            for (hmp_index k = 0; k < mixture->count; k++) {
                double part = mixture->weights[k] / (1 + mixture->weights[k] * fit->worth);
                common += part * terms[(size_t)k * length + at];
                total += part;
            }
            for (hmp_index k = 0; k < mixture->count; k++) {
                double *entry = &terms[(size_t)k * length + at];
                *entry += (common / total - *entry) / (1 + mixture->weights[k] * fit->worth);
            }
        }
}

// Uses up the shares. A term that has none is dropped.
static hmp_density maximise(const fitter *fit, hmp_index count) {
    const size_t length = hmp_gaussian_length(fit->particles.size);
    double *weights = HMP_NEW(fit->arena, double, count), *terms = HMP_NEW(fit->arena, double, (size_t)count *length);
    hmp_density mixture = {HMP_MIXTURE, fit->particles.size, 0, weights, terms};
    for (hmp_index k = 0; k < count; k++) {
        weights[mixture.count] = fit_term(fit, shares_of(fit, k), terms + (size_t)mixture.count * length);
        mixture.count += weights[mixture.count] > 0;
    }
    hmp_normalise(weights, (size_t)mixture.count);
    soften(fit, &mixture, terms);
    return mixture;
}

// Deals out the shares, and returns the mean log density.
static double expect(const fitter *fit, const hmp_density *mixture) {
    hmp_arena mark = *fit->arena;
    const hmp_index count = fit->particles.count;
    const double *weights = fit->particles.weights;
    double *logs = HMP_NEW(fit->arena, double, count), mean = 0;
    hmp_mixture_shares(mixture, fit->particles.terms, count, fit->shares, logs, fit->arena);
    for (hmp_index k = 0; k < mixture->count; k++) {
        double *shares = shares_of(fit, k);
        HMP_EACH_LANE(i, count) shares[i] *= weights[i];
    }
    for (hmp_index i = 0; i < count; i++) mean += weights[i] * logs[i];
    hmp_arena_rewind(fit->arena, mark);
    return mean;
}

typedef struct {
    hmp_index term;
    int component;
    double at;
} cut;

// The shares of the particles on one side of a cut.
static void take_side(const fitter *fit, cut where, bool is_above, double *to) {
    const double *values = fit->particles.terms + (size_t)where.component * (size_t)fit->particles.count;
    const double *shares = shares_of(fit, where.term);
    for (hmp_index i = 0; i < fit->particles.count; i++) to[i] = (values[i] > where.at) == is_above ? shares[i] : 0;
}

// How much less room the two sides take than the whole, beyond what cutting a Gaussian in two would save.
static double gain_of(const fitter *fit, const hmp_density *mixture, cut where) {
    const int size = mixture->size;
    hmp_arena mark = *fit->arena;
    double *side = HMP_NEW(fit->arena, double, fit->particles.count);
    double *belief = HMP_NEW(fit->arena, double, 2 * hmp_gaussian_length(size));
    double *message = belief + hmp_gaussian_length(size), gain = 0;
    const double whole = hmp_message_of_belief(hmp_term_of(mixture, where.term), size, message);
    const double gaussian_gain = -log(1 - 2 / M_PI) / 2 - M_LN2;
    for (int is_above = 0; is_above < 2 && gain > -INFINITY; is_above++) {
        take_side(fit, where, is_above, side);
        double weight = fit_term(fit, side, belief);
        double saved =
            whole - hmp_message_of_belief(belief, size, message) + log(weight / mixture->weights[where.term]);
        gain += weight * fit->worth < LEAST_TERM * size ? -INFINITY : weight * (saved - gaussian_gain);
    }
    hmp_arena_rewind(fit->arena, mark);
    return gain;
}

// Cuts the terms that gain most by it, each at its mean, and returns how many there then are.
static hmp_index cut_best(const fitter *fit, const hmp_density *mixture, hmp_index wanted) {
    cut *cuts = HMP_NEW(fit->arena, cut, mixture->count);
    double *gains = HMP_NEW(fit->arena, double, mixture->count);
    for (hmp_index k = 0; k < mixture->count; k++) {
        gains[k] = -INFINITY;
        for (int i = 0; i < mixture->size; i++) {
            const cut next = {k, i, hmp_gaussian_mean(hmp_term_of(mixture, k), (hmp_triangle){mixture->size, 1}, i, 0)};
            const double gain = gain_of(fit, mixture, next);
            if (!(gain > gains[k])) continue;
            cuts[k] = next;
            gains[k] = gain;
        }
    }
    hmp_index count = mixture->count;
    for (; count < wanted; count++) {
        const size_t best = hmp_heaviest(gains, (size_t)mixture->count);
        if (gains[best] == -INFINITY) break;
        take_side(fit, cuts[best], true, shares_of(fit, count));
        take_side(fit, cuts[best], false, shares_of(fit, cuts[best].term));
        gains[best] = -INFINITY;
    }
    return count;
}

static hmp_density search(const fitter *fit, hmp_index most) {
    memcpy(fit->shares, fit->particles.weights, (size_t)fit->particles.count * sizeof(double));
    const double price = (double)(hmp_gaussian_length(fit->particles.size) + 1) * log(fit->worth) / (2 * fit->worth);
    hmp_density mixture = maximise(fit, 1), best = mixture;
    double best_score = expect(fit, &mixture) - price;
    for (int failures = 0; failures < PATIENCE && mixture.count < most; failures++) {
        const hmp_index count = cut_best(fit, &mixture, HMP_MIN(most, mixture.count + 1 + mixture.count / 4));
        if (count == mixture.count) break;
        double score = -INFINITY;
        mixture.count = count;
        for (int round = 0; round < ROUNDS; round++) {
            double before = score;
            mixture = maximise(fit, mixture.count);
            score = expect(fit, &mixture) - price * mixture.count;
            if (score < before + 3 * price * price) break; // more particles are worth a closer fit
        }
        if (score <= best_score || mixture.count <= best.count) continue;
        best = mixture;
        best_score = score;
        failures = -1;
    }
    return best;
}

static fitter new_fitter(const hmp_density *particles, double worth, hmp_index most, hmp_arena *arena) {
    return (fitter){*particles, worth, HMP_NEW(arena, double, (size_t)most *(size_t)particles->count), arena};
}

hmp_density hmp_fit_closely(const hmp_density *particles, hmp_index most, hmp_index sample_size, hmp_arena *arena) {
    const size_t length = hmp_gaussian_length(particles->size);
    double *weights = HMP_NEW(arena, double, most), *terms = HMP_NEW(arena, double, (size_t)most *length);
    hmp_arena mark = *arena;
    hmp_random fixed = hmp_random_stream(0, 0, 0);
    hmp_allowance allowance = {.particles = sample_size, .random = &fixed, .arena = arena};
    const hmp_density sample = hmp_convert(particles, HMP_PARTICLES, &allowance);
    const double worth = hmp_effective_count(particles);
    fitter fit = new_fitter(&sample, fmin(worth, sample.count), most, arena);
    hmp_density mixture = search(&fit, most);
    fit = new_fitter(particles, worth, mixture.count, arena);
    expect(&fit, &mixture);
    mixture = maximise(&fit, mixture.count);
    memcpy(weights, mixture.weights, (size_t)mixture.count * sizeof *weights);
    memcpy(terms, mixture.terms, (size_t)mixture.count * length * sizeof *terms);
    hmp_arena_rewind(arena, mark);
    return (hmp_density){HMP_MIXTURE, particles->size, mixture.count, weights, terms};
}

hmp_density hmp_fit_mixture(const hmp_density *particles, hmp_index most, hmp_arena *arena) {
    return hmp_fit_closely(particles, most, SAMPLE, arena);
}
