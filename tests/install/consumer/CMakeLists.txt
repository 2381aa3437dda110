# A user's project. The test copies it out of the tree, together with the first example.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)
find_package(weir ${WANTED_VERSION} REQUIRED)

add_executable(hello_shared hello.c)
target_link_libraries(hello_shared PRIVATE weir::weir)

add_executable(hello_static hello.c)
target_link_libraries(hello_static PRIVATE weir::weir_static)

add_executable(echo echo.cpp)
target_link_libraries(echo PRIVATE weir::weir)
