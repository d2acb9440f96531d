# Programs that use an installed hmp:
#
#   cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build

cmake_minimum_required(VERSION 3.23)
project(hmp_examples LANGUAGES C)

if(NOT TARGET hmp::hmp)
  find_package(hmp 0.2 REQUIRED)
endif()

add_executable(bearings bearings.c)
target_link_libraries(bearings PRIVATE hmp::hmp m)

find_package(MPI COMPONENTS C)
if(MPI_FOUND)
  add_executable(long_series long_series.c)
  target_link_libraries(long_series PRIVATE hmp::hmp MPI::MPI_C m)
endif()
