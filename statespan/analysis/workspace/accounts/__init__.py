"""The competing accounts of the paper's sections 7.1 to 7.4."""
