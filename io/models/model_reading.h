// What the readers of a model file's parts share.
#pragma once

#include "io/models/model_file.h"

typedef struct {
    hmp_model_file *file;
    hmp_model *model;
    const hmp_yaml_file *yaml;
    hmp_arena *arena;
    hmp_names constant_names;
    HMP_LIST(double) constants;
    int64_t entries; // so far

    hmp_law *law;      // that is being read; NULL where only constants may be used
    hmp_index subject; // of that law, or HMP_NONE
} hmp_model_reader;

// Refuses anything but a mapping whose keys are among these words, which have spaces between them.
bool hmp_allow_keys(const hmp_model_reader *reader, const hmp_yaml *node, const char *keys);
// Refuses more table entries, or what takes as much room, than the whole file may have.
bool hmp_count_entries(hmp_model_reader *reader, const hmp_yaml *node, int64_t count);

// model_formulas.c. A formula adds the variables that it uses to the law's slots.
bool hmp_is_name(const char *text);
bool hmp_read_formula(hmp_model_reader *reader, const hmp_yaml *node, hmp_formula *formula);
hmp_formula hmp_squared(hmp_formula formula, hmp_arena *arena);
bool hmp_read_constant(hmp_model_reader *reader, const hmp_yaml *node, double *value);
// `count` constants in a list.
bool hmp_read_constants(hmp_model_reader *reader, const hmp_yaml *node, size_t count, double *values);
// Reads "rain" or "rain(t-1)".
bool hmp_read_use(hmp_model_reader *reader, const hmp_yaml *node, hmp_use *use);
// The slot of that use in the law, which is new if the use is. HMP_NONE on failure.
int hmp_add_use(hmp_model_reader *reader, const hmp_yaml *node, hmp_use use);

// model_laws.c
bool hmp_read_laws_of(hmp_model_reader *reader, hmp_index variable, const hmp_yaml *node);
// Takes in the reader's law, from the first step at which all that it uses exists.
bool hmp_close_law(hmp_model_reader *reader, hmp_law_source source);

// model_factors.c
bool hmp_read_factor(hmp_model_reader *reader, const hmp_yaml *node);
bool hmp_read_lattice(hmp_model_reader *reader, const hmp_yaml *node);
