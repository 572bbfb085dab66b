"""Neural nets in JAX. Importing this package imports JAX."""
