# The `weir` command, tested from the shell.
add_shell_tests()
