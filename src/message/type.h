// The ways in which a message or a belief can be held.
#pragma once

typedef enum { HMP_GAUSSIAN, HMP_MIXTURE, HMP_PARTICLES, HMP_TABLE, HMP_CONSTANT, HMP_TYPE_COUNT } hmp_message_type;

// In that order, as the labels of a column.
#define HMP_TYPE_LABELS "gaussian mixture particles table constant"
