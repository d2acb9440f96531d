// The rows of all a job's files.
#pragma once

#include "io/tracking/job_file.h"

// Collective. Reads each input, and refuses agents' names that may or may not be meant as one.
bool hmp_read_job_inputs(const hmp_team *team, hmp_job *job, hmp_monitor *monitor, hmp_error *error);
