# The examples, on the public interface only.
add_executable(hello hello.c)
target_link_libraries(hello PRIVATE weir::weir weir_strict)
