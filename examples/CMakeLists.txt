# The examples, on the public interface only.
add_executable(hello hello.c)
target_link_libraries(hello PRIVATE weir::weir weir_strict)

file(GLOB word_count_sources CONFIGURE_DEPENDS word_count/*.c)
add_executable(word_count ${word_count_sources})
target_link_libraries(word_count PRIVATE weir::weir weir_strict Threads::Threads)

foreach(program echo_server echo_client)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE weir::weir weir_strict Threads::Threads)
endforeach()
