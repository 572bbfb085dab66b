"""From decision points to a verdict. Knows no particular model."""
