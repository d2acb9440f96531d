# libhmp: the C API, with the layers that it needs inside it. Only what include/hmp declares is exported.

file(GLOB sources CONFIGURE_DEPENDS library/*.c)
file(GLOB headers CONFIGURE_DEPENDS include/hmp/*.h)
add_library(hmp_library SHARED ${sources})
add_library(hmp::hmp ALIAS hmp_library)
target_sources(hmp_library PUBLIC FILE_SET HEADERS BASE_DIRS include FILES ${headers})
target_link_libraries(hmp_library PRIVATE hmp_cluster)
target_link_options(hmp_library PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined
                    LINKER:--wrap=aligned_alloc,--wrap=realloc,--wrap=free) # for library/guard.c
# Before version 1, a new minor version may change the interface.
set_target_properties(hmp_library PROPERTIES OUTPUT_NAME hmp EXPORT_NAME hmp C_VISIBILITY_PRESET hidden
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
