# libweir, shared and static, from one set of objects. Unit tests link to the objects, to reach what is hidden.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS runtime/*.c channels/*.c)
if(NOT has_ib)
  list(FILTER library_sources EXCLUDE REGEX "/channels/ib/[^/]*$")
endif()
set(dependencies Threads::Threads PkgConfig::hwloc PkgConfig::sodium PkgConfig::inih ${CMAKE_DL_LIBS})
add_library(weir_objects OBJECT ${library_sources})
target_include_directories(weir_objects PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(weir_objects SYSTEM PUBLIC ${ck_INCLUDE_DIRS})
target_link_libraries(weir_objects PUBLIC ${dependencies} PRIVATE weir_strict)
# Neighbouring fields merged into one vector load stall on the separate stores that just wrote them.
target_compile_options(weir_objects PUBLIC -fno-strict-aliasing
  PRIVATE -fno-tree-slp-vectorize -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
target_compile_definitions(weir_objects PUBLIC
  WEIR_CHECKED_BUILD=$<OR:$<CONFIG:Debug>,$<BOOL:${WEIR_SANITIZE}>>)

# Only the headers: libpmix is loaded when a launcher calls for it.
if(WEIR_PMIX AND pmix_FOUND)
  target_include_directories(weir_objects SYSTEM PRIVATE ${pmix_INCLUDE_DIRS})
  target_compile_definitions(weir_objects PRIVATE WEIR_HAS_PMIX)
endif()

# Likewise libibverbs and librdmacm, on a host that has a device.
if(has_ib)
  target_include_directories(weir_objects SYSTEM PUBLIC ${rdma_INCLUDE_DIRS})
  target_compile_definitions(weir_objects PRIVATE WEIR_HAS_IB)
endif()

# One translation unit: calls inline across files, and the archive can hide every internal name.
set_target_properties(weir_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden UNITY_BUILD ${WEIR_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)

add_library(weir SHARED $<TARGET_OBJECTS:weir_objects>)
set_target_properties(weir PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

add_library(weir_static STATIC $<TARGET_OBJECTS:weir_objects>)
set_target_properties(weir_static PROPERTIES OUTPUT_NAME weir)
add_custom_command(TARGET weir_static POST_BUILD COMMAND ${CMAKE_OBJCOPY} --localize-hidden $<TARGET_FILE:weir_static>)

foreach(library weir weir_static)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE ${dependencies})
  add_library(weir::${library} ALIAS ${library})
endforeach()
