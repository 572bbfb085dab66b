"""The neuro-fuzzy trading systems: `anfis`, and `anfis-isom`, which trades only in active hours."""
