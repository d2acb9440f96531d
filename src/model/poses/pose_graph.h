// Poses and landmarks in the plane, tied by measurements of one from another.
#pragma once

#include "factor/pose.h"

typedef struct {
    int64_t id;
    hmp_pose guess;   // or zeros
    bool is_landmark; // it has no heading, and its edges say nothing of one
    bool is_fixed;
} hmp_vertex;

typedef struct {
    const char *path;
    hmp_index vertex_count, edge_count;
    hmp_vertex *vertices; // in the order of their ids
    hmp_index *ends;      // [edge][2]
    hmp_pose_edge *edges;
} hmp_pose_graph;
