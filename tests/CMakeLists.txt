# Each file in unit/ is a cmocka program, and each in cli/ is a pytest module that runs the hmp program.

set(environment HMP=$<TARGET_FILE:hmp> MPIEXEC=${MPIEXEC_EXECUTABLE} PYTHONDONTWRITEBYTECODE=1)
if(HMP_SANITIZE)
  # Only the slow unwinder sees through Open MPI's plug-ins to the libraries that the suppressions name.
  list(APPEND environment ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
       LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/lsan.supp:print_suppressions=0:fast_unwind_on_malloc=0)
endif()

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.c)
foreach(source ${unit_tests})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE hmp_cluster hmp_io PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

find_program(PYTEST NAMES pytest-3 pytest)
file(GLOB command_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(source ${command_tests})
  cmake_path(GET source STEM name)
  string(REPLACE test_ cli_ name ${name})
  add_test(NAME ${name} COMMAND ${PYTEST} -q -p no:cacheprovider --basetemp=${CMAKE_CURRENT_BINARY_DIR}/${name} ${source})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}")
endforeach()
