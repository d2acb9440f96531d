// Empirical Bayes, with each track's evidence taken as a parabola in the logarithm of each trait.

#include "learn/hyperprior.h"

#include "base/elementary.h"

static const double widest_range = 18; // of a logarithm, either way from its first guess
static const double largest_ratio = 4; // by which a trait changes in one step
static const double least_rate = 1e-4, greatest_rate = 0.2;
// Before the tracks say otherwise, they are taken to differ by this variance, as surely as if so many had shown it.
static const double usual_variance = 2, usual_tracks = 2;
static const double borrowed_guesses = 3;

// For a file that gives no hint: metres, seconds, and honest accuracies.
static const hmp_traits fallback = {{
    [HMP_MANOEUVRE] = 1,
    [HMP_WANDERING] = 1,
    [HMP_PLAIN_FIX] = 1,
    [HMP_ACCURACY_FLOOR] = 1,
    [HMP_ACCURACY_SCALE] = 1,
    [HMP_VELOCITY_FLOOR] = 1,
    [HMP_VELOCITY_SCALE] = 1e-4,
    [HMP_DAMPING] = 0.01,
    [HMP_OUTLIER_RATE] = 0.005,
    [HMP_USUAL_SPEED] = 1,
}};

hmp_hyperprior hmp_first_hyperprior(const hmp_guesses *all, const hmp_traits *least) {
    hmp_hyperprior prior = {0};
    for (int t = 0; t < HMP_TRAIT_COUNT; t++) {
        prior.mean[t] = all->count[t] > 0 ? all->logs[t] / all->count[t] : log(fallback.of[t]);
        prior.variance[t] = usual_variance;
        prior.low[t] = prior.mean[t] - widest_range;
        prior.high[t] = prior.mean[t] + widest_range;
        prior.low[t] = fmax(prior.low[t], log(least->of[t]));
        prior.high[t] = fmax(prior.high[t], prior.low[t]);
    }

    prior.low[HMP_OUTLIER_RATE] = log(least_rate);
    prior.high[HMP_OUTLIER_RATE] = log(greatest_rate);
    return prior;
}

hmp_traits hmp_first_traits(const hmp_hyperprior *prior, const hmp_guesses *own) {
    hmp_traits traits = {0};
    for (int t = 0; t < HMP_TRAIT_COUNT; t++) {
        double value = (own->logs[t] + borrowed_guesses * prior->mean[t]) / (own->count[t] + borrowed_guesses);
        traits.of[t] = exp(hmp_clamp(value, prior->low[t], prior->high[t]));
    }
    return traits;
}

HMP_KERNEL void hmp_update_traits(const hmp_hyperprior *prior, const hmp_trait_score *score, hmp_traits *traits,
                                  hmp_trait_pool *pool) {
    HMP_EACH_LANE(t, HMP_USUAL_SPEED) {
        const double curvature = score->expected[t] / 2;
        const bool is_informed = (curvature > 0) & (fabs(curvature + score->found[t]) < INFINITY);
        const double ratio = HMP_MIN(HMP_MAX(score->found[t] / score->expected[t], 1 / largest_ratio), largest_ratio);
        const double trust = is_informed ? curvature / (curvature + 1 / prior->variance[t]) : 0;
        const double offset = is_informed ? trust * (hmp_log(traits->of[t] * ratio) - prior->mean[t]) : 0;
        pool->weight[t] += trust;
        pool->shift[t] += offset;
        pool->squares[t] += offset * offset;
        traits->of[t] = hmp_exp(HMP_MIN(HMP_MAX(prior->mean[t] + offset, prior->low[t]), prior->high[t]));
    }
}

void hmp_update_hyperprior(hmp_hyperprior *prior, const hmp_trait_pool *pool) {
    for (int t = 0; t < HMP_USUAL_SPEED; t++) {
        // What hardly any fix bears on stays near its guess, rather than slide away a step in every round.
        double shift = pool->shift[t] / (pool->weight[t] + 0.5);
        prior->mean[t] = hmp_clamp(prior->mean[t] + shift, prior->low[t], prior->high[t]);
        prior->is_informed[t] |= pool->weight[t] > 0;
        prior->variance[t] = (pool->squares[t] + usual_tracks * usual_variance) / (pool->weight[t] + usual_tracks);
    }
}
