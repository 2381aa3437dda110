#!/usr/bin/env bash
# The installed library, headers, packages and command. CMakeLists.txt sets the upper-case variables.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../harness.sh"

# The tree is moved afterwards, so that a path fixed at installation would show.
install_weir() {
    expect_status 0 cmake --install "$BUILD_DIR" --prefix "$PWD/staged"
    mv staged prefix
    lib=$PWD/prefix/$LIB_DIR
    export PKG_CONFIG_PATH=$lib/pkgconfig
    cp -r "$project/tests/install/consumer" "$project/examples/hello.c" .
}

# Takes a compiler with its arguments, then what pkg-config printed.
build_program() {
    local flags
    read -ra flags <<<"$SANITIZE ${*: -1}"
    expect_status 0 "${@:1:$#-1}" -Wall -Wextra -Wpedantic -Werror -o program "${flags[@]}"
}

expect_greetings() {
    expect_status 0 prefix/bin/weir run -n 2 "$1"
    expect_equal "$(sort out)" "$(printf 'rank %d got a hello from rank %d\n' 0 1 1 0)"
}

needed_weir() {
    objdump -p "$1" | awk '$1 == "NEEDED" && $2 ~ /^libweir/ { print $2 }'
}

test_the_command_finds_the_library_beside_it() {
    install_weir
    expect_status 0 ldd prefix/bin/weir
    expect_line $'\t'"libweir.so.[0-9]+ => $PWD/prefix/.*"
    expect_status 0 prefix/bin/weir --version
    expect_equal "$(<out)" "weir $(pkg-config --modversion weir)"
}

test_pkg_config_links_the_shared_library() {
    install_weir
    build_program "$CC" -std=c11 hello.c "$(pkg-config --cflags --libs weir)"
    expect_equal "$(needed_weir program)" libweir.so.0
    LD_LIBRARY_PATH=$lib expect_greetings ./program
}

test_pkg_config_links_the_static_library() {
    install_weir
    mkdir only_static
    cp "$lib/libweir.a" only_static
    build_program "$CC" -std=c11 hello.c -Lonly_static "$(pkg-config --static --cflags --libs weir)"
    expect_equal "$(needed_weir program)" ""
    expect_greetings ./program
}

test_pkg_config_serves_cxx() {
    install_weir
    build_program "$CXX" -std=c++11 consumer/echo.cpp "$(pkg-config --cflags --libs weir)"
    expect_status 0 env LD_LIBRARY_PATH="$lib" ./program
    expect_equal "$(<out)" "an echo from C++"
}

test_the_cmake_package_serves_c_and_cxx() {
    install_weir
    cp hello.c consumer
    expect_status 0 env -u PKG_CONFIG_PATH CFLAGS="$SANITIZE" CXXFLAGS="$SANITIZE" cmake -S consumer -B built -G Ninja \
        -DCMAKE_PREFIX_PATH="$PWD/prefix" -DWANTED_VERSION="$(pkg-config --modversion weir)"
    expect_status 0 cmake --build built
    expect_equal "$(needed_weir built/hello_shared)/$(needed_weir built/hello_static)" libweir.so.0/
    expect_greetings built/hello_shared
    expect_greetings built/hello_static
    expect_status 0 built/echo
    expect_equal "$(<out)" "an echo from C++"
}

expect_exports_of_the_header() {
    sed -n 's/^WEIR_API [^(]*\(weir_[a-z0-9_]*\)(.*/\1/p' prefix/include/weir.h | sort >declared
    expect_text declared weir_open
    nm --defined-only --extern-only "$@" | awk 'NF == 3 { print $3 }' | sort >exported
    diff declared exported || fail "the exports (>) are not the header's functions (<)"
}

test_the_shared_library_exports_only_the_header() {
    install_weir
    expect_exports_of_the_header --dynamic "$lib/libweir.so"
}

test_the_static_library_exports_only_the_header() {
    install_weir
    expect_exports_of_the_header "$lib/libweir.a"
}

test_unloading_leaves_no_thread_or_descriptor() {
    install_weir
    expect_status 0 prefix/bin/weir run -n 2 unload "$lib/libweir.so"
    expect_equal "$(<err)" ""
}

run_test "$@"
