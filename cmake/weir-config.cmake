# find_package(weir) gives weir::weir and, with the development files of hwloc, libsodium and inih, weir::weir_static.
include(${CMAKE_CURRENT_LIST_DIR}/weir-shared.cmake)

find_package(Threads QUIET)
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(hwloc QUIET IMPORTED_TARGET hwloc)
  pkg_check_modules(sodium QUIET IMPORTED_TARGET libsodium)
  pkg_check_modules(inih QUIET IMPORTED_TARGET inih)
endif()
if(TARGET Threads::Threads AND TARGET PkgConfig::hwloc AND TARGET PkgConfig::sodium AND TARGET PkgConfig::inih)
  include(${CMAKE_CURRENT_LIST_DIR}/weir-static.cmake)
endif()
