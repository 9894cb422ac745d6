"""A module a command, each with a function `command`.

Imports beyond typer go inside that function, so that `--help` stays quick.
"""
