"""One file for each family of strategies, and the registry."""
