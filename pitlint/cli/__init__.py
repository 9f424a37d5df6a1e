"""Argument handling only. Each command is a module with `add_arguments` and `run`."""
