// Arithmetic on a factor's terms, with its derivatives.
#pragma once

#include "base/kernel.h"
#include "base/memory.h"

enum { HMP_LONGEST_FORMULA = 256 };

// clang-format off
typedef enum {
    HMP_OP_NUMBER, HMP_OP_TERM,
    HMP_OP_NEGATE, HMP_OP_EXP, HMP_OP_LOG, HMP_OP_SQRT, HMP_OP_SIN, HMP_OP_COS, HMP_OP_TAN, HMP_OP_TANH, HMP_OP_ABS,
    HMP_OP_ADD, HMP_OP_SUBTRACT, HMP_OP_MULTIPLY, HMP_OP_DIVIDE, HMP_OP_POWER,
    HMP_OP_ATAN2, HMP_OP_HYPOT, HMP_OP_MIN, HMP_OP_MAX,
    HMP_OP_LESS, HMP_OP_AT_MOST, HMP_OP_EQUAL, HMP_OP_UNEQUAL, HMP_OP_AND, HMP_OP_OR, // these give 1 or 0
} hmp_operator;
// clang-format on

// Its operands are earlier operations; one that has a single operand names it twice. A term's number is in `left`.
typedef struct {
    hmp_operator what;
    int left, right;
    double number;
} hmp_operation;

// Its value is that of its last operation.
typedef struct {
    int count;
    const hmp_operation *operations;
} hmp_formula;

// Unless `gradient` is NULL, the derivative by each term is added to it.
double hmp_formula_value(hmp_formula formula, const double *terms, double *gradient);
// The log of its value, even where that or a part of it would overflow. -INFINITY unless the value is positive.
double hmp_formula_log(hmp_formula formula, const double *terms);
// At one point in each lane.
void hmp_formula_values(hmp_formula formula, const double (*terms)[HMP_LANES], double *out);

typedef enum { HMP_STEADY, HMP_AFFINE, HMP_CURVED } hmp_degree;
// How it depends on the terms whose bits are set in `varying`.
hmp_degree hmp_formula_degree(hmp_formula formula, uint64_t varying);
// Whether it has an equality that those terms, being continuous, would meet with probability 0.
bool hmp_formula_equates(hmp_formula formula, uint64_t varying);
bool hmp_formula_has(hmp_formula formula, hmp_operator what);

// coefficients[count] plus the sum of coefficients[t] times term t.
hmp_formula hmp_affine_formula(const double *coefficients, int count, hmp_arena *arena);
