# Each file in unit/ is a cmocka program.

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.c)
foreach(source ${unit_tests})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE hmp_cluster hmp_io PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
