// The ways in which a message or a belief can be held.
#pragma once

typedef enum { HMP_GAUSSIAN, HMP_MIXTURE, HMP_PARTICLES, HMP_TABLE, HMP_CONSTANT, HMP_TYPE_COUNT } hmp_message_type;

// In that order, as the labels of a column.
#define HMP_TYPE_LABELS "gaussian mixture particles table constant"

// What each supplies is set out in operations.h.
typedef struct hmp_density_operations hmp_density_operations;
extern const hmp_density_operations hmp_gaussian_operations, hmp_mixture_operations, hmp_particle_operations,
    hmp_table_operations, hmp_constant_operations;

static inline const hmp_density_operations *hmp_operations_of_type(hmp_message_type type) {
    static const hmp_density_operations *const operations[HMP_TYPE_COUNT] = {
        &hmp_gaussian_operations, &hmp_mixture_operations, &hmp_particle_operations, &hmp_table_operations,
        &hmp_constant_operations};
    return operations[type];
}
