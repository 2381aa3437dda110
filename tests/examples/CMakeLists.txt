# The examples, run as a user would.
add_shell_tests()
