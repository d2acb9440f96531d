// A pose graph from g2o's text format, in two dimensions.
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "model/poses/pose_graph.h"

// Whether the name ends in .g2o, before any ending such as .gz.
bool hmp_is_g2o(const char *path);
bool hmp_read_g2o(const char *path, hmp_arena *arena, hmp_pose_graph *graph, hmp_error *error);
