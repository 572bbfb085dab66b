"""The jobs as Python functions, and their results."""
