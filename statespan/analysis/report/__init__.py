"""The offline report and the files beside it."""
