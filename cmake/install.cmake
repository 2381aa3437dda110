# What `cmake --install` lays down. Every path in it is relative, so that the tree works wherever it is moved.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weir)
set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES include/weir.h TYPE INCLUDE)
install(TARGETS weir EXPORT weir-shared)
install(TARGETS weir_static EXPORT weir-static)

if(TARGET weir_tool)
  file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(weir_tool PROPERTIES INSTALL_RPATH $ORIGIN/${lib_from_bin})
  install(TARGETS weir_tool)
endif()

install(EXPORT weir-shared NAMESPACE weir:: DESTINATION ${package_dir})
install(EXPORT weir-static NAMESPACE weir:: DESTINATION ${package_dir})
write_basic_package_version_file(weir-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/weir-config.cmake ${PROJECT_BINARY_DIR}/weir-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
string(JOIN " " private_link_flags ${hwloc_LDFLAGS} ${sodium_LDFLAGS} ${inih_LDFLAGS})
configure_file(cmake/weir.pc.in weir.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/weir.pc DESTINATION ${pkgconfig_dir})
