// An exact solver of regions. A region is a graph that one rank solves in one pass up its cluster tree, and one down.
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "graph/beliefs.h"
#include "graph/part.h"

// A plan. It depends only on the graph's structure, so it serves again when the numbers change.
typedef struct {
    hmp_index outlet_count;
    const hmp_scope *outlets; // the variables of each message that leaves the region
    int64_t message_count;    // computed in each pass
    double bytes;             // of working memory that the passes need
} hmp_region;

// Sums over regions.
typedef struct {
    double log_evidence, chi2;
} hmp_evidence;

// What the pass up leaves for the pass down.
typedef struct {
    const hmp_graph *graph;
    const hmp_region *region;
    hmp_evidence evidence;
    double **outlets; // the values of each message that leaves
    void *work;
} hmp_pass;

typedef struct hmp_solver hmp_solver;
struct hmp_solver {
    // How many doubles a message or belief on these variables takes.
    size_t (*length)(const hmp_graph *graph, hmp_scope scope);

    // The plan goes in `arena`. NULL, and an error, if solving would take more than `memory` bytes.
    const hmp_region *(*plan)(const hmp_solver *solver, const hmp_graph *graph, int64_t memory, hmp_arena *arena,
                              hmp_arena *scratch, hmp_error *error);
    // Fills in the rest of a pass whose graph and region are set, using `scratch`.
    void (*collect)(hmp_pass *pass, hmp_arena *scratch);
    // The caller has replaced each outlet's message by the belief on its variables. Writes the belief of every
    // variable, kept ones too, and replaces each of the graph's messages by the belief on its variables.
    void (*distribute)(const hmp_pass *pass, const hmp_beliefs *beliefs);
};

static inline size_t hmp_joint_length(const hmp_solver *solver, const hmp_graph *graph, hmp_joint joint) {
    return solver->length(graph, (hmp_scope){joint.count, joint.variables});
}

// The same joint with values of its own, which a pass down may overwrite.
static inline hmp_joint hmp_copy_joint(const hmp_solver *solver, const hmp_graph *graph, hmp_joint joint,
                                       hmp_arena *arena) {
    joint.values = hmp_copy(arena, joint.values, hmp_joint_length(solver, graph, joint), sizeof *joint.values);
    return joint;
}

// For graphs whose factors all have a linear form. message/gaussian.h has the layout of its values.
extern const hmp_solver hmp_gaussian_solver;
// In place of its pass down, for a graph with one axis and no messages in or out: each variable's mean alone.
void hmp_gaussian_means(const hmp_pass *pass, const hmp_beliefs *means);

// Room for the belief of every variable.
hmp_beliefs hmp_new_beliefs(const hmp_solver *solver, const hmp_graph *graph, hmp_arena *arena);
// Likewise, at every moment.
hmp_beliefs hmp_new_moment_beliefs(const hmp_solver *solver, const hmp_graph *graph, const hmp_timeline *timeline,
                                   hmp_arena *arena);
// Room for a point, which has each variable's components and no covariances. It starts at zero.
hmp_beliefs hmp_new_point(const hmp_graph *graph, hmp_arena *arena);

// Fails, with a message on what was needed and what there is.
bool hmp_refuse_plan(double bytes, int64_t memory, hmp_error *error);
