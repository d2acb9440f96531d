// Evaluates a formula forward, and differentiates it backward.

#include "factor/formula.h"

#include "base/elementary.h"
#include "base/weights.h"

#include <math.h>
#include <string.h>

HMP_INLINE double apply(hmp_operator what, double a, double b) {
    switch (what) {
    case HMP_OP_NEGATE: return -a;
    case HMP_OP_EXP: return exp(a);
    case HMP_OP_LOG: return log(a);
    case HMP_OP_SQRT: return sqrt(a);
    case HMP_OP_SIN: return sin(a);
    case HMP_OP_COS: return cos(a);
    case HMP_OP_TAN: return tan(a);
    case HMP_OP_TANH: return tanh(a);
    case HMP_OP_ABS: return fabs(a);
    case HMP_OP_ADD: return a + b;
    case HMP_OP_SUBTRACT: return a - b;
    case HMP_OP_MULTIPLY: return a * b;
    case HMP_OP_DIVIDE: return a / b;
    case HMP_OP_POWER: return b == 2 ? a * a : pow(a, b);
    case HMP_OP_ATAN2: return atan2(a, b);
    case HMP_OP_HYPOT: return hypot(a, b);
    case HMP_OP_MIN: return HMP_MIN(a, b);
    case HMP_OP_MAX: return HMP_MAX(a, b);
    case HMP_OP_LESS: return a < b;
    case HMP_OP_AT_MOST: return a <= b;
    case HMP_OP_EQUAL: return a == b;
    case HMP_OP_UNEQUAL: return a != b;
    case HMP_OP_AND: return a != 0 && b != 0;
    default: return a != 0 || b != 0;
    }
}

typedef struct {
    double left, right;
} slopes;

static slopes slopes_of(hmp_operator what, double a, double b, double value) {
    switch (what) {
    case HMP_OP_NEGATE: return (slopes){-1};
    case HMP_OP_EXP: return (slopes){value};
    case HMP_OP_LOG: return (slopes){1 / a};
    case HMP_OP_SQRT: return (slopes){value > 0 ? 0.5 / value : 0};
    case HMP_OP_SIN: return (slopes){cos(a)};
    case HMP_OP_COS: return (slopes){-sin(a)};
    case HMP_OP_TAN: return (slopes){1 + value * value};
    case HMP_OP_TANH: return (slopes){1 - value * value};
    case HMP_OP_ABS: return (slopes){copysign(1, a)};
    case HMP_OP_ADD: return (slopes){1, 1};
    case HMP_OP_SUBTRACT: return (slopes){1, -1};
    case HMP_OP_MULTIPLY: return (slopes){b, a};
    case HMP_OP_DIVIDE: return (slopes){1 / b, -value / b};
    case HMP_OP_POWER: return (slopes){b * pow(a, b - 1), a > 0 ? value * log(a) : 0};
    case HMP_OP_ATAN2: return a == 0 && b == 0 ? (slopes){0} : (slopes){b / (a * a + b * b), -a / (a * a + b * b)};
    case HMP_OP_HYPOT: return value > 0 ? (slopes){a / value, b / value} : (slopes){1};
    case HMP_OP_MIN:
    case HMP_OP_MAX: return (slopes){value == a, value != a};
    default: return (slopes){0};
    }
}

static void differentiate(hmp_formula formula, const double *values, double *gradient) {
    double effect[HMP_LONGEST_FORMULA];
    memset(effect, 0, (size_t)formula.count * sizeof *effect);
    effect[formula.count - 1] = 1;
    for (int i = formula.count - 1; i >= 0; i--) {
        const hmp_operation *at = &formula.operations[i];
        if (at->what == HMP_OP_TERM) gradient[at->left] += effect[i];
        if (at->what <= HMP_OP_TERM || effect[i] == 0) continue;
        const slopes slope = slopes_of(at->what, values[at->left], values[at->right], values[i]);
        effect[at->left] += effect[i] * slope.left;
        effect[at->right] += effect[i] * slope.right;
    }
}

