# Finds the libraries. Those from environment modules are found through CMAKE_PREFIX_PATH.

# For libraries that ship neither a CMake package nor a pkg-config file.
function(hmp_find target header)
  find_path(${target}_INCLUDE_DIR ${header} PATH_SUFFIXES suitesparse REQUIRED)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${${target}_INCLUDE_DIR})
  if(ARGN)
    find_library(${target}_LIBRARY ${ARGN} REQUIRED)
    target_link_libraries(${target} INTERFACE ${${target}_LIBRARY})
  endif()
endfunction()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C)
set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 REQUIRED COMPONENTS C HL)
if(NOT HDF5_IS_PARALLEL)
  message(FATAL_ERROR "The HDF5 that was found is serial. hmp needs one built with MPI; point HDF5_ROOT at it.")
endif()
find_package(FastFloat REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(ARCHIVE REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)
pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET lapacke)
pkg_check_modules(POPT REQUIRED IMPORTED_TARGET popt)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)

hmp_find(CAMD camd.h camd)
hmp_find(CSV csv.h csv)
hmp_find(METIS metis.h metis)
hmp_find(Random123 Random123/philox.h)
