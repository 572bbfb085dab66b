"""A file or folder for each family of strategies, and the registry."""
