// Solving a factor graph on the ranks of an MPI communicator.
#pragma once

#include "hmp/hmp.h"

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// Collective. Every rank has built the same graph, and gives the same options. The ranks share the work, and each gets
// the same status, message and beliefs, with the same bits as hmp_solve gives.
//
// A rank that runs out of memory cannot tell the others. It calls the communicator's error handler, which by default
// ends the job. If that returns, so does this, with HMP_FAILED on that rank alone, which must then call MPI_Abort.
hmp_status hmp_solve_on(hmp_factor_graph *graph, const hmp_options *options, MPI_Comm communicator);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
