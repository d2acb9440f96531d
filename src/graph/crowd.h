// A crowd: many chains of positions in the plane, tied in pairs, and too tangled for one cluster tree.
#pragma once

#include "graph/part.h"

// One agent's variables, which are numbered in a run. Each is x, y or x, y, vx, vy.
typedef struct {
    hmp_id agent;
    hmp_index first_moment, end_moment; // of the part's timeline
    bool is_static;                     // its one variable holds at every time

    // Silence bears on it at the multiples of the step from one of these times to the other, if it or the other agent
    // has a detector. It has a moment at each, unless it is static.
    hmp_time heard_from, heard_until;
    bool has_detector;
} hmp_crowd_chain;

// Chains are never cut. The part's axes are folded, and it has a timeline. Its variables are those of its chains, and
// then those that it borrows, whose keys are an agent and a time, and whose homes are set. Its graph may have:
// - linear factors on one variable, or on one and the next, and messages on one variable;
// - factors of a kind that has a radial form. A choice may pick between two of them that differ only in their noise;
// - walled motion, and questions.
typedef struct {
    hmp_part part;
    hmp_index chain_count;
    hmp_crowd_chain *chains; // by agent
} hmp_crowd_part;

// The agent's last moment that is no later than the key's time, or else its first.
hmp_index hmp_find_moment(const hmp_crowd_part *part, hmp_key key);

// Part p lives on rank hmp_share_owner(part_count, p, ranks).
typedef struct {
    int32_t part_count;
    bool has_questions;

    // Silence stands for factors that are too many to list: at each step, every pair was out of each of these ranges,
    // unless a factor says that it was within that range.
    hmp_time step;
    int range_count;
    const double *ranges;
    hmp_time busy_from, busy_until; // while any agent moves
    int64_t pair_count;             // at all steps together, with a detector between them
} hmp_crowd;
