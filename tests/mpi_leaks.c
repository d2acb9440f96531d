// Linked into a sanitized build, so that LeakSanitizer reports hmp's leaks and not Open MPI's.
//
// Once MPI_Finalize has unloaded Open MPI's plug-ins, their memory can be told from ours only by the slow unwinder,
// at seconds a run. So the check is made just before it, through MPI's profiling interface.

#include <mpi.h>
#include <sanitizer/lsan_interface.h>

int MPI_Init(int *argc, char ***argv) {
    __lsan_disable();
    int status = PMPI_Init(argc, argv);
    __lsan_enable();
    return status;
}

int MPI_Finalize(void) {
    __lsan_do_leak_check(); // in place of the one at exit
    return PMPI_Finalize();
}
