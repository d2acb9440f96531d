// A model file: a user's own variables and laws, or a lattice, in YAML.
#pragma once

#include "io/text/yaml_tree.h"
#include "model/laws/lattice.h"
#include "model/laws/series.h"

// Where a law is in the file, so that it can be written again with other numbers.
typedef struct {
    const hmp_yaml *node;
    const hmp_yaml **cases; // of a normal law, or of a mixture's weights
} hmp_law_source;

// It must not move once it is read.
typedef struct {
    hmp_model model;
    hmp_lattice lattice; // if it has arcs, the model is empty
    const char *data;    // the path of the data, or NULL
    const char *sequence_column, *step_column;
    const hmp_yaml *observed, *ignored; // or NULL
    int64_t ahead;

    hmp_yaml_file yaml;
    const hmp_yaml *root;
    HMP_LIST(hmp_law_source) sources; // of each law
} hmp_model_file;

// The file is to be freed whatever the outcome.
bool hmp_read_model_file(const char *path, hmp_model_file *file, hmp_error *error);
void hmp_model_file_free(hmp_model_file *file);

// What the file's `data` and `observed` hold. The series is to be freed whatever the outcome.
bool hmp_read_series(const hmp_model_file *file, hmp_series *series, hmp_error *error);
// "VARIABLE=VALUE", for one that does not recur.
bool hmp_fix_variable(hmp_series *series, const char *text, hmp_error *error);

// Writes the file with the numbers that its model now has, and its `data` and `observed` as they now are.
bool hmp_write_model_file(hmp_model_file *file, const char *path, hmp_error *error);
// The model alone, with neither, as YAML. It is empty if it cannot be written.
const char *hmp_model_as_text(const hmp_model_file *file, hmp_arena *arena);

// A failure's message starts with `origin`, and suggests a name.
bool hmp_find_model_variable(const hmp_model *model, const char *name, const char *origin, hmp_index *variable,
                             hmp_error *error);
