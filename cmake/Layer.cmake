# hmp_layer(FOLDER [USES layer...] [LIBRARIES library...]) makes the library hmp_<name> from every source under FOLDER.
#
# Its headers are included as "<name>/header.h", through a link in an include folder of its own. So a layer that
# reaches for one that it does not use fails to compile.
function(hmp_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  cmake_path(GET folder FILENAME name)
  set(includes ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${includes})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${includes}/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cpp)
  list(TRANSFORM arg_USES PREPEND hmp_)
  add_library(hmp_${name} STATIC ${sources})
  target_include_directories(hmp_${name} PUBLIC ${includes})
  target_link_libraries(hmp_${name} PUBLIC ${arg_USES} ${arg_LIBRARIES})
  # The shared library is made of the same objects as the program.
  set_target_properties(hmp_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
endfunction()
