# The engine's own libraries, with its MPI team compiled against SimGrid's MPI. Built only when it is named.

find_path(SMPI_INCLUDE_DIR smpi.h PATH_SUFFIXES smpi)
find_library(SIMGRID_LIBRARY simgrid)
if(NOT SMPI_INCLUDE_DIR OR NOT SIMGRID_LIBRARY)
  return()
endif()

add_executable(simulated EXCLUDE_FROM_ALL allocator.c arena.c grid.c main.c stopwatch.c
               ${PROJECT_SOURCE_DIR}/cluster/mpi_team.c ${PROJECT_SOURCE_DIR}/src/base/memory.c)
add_dependencies(simulated hmp_cluster)
target_include_directories(simulated SYSTEM PRIVATE ${SMPI_INCLUDE_DIR})
target_include_directories(simulated PRIVATE ${PROJECT_BINARY_DIR}/layers/cluster)
target_compile_definitions(simulated PRIVATE SMPI_NO_OVERRIDE_MALLOC LARGEST_SHARED_BLOCK=SMALLEST_BLOCK)
# Naming hmp_cluster's file, and not its target, keeps the real MPI out.
target_link_libraries(simulated PRIVATE $<TARGET_FILE:hmp_cluster> hmp_partition ${SIMGRID_LIBRARY})
target_link_options(simulated PRIVATE LINKER:--wrap=clock_gettime)
