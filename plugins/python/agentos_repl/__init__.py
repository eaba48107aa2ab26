"""The REPL. The package's name keeps it from hiding a module of the user's."""