double hmp_formula_value(hmp_formula formula, const double *terms, double *gradient) {
    double values[HMP_LONGEST_FORMULA], value = 0;
    for (int i = 0; i < formula.count; i++) {
        const hmp_operation *at = &formula.operations[i];
        value = values[i] = at->what == HMP_OP_NUMBER ? at->number
                            : at->what == HMP_OP_TERM ? terms[at->left]
                                                      : apply(at->what, values[at->left], values[at->right]);
    }
    if (gradient && formula.count > 0) differentiate(formula, values, gradient);
    return value;
}

// A number that may lie beyond the range of a double. Its sign is -1, 0 or 1.
typedef struct {
    double sign, log;
} vast;

static vast vast_of(double value) { return (vast){(value > 0) - (value < 0), log(fabs(value))}; }

static vast apply_to_vast(hmp_operator what, vast a, vast b, double left, double right) {
    if (what == HMP_OP_EXP) return (vast){1, left};
    if (what == HMP_OP_MULTIPLY) return (vast){a.sign * b.sign, a.log + b.log};
    if (what == HMP_OP_DIVIDE) return (vast){a.sign * b.sign, a.log - b.log};
    if (a.sign > 0 && what == HMP_OP_POWER) return (vast){1, right * a.log};
    if (a.sign > 0 && what == HMP_OP_SQRT) return (vast){1, a.log / 2};
    if (a.sign > 0 && what == HMP_OP_LOG) return vast_of(a.log);
    if (what != HMP_OP_ADD || a.sign < 0 || b.sign < 0) return vast_of(apply(what, left, right));
    return a.sign == 0 ? b : (vast){1, hmp_log_add(a.log, b.log)};
}

double hmp_formula_log(hmp_formula formula, const double *terms) {
    double values[HMP_LONGEST_FORMULA];
    vast sizes[HMP_LONGEST_FORMULA], last = {0};
    for (int i = 0; i < formula.count; i++) {
        const hmp_operation *at = &formula.operations[i];
        if (at->what <= HMP_OP_TERM) {
            last = sizes[i] = vast_of(values[i] = at->what == HMP_OP_TERM ? terms[at->left] : at->number);
            continue;
        }
        const double left = values[at->left], right = values[at->right], value = apply(at->what, left, right);
        last = sizes[i] = apply_to_vast(at->what, sizes[at->left], sizes[at->right], left, right);
        values[i] = isnormal(value) ? value : last.sign * exp(last.log);
    }
    return last.sign > 0 && !isnan(last.log) ? last.log : -INFINITY;
}

bool hmp_formula_has(hmp_formula formula, hmp_operator what) {
    for (int i = 0; i < formula.count; i++)
        if (formula.operations[i].what == what) return true;
    return false;
}

HMP_INLINE void exponentiate_lanes(const double *a, double *restrict to) {
    HMP_EACH_LANE(lane, HMP_LANES) to[lane] = a[lane] > 709 ? INFINITY : hmp_exp(a[lane]);
}

HMP_INLINE void raise_lanes(const double *a, const hmp_operation *power, const double *b, double *restrict to) {
    if (power->what == HMP_OP_NUMBER && power->number == 2) {
        HMP_EACH_LANE(lane, HMP_LANES) to[lane] = a[lane] * a[lane];
    } else {
        for (int lane = 0; lane < HMP_LANES; lane++) to[lane] = apply(HMP_OP_POWER, a[lane], b[lane]);
    }
}

HMP_INLINE void apply_in_lanes(hmp_operator what, const double *a, const double *b, double *restrict to) {
    for (int lane = 0; lane < HMP_LANES; lane++) to[lane] = apply(what, a[lane], b[lane]);
}

