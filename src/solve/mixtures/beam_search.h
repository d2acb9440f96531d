// What the files of the mixture solver share: the beam's way forward through the agenda, the trail that it leaves, and
// the way back along that trail.
#pragma once

#include "solve/mixtures/agenda.h"
#include "solve/mixtures/beam.h"

typedef struct {
    bool keeps_all;      // there is room for every assignment of the choices
    hmp_index width;     // the most hypotheses, as a rule
    hmp_index widest;    // and where that would lose too much, as long as the front has credit
    hmp_index versions;  // the most of one block
    double tolerance;    // of merging, while the beam is not full
    double refit_effort; // scales the points and shards of awkward factors
} hmp_beam_limits;

// All that the way forward needs to go on from a task. Its pools hold messages.
typedef struct {
    hmp_beam beam;
    hmp_index task;
    double log_scale; // of every weight
    double tolerance;
    bool has_branched; // since the beam was last thinned

    bool has_merged, has_dropped; // refitting counts as merging
    double credit;                // how many more hypotheses than the usual width it may still keep, over all tasks
    double doubt, most_doubt;     // the probability that it has lately had no room for, and the most that has been
    hmp_index splittings;         // awkward factors so far that split some version
} hmp_front;

// Its pools hold beliefs given all the evidence. Its blocks lie in the same slots as the front's did at this point, and
// its last slot says which of the front's hypotheses each row is a future of.
typedef struct {
    hmp_beam beam;
    hmp_index likeliest; // the front's hypothesis that the likeliest history goes through
    double tolerance;
} hmp_hindsight;

// How the versions of a block were merged.
typedef struct {
    int slot;
    const hmp_index *column; // of the hypotheses before
    hmp_terms before;
    const hmp_index *group_of; // each version before
    const bool *is_lone;       // each group
    hmp_pool merged;           // a message for each
} hmp_merger;

// What each version of a block was multiplied by, in place of an awkward factor.
typedef struct {
    hmp_index task;
    const hmp_index *column;
    const hmp_quadratic *sites;
} hmp_stand_ins;

typedef struct {
    enum { HMP_JOINED, HMP_ELIMINATED, HMP_BRANCHED, HMP_THINNED, HMP_NOTED, HMP_REFITTED } kind;
    union {
        struct {
            int slots[2]; // the block is left in the first. HMP_NONE stands for a new variable
            hmp_scope scopes[2];
        } joined;
        struct {
            int slot, size;
            hmp_slot before; // without its pool's values
            const double *conditionals;
        } eliminated;
        struct {
            hmp_index task, parent_count;
            const hmp_index *parent, *state; // of each hypothesis. There is no state if a factor was split
        } branched;
        struct {
            hmp_index count, kept;   // hypotheses, before and after
            const hmp_index *became; // each one before, or HMP_NONE
            const double *share;     // that it has in what it became
            const hmp_index *likeliest;
            const hmp_slot *slots; // after
            const hmp_merger *mergers;
            int merger_count;
        } thinned;
        struct {
            hmp_index task;
            hmp_stand_ins real; // for a question: the factor just before it on the same variables, if it has sites
        } noted;
        hmp_factor_id refitted;
    };
} hmp_beam_trace;

typedef struct {
    const hmp_tangle *tangle;
    hmp_untangled *result;
    hmp_agenda agenda;
    hmp_beam_limits limits;

    hmp_front front;
    hmp_hindsight back;
    bool is_hindsight_rough; // it has merged or dropped something
    HMP_LIST(hmp_beam_trace) trail;
    const hmp_index *forced; // if not NULL, the only state that each choice may take
    hmp_stand_ins latest;    // of the last awkward factor that always holds
    hmp_index *block_slot;   // of each variable, while it is open
    hmp_index *choice_slot;

    hmp_arena *lasting; // for results
    hmp_arena *tape;    // for the front and its trail
    hmp_arena *behind;  // for the hindsight
    hmp_arena scratch;  // for one task
} hmp_search;

static inline const hmp_slot *hmp_sources_of(const hmp_hindsight *back) {
    return &back->beam.slots[back->beam.slot_count - 1];
}

static inline void hmp_set_sources(const hmp_hindsight *back, const hmp_index *sources, hmp_index front_count) {
    back->beam.slots[back->beam.slot_count - 1] = (hmp_slot){sources, .pool.count = front_count, .choice = HMP_NONE};
}

// Does the front's next task. False if no hypothesis is left.
bool hmp_advance(hmp_search *search);
// The block that holds all these variables, which it opens and joins as it must.
hmp_slot *hmp_block_for(hmp_search *search, hmp_scope scope);
// Multiplies every message of a pool on this block by a linear factor or a message.
void hmp_absorb_factor(hmp_search *search, hmp_factor_id factor, hmp_scope block, const hmp_pool *pool,
                       double *log_gains);
// Where the terms that a factor reads lie among the components of a block. Returns how many there are.
int hmp_find_terms(const hmp_graph *graph, hmp_factor_id factor, hmp_scope block, int **components, hmp_arena *arena);
// The variables of two blocks, in the order in which they will be eliminated.
hmp_scope hmp_interleave(const hmp_search *search, hmp_scope a, hmp_scope b, hmp_arena *arena);
int hmp_free_slot(const hmp_beam *beam);

void hmp_choose(hmp_search *search, const hmp_agenda_task *task);
void hmp_refit_versions(hmp_search *search, const hmp_agenda_task *task);
// Replaces the front's hypotheses by these children, and leaves a trace.
void hmp_branch(hmp_search *search, const hmp_index *parent, const hmp_index *state, hmp_index count);

// Rivals for a place in the front. Each of the arrays sums to 1.
typedef struct {
    hmp_index count;
    const double *probability, *claim;
    bool keeps_light;
    int slack; // so many times the usual room
} hmp_rivals;

// A claim is half a hypothesis's weight and half its weight with the Gaussian stage's favour. That stage has seen the
// later evidence too, so it speaks for hypotheses that look poor until then. It changes no weight.
const double *hmp_claims_of(const double *shares, const double *log_weights, const double *favour, hmp_index count,
                            hmp_arena *arena);
// Lists those with the best claims, in order, and notes what was dropped.
hmp_index *hmp_admit(hmp_search *search, const hmp_rivals *rivals, hmp_index *kept);

// Merges versions that are alike, joins hypotheses that are then the same, and drops those that are too light.
void hmp_thin(hmp_search *search);
// The same for the hindsight, after which it parts what the front merged here.
void hmp_thin_back(hmp_search *search, const hmp_beam_trace *trace);

// Starts the hindsight from the front as it is now.
void hmp_turn_round(hmp_search *search);
// Takes the hindsight back over one trace, and reports what that has for the result.
void hmp_retrace(hmp_search *search, const hmp_beam_trace *trace);
void hmp_report_noted(hmp_search *search, const hmp_beam_trace *trace);
// Later evidence can draw the shards of a factor to where it is zero. If it has, the result is unsettled.
void hmp_check_shards(hmp_search *search, hmp_factor_id factor);
