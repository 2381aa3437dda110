cmake_minimum_required(VERSION 3.22)

file(STRINGS include/weir.h version_line REGEX "define WEIR_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(weir VERSION ${version} DESCRIPTION "A communication runtime for threaded applications" LANGUAGES C)

option(WEIR_BUILD_TOOLS "Build the weir command and the examples" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_BUILD_TESTS "Build the tests" OFF)
option(WEIR_UNITY_BUILD "Compile the library as one file. Off is for analysers: the archive is then unusable" ON)
option(WEIR_WERROR "Treat warnings as errors" OFF)
set(WEIR_SANITIZE "" CACHE STRING "The sanitizers to build with, separated by spaces")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_definitions(_GNU_SOURCE)
if(WEIR_SANITIZE)
  string(REPLACE " " "," sanitize_flag "-fsanitize=${WEIR_SANITIZE}")
  add_compile_options(${sanitize_flag} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(${sanitize_flag})
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.5)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(ck REQUIRED ck)

# The source links to this; tests get -Wall -Wextra alone.
add_library(weir_strict INTERFACE)
add_compile_options(-Wall -Wextra $<$<BOOL:${WEIR_WERROR}>:-Werror>)
target_compile_options(weir_strict INTERFACE
  -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef -Wvla -Wwrite-strings
  -Wimplicit-fallthrough $<$<C_COMPILER_ID:Clang>:-Wthread-safety>)

include(cmake/library.cmake)
if(WEIR_BUILD_TOOLS OR WEIR_BUILD_TESTS)
  add_subdirectory(tools)
  add_subdirectory(examples)
endif()
if(WEIR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
include(cmake/install.cmake)
