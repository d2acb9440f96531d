// A normal distribution whose mean and variance are formulas, and the factors that users' formulas make.
#pragma once

#include "factor/formula.h"
#include "factor/kind.h"

enum { HMP_MOST_FORMULA_TERMS = 60, HMP_MOST_COMPONENTS = 24 };

// Of the `size` terms from `first_term` on, given those before them.
typedef struct {
    int size, first_term;
    hmp_formula *mean, *variance; // of each component
    // NULL if the components are independent. Otherwise this lower triangle with a unit diagonal turns their errors
    // into independent ones, and the variances are of those.
    double *unmixing;
} hmp_normal;

// False unless the matrix is positive definite.
bool hmp_set_covariance(hmp_normal *normal, const double *covariance, hmp_arena *arena);
void hmp_get_covariance(const hmp_normal *normal, const double *terms, double *covariance);
// Whether a law with no noise holds but for rounding, among numbers of this size.
static inline bool hmp_is_rounding(double error, double size) { return __builtin_fabs(error) <= 1e-12 * size + 1e-15; }
double hmp_normal_log_density(const hmp_normal *normal, const double *terms);

// A normal or a weight as a factor on those of its terms that are hidden, which keep their order.
typedef struct {
    const hmp_normal *normal; // or NULL, and then the factor is `weight`
    hmp_formula weight;
    int term_count;
    uint64_t hidden; // a bit for each term
    int own_slot;    // of the normal's own variable among the factor's, or HMP_NONE if that is observed
    hmp_factor_kind kind;
} hmp_formula_factor;

// Sets the kind: linear if that is what the formulas come to. Returns how many numbers each factor has in column 0.
// The group's context must be `factor`.
int hmp_choose_formula_kind(hmp_formula_factor *factor);
// Writes those numbers, given terms that are 0 where they are hidden.
void hmp_store_formula_factor(const hmp_formula_factor *factor, const double *terms, double *numbers);

// Whether these factors are curved laws of their last variable.
bool hmp_is_formula_law(const hmp_factors *group);
// For such a law of one number given one other: its mean and precision at each of these values of that other.
void hmp_predict_subject(const hmp_factor *factor, const double *parents, size_t count, double *means,
                         double *precisions);

// The same law with one more term known, which is the `read`th of those that these factors read. Returns how many
// numbers each factor then has, or 0 unless the law is then linear.
int hmp_fix_formula_term(const hmp_factors *group, int read, hmp_formula_factor *fixed);
// Writes those numbers for one of the factors, where that term has this value.
void hmp_store_fixed_factor(const hmp_factor *factor, const hmp_formula_factor *fixed, double value, double *numbers);
