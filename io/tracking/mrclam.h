// A folder of the UTIAS multi-robot data sets (MRCLAM), as a job.
#pragma once

#include "io/tracking/job_file.h"

// Adds the folder's landmarks, odometry and measurements to the job. The robots' ground truth is never opened.
bool hmp_add_mrclam(const char *folder, hmp_arena *arena, hmp_job *job, hmp_error *error);
// Collective. Turns the barcodes that an input saw into subjects, by the file at `path`. A row with a barcode that is
// not there, or is the robot's own, is dropped.
bool hmp_read_barcodes(const hmp_team *team, const char *path, hmp_input *input, hmp_monitor *monitor,
                       hmp_error *error);
