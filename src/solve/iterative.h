// A solver that improves one part's beliefs a round at a time, and talks with other parts by one-variable messages.
#pragma once

#include "base/checkpoint.h"
#include "graph/part.h"
#include "message/edge_arithmetic.h"
#include "solve/solver.h"

// What one round asks of a part.
typedef struct {
    int sweeps;       // at most
    double damping;   // the share of the old message that is kept in the new one
    double tolerance; // a smaller change wakes nothing
    bool is_last;     // no round follows, settled or not
} hmp_effort;

// The solver's own state begins with this.
typedef struct {
    bool is_exact;     // its beliefs will be
    int64_t messages;  // computed so far
    hmp_index emptied; // a variable that is left with no state, or HMP_NONE. Once there is one, nothing improves
} hmp_iteration;

// Shared variables go by their places in the part's list of them.
typedef struct {
    const hmp_edge_arithmetic *messages;

    // The state goes in `arena`, and keeps nothing of `part`.
    hmp_iteration *(*start)(const hmp_part *part, hmp_arena *arena, hmp_arena *scratch);
    // Returns the largest change in the last sweep. If that is within the tolerance, the part has settled.
    double (*improve)(hmp_iteration *iteration, const hmp_effort *effort, hmp_arena *scratch);
    // What this part's own factors say of a shared variable.
    void (*tell)(const hmp_iteration *iteration, hmp_index shared, double *message);
    // What all the other parts say of it, in place of what they said before.
    void (*hear)(hmp_iteration *iteration, hmp_index shared, const double *message);
    // The last call. Gives every variable's belief, in `scratch`, and returns the part's share of the log evidence.
    double (*finish)(hmp_iteration *iteration, hmp_beliefs *beliefs, hmp_arena *scratch);
    // Keeps all that `improve` and `hear` change, for a checkpoint.
    void (*keep)(hmp_iteration *iteration, hmp_loop *loop, int32_t part);
} hmp_iterative_solver;

// Loopy belief propagation, for graphs of table factors. The log evidence is Bethe's estimate.
extern const hmp_iterative_solver hmp_sum_product;
// Each belief is all on one state, of one assignment. There is no log evidence.
extern const hmp_iterative_solver hmp_max_product;
