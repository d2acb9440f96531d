// The team of ranks that a launcher started, on MPI.
#pragma once

#include "base/team.h"

#include <mpi.h>

enum { HMP_TAG_SIZE, HMP_TAG_CONTENTS, HMP_TAG_DEALER };

// What an MPI team's `context` points to.
typedef struct {
    MPI_Comm communicator;
    int largest_count; // MPI counts in ints, so anything longer goes in pieces of this many elements
} hmp_mpi_context;

// A team of the communicator's ranks. `context` is filled in, and must outlive the team.
hmp_team hmp_mpi_team(MPI_Comm communicator, hmp_mpi_context *context);

// Every rank that the launcher started. With no launcher this is hmp_solo, and MPI, which is slow to start, is not
// used. Fails if the ranks could not find each other; `team->rank` then still tells which of them should say so.
bool hmp_join_team(hmp_team *team, hmp_error *error);
// Collective.
void hmp_leave_team(void);
// Ends every rank at once, from any one of them.
_Noreturn void hmp_abort_team(hmp_status status);
