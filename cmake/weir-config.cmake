# find_package(weir) gives weir::weir and, where hwloc's development files are installed, weir::weir_static.
include(${CMAKE_CURRENT_LIST_DIR}/weir-shared.cmake)

find_package(Threads QUIET)
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(hwloc QUIET IMPORTED_TARGET hwloc)
endif()
if(TARGET Threads::Threads AND TARGET PkgConfig::hwloc)
  include(${CMAKE_CURRENT_LIST_DIR}/weir-static.cmake)
endif()
