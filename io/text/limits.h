// How much input is held whole. The limits are lower where memory is short, so that a refusal comes before it runs out.
#pragma once

#include "base/memory.h"

// Bytes of one file's text.
static inline size_t hmp_text_limit(void) { return (size_t)HMP_MIN(1 << 30, hmp_machine_memory() / 4); }
// Numbers that a model's text stands for. A few words can ask for very many.
static inline int64_t hmp_entry_limit(void) { return HMP_MIN(1 << 28, hmp_machine_memory() / 40); }
// Values in a YAML file.
static inline size_t hmp_yaml_limit(void) { return (size_t)hmp_machine_memory() / 512; }
