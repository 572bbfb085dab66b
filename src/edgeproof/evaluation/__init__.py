"""From decision events to a verdict. Knows no particular model."""
