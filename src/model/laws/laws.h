// A user's own model: variables that hold for a whole sequence or recur at each step, and the laws among them.
#pragma once

#include "base/names.h"
#include "factor/normal.h"

enum { HMP_MOST_SLOTS = 24, HMP_FURTHEST_BACK = 64 };

// Below any variance that is learnt, and yet not pinned.
#define HMP_LEAST_VARIANCE 1e-38
// A log weight below this comes of laws with no noise that contradict each other.
#define HMP_LOG_OF_CONFLICT (-1e25)

typedef struct {
    const char *name;
    bool is_discrete, recurs;
    hmp_index size;     // its states, or its components
    const char **parts; // their names; NULL for a plain number
    double *values;     // what each state stands for in a formula
    const char *column; // its name in the data
    int reach;          // how many steps later it is still used, or HMP_NONE if no other law uses it
} hmp_model_variable;

// A variable as a law uses it, `back` steps ago. A discrete one has one term, and any other one for each component.
typedef struct {
    hmp_index variable;
    int back, first_term;
} hmp_use;

typedef enum {
    HMP_TABLE_LAW,  // the distribution of the last slot, given the others
    HMP_NORMAL_LAW, // likewise
    HMP_WEIGHT_LAW, // a factor: formulas[0]
    HMP_KIND_LAW,   // a factor of `kind` on the first `given` slots, with a formula for each column
} hmp_law_form;

enum { HMP_LEARN_TABLE = 1, HMP_LEARN_MEAN = 2, HMP_LEARN_VARIANCE = 4 };

typedef struct {
    hmp_law_form form;
    bool recurs;
    int64_t from, until; // the steps at which it holds, counted from 0
    hmp_use slots[HMP_MOST_SLOTS];
    int slot_count, term_count;
    int given;            // this many slots come first, and their joint state is the case
    hmp_index case_count; // the last of them changes fastest

    double *table;        // [case][state]
    double *counts;       // the Dirichlet prior of the table, or NULL
    hmp_normal *normals;  // of each case
    hmp_formula *spreads; // [case][component]: each sd or variance as it was written; empty for a covariance
    hmp_formula formulas[3];
    int formula_count;
    const hmp_factor_kind *kind;
    const void *context;
    double scale; // the kind's shared number

    unsigned learns;
    const char *origin; // "model.yaml, line 12"
} hmp_law;

typedef struct {
    const char *path;
    HMP_LIST(hmp_model_variable) variables; // each after those that its law uses at the same step
    HMP_LIST(hmp_law) laws;
    hmp_names names;
    bool has_steps;
    int depth; // the furthest that a law looks back
    hmp_arena arena;
} hmp_model;

static inline const hmp_model_variable *hmp_variable_in(const hmp_model *model, const hmp_law *law, int slot) {
    return &model->variables.items[law->slots[slot].variable];
}

static inline int hmp_term_count(const hmp_model_variable *variable) {
    return variable->is_discrete ? 1 : variable->size;
}

static inline bool hmp_has_subject(const hmp_law *law) { return law->form <= HMP_NORMAL_LAW; }
static inline hmp_index hmp_subject_of(const hmp_law *law) {
    return hmp_has_subject(law) ? law->slots[law->slot_count - 1].variable : HMP_NONE;
}

// Of its table; 0 if it has none.
static inline size_t hmp_entry_count(const hmp_model *model, const hmp_law *law) {
    return law->table ? (size_t)law->case_count * (size_t)hmp_variable_in(model, law, law->given)->size : 0;
}

// Step -1 stands for the whole sequence.
static inline bool hmp_holds_at(const hmp_law *law, int64_t step) {
    return law->recurs ? step >= law->from && step < law->until : step < 0;
}

// Where a law is applied: the state of each discrete slot, and every term.
typedef struct {
    hmp_index state[HMP_MOST_SLOTS];
    double terms[HMP_MOST_FORMULA_TERMS];
} hmp_setting;

// Some of a law's discrete slots, whose joint states are the entries of a table.
typedef struct {
    int count, slot[HMP_MOST_SLOTS];
    size_t length;
} hmp_free_slots;

// The discrete slots among those whose bits are set.
hmp_free_slots hmp_free_among(const hmp_model *model, const hmp_law *law, unsigned slots);
void hmp_set_state(const hmp_model *model, const hmp_law *law, int slot, hmp_index state, hmp_setting *setting);
// Puts the free slots in the states of that entry.
void hmp_set_entry(const hmp_model *model, const hmp_law *law, const hmp_free_slots *free, size_t entry,
                   hmp_setting *setting);
hmp_index hmp_case_of(const hmp_model *model, const hmp_law *law, const hmp_setting *setting);
// The place in a table law's table.
size_t hmp_table_entry(const hmp_model *model, const hmp_law *law, const hmp_setting *setting);
// The logarithm of a table, normal or weight law, with every slot set.
double hmp_log_weight(const hmp_model *model, const hmp_law *law, const hmp_setting *setting);
// Whether any law is a factor of a built-in kind.
bool hmp_has_kind_laws(const hmp_model *model);
// The bits of a slot's terms.
uint64_t hmp_terms_of(const hmp_model *model, const hmp_law *law, int slot);
// Those of the slots whose bits are set.
uint64_t hmp_terms_of_slots(const hmp_model *model, const hmp_law *law, unsigned slots);
// Those of all the law's discrete slots, or of all the others.
uint64_t hmp_terms_by_type(const hmp_model *model, const hmp_law *law, bool discrete);
// Whether the law is linear and Gaussian in these terms, in every case.
bool hmp_is_linear_in(const hmp_law *law, uint64_t terms);
// The states of what is given, as in "yes, no".
const char *hmp_case_name(const hmp_model *model, const hmp_law *law, hmp_index number, hmp_arena *arena);

void hmp_model_free(hmp_model *model);
