cmake_minimum_required(VERSION 3.25)
project(hmp VERSION 0.2.0 DESCRIPTION "Distributed inference on large factor graphs" LANGUAGES C CXX)

include(CTest)
include(cmake/Compiler.cmake)
include(cmake/Libraries.cmake)
include(cmake/Layer.cmake)

# A layer can include only the headers of the layers and libraries that it names here.
hmp_layer(src/base      LIBRARIES m PkgConfig::XXHASH Random123)
target_include_directories(hmp_base PUBLIC include)
hmp_layer(src/graph     USES base)
hmp_layer(src/message   USES base)
hmp_layer(src/factor    USES graph message)
hmp_layer(src/model     USES factor)
hmp_layer(src/plan      USES factor LIBRARIES CAMD)
hmp_layer(src/solve     USES plan)
hmp_layer(src/learn     USES solve LIBRARIES PkgConfig::NLOPT)
hmp_layer(src/run       USES model solve learn)
hmp_layer(partition     USES run LIBRARIES METIS)
hmp_layer(cluster       USES partition LIBRARIES MPI::MPI_C)
hmp_layer(io            USES run LIBRARIES HDF5 MPI::MPI_C PkgConfig::ARCHIVE PkgConfig::YAML
                                           PkgConfig::EXPAT PkgConfig::UTF8PROC PkgConfig::ZLIB CCTZ CSV
                                           FastFloat::fast_float)
hmp_layer(explain       USES io cluster)
hmp_layer(plot          USES io LIBRARIES CAIRO ${CMAKE_DL_LIBS})

file(GLOB commands CONFIGURE_DEPENDS jobs/*.c)
add_executable(hmp ${commands})
target_link_libraries(hmp PRIVATE hmp_cluster hmp_io hmp_explain hmp_plot PkgConfig::POPT)

include(cmake/SharedLibrary.cmake)
include(cmake/Install.cmake)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
