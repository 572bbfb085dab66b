"""From a file or frame to plain columns."""
