# Each file in unit/ is a cmocka program, each in mpi/ is one that runs on several ranks, and each in cli/ is a pytest
# module that runs the hmp program.

set(environment HMP=$<TARGET_FILE:hmp> MPIEXEC=${MPIEXEC_EXECUTABLE} PYTHONDONTWRITEBYTECODE=1
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_mpi_yield_when_idle=1
    HWLOC_COMPONENTS=-linuxio,-pci,-opencl)
if(HMP_SANITIZE)
  list(APPEND environment UBSAN_OPTIONS=print_stacktrace=1
       LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/lsan.supp:print_suppressions=0)
  set(additions ASAN_OPTIONS=path_list_append:allocator_may_return_null=1) # to the caller's own
  set(leak_check ${CMAKE_CURRENT_SOURCE_DIR}/mpi_leaks.c)
  target_sources(hmp PRIVATE ${leak_check})
endif()

add_executable(library_benchmark benchmarks/library.c library_graphs.c)
target_link_libraries(library_benchmark PRIVATE hmp::hmp MPI::MPI_C m)
add_subdirectory(benchmarks/simulated)
add_subdirectory(fuzz)
add_subdirectory(${PROJECT_SOURCE_DIR}/jobs/examples/library examples) # so that they are checked as all code is

pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
find_program(PYTEST NAMES pytest-3 pytest)
if(NOT CMOCKA_FOUND OR NOT PYTEST)
  # The program builds without them, but then CTest must not pass.
  add_test(NAME tools COMMAND sh -c "echo 'The tests need cmocka and pytest: run ./bootstrap test'; exit 1")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS unit/test_*.c mpi/test_*.c cli/test_*.py)
if(HMP_SANITIZE)
  list(FILTER sources EXCLUDE REGEX "test_(slurm|install|manual)")
endif()
foreach(source ${sources})
  string(REGEX MATCH "([a-z]+)/test_([^/.]+)\\.[a-z]+$" matched ${source})
  set(kind ${CMAKE_MATCH_1})
  set(name ${kind}_${CMAKE_MATCH_2})
  if(kind STREQUAL cli)
    add_test(NAME ${name} COMMAND ${PYTEST} -q -p no:cacheprovider --basetemp=${CMAKE_CURRENT_BINARY_DIR}/${name} ${source})
  else()
    set(program test_${CMAKE_MATCH_2})
    add_executable(${program} ${source} ${leak_check})
    if(program MATCHES library) # it sees only what the library's callers do
      target_sources(${program} PRIVATE library_graphs.c)
      target_link_libraries(${program} PRIVATE hmp::hmp MPI::MPI_C m PkgConfig::CMOCKA)
    else()
      target_link_libraries(${program} PRIVATE hmp_cluster hmp_io PkgConfig::CMOCKA)
    endif()
    set(launcher)
    if(kind STREQUAL mpi)
      set(launcher ${MPIEXEC_EXECUTABLE} --oversubscribe --bind-to none -n 4)
    endif()
    add_test(NAME ${name} COMMAND ${launcher} $<TARGET_FILE:${program}>)
  endif()
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" ENVIRONMENT_MODIFICATION "${additions}")
endforeach()
