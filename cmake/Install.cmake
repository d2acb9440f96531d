# What `cmake --install` installs, and CPack puts in a .deb. The target `product` builds just that.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_custom_command(OUTPUT hmp.1 COMMAND hmp --man > hmp.1.new COMMAND ${CMAKE_COMMAND} -E rename hmp.1.new hmp.1
                   DEPENDS hmp)
add_custom_target(product ALL DEPENDS hmp.1)
add_dependencies(product hmp hmp_library)

# Libraries from environment modules are then found without those modules.
set_target_properties(hmp hmp_library PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS hmp)
install(TARGETS hmp_library EXPORT hmp FILE_SET HEADERS)
install(FILES ${PROJECT_BINARY_DIR}/hmp.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

# The folders keep their places, so that the manual's links and paths hold.
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY jobs/examples DESTINATION ${CMAKE_INSTALL_DOCDIR}/jobs PATTERN *.h5 EXCLUDE PATTERN build EXCLUDE)
install(FILES jobs/one.sbatch jobs/array.sbatch DESTINATION ${CMAKE_INSTALL_DOCDIR}/jobs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hmp)
install(EXPORT hmp NAMESPACE hmp:: FILE hmp-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(hmp-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/hmp-config-version.cmake DESTINATION ${package_folder})

# The paths start from the file's own folder, so the prefix can be chosen, or changed, later.
file(RELATIVE_PATH headers_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT hmp.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${pcfiledir}/@headers_folder@

Name: hmp
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -lhmp
]])
install(FILES ${PROJECT_BINARY_DIR}/hmp.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The hmp project")
set(CPACK_PACKAGE_DESCRIPTION
    "hmp turns archives of positions into tracks with covariances, and answers
questions about Bayesian networks, Markov networks and users' own models,
on one core or across a cluster. This has the program and the C library.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# What the binaries do not show: Cairo is loaded when a picture is drawn, and mpirun starts the ranks.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcairo2, fonts-dejavu-core, openmpi-bin, tzdata")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libopenmpi-dev, slurm-client")
include(CPack)
