"""Results as HTML and as terminal tables."""
