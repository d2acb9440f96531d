// The most probable poses of a pose graph, and their covariances.
#pragma once

#include "model/poses/pose_graph.h"
#include "run/settings.h"

// Collective, with the whole graph on every rank. Writes the tables `estimates`, `poses` and `edges`, and the tangent.
bool hmp_solve_pose_graph(const hmp_context *context, hmp_pose_graph *poses, hmp_error *error);
