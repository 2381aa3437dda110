# The `weir` command. It sees only the library's public header.
pkg_check_modules(cjson REQUIRED IMPORTED_TARGET libcjson)

file(GLOB tool_sources CONFIGURE_DEPENDS *.c ${PROJECT_SOURCE_DIR}/bench/*.c)
add_executable(weir_tool ${tool_sources})
set_target_properties(weir_tool PROPERTIES OUTPUT_NAME weir)
target_include_directories(weir_tool PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(weir_tool PRIVATE weir weir_strict Threads::Threads PkgConfig::hwloc PkgConfig::cjson m)
