"""Downloads from public sources, as frames in plain columns."""
