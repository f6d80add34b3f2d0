"""The command line: arguments in, text out. Each command is a module with `configure` and `run`."""