HMP_KERNEL void hmp_formula_values(hmp_formula formula, const double (*terms)[HMP_LANES], double *out) {
    double values[HMP_LONGEST_FORMULA][HMP_LANES];
    for (int i = 0; i < formula.count; i++) {
        const hmp_operation *at = &formula.operations[i];
        const double *a = at->what == HMP_OP_TERM ? terms[at->left] : values[at->left], *b = values[at->right];
        double *to = i == formula.count - 1 ? out : values[i];
        switch (at->what) {
        case HMP_OP_NUMBER: HMP_EACH_LANE(lane, HMP_LANES) to[lane] = at->number; break;
        case HMP_OP_TERM: memcpy(to, a, sizeof values[i]); break;
        // The commonest get loops of their own, which vectorise.
        case HMP_OP_ADD: apply_in_lanes(HMP_OP_ADD, a, b, to); break;
        case HMP_OP_SUBTRACT: apply_in_lanes(HMP_OP_SUBTRACT, a, b, to); break;
        case HMP_OP_MULTIPLY: apply_in_lanes(HMP_OP_MULTIPLY, a, b, to); break;
        case HMP_OP_DIVIDE: apply_in_lanes(HMP_OP_DIVIDE, a, b, to); break;
        case HMP_OP_NEGATE: apply_in_lanes(HMP_OP_NEGATE, a, b, to); break;
        case HMP_OP_EXP: exponentiate_lanes(a, to); break;
        case HMP_OP_POWER: raise_lanes(a, &formula.operations[at->right], b, to); break;
        default: apply_in_lanes(at->what, a, b, to);
        }
    }
}

static hmp_degree combine(hmp_operator what, hmp_degree a, hmp_degree b) {
    const hmp_degree higher = HMP_MAX(a, b);
    const bool keeps_degree = what == HMP_OP_NEGATE || what == HMP_OP_ADD || what == HMP_OP_SUBTRACT ||
                              (what == HMP_OP_MULTIPLY && HMP_MIN(a, b) == HMP_STEADY) ||
                              (what == HMP_OP_DIVIDE && b == HMP_STEADY);
    return keeps_degree || higher == HMP_STEADY ? higher : HMP_CURVED;
}

hmp_degree hmp_formula_degree(hmp_formula formula, uint64_t varying) {
    hmp_degree degrees[HMP_LONGEST_FORMULA], degree = HMP_STEADY;
    for (int i = 0; i < formula.count; i++) {
        const hmp_operation *at = &formula.operations[i];
        if (at->what > HMP_OP_TERM)
            degree = combine(at->what, degrees[at->left], degrees[at->right]);
        else
            degree = at->what == HMP_OP_TERM && varying >> at->left & 1 ? HMP_AFFINE : HMP_STEADY;
        degrees[i] = degree;
    }
    return degree;
}

bool hmp_formula_equates(hmp_formula formula, uint64_t varying) {
    enum { FIXED, SLIDING, LEVEL_IN_PLACES } course[HMP_LONGEST_FORMULA];
    for (int i = 0; i < formula.count; i++) {
        const hmp_operation *at = &formula.operations[i];
        if (at->what <= HMP_OP_TERM) {
            course[i] = at->what == HMP_OP_TERM && varying >> at->left & 1 ? SLIDING : FIXED;
            continue;
        }
        course[i] = HMP_MAX(course[at->left], course[at->right]);
        if (course[i] == SLIDING && at->what == HMP_OP_EQUAL) return true;
        if (course[i] == SLIDING && at->what >= HMP_OP_MIN) course[i] = LEVEL_IN_PLACES;
    }
    return false;
}

hmp_formula hmp_affine_formula(const double *coefficients, int count, hmp_arena *arena) {
    hmp_operation *operations = HMP_NEW(arena, hmp_operation, 1 + 4 * count);
    int last = 0;
    operations[0] = (hmp_operation){HMP_OP_NUMBER, .number = coefficients[count]};
    for (int t = 0; t < count; t++) {
        if (coefficients[t] == 0) continue;
        operations[last + 1] = (hmp_operation){HMP_OP_NUMBER, .number = coefficients[t]};
        operations[last + 2] = (hmp_operation){HMP_OP_TERM, t};
        operations[last + 3] = (hmp_operation){HMP_OP_MULTIPLY, last + 1, last + 2};
        operations[last + 4] = (hmp_operation){HMP_OP_ADD, last, last + 3};
        last += 4;
    }
    return (hmp_formula){last + 1, operations};
}
