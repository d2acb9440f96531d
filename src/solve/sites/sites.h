// The Gaussian stand-in of a hybrid part. Each awkward factor has a site, and so do the factors that one choice gates
// on one scope: a few stored rows, which are refitted against the joint belief of their variables.
#pragma once

#include "base/checkpoint.h"
#include "factor/evaluate.h"
#include "graph/part.h"
#include "solve/sites/choices.h"
#include "solve/sites/refit.h"

typedef enum {
    HMP_BY_MOMENTS,
    HMP_BY_JACOBIAN,
    HMP_BY_SIGMA_POINTS,
    // These two say nothing, and are there to get a joint belief.
    HMP_WATCHED, // of a kind that has no site
    HMP_ASKED,   // of a question
} hmp_site_role;

// What the sites of a bank have in common.
typedef struct {
    hmp_site_role role;
    int arity, terms;                // of their factors' scope
    int reads[HMP_MAX_LINEAR_ARITY]; // the terms of each variable
    int rows;
    // This variable of a pair is pinned, or HMP_NONE. It is left out of the site, so a beacon joins no tracks together.
    int pinned_slot;
    int is_of_difference, is_gated;
} hmp_site_shape;

typedef struct {
    hmp_site_shape shape;
    hmp_factor_kind kind;
    hmp_factors *factors; // its group in the stand-in, whose context is this bank
    hmp_index first;      // the number of its first site
    int width;            // the terms of a stored row
    int size;             // the coordinates that a site is fitted in: those terms, or their difference

    double *trail;         // for each site, where its belief last was and how it got there
    const double *normals; // points for quadrature, made when they are first needed
} hmp_bank;

typedef struct {
    double log_scale;   // makes the site's integral with its cavity that of its factor
    float change;       // that the last refit asked for. Under 1 is settled
    float step;         // the share of that which is taken
    float leeway;       // how much of its cavity's precision it may take away
    float misfit;       // of one Gaussian to its tilted belief, in nats
    float worst_misfit; // in any round
    int32_t refits;     // so far
} hmp_site_state;

#define HMP_FIRST_LEEWAY 0.9F
// In nats. A site that fits worse than this is far from Gaussian.
#define HMP_GRAVE_MISFIT 0.1

// Between rounds, all that changes is the banks' rows and trails, `state`, `log_mass`, `point` and the choices' arrays.
typedef struct {
    const hmp_part *part;
    hmp_graph graph;       // the part's linear groups, and then a group for each bank
    hmp_timeline timeline; // of that graph
    hmp_bank *banks;
    int bank_count;
    const double *const *pinned; // each variable's mean, if it is pinned and otherwise NULL
    bool takes_sides;            // a site that is torn between modes leans one way, so that one of them soon wins
    hmp_arena *arena;

    hmp_index count;
    hmp_site_state *state;
    hmp_index *first_member; // of each site, and one past the last
    hmp_factor_id *members;  // the part's factors, by site and then by the state that gates them
    double *log_mass;        // what the first member in each state has added to that state's likelihood
    hmp_buckets by_variable; // the sites, by the first variable of their rows
    hmp_choices choices;
    hmp_index *sites_of_choice; // how many

    hmp_beliefs point;  // of linearisation: each variable's components. With no values, it is at the beliefs' means
    double *last_point; // where it set out from
} hmp_sites;

// The sites say nothing at first. `pinned` may be NULL.
bool hmp_make_sites(hmp_sites *sites, const hmp_part *part, hmp_refit refit, const double *const *pinned,
                    int64_t memory, hmp_arena *arena, hmp_error *error);

// Starts from the rows that other sites of the same part have, wherever they are of the same shape. A site whose
// choice hangs on others stays as it is.
void hmp_adopt_sites(hmp_sites *sites, hmp_sites *others);

// Keeps all that changes but the point, with the sites' beliefs and the questions' answers, for a checkpoint.
void hmp_keep_sites(hmp_sites *sites, hmp_loop *loop, int32_t part);

// The means of the variables that these beliefs pin, as hmp_sites has them.
const double *const *hmp_find_pinned(const hmp_graph *graph, const hmp_beliefs *beliefs, hmp_arena *arena);

// The earliest moment of each variable.
hmp_index *hmp_first_moments(const hmp_graph *graph, const hmp_timeline *timeline, hmp_arena *arena);

// The graph and timeline of a part's plain groups alone, with room for `spare` more. Returns the groups' moments.
hmp_index **hmp_take_plain_groups(const hmp_part *part, int spare, hmp_graph *graph, hmp_timeline *timeline,
                                  hmp_arena *arena);

typedef struct {
    hmp_sites *sites;
    hmp_bank *bank;
    hmp_index entry, number; // in its bank, and in the part
} hmp_site;

static inline hmp_site hmp_site_in(hmp_sites *sites, hmp_bank *bank, hmp_index entry) {
    return (hmp_site){sites, bank, entry, bank->first + entry};
}

hmp_site hmp_site_numbered(hmp_sites *sites, hmp_index number);

static inline hmp_factor_id hmp_first_member(const hmp_sites *sites, hmp_index number) {
    return sites->members[sites->first_member[number]];
}

// Its factors' variables, with any that is pinned.
static inline hmp_scope hmp_site_scope(const hmp_sites *sites, hmp_index number) {
    return hmp_scope_of(&sites->part->graph, hmp_first_member(sites, number));
}

static inline hmp_gate hmp_gate_of(const hmp_graph *graph, hmp_factor_id id) {
    const hmp_gate *gates = graph->groups[id.group].gate;
    return gates ? gates[id.index] : (hmp_gate){HMP_NONE, HMP_NONE};
}

static inline hmp_index hmp_choice_of(const hmp_sites *sites, hmp_index number) {
    return hmp_gate_of(&sites->part->graph, hmp_first_member(sites, number)).choice;
}

// As a factor of the stand-in.
static inline hmp_factor_id hmp_id_of_site(hmp_site site) {
    return (hmp_factor_id){(hmp_index)(site.bank->factors - site.sites->graph.groups), site.entry};
}

static inline double *hmp_site_rows(hmp_site site) {
    return hmp_stored_rows(site.bank->factors, site.entry, site.bank->width);
}

// On the terms of its rows.
static inline const double *hmp_site_belief(hmp_site site) {
    return site.bank->factors->beliefs + (size_t)site.entry * hmp_gaussian_length(site.bank->width);
}
