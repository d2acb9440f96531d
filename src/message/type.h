// The ways in which a message or a belief can be held.
#pragma once

// Each has its name, its label in results, the key under which `run` counts its beliefs, and what it supplies, as
// operations.h sets out. Results store the place in this list, so a new type goes at the end. An agent is named
// after the latest in the list that held one of its beliefs.
#define HMP_EACH_MESSAGE_TYPE(ROW)                                               \
    ROW(HMP_GAUSSIAN, "gaussian", "gaussian_beliefs", hmp_gaussian_operations)   \
    ROW(HMP_MIXTURE, "mixture", "mixture_beliefs", hmp_mixture_operations)       \
    ROW(HMP_PARTICLES, "particles", "particle_beliefs", hmp_particle_operations) \
    ROW(HMP_CONSTANT, "constant", NULL, hmp_constant_operations)

#define HMP_TYPE_NAME(name, label, key, operations) name,
typedef enum { HMP_EACH_MESSAGE_TYPE(HMP_TYPE_NAME) HMP_TYPE_COUNT } hmp_message_type;

// As the labels of a column.
#define HMP_TYPE_LABEL(name, label, key, operations) " " label
#define HMP_TYPE_LABELS (&HMP_EACH_MESSAGE_TYPE(HMP_TYPE_LABEL)[1])

// NULL for a type that holds no belief.
const char *hmp_key_of_type(hmp_message_type type);
