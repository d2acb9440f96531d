// All that is learnt in a model, as one vector.
#pragma once

#include "model/laws/laws.h"

typedef enum { HMP_CHANCE, HMP_COEFFICIENT, HMP_VARIANCE, HMP_UNMIXING } hmp_parameter_kind;

// Each case of a law has a row of its table. Or it has what is learnt of these: the coefficients of each component's
// mean, the variances, and the unmixing.
typedef struct {
    hmp_model *model;
    size_t count;
    size_t *start;  // of each law's, and then their count
    uint8_t *kind;  // of each
    hmp_arena mark; // the model's arena, which has only the formulas of these values past it
} hmp_parameters;

typedef struct {
    size_t variances, unmixing, length; // from the case's first
} hmp_case_layout;

hmp_case_layout hmp_layout_of(const hmp_model *model, const hmp_law *law, hmp_index case_number);

// Allocates `values` too, and sets them to the model's.
hmp_parameters hmp_list_parameters(hmp_model *model, double **values, hmp_arena *arena);
void hmp_set_parameters(const hmp_parameters *parameters, const double *values);
// Scales each row of a table to sum to 1.
void hmp_normalise_chances(const hmp_parameters *parameters, double *values);
// Of the tables that the model now has, but for a constant.
double hmp_log_prior(const hmp_model *model);
// The law and case that a parameter belongs to.
const hmp_law *hmp_owner_of(const hmp_parameters *parameters, size_t place, hmp_index *case_number);

// A component's mean, which is affine, as hmp_affine_formula has it.
void hmp_mean_coefficients(const hmp_normal *normal, int component, double *coefficients);
